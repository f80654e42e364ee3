"""Answers `select_tool` and POST /v1/select."""

import time
from collections import deque
from dataclasses import replace
from typing import Any

import anyio

from router_mcp.arguments import from_json_text
from router_mcp.background import BackgroundRouter
from router_mcp.config.redaction import redact
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import parse_request
from router_mcp.selection.result import Selection, shorten
from router_mcp.serving.limits import MAX_WAITING_SELECTIONS
from router_mcp.serving.metrics import Metrics
from router_mcp.serving.tools.corrections import Learning
from router_mcp.upstreams.availability import mark_availability
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.fleet import Fleet

# More than one, so that a slow fallback model doesn't hold up every other selection.
_THREADS = 4
_RECENT = 50
_TOOLS_FRESH_SECONDS = 30.0


class Busy(RouterError):
    """Too much is waiting already."""


class Selecting:
    def __init__(self, fleet: Fleet, router: BackgroundRouter, metrics: Metrics, caution: float | None) -> None:
        self.router = router
        self.recent: deque[Json] = deque(maxlen=_RECENT)
        self.learning = Learning(fleet)
        self._fleet = fleet
        self._metrics = metrics
        self._caution = caution
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._waiting = 0
        self._started = False

    def start(self) -> None:
        """Load the model. This is put off until the first tool list is out, since it competes for the interpreter."""
        if not self._started:
            self._started = True
            self.router.start()
            self.warm(self._fleet.catalog)

    def warm(self, catalog: Catalog) -> None:
        if self._started and catalog.tools:
            self.router.warm(catalog.tools)

    async def select(self, arguments: Any, client: object | None = None) -> Json:
        selection = await self.choose(arguments)
        standalone = not any(arguments.get(key) for key in ("history", "tools", "available_tools"))
        self.learning.selected(client, arguments["user_request"], selection, standalone=standalone)
        return selection.to_dict()

    async def choose(self, arguments: Any) -> Selection:
        if not isinstance(arguments, dict):
            raise InputError('expected an object such as {"user_request": "list my open issues"}')
        if "user_request" not in arguments:
            raise InputError('"user_request" is missing; give {"user_request": "what should be done"}')
        if self._waiting >= MAX_WAITING_SELECTIONS:
            raise Busy(f"{MAX_WAITING_SELECTIONS} selections are waiting; try again in a moment")
        request = parse_request(arguments["user_request"])
        self.start()
        self._waiting += 1
        began = time.perf_counter()
        try:
            selection = await self._select(request, arguments)
        finally:
            self._waiting -= 1
        self._remember(request, selection, time.perf_counter() - began)
        return selection

    async def _select(self, request: str, arguments: Json) -> Selection:
        history = from_json_text(arguments.get("history"))
        tools = next((arguments[key] for key in ("tools", "available_tools") if arguments.get(key) is not None), None)
        if tools is not None:
            selection = await self._run(request, tools := from_json_text(tools), history)
            advice = '"tools" was empty; leave it out to choose among the connected servers.'
            return selection if tools else replace(selection, note=advice)
        await self._fleet.settle(TOOLS)
        await self._fleet.refresh(TOOLS, older_than=_TOOLS_FRESH_SECONDS, wait=0)
        catalog = self._fleet.catalog
        selection = await self._run(request, catalog.tools, history)
        # The first selection waits seconds for the model, in which slow servers list their tools.
        if self._fleet.catalog is not catalog:
            catalog = self._fleet.catalog
            selection = await self._run(request, catalog.tools, history)
        return mark_availability(selection, request, self._fleet, catalog)

    async def _run(self, request: str, tools: Any, history: Any) -> Selection:
        settings = self._fleet.context.options.settings
        if self._caution is not None:
            settings = replace(settings, caution=self._caution)
        return await anyio.to_thread.run_sync(
            lambda: self.router.select(request, tools, history=history, settings=settings), limiter=self._threads
        )

    def _remember(self, request: str, selection: Selection, seconds: float) -> None:
        self._metrics.count_selection(selection, seconds)
        self.recent.appendleft(
            {
                "time": time.time(),
                "request": shorten(redact(request[:4_000])),
                "selected_tool": selection.selected_tool,
                "status": selection.status,
                "confidence": round(selection.confidence, 3),
                "decided_by": selection.decided_by,
                "milliseconds": round(seconds * 1000),
            }
        )
