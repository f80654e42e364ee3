"""What an upstream says outside the protocol: logged at a bounded rate, with the last lines kept."""

import logging
import time
from collections import deque

from router_mcp.config.redaction import printable

LINES_PER_SECOND = 50
_LINE_CHARS = 500
# Enough to find a secret that straddles the cut.
_KEPT_CHARS = 8192
_TAIL_LINES = 12


def server_log(key: str) -> logging.LoggerAdapter[logging.Logger]:
    return logging.LoggerAdapter(logging.getLogger("router_mcp.upstreams"), {"server": key})


class Chatter:
    def __init__(self, key: str) -> None:
        self._log = server_log(key)
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._unfinished = b""
        self._second = 0
        self._count = 0

    @property
    def flooding(self) -> bool:
        return self._count > LINES_PER_SECOND

    def feed(self, chunk: bytes) -> None:
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        self._unfinished = rest[:_KEPT_CHARS]
        if len(lines) > 2 * LINES_PER_SECOND:
            lines = lines[: LINES_PER_SECOND + 1] + lines[-_TAIL_LINES:]
        for line in lines:
            self.say(line[:_KEPT_CHARS].decode(errors="replace"))

    def say(self, line: str) -> None:
        if not (line := line[:_KEPT_CHARS].rstrip()):
            return
        self._tail.append(line)
        if (second := int(time.monotonic())) != self._second:
            self._second, self._count = second, 0
        self._count += 1
        if not self.flooding:
            self._log.info("%s", _cut(line))
        elif self._count == LINES_PER_SECOND + 1:
            self._log.info("(more than %d lines a second; the rest is dropped)", LINES_PER_SECOND)

    def last_words(self) -> str:
        if self._unfinished:
            self.feed(b"\n")
        return " | ".join(_cut(line.strip()) for line in self._tail)


def _cut(line: str) -> str:
    return printable(line)[:_LINE_CHARS]
