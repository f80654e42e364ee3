"""A client's files as they would be after some edits, so that the result can be checked before it is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from router_mcp.config.documents import TextFile, read_text
from router_mcp.install.editing import Edit, apply_edits, read_object


@dataclass(frozen=True)
class Addition:
    """A value that `install` puts into a client's file, and that `uninstall` takes out again."""

    file: Path
    keys: tuple[str, ...]
    value: Any
    in_list: bool = False
    """Whether `keys` lead to a list that gets the value as an item."""
    keys_found: int = 0
    """How many of `keys` were there before. What the others lead to goes when it is empty again."""


class Draft:
    def __init__(self) -> None:
        self.originals: dict[Path, TextFile] = {}
        self.edited: dict[Path, TextFile] = {}
        self.additions: list[Addition] = []
        self.reduced: set[Path] = set()
        """The files that something was taken out of."""
        self._documents: dict[Path, dict[str, Any]] = {}

    def copy(self) -> "Draft":
        other = Draft()
        other.originals, other.edited, other.reduced = self.originals, dict(self.edited), set(self.reduced)
        other.additions, other._documents = list(self.additions), dict(self._documents)
        return other

    def file(self, path: Path) -> TextFile:
        if path not in self.originals:
            self.originals[path] = read_or_empty(path)
        return self.edited.get(path, self.originals[path])

    def read(self, path: Path, *keys: str) -> Any:
        """The value that `keys` lead to, or None. A file that doesn't exist is an empty object."""
        if path not in self._documents:
            self._documents[path] = read_object(self.file(path))
        return value_at(self._documents[path], *keys)

    def table(self, path: Path, *keys: str) -> dict[str, Any]:
        return as_table(self.read(path, *keys))

    def texts(self, path: Path, *keys: str) -> list[str]:
        return as_texts(self.read(path, *keys))

    def edit(self, path: Path, edits: Sequence[Edit]) -> None:
        if edits:
            self.edited[path] = apply_edits(self.file(path), edits)
            self._documents.pop(path, None)

    def add(self, additions: Iterable[Addition]) -> None:
        """Make those that are missing. A value that the user has set is never replaced."""
        for addition in additions:
            file, keys = addition.file, addition.keys
            found = sum(self.read(file, *keys[: depth + 1]) is not None for depth in range(len(keys)))
            deepest = self.read(file, *keys[:found])
            if found < len(keys) and isinstance(deepest, dict):
                value = [addition.value] if addition.in_list else addition.value
            elif (
                found == len(keys) and addition.in_list and isinstance(deepest, list) and addition.value not in deepest
            ):
                value = [*deepest, addition.value]
            else:
                continue
            self.edit(file, [(keys, value)])
            self.additions.append(replace(addition, keys_found=found))

    def take_out(self, additions: Sequence[Addition]) -> None:
        for addition in reversed(additions):
            file, keys = addition.file, addition.keys
            value = self.read(file, *keys)
            self.reduced.add(file)
            if addition.in_list and isinstance(value, list) and addition.value in value:
                self.edit(file, [(keys, [item for item in value if item != addition.value])])
            elif not addition.in_list and value == addition.value:
                self.edit(file, [(keys, None)])
            for depth in range(len(keys), addition.keys_found, -1):
                if self.read(file, *keys[:depth]) in ({}, []):
                    self.edit(file, [(keys[:depth], None)])


def read_or_empty(path: Path) -> TextFile:
    return read_text(path) if path.exists() else TextFile(path, "")


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = as_table(value).get(key)
    return value


def as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_texts(value: object) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]
