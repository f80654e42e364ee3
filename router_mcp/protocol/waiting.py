"""Waiting for a condition, and running work that nobody waits for."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, Self

import anyio

# A timer that is this late shows that the router was not running.
_AWAY_SECONDS = 1.0
# For reading what has already arrived.
_LAST_LOOK_SECONDS = 0.2

_running: set[asyncio.Task[Any]] = set()


class Signal:
    def __init__(self) -> None:
        self._event = asyncio.Event()

    def fire(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, condition: Callable[[], object], seconds: float | None) -> bool:
        """Wait for `condition`, which is tested after each `fire`. Returns whether it holds."""
        if not condition():
            with anyio.move_on_after(seconds):
                while not condition():
                    await self._event.wait()
        return bool(condition())


class Watchdog:
    """A time limit for a peer that does not hold our own absence against it.

    After the router was suspended, or the machine slept, a plain deadline fires before the answer that came in
    meanwhile has been read.
    """

    def __init__(self, scope: anyio.CancelScope, seconds: float) -> None:
        self._scope = scope
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        self.wind()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wind(self) -> None:
        """Give the peer its whole time from now on."""
        self._after(self._seconds, lambda: self._after(_LAST_LOOK_SECONDS, self._scope.cancel))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self.stop()
        due = self._loop.time() + seconds
        self._timer = self._loop.call_at(due, self._ring, due, action)

    def _ring(self, due: float, action: Callable[[], None]) -> None:
        if self._loop.time() - due > _AWAY_SECONDS:
            self.wind()
        else:
            action()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    # The loop holds its tasks only weakly.
    _running.add(task := asyncio.ensure_future(work))
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logging.getLogger(__name__).error("internal error", exc_info=error)
