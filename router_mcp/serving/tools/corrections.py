"""Notes a correction when the assistant calls another tool than the selected one, or the user names it on the page."""

import asyncio
import logging
import time
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

import anyio

from router_mcp.config.redaction import redact
from router_mcp.corrections import MAX_DESCRIPTION_CHARS, MAX_REQUEST_CHARS, Correction, ShownTool, add_correction
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.waiting import in_background
from router_mcp.selection.inputs import NONE, parse_request
from router_mcp.selection.result import Selection, shorten
from router_mcp.serving.tools.browse import find_route
from router_mcp.serving.tools.overruling import naming_a_tool
from router_mcp.upstreams.fleet import Fleet

# A later call is likely to be for another request.
FOLLOWS_SECONDS = 120.0
_MOST_CLIENTS = 1_000
# How long a call's result waits for its correction to be saved. Another router may hold the file's lock.
_SAVING_SECONDS = 0.1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pending:
    request: str
    selection: Selection


class Learning:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        # Corrections that wait for the lock must not use up the threads that others need.
        self._writer = anyio.CapacityLimiter(1)
        # By client. None where the client has asked twice, so that it is unknown which selection a call is for.
        self._pending: dict[object, tuple[float, Pending | None]] = {}

    @property
    def enabled(self) -> bool:
        return self._fleet.context.options.learn

    def selected(self, client: object | None, request: str, selection: Selection, *, standalone: bool) -> None:
        """A request that leans on its history or brings its own tools says nothing about the catalog."""
        if not self.enabled or client is None:
            return
        now, (earlier, _) = time.monotonic(), self._pending.pop(client, (-FOLLOWS_SECONDS, None))
        usable = standalone and now - earlier >= FOLLOWS_SECONDS and selection.decided_by != "exact_name"
        self._pending[client] = (
            now,
            Pending(request, selection) if usable and selection.status != "unavailable" else None,
        )
        if len(self._pending) > _MOST_CLIENTS:
            del self._pending[next(iter(self._pending))]

    def take(self, client: object | None) -> Pending | None:
        """Only the first call after a selection tells anything about it."""
        since, pending = self._pending.pop(client, (0.0, None))
        return pending if time.monotonic() - since < FOLLOWS_SECONDS else None

    async def called(self, pending: Pending, name: str) -> None:
        """After a call that succeeded."""
        selected, routes = pending.selection.selected_tool, self._fleet.catalog.routes
        # An assistant often looks something up before it calls the tool that changes it.
        preparing = selected in routes and name in routes and routes[name].read_only and not routes[selected].read_only
        if self.enabled and name in routes and name != selected and not preparing:
            await asyncio.wait([in_background(self._add_call(pending, name))], timeout=_SAVING_SECONDS)

    async def _add_call(self, pending: Pending, name: str) -> None:
        rivals = [candidate.name for candidate in pending.selection.candidates]
        try:
            await self._save(self._correction("call", pending.request, pending.selection.selected_tool, name, rivals))
        except RouterError as error:
            logger.warning("%s", error)

    async def corrected(self, given: Any) -> Correction:
        """Refuses a correction that could have no effect."""
        if not self.enabled:
            raise InputError('corrections are off; add "learn": true to the "router" object of the config')
        if not isinstance(given, dict) or not isinstance(given.get("candidates", []), list):
            raise InputError('expected {"user_request": "...", "tool": "server__tool"}')
        request, selected = parse_request(given.get("user_request")), shorten(str(given.get("selected_tool", NONE)))
        name, tools = self._meant(given.get("tool")), self._fleet.catalog.tools
        if await anyio.to_thread.run_sync(naming_a_tool, [request], tools):
            raise InputError("this can't be corrected, since a request that names a tool always gets it")
        correction = self._correction("page", request, selected, name, given.get("candidates", [])[:10])
        if name == NONE and not correction.overrules:
            raise InputError(f"only a request of up to {MAX_REQUEST_CHARS} characters can be corrected to none")
        await self._save(correction)
        return correction

    def _meant(self, written: Any) -> str:
        if not isinstance(written, str):
            raise InputError('"tool" must be the name of a tool, or "none"')
        name, catalog = written.strip(), self._fleet.catalog
        if name.lower() == NONE:
            return NONE
        if catalog.find(name) or name in catalog.held:
            return find_route(catalog, name).name
        known = {
            spelling: route.name for route in catalog.routes.values() for spelling in (route.bare_name, route.name)
        }
        close = get_close_matches(name[:200], known, n=1)
        advice = f"did you mean {known[close[0]]}?" if close else "give a name from the catalog, or none"
        raise InputError(f"there is no tool {name!r:.100}; {advice}")

    def _correction(
        self, source: Literal["call", "page"], request: str, selected: str, name: str, rivals: list[Any]
    ) -> Correction:
        tools = {tool.name: tool for tool in self._fleet.catalog.tools}
        names = dict.fromkeys(each for each in (*rivals, name) if isinstance(each, str) and each in tools)
        return Correction(
            source=source,
            request=shorten(redact(request[:4_000]), MAX_REQUEST_CHARS),
            selected=selected,
            tool=name,
            offered=[
                ShownTool(name=each, description=shorten(tools[each].description, MAX_DESCRIPTION_CHARS))
                for each in names
            ],
        )

    async def _save(self, correction: Correction) -> None:
        try:
            # The file is watched like a config, so this router and any other learn from it at once.
            await anyio.to_thread.run_sync(add_correction, correction, limiter=self._writer)
        except OSError as error:
            raise RouterError(f"can't save the correction: {error}; check the state folder") from error
