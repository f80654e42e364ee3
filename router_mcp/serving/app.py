"""Puts the router together: to serve until its client leaves, following edits to its files, or for one command."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import anyio

from router_mcp.background import BackgroundRouter
from router_mcp.config.entries import Remote
from router_mcp.config.loading import Config, load_config
from router_mcp.config.recursion import mark_as_served
from router_mcp.errors import InputError
from router_mcp.protocol.messages import EVERY_CAPABILITY, Json
from router_mcp.selection.inputs import Tool
from router_mcp.selection.result import Selection
from router_mcp.selection.settings import Settings
from router_mcp.serving.activity.recorder import Recorder
from router_mcp.serving.report import describe_router, for_the_record
from router_mcp.serving.server import RouterServer
from router_mcp.serving.tools.definitions import Mode
from router_mcp.upstreams.approvals import approvals_folder
from router_mcp.upstreams.availability import mark_availability
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.transports.oauth import logins_folder

if TYPE_CHECKING:
    from router_mcp.serving.http.access import Listener

# If no client asks for anything, the model loads after this long all the same.
_LOAD_ANYWAY_SECONDS = 3.0

# Polling sees a file that an editor replaces, or that is on a network drive, and costs a few stat calls.
POLL_SECONDS = 0.5
# A script that writes a file anew empties it first, and may then wait for a password manager.
_REWRITE_SECONDS = 15.0

log = logging.getLogger(__name__)

WAIT_SECONDS = 30.0

Result = TypeVar("Result")


async def serve(
    config: Config,
    reload: Callable[[], Config],
    router: BackgroundRouter,
    *,
    mode: Mode,
    caution: float | None,
    listener: "Listener | None",
) -> None:
    fleet = Fleet()
    server = RouterServer(fleet, router, mode, caution)
    watcher = Watcher(fleet, reload, config)
    loop = asyncio.get_running_loop()

    def report() -> Json | None:
        if not fleet.context.options.record:
            return None
        return for_the_record(describe_router(fleet, router, mode, watcher.problem), fleet, config.paths)

    with cancelled_by_signals():
        async with fleet.running(config), anyio.create_task_group() as tasks:
            tasks.start_soon(watcher.run)
            if listener:
                from router_mcp.serving.http.app import serve_http

                # Any client may come, and each request is checked against what its own client has declared.
                fleet.declare(EVERY_CAPABILITY)
                loop.call_later(0.2, server.selecting.start)
                await serve_http(server, listener, lambda: watcher.problem)
            else:
                from router_mcp.serving.stdio import serve_stdio

                tasks.start_soon(Recorder(server.selecting.activity, report).run)
                loop.call_later(_LOAD_ANYWAY_SECONDS, server.selecting.start)
                await serve_stdio(server)
            tasks.cancel_scope.cancel()


def cancelled_by_signals() -> anyio.CancelScope:
    loop = asyncio.get_running_loop()
    scope = anyio.CancelScope()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        # nohup ignores SIGHUP, and that must hold.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(scope.cancel))
    return scope


class Watcher:
    """Applies edits to the config, approvals and logins while the router runs."""

    def __init__(self, fleet: Fleet, load: Callable[[], Config], config: Config) -> None:
        self._fleet = fleet
        self._load = load
        self._config = config
        self.problem: str | None = None
        """Why the files on disk are not the config in force."""

    async def run(self) -> None:
        folders = (approvals_folder(), logins_folder())
        # The first round reads the files again, in case they were saved while the router was starting.
        files, approvals, logins = None, *_stamps(folders)
        while True:
            await anyio.sleep(POLL_SECONDS)
            if files != (files := _stamps(self._config.files)):
                await self._reload()
            if approvals != (approvals := _stamps(folders[:1])[0]):
                for upstream in list(self._fleet.upstreams.values()):
                    await upstream.inventory.reread_approvals()
            if logins != (logins := _stamps(folders[1:])[0]):
                for upstream in self._fleet.upstreams.values():
                    if isinstance(upstream.entry.target, Remote):
                        upstream.hurry()

    async def _reload(self) -> None:
        try:
            config = await anyio.to_thread.run_sync(self._load)
        except (InputError, OSError) as error:
            self.problem = str(error)
            log.warning("%s. The last good config stays in force.", error)
            return
        self.problem = None
        config = self._with_last_good_targets(config)
        if config != self._config:
            log.info("the config has changed")
            self._config = config
            self._fleet.apply(config)

    def _with_last_good_targets(self, config: Config) -> Config:
        """A server runs on, under its new rules, while a file that it was started from is away."""
        servers = dict(config.servers)
        for key, entry in config.servers.items():
            running = self._config.servers.get(key)
            if running is None or running.target is None or running.target == entry.target:
                continue
            if away := next((path for path in entry.files if path in running.files and _is_away(path)), None):
                self.problem = f"{away} can't be read or is empty, so {key} runs on with what it held before"
                log.warning("%s", self.problem)
                servers[key] = replace(entry, target=running.target, problem=None, files=running.files)
        return replace(config, servers=servers)


def _is_away(path: Path) -> bool:
    try:
        return not os.access(path, os.R_OK) or _is_being_rewritten(os.stat(path))
    except OSError:
        return True


def _is_being_rewritten(status: os.stat_result) -> bool:
    return status.st_size == 0 and time.time() - status.st_mtime < _REWRITE_SECONDS


def _stamps(paths: Iterable[Path]) -> list[tuple[int, ...]]:
    def stamp(path: Path) -> tuple[int, ...]:
        try:
            status = os.stat(path)
        except OSError:
            return ()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, _is_being_rewritten(status)

    return [stamp(path) for path in paths]


def look_once(config: Config, look: Callable[[Fleet], Result], seconds: float = WAIT_SECONDS) -> Result:
    """Call `look` once every server is ready or down, or `seconds` have passed."""

    async def visit() -> Result:
        fleet = Fleet()
        fleet.declare(EVERY_CAPABILITY)
        with mark_as_served(config.paths):
            async with fleet.running(config):
                upstreams = fleet.upstreams.values()
                await fleet.context.signal.until(lambda: all(each.state != "starting" for each in upstreams), seconds)
                return look(fleet)

    return asyncio.run(visit())


def select_once(
    paths: Sequence[Path], select: Callable[[tuple[Tool, ...], Settings], Selection], request: str = ""
) -> Selection:
    """`request` lets a server that is down, and whose tools were never seen, be recognised by its name."""
    config = load_config(paths)

    def look(fleet: Fleet) -> Selection:
        catalog = fleet.catalog
        return mark_availability(select(catalog.tools, config.options.settings), request, fleet, catalog)

    return look_once(config, look)
