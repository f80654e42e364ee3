"""Applies edits to the config, approvals and logins while the router runs."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import anyio

from router_mcp.config.entries import Remote
from router_mcp.config.loading import Config
from router_mcp.errors import InputError
from router_mcp.upstreams.approvals import approvals_folder
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.transports.oauth import logins_folder

# Polling sees a file that an editor replaces, or that is on a network drive, and costs a few stat calls.
POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class Watcher:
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
        if config != self._config:
            log.info("the config has changed")
            self._config = config
            self._fleet.apply(config)


def _stamps(paths: Iterable[Path]) -> list[tuple[int, ...]]:
    def stamp(path: Path) -> tuple[int, ...]:
        try:
            status = os.stat(path)
        except OSError:
            return ()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino

    return [stamp(path) for path in paths]
