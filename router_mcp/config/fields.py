"""Typed values out of a config object, under any of the names that clients give them."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from router_mcp.errors import InputError

_UNUSABLE = re.compile(r"\\u0000|[\ud800-\udfff]")


class Fields:
    """Errors name the field and never its value, which may be a secret."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def text(self, *names: str) -> str | None:
        name, value = self._first(names)
        if not isinstance(value, str | None):
            raise InputError(f'"{name}" must be text in quotes')
        return value

    def flag(self, *names: str) -> bool | None:
        name, value = self._first(names)
        if isinstance(value, str | int):
            value = {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower(), value)
        if not isinstance(value, bool | None):
            raise InputError(f'"{name}" must be true or false')
        return value

    def number(self, *names: str) -> float | None:
        name, value = self._first(names)
        if value is None:
            return None
        try:
            if not isinstance(value, bool) and math.isfinite(number := float(value)) and number >= 0:
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(f'"{name}" must be a number, 0 or more')

    def texts(self, *names: str) -> tuple[str, ...] | None:
        name, value = self._first(names)
        if value is None:
            return None
        if not isinstance(value, list) or any(isinstance(item, dict | list | None) for item in value):
            raise InputError(f'"{name}" must be a list such as ["one", "two"]')
        return tuple(_as_text(item) for item in value)

    def table(self, *names: str) -> dict[str, Any]:
        name, value = self._first(names)
        if not isinstance(value, dict | None):
            raise InputError(f'"{name}" must be an object such as {{"name": "value"}}')
        return value or {}

    def text_table(self, *names: str) -> dict[str, str | None]:
        table = self.table(*names)
        for key, value in table.items():
            if isinstance(value, dict | list):
                raise InputError(f'"{key}" in "{self._first(names)[0]}" must be text or a number')
        return {key: None if value is None else _as_text(value) for key, value in table.items()}

    def _first(self, names: tuple[str, ...]) -> tuple[str, Any]:
        given = ((name, self.values[name]) for name in names if self.values.get(name) is not None)
        return next(given, (names[0], None))


def check_characters(value: Any) -> None:
    """JSON can spell characters that no program, path or message can hold."""
    if _UNUSABLE.search(json.dumps(value, ensure_ascii=False, default=str).replace("\\\\", "")):
        raise InputError("it holds a NUL character or half of a surrogate pair; remove it")


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
