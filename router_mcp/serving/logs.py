"""Logs go to stderr, labelled by server, without secrets. A client that doesn't read them can't stall the router."""

import contextlib
import logging
import os
import queue
import threading
import time

from router_mcp.config.redaction import printable

_MAX_WAITING_LINES = 2_000
_FLUSH_SECONDS = 0.3


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        label = f"{time.strftime('%H:%M:%S', time.localtime(record.created))} [{getattr(record, 'server', 'router')}]"
        lines = [level + record.getMessage()]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        return "".join(printable(f"{label} {line}") + "\n" for line in lines)


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(_MAX_WAITING_LINES)
        threading.Thread(target=self._write_all, name="logs", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def flush(self) -> None:
        deadline = time.monotonic() + _FLUSH_SECONDS
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)

    def _write_all(self) -> None:
        while True:
            with contextlib.suppress(OSError):
                os.write(2, self._lines.get().encode(errors="replace"))
            self._lines.task_done()


def start_logging(level: int) -> None:
    handler = _Handler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("router_mcp").setLevel(level)
    # These print tracebacks for failures that the router reports in its own words.
    for name in ("mcp.client", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.WARNING if level <= logging.DEBUG else logging.CRITICAL)
