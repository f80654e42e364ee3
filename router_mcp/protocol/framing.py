"""Newline-delimited JSON from a peer that may send anything."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pydantic_core

from router_mcp.protocol.numbers import mask_numbers
from router_mcp.protocol.replies import is_reply, mend_reply

MAX_MESSAGE_BYTES = 64 * 2**20
# The limit of the SDK's parser, and so of many a client.
MAX_MESSAGE_DEPTH = 200

_EDGE_BYTES = 256
_MAX_GUESSES = 16
_BATCH_PUNCTUATION = ("", "[", ",", "]")
_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|method|result|error|params)"\s*:')
_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[^"\\]*")'
_ID_FIRST = re.compile(rb'\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*' + _ID)
_ID_LAST = re.compile(_ID + rb'\s*(?:,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*)*\}\s*\Z')
_SURROGATE = re.compile(r"\\(?:(?P<whole>\\|ud[89ab]\w\w\\ud[c-f]\w\w)|ud[89a-f][\da-f]{2})", re.IGNORECASE)
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Unreadable:
    """A message that is refused. Its id, where one can be made out, lets just that request fail."""

    id: int | str | None
    reason: str


Frame = dict[str, Any] | Unreadable | str
"""A message, a refused message, or a line of noise."""


class Framer:
    def __init__(self, max_bytes: int = MAX_MESSAGE_BYTES, sender: str = "server") -> None:
        self._sender = sender
        self._max_bytes = max_bytes
        self._line = bytearray()
        self._too_long = False

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._extend(piece)
            line, too_long = bytes(self._line), self._too_long
            self._line, self._too_long = bytearray(), False
            if too_long:
                yield Unreadable(_find_id(line), f"it is over the limit of {self._max_bytes / 2**20:g} MB")
            elif line and not line.isspace():
                for frame in _parse(line):
                    yield mend_reply(frame, self._sender) if isinstance(frame, dict) else frame
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        self._line += piece
        self._too_long = self._too_long or len(self._line) > self._max_bytes
        if self._too_long:
            del self._line[_EDGE_BYTES:-_EDGE_BYTES]


def prepare_for_sdk(data: bytes) -> bytes:
    """One whole message, for a transport on which the SDK parses it, and refuses what is beyond mending."""
    try:
        return _with_masked_numbers(data)
    except ValueError:
        with contextlib.suppress(ValueError):
            return _with_masked_numbers(_mend_characters(data).encode())
    return data


def _with_masked_numbers(data: bytes) -> bytes:
    message = pydantic_core.from_json(data)
    return pydantic_core.to_json(message) if isinstance(message, dict) and mask_numbers(message, data) else data


def _mend_characters(data: bytes) -> str:
    """Replace bad UTF-8, and the half of a surrogate pair that JavaScript leaves when it cuts an emoji."""
    return _SURROGATE.sub(lambda match: match[0] if match["whole"] else "?", data.decode("utf-8-sig", errors="replace"))


def _parse(line: bytes) -> Iterator[Frame]:
    try:
        value = pydantic_core.from_json(line)
    except ValueError:
        yield from _salvage(line)
        return
    if isinstance(value, dict) and ("jsonrpc" in value or "id" in value):
        mask_numbers(value, line)
        yield value
    elif isinstance(value, list):
        yield from _salvage(line)
    else:
        yield line.decode(errors="replace")


def _salvage(line: bytes) -> Iterator[Frame]:
    """Find messages in a batch, among noise that had no newline, or with broken characters."""
    text = _mend_characters(line)
    noise_start = position = 0
    broken: str | None = None
    for _ in range(_MAX_GUESSES):
        if not (match := _MESSAGE_START.search(text, position)):
            break
        try:
            _, position = _DECODER.raw_decode(text, match.start())
            source = text[match.start() : position].encode()
            message = pydantic_core.from_json(source)
        except (ValueError, RecursionError):
            broken = broken or text[match.start() :]
            position = max(position, match.end())
            continue
        if "jsonrpc" in message or (match.start() == 0 and is_reply(message)):
            if (noise := text[noise_start : match.start()].strip()) not in _BATCH_PUNCTUATION:
                yield noise
            mask_numbers(message, source)
            yield message
            noise_start, broken = position, None
    rest = text[noise_start:].strip()
    if not broken and '"jsonrpc"' in rest[-_EDGE_BYTES:]:
        # The end of a message that had a raw line break in it.
        broken = rest
    if broken and (request_id := _find_id(broken.encode())) is not None:
        yield Unreadable(request_id, f"it is not valid JSON, or is nested more than {MAX_MESSAGE_DEPTH} levels deep")
    elif rest not in _BATCH_PUNCTUATION:
        yield rest


def _find_id(line: bytes) -> int | str | None:
    match = _ID_FIRST.match(line[:_EDGE_BYTES]) or _ID_LAST.search(line[-_EDGE_BYTES:])
    if match is None:
        return None
    return match[1][1:-1].decode(errors="replace") if match[1].startswith(b'"') else int(match[1])
