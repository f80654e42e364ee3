"""Answers `select_tool` and POST /v1/select."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import anyio

from router_mcp.arguments import from_json_text
from router_mcp.background import BackgroundRouter
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import parse_request, parse_steps
from router_mcp.selection.result import Selection
from router_mcp.serving.activity.events import Activity
from router_mcp.serving.limits import MAX_WAITING_SELECTIONS
from router_mcp.serving.metrics import Metrics
from router_mcp.serving.tools.briefing import Briefing
from router_mcp.serving.tools.corrections import Learning
from router_mcp.serving.tools.overruling import Corrected, as_corrected
from router_mcp.upstreams.availability import mark_availability, without_tools
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.fleet import Fleet

# More than one, so that a slow fallback model doesn't hold up every other selection.
_THREADS = 4
_RECENT = 50
_CONTEXT_KEYS = ("history", "tools", "available_tools", "server")
_TOOLS_FRESH_SECONDS = 30.0


class Busy(RouterError):
    """Too much is waiting already."""


class Selecting:
    def __init__(self, fleet: Fleet, router: BackgroundRouter, metrics: Metrics, caution: float | None) -> None:
        self.router = router
        self.activity = Activity(fleet.context)
        self.learning = Learning(fleet)
        self._briefing = Briefing(fleet)
        self._fleet = fleet
        self._metrics = metrics
        self._caution = caution
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._running = threading.Semaphore(_THREADS)
        self._waiting = 0
        self._started = False

    @property
    def recent(self) -> list[Json]:
        """The latest selections, newest first."""
        return [event for event in reversed(self.activity.events) if event["kind"] == "selection"][:_RECENT]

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
        # After a task, it is unknown which of its steps a call is for.
        standalone = not selection.steps and not any(arguments.get(key) for key in _CONTEXT_KEYS)
        self.learning.selected(client, arguments["user_request"], selection, standalone=standalone)
        if _brought_tools(arguments) is not None:
            return selection.to_dict()
        return self._briefing.answer(selection, client)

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
        seconds = time.perf_counter() - began
        self._metrics.count_selection(selection, seconds)
        self.activity.selected(request, selection, seconds, corrected=isinstance(selection, Corrected))
        return selection

    async def _select(self, request: str, arguments: Json) -> Selection:
        # Assistants fill in every optional argument, if only with an empty string.
        history, steps, server = (
            None if arguments.get(key) == "" else arguments.get(key) for key in ("history", "steps", "server")
        )
        asked = {"history": from_json_text(history), "steps": parse_steps(from_json_text(steps)), "server": server}
        if (tools := _brought_tools(arguments)) is not None:
            selection = await self._run(request, tools := from_json_text(tools), asked)
            advice = '"tools" was empty; leave it out to choose among the connected servers.'
            return selection if tools else replace(selection, note=advice)
        await self._fleet.settle(TOOLS)
        await self._fleet.refresh(TOOLS, older_than=_TOOLS_FRESH_SECONDS, wait=0)
        if server is not None and (answer := without_tools(server, self._fleet)):
            return answer
        catalog = self._fleet.catalog
        selection = await self._run(request, catalog.tools, asked)
        # The first selection waits seconds for the model, in which slow servers list their tools.
        if self._fleet.catalog.tools != catalog.tools:
            catalog = self._fleet.catalog
            selection = await self._run(request, catalog.tools, asked)
        if self.learning.enabled and server is None:
            correct = partial(as_corrected, selection, request, catalog.tools, steps_given=bool(asked["steps"]))
            selection = await anyio.to_thread.run_sync(correct)
        return mark_availability(selection, request, self._fleet, catalog)

    async def _run(self, request: str, tools: Any, asked: Json) -> Selection:
        settings, cancelled = self._fleet.context.options.settings, threading.Event()
        if self._caution is not None:
            settings = replace(settings, caution=self._caution)
        select = partial(self.router.select, request, tools, settings=settings, cancelled=cancelled, **asked)
        try:
            return await anyio.to_thread.run_sync(self._in_turn, select, abandon_on_cancel=True, limiter=self._threads)
        finally:
            cancelled.set()

    def _in_turn(self, select: Callable[[], Selection]) -> Selection:
        """A cancelled selection's thread runs on for a moment, and still counts."""
        with self._running:
            return select()


def _brought_tools(arguments: Json) -> Any:
    return next((arguments[key] for key in ("tools", "available_tools") if arguments.get(key) is not None), None)
