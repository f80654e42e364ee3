"""Giving back the memory that loading a model, or running it, needed for a moment."""

import ctypes
import platform
import sys
import threading
import time

IDLE_SECONDS = 0.5


def release_freed_memory() -> None:
    """glibc keeps what is freed below anything still in use, and for each thread apart: at times over 100 MB."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Tidier:
    """Releases freed memory once work has paused. To do so between passes would only slow the next one."""

    def __init__(self) -> None:
        self._due: float | None = None
        self._lock = threading.Lock()

    def note_work(self) -> None:
        with self._lock:
            waiting, self._due = self._due is not None, time.monotonic() + IDLE_SECONDS
        if not waiting:
            threading.Thread(target=self._wait, name="tidier", daemon=True).start()

    def _wait(self) -> None:
        while True:
            with self._lock:
                if (left := (self._due or 0) - time.monotonic()) <= 0:
                    self._due = None
                    break
            time.sleep(left)
        release_freed_memory()
