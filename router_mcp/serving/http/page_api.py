"""The page's files, and the routes that it asks."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from router_mcp.corrections import Correction, corrections_version, erase_corrections, learnt_examples, read_corrections
from router_mcp.errors import InputError
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import NONE
from router_mcp.serving.http.web import json_route, read_body
from router_mcp.serving.tools.browse import PAGE_SIZE, describe_fully, describe_tool, find_route
from router_mcp.serving.tools.overruling import naming_a_tool
from router_mcp.serving.tools.select import Selecting
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.fleet import Fleet
from router_mcp.version import installed_version

MOST_SHOWN_EVENTS = 100

_NAMES_A_TOOL = "No effect on this request, since it names a tool, which it always gets."
_FOLDER = Path(__file__).with_name("page")
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
PAGE_FILES = {"/": _FOLDER / "index.html"} | {
    f"/page/{file.name}": file for file in _FOLDER.iterdir() if file.suffix in (".js", ".css")
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Setup:
    """The servers of one config, among whose tools the page selects."""

    def __init__(self, fleet: Fleet, selecting: Selecting, config_problem: Callable[[], str | None]) -> None:
        self.fleet = fleet
        self.selecting = selecting
        self.config_problem = config_problem
        self._seen: tuple[Catalog | None, str] = (None, "")

    def catalog_version(self) -> str:
        """Lets the page fetch the tools only when they have changed."""
        if self._seen[0] is not self.fleet.catalog:
            self._seen = (self.fleet.catalog, uuid.uuid4().hex)
        return self._seen[1]


class PageApi(ABC):
    @abstractmethod
    async def setup_of(self, request: Request) -> Setup: ...

    @abstractmethod
    async def overview(self, setup: Setup) -> Json:
        """What `describe_router` gives, and `activity`: the latest events, newest first."""

    @abstractmethod
    async def erase_activity(self) -> None: ...

    def all(self) -> list[Route]:
        return [
            json_route("POST", "/v1/select", self._select),
            json_route("GET", "/page/status", self._status),
            json_route("GET", "/page/tools", self._tools),
            json_route("GET", "/page/tool", self._tool),
            json_route("GET", "/page/corrections", self._corrections),
            json_route("POST", "/page/correct", self._correct),
            json_route("POST", "/page/undo", self._undo),
            json_route("POST", "/page/erase", self._erase),
            *(Route(path, _page_file) for path in PAGE_FILES),
        ]

    async def _select(self, request: Request) -> Json:
        setup = await self.setup_of(request)
        return await setup.selecting.select(await read_body(request))

    async def _status(self, request: Request) -> Json:
        setup = await self.setup_of(request)
        options = setup.fleet.context.options
        return {
            "version": installed_version(),
            "learn": options.learn,
            "record": options.record,
            "catalog_version": setup.catalog_version(),
            # As text, since JavaScript would round these numbers.
            "corrections_version": str(corrections_version()),
            **await self.overview(setup),
        }

    async def _tools(self, request: Request) -> Json:
        routes = (await self.setup_of(request)).fleet.catalog.routes.values()
        words = request.query_params.get("query", "").lower().split()[:20]

        def has_the_words(*texts: str) -> bool:
            text = " ".join(texts).lower()
            return all(word in text for word in words)

        found = [
            route
            for route in routes
            if has_the_words(route.name, _title(route.definition), route.definition.get("description", ""))
        ]
        found.sort(key=lambda route: not has_the_words(route.name))
        shown, paging = _page_of(found, request)
        tools = [{**describe_tool(route), "title": _title(route.definition)} for route in shown]
        return {"total": len(routes), **paging, "tools": tools}

    async def _tool(self, request: Request) -> Json:
        route = find_route((await self.setup_of(request)).fleet.catalog, request.query_params.get("name", ""))
        return {**describe_fully(route), "title": _title(route.definition)}

    async def _corrections(self, request: Request) -> Json:
        setup = await self.setup_of(request)
        shown, paging = _page_of((await anyio.to_thread.run_sync(read_corrections))[::-1], request)
        return {**paging, "corrections": await _with_effects(shown, setup)}

    async def _correct(self, request: Request) -> Json:
        setup = await self.setup_of(request)
        correction = await setup.selecting.learning.corrected(await read_body(request))
        return (await _with_effects([correction], setup))[0]

    async def _undo(self, request: Request) -> Json:
        given = await read_body(request)
        if not isinstance(given, dict) or not isinstance(given.get("id"), str):
            raise InputError('expected {"id": "..."}, with the id of a correction')
        await anyio.to_thread.run_sync(erase_corrections, [given["id"]])
        return {}

    async def _erase(self, request: Request) -> Json:
        await self.erase_activity()
        return {}


def _title(definition: Json) -> str:
    return str(definition.get("title") or definition.get("annotations", {}).get("title") or "")


def _page_of(items: Sequence[Any], request: Request) -> tuple[Sequence[Any], Json]:
    """The last page, if the list has shrunk to less than the offset."""
    given = request.query_params.get("offset", "0")
    if not (given.isdecimal() and len(given) < 10):
        raise InputError('"offset" must be a whole number, 0 or more')
    offset = min(int(given), max(len(items) - 1, 0) // PAGE_SIZE * PAGE_SIZE)
    return items[offset : offset + PAGE_SIZE], {"found": len(items), "offset": offset, "page_size": PAGE_SIZE}


async def _with_effects(corrections: Sequence[Correction], setup: Setup) -> list[Json]:
    if not corrections:
        return []
    examples = await anyio.to_thread.run_sync(learnt_examples)
    requests = [each.request for each in corrections]
    naming = await anyio.to_thread.run_sync(naming_a_tool, requests, setup.fleet.catalog.tools)
    return [
        {
            **each.model_dump(exclude={"offered", "format_version"}),
            "effect": _NAMES_A_TOOL if each.request in naming else _effect(each, setup, examples),
        }
        for each in corrections
    ]


def _effect(correction: Correction, setup: Setup, examples: Mapping[str, Sequence[str]]) -> str:
    """What a correction does now, in words for the user. `examples` are those that a config would be read with."""
    options, tool = setup.fleet.context.options, correction.tool
    if not options.learn:
        return 'No effect here, since "learn" is off.'
    if tool != NONE and tool not in setup.fleet.catalog.routes:
        return "No effect here, since these servers don't offer the tool."
    if tool == NONE:
        return "This request gets none. Other wordings are not affected." if correction.overrules else "No effect."
    surely = "This request gets this tool. " if correction.overrules else ""
    if correction.request not in examples.get(tool, ()):
        return f"{surely}Similar requests are not affected, since the tool has newer corrections."
    if correction.request not in options.learnt.get(tool, ()) and setup.config_problem():
        return f"{surely}Similar requests are not affected while the config can't be read."
    return f"{surely}Similar requests lean towards it."


async def _page_file(request: Request) -> Response:
    file = PAGE_FILES[request.scope["path"]]
    return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix], headers=_PAGE_HEADERS)
