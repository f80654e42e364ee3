"""Changes single members of a JSON, JSONC or TOML file, and proves that nothing else has changed."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from router_mcp.config import jsonc
from router_mcp.config.documents import TextFile, parse_document
from router_mcp.errors import InputError, RouterError

Edit = tuple[tuple[str, ...], Any]
"""A path of keys, and the value to put there. None removes the member."""


def read_object(file: TextFile) -> dict[str, Any]:
    """The content of a file that is about to be edited. An empty file is an empty object."""
    document = parse_document(file) if file.text.strip() else {}
    if not isinstance(document, dict):
        raise InputError(f"{file.path}: expected an object at the top level; check that it is the right file")
    return document


def apply_edits(file: TextFile, edits: Sequence[Edit]) -> TextFile:
    expected = copy.deepcopy(read_object(file))
    for path, value in edits:
        _edit_tree(expected, path, value, dict)
    failure = RouterError(f"{file.path} can't be edited safely, so it was left alone; make the change by hand")
    try:
        edited = replace(file, text=(_edit_toml if file.is_toml else _edit_json)(file.text, edits))
        found = read_object(edited)
    except (ValueError, TypeError):
        raise failure from None
    # A TOML table with nothing left in it disappears.
    if _without_empty(found) != _without_empty(expected):
        raise failure
    return edited


def _edit_json(text: str, edits: Sequence[Edit]) -> str:
    text = text if text.strip() else "{}\n"
    for path, value in edits:
        text = jsonc.remove_member(text, path) if value is None else jsonc.set_member(text, path, value)
    return text


def _edit_toml(text: str, edits: Sequence[Edit]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for path, value in edits:
        _edit_tree(document, path, value, lambda: tomlkit.table(is_super_table=True))
    edited = tomlkit.dumps(document)
    return edited.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else edited


def _edit_tree(node: Any, path: tuple[str, ...], value: Any, new_table: Any) -> None:
    for key in path[:-1]:
        if not isinstance(node.get(key), dict):
            if value is None:
                return
            node[key] = new_table()
        node = node[key]
    if value is not None:
        node[path[-1]] = value
    elif path[-1] in node:
        del node[path[-1]]


def _without_empty(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if value != {}}
