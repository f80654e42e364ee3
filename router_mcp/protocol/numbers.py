"""Numbers in a call's arguments and result, passed on as they were written.

The SDK reads each fraction into a float, which rounds 1234567890.123456789012 and has no room for 1e400. So while a
message is inside the router, such a number is masked: it is a string that begins with a mark that no peer can know.
"""

import json
import re
import secrets
from typing import Any

import pydantic_core

from router_mcp.protocol.messages import Json

# The underscore keeps the mark from ever being part of a number.
_MARK = f"_{secrets.token_hex(6)}_"
_MARK_BYTES = _MARK.encode()
_MASKED = re.compile(rb'"%s([-+.\deE]+)"' % _MARK_BYTES)

# What the router only carries. A list of tools is read and stored, so its numbers stay numbers.
_CARRIED = (
    ("params", "arguments"),
    ("result", "structuredContent"),
    ("result", "content"),
    ("result", "_meta"),
    ("error", "data"),
)


def mask_numbers(message: Json, source: bytes) -> bool:
    """Mask the numbers that `message` got wrong when it was read from `source`. Returns whether there were any."""
    places = [
        (part, field)
        for part, field in _CARRIED
        if type(message.get(part)) is dict and _holds_float(message[part].get(field))
    ]
    if not places:
        return False
    exact = read_masked(source)
    changed = [(part, field) for part, field in places if message[part][field] != exact[part][field]]
    for part, field in changed:
        message[part][field] = exact[part][field]
    return bool(changed)


def read_masked(text: str | bytes) -> Any:
    """NaN and Infinity, which JSON lacks and Python writes all the same, become null."""
    return json.loads(text, parse_float=_float_or_masked, parse_constant=lambda _: None)


def unmask_numbers(data: bytes) -> bytes:
    """JSON as it must leave the router."""
    return _MASKED.sub(rb"\1", data) if _MARK_BYTES in data else data


def with_floats(value: Any) -> Any:
    """For what the router reads itself."""
    data = pydantic_core.to_json(value)
    return pydantic_core.from_json(unmask_numbers(data)) if _MARK_BYTES in data else value


def is_masked(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_MARK)


def without_marks(text: str) -> str:
    """For a message that quotes a value."""
    return re.sub(rf"'{_MARK}([^']*)'", r"\1", text)


def _float_or_masked(literal: str) -> float | str:
    number = float(literal)
    # Each library spells an exponent in its own way.
    return number if repr(number) == literal and "e" not in literal else _MARK + literal


def _holds_float(value: Any) -> bool:
    """It costs nothing for long text, which is what most large results are."""
    waiting = [value]
    for each in waiting:
        kind = type(each)
        if kind is dict:
            waiting += each.values()
        elif kind is list:
            waiting += each
        elif kind is float:
            return True
    return False
