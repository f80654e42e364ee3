"""A router's latest selections and calls, in memory. Never a call's arguments or result."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from router_mcp.config.redaction import redact
from router_mcp.corrections import MAX_REQUEST_CHARS
from router_mcp.protocol.failures import UpstreamError
from router_mcp.protocol.messages import Json
from router_mcp.selection.result import Selection, shorten
from router_mcp.upstreams.context import Context

Outcome = Literal["ok", "error", "failed", "refused", "cancelled", "asked"]

MOST_EVENTS = 500


@dataclass
class Call:
    """`tool` is None for a name that is not in the catalog, since that could be any text at all."""

    tool: str | None
    outcome: Outcome = "refused"

    def forwarded(self, tool: str) -> None:
        # It stays an error if the server answers with one in place of a result.
        self.tool, self.outcome = tool, "error"

    def answered(self, result: Json) -> None:
        if not result.get("isError"):
            self.outcome = "asked" if result.get("resultType") == "input_required" else "ok"


class Activity:
    def __init__(self, context: Context) -> None:
        self.events: deque[Json] = deque(maxlen=MOST_EVENTS)
        """Oldest first."""
        self.always_with_text = False
        """Otherwise a request's text is kept only where `learn` is on. For events that never reach the disk."""
        self._context = context

    def selected(self, request: str, selection: Selection, seconds: float, *, corrected: bool) -> None:
        event: Json = {
            "selected_tool": selection.selected_tool,
            "status": selection.status,
            "confidence": round(selection.confidence, 3),
            "decided_by": selection.decided_by,
            "corrected": corrected,
            "steps": [step.selection.selected_tool for step in selection.steps],
        }
        if self.always_with_text or self._context.options.learn:
            event["request"] = shorten(redact(request[:4_000]), MAX_REQUEST_CHARS)
        self._add("selection", seconds, event)

    @contextmanager
    def calling(self, tool: str | None) -> Iterator[Call]:
        call, began = Call(tool), time.perf_counter()
        try:
            yield call
        except UpstreamError:
            call.outcome = "failed"
            raise
        except asyncio.CancelledError:
            call.outcome = "cancelled"
            raise
        finally:
            self._add("call", time.perf_counter() - began, {"tool": call.tool, "outcome": call.outcome})

    def take_all(self) -> list[Json]:
        events = list(self.events)
        self.events.clear()
        return events

    def _add(self, kind: str, seconds: float, event: Json) -> None:
        if self._context.options.record:
            self.events.append({"kind": kind, "time": time.time(), "milliseconds": round(seconds * 1000), **event})
