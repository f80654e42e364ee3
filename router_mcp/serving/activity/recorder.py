"""Brings the record up to date from a thread, so that no call and no selection waits for the disk."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import anyio

from router_mcp.protocol.messages import Json
from router_mcp.serving.activity.events import Activity

if TYPE_CHECKING:
    from router_mcp.serving.activity.record import Writer

EVERY_SECONDS = 2.0
# What the last write may add to the router's exit.
_PARTING_SECONDS = 1.0

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, activity: Activity, report: Callable[[], Json | None]) -> None:
        """`report` gives the router's present state, or None while the record is turned off."""
        self._activity = activity
        self._report = report
        self._disk = _Disk()
        self._is_saving = False

    async def run(self) -> None:
        try:
            while True:
                await anyio.sleep(EVERY_SECONDS)
                await self._save()
        finally:
            if self._activity.events or self._is_saving:
                with anyio.move_on_after(_PARTING_SECONDS, shield=True):
                    await self._save()

    async def _save(self) -> None:
        report, events = self._report(), self._activity.take_all()
        self._is_saving = True
        await anyio.to_thread.run_sync(self._disk.save, report, events, abandon_on_cancel=True)
        self._is_saving = False


class _Disk:
    def __init__(self) -> None:
        self._writer: Writer | None = None
        # The parting write waits here for one that the router's exit has abandoned.
        self._turn = threading.Lock()
        self._has_warned = False

    def save(self, report: Json | None, events: Sequence[Json]) -> None:
        # Its models take a while to build, which the handshake should not wait for.
        from router_mcp.serving.activity.record import Writer

        with self._turn:
            self._writer = self._writer or Writer()
            try:
                if report is None:
                    self._writer.withdraw()
                else:
                    self._writer.write(report, events)
            except (OSError, ValueError) as error:
                if not self._has_warned:
                    log.warning("`router-mcp ui` may not see this router, whose record can't be written: %s", error)
                self._has_warned = True
