"""The page of `router-mcp ui`. It shows other routers through their record, and serves no MCP itself."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup, TaskStatus
from starlette.requests import Request

from router_mcp.background import BackgroundRouter
from router_mcp.config.loading import Config, load_config
from router_mcp.errors import InputError
from router_mcp.protocol.messages import EVERY_CAPABILITY, Json
from router_mcp.serving.activity import record
from router_mcp.serving.app import Watcher, cancelled_by_signals
from router_mcp.serving.http.access import Listener
from router_mcp.serving.http.page_api import MOST_SHOWN_EVENTS, PAGE_FILES, PageApi, Setup
from router_mcp.serving.http.web import serve_routes
from router_mcp.serving.metrics import Metrics
from router_mcp.serving.report import describe_router
from router_mcp.serving.tools.select import Selecting
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.resting import RestingFleet

Files = tuple[Path, ...]


async def serve_ui(listener: Listener, router: BackgroundRouter, names: Callable[[], Mapping[Files, str]]) -> None:
    """`names` gives the configs that are on offer even if no router runs for them, and what to call each."""
    with cancelled_by_signals():
        async with anyio.create_task_group() as tasks:
            await anyio.to_thread.run_sync(record.tidy)
            await serve_routes(_UiApi(router, names, tasks).all(), listener, PAGE_FILES)


class _UiApi(PageApi):
    def __init__(self, router: BackgroundRouter, names: Callable[[], Mapping[Files, str]], tasks: TaskGroup) -> None:
        self._router = router
        self._names = names
        self._tasks = tasks
        # A config is opened when the page first asks for it.
        self._opened: dict[Files, Setup] = {}
        self._opening = anyio.Lock()

    async def setup_of(self, request: Request) -> Setup:
        """The first on offer, if the page asks for none or for one that has gone."""
        wanted = request.query_params.get("setup")
        if setup := next((each for files, each in self._opened.items() if _key(files) == wanted), None):
            return setup
        async with self._opening:
            if not (offered := list((await anyio.to_thread.run_sync(self._survey))[0])):
                raise InputError("there are no servers; run `router-mcp install CLIENT`")
            files = next((each for each in offered if _key(each) == wanted), offered[0])
            if files not in self._opened:
                self._opened[files] = await self._tasks.start(self._keep_open, files)
        return self._opened[files]

    async def overview(self, setup: Setup) -> Json:
        fleet = setup.fleet
        return {
            **describe_router(fleet, self._router, "route", setup.config_problem()),
            "setup": next(_key(files) for files, each in self._opened.items() if each is setup),
            "unlisted": [key for key, each in fleet.upstreams.items() if not each.inventory.knows(TOOLS)],
            **await anyio.to_thread.run_sync(self._describe_record),
        }

    async def erase_activity(self) -> None:
        await anyio.to_thread.run_sync(record.erase)

    async def _keep_open(self, files: Files, *, task_status: TaskStatus[Setup]) -> None:
        load, problem = partial(load_config, files), None
        try:
            config = await anyio.to_thread.run_sync(load)
        except (InputError, OSError) as error:
            config, problem = Config(paths=files, files=files), str(error)
        fleet = RestingFleet()
        fleet.declare(EVERY_CAPABILITY)
        selecting = Selecting(fleet, self._router, Metrics(), None)
        fleet.on_catalog = selecting.warm
        watcher = Watcher(fleet, load, config)
        watcher.problem = problem
        async with fleet.running(config), anyio.create_task_group() as tasks:
            tasks.start_soon(watcher.run)
            tasks.start_soon(fleet.follow_the_cache)
            selecting.start()
            task_status.started(Setup(fleet, selecting, lambda: watcher.problem))

    def _survey(self) -> tuple[dict[Files, str], list[record.RecordedRouter]]:
        """The configs on offer with their names, the likeliest to be wanted first; and the routers in the record."""
        names, routers = self._names(), list(record.read_routers())
        running = [_files(each) for each in routers if each.state != "ended"]
        offered = sorted(
            {*names, *running, *self._opened}, key=lambda files: (files not in names, files not in running, files)
        )
        return {files: names.get(files) or name_of(files) for files in offered}, routers

    def _describe_record(self) -> Json:
        names, routers = self._survey()
        described, events = [], []
        for router in routers:
            name = names.get(files := _files(router)) or name_of(files)
            events += [{**event.model_dump(), "router": name} for event in router.events(MOST_SHOWN_EVENTS)]
            if router.state != "ended":
                since = router.last_heard if router.state == "frozen" else None
                state = {"name": name, "setup": _key(files), "state": router.state, "silent_since": since}
                described.append({**router.report.model_dump(), **state})
        return {
            "setups": [{"key": _key(files), "name": name, "files": files} for files, name in names.items()],
            "routers": sorted(described, key=lambda each: (each["name"], each["pid"])),
            "activity": sorted(events, key=lambda event: -event["time"])[:MOST_SHOWN_EVENTS],
        }


def name_of(files: Sequence[Path]) -> str:
    return ", ".join(map(str, files)) or "A router without servers"


def _files(router: record.RecordedRouter) -> Files:
    return tuple(map(Path, router.report.files))


def _key(files: Files) -> str:
    return hashlib.sha256(json.dumps(list(map(str, files))).encode()).hexdigest()[:12]
