"""Waiting for a condition, and running work that nobody waits for."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

import anyio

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


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    # The loop holds its tasks only weakly.
    _running.add(task := asyncio.ensure_future(work))
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logging.getLogger(__name__).error("internal error", exc_info=error)
