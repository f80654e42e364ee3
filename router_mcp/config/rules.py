"""Finds the rules on tools, however they are spelt and wherever they were put.

A rule that is overlooked exposes a tool. So one whose meaning is plain is obeyed, and a near miss is an error.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from router_mcp.config.fields import Fields
from router_mcp.errors import InputError

_STEMS = {
    "deny": "deny denied exclude excluded disable disabled disallow disallowed block blocked hide hidden forbidden",
    "allow": "allow allowed include included enable enabled only",
    "ask": "ask confirm requireapproval requiresapproval requireconfirmation alwaysask",
    "read_only": "readonly",
}
_SWITCHES = ("disabled", "disable", "enabled", "enable")
_MEANINGS = {
    spelling: rule
    for rule, stems in _STEMS.items()
    for stem in stems.split()
    for spelling in (stem, f"{stem}tool", f"{stem}tools", f"{stem}list", f"tools{stem}", f"tool{stem}list")
    if spelling not in _SWITCHES
} | {"blacklist": "deny", "whitelist": "allow"}
# If an entry has several of these, the first counts.
_ALLOW_FIELDS = ("allow", "includeTools", "enabled_tools", "enabledTools", "allowedTools")
_TABLES_OF_RULES = ("tools", "toolfilter", "filter", "filters", "rules", "permissions", "options", "router")
# At the top of a client's own settings these mean something else, such as "run without asking".
_CLIENTS_OWN = ("allowedtools", "include", "only")


@dataclass(frozen=True)
class Rules:
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()


def rule_named(key: str) -> str | None:
    """Which of allow, deny, ask and read_only a key means."""
    return _MEANINGS.get(_plain(key))


def is_disabled(entry: Mapping[str, Any]) -> bool:
    for key, value in entry.items():
        if (word := _plain(key)) in _SWITCHES:
            if Fields(entry).flag(key) is word.startswith("dis"):
                return True
        elif isinstance(value, bool):
            _refuse_near_miss(key, {"disabled": "disabled", "enabled": "enabled"})
    return False


def entry_rules(entry: Mapping[str, Any]) -> Rules:
    later_allow_lists = [key for key in _ALLOW_FIELDS if entry.get(key) is not None][1:]
    found = list(_lists({key: value for key, value in entry.items() if key not in later_allow_lists}))
    for key, table in entry.items():
        if _plain(key) in _TABLES_OF_RULES and isinstance(table, dict):
            # In Codex's "tools", a key is a tool's name.
            nested = list(_lists({name: value for name, value in table.items() if isinstance(value, list | str)}))
            if _plain(key) == "permissions" and any(rule == "allow" for rule, _ in nested):
                raise InputError(f'"allow" in "{key}" is unclear; to hide all other tools, move it out of "{key}"')
            found += nested
    found += _per_tool(entry)
    # Copilot's allow list is called "tools".
    if isinstance(entry.get("tools"), list) and all(rule != "allow" for rule, _ in found):
        found.append(("allow", Fields(entry).texts("tools") or ()))
    return _combined(found)


def router_rules(table: Mapping[str, Any]) -> Rules:
    return _combined(list(_lists(table)))


def is_stray_rule(key: str, value: object) -> bool:
    """Whether a member of a list of servers is no server, but belongs in the "router" object."""
    if isinstance(value, dict):
        return _means_router(key) and any(map(rule_named, value)) and not value.keys() & {"command", "url"}
    return isinstance(value, list) and rule_named(key) is not None


def router_tables(document: Mapping[str, Any], entries: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The "router" object, and what was meant to be in it."""
    yield Fields(document).table("router")
    for key, value in entries.items():
        if is_stray_rule(key, value):
            yield value if isinstance(value, dict) else {key: value}
    for key, value in document.items():
        if key == "router" or _plain(key) in _CLIENTS_OWN:
            continue
        if isinstance(value, dict) and _means_router(key):
            yield value
        elif isinstance(value, dict) and _plain(key) in _TABLES_OF_RULES:
            yield _restrictions(value)
        elif isinstance(value, list | str) and rule_named(key):
            yield {key: value}
        elif isinstance(value, list):
            _refuse_near_miss(key, _MEANINGS)


def _restrictions(table: dict[str, Any]) -> dict[str, Any]:
    """Of a table such as Claude Code's "permissions", where "allow" hides nothing."""
    return {
        key: [str(name).removeprefix("mcp__") for name in names]
        for key, names in table.items()
        if rule_named(key) in ("deny", "ask") and isinstance(names, list)
    }


def _lists(table: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for key, value in table.items():
        if rule := rule_named(key):
            if value is not False and (names := Fields(table).texts(key)) is not None:
                yield rule, names
        elif isinstance(value, list | str):
            _refuse_near_miss(key, _MEANINGS)


def _per_tool(entry: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    if entry.get("default_tools_approval_mode") == "prompt":
        yield "ask", ("*",)
    tools = entry.get("tools")
    for name, settings in tools.items() if isinstance(tools, dict) else ():
        if settings is False or (isinstance(settings, dict) and is_disabled(settings)):
            yield "deny", (name,)
        elif isinstance(settings, dict) and settings.get("approval_mode") == "prompt":
            yield "ask", (name,)


def _combined(found: list[tuple[str, tuple[str, ...]]]) -> Rules:
    def joined(wanted: str) -> tuple[str, ...]:
        return tuple(name for rule, names in found if rule == wanted for name in names)

    allow_lists = {names for rule, names in found if rule == "allow"}
    if len(allow_lists) > 1:
        raise InputError('it has two different lists of allowed tools; keep one, as "allow"')
    return Rules(next(iter(allow_lists), None), joined("deny"), joined("ask"), joined("read_only"))


def _refuse_near_miss(key: str, meanings: Mapping[str, str]) -> None:
    word = _plain(key)
    if rule := next((rule for spelling, rule in meanings.items() if _is_slip(word, spelling)), None):
        raise InputError(f'there is no option "{key}"; did you mean "{rule}"?')


def _means_router(key: str) -> bool:
    return _plain(key) in ("router", "routermcp") or _is_slip(_plain(key), "router")


def _is_slip(word: str, spelling: str) -> bool:
    """Whether a letter was added, dropped, mistyped or moved. People get the first letter right."""
    if word[:1] != spelling[0] or abs(len(word) - len(spelling)) > 1:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, word, spelling).get_matching_blocks())
    return sorted(word) == sorted(spelling) or shared >= max(len(word), len(spelling), 4) - 1


def _plain(key: str) -> str:
    return re.sub(r"[-_.:\s]", "", key).lower()
