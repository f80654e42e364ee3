"""JSON with comments and trailing commas: reading it, and changing one member while all else stays as typed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# The closing quote and the end of a comment are optional, so that an unclosed one is scanned once and not per quote.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|,(?=\s*+[\]}}])")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(_as_json(text))


def set_member(text: str, path: Sequence[str], value: Any) -> str:
    """`text` with `value` at `path`. Missing objects on the way are made."""
    plain = _as_json(text)
    start = _skip_space(plain, 0)
    for depth, key in enumerate(path):
        members, close = _members(plain, start)
        found = next((member for member in reversed(members) if member.key == key), None)
        rest = path[depth + 1 :]
        if found and rest and plain[found.value_start] == "{":
            start = found.value_start
            continue
        for inner in reversed(rest):
            value = {inner: value}
        if found is None:
            return _append(text, start, members, close, key, value)
        return text[: found.value_start] + _render(value, text, _indent_at(text, found.start)) + text[found.end :]
    raise ValueError("the path is empty")


def remove_member(text: str, path: Sequence[str]) -> str:
    """`text` without the member at `path`, however often its key is repeated."""
    plain = _as_json(text)
    start = _skip_space(plain, 0)
    for key in path[:-1]:
        found = next((member for member in reversed(_members(plain, start)[0]) if member.key == key), None)
        if found is None or plain[found.value_start] != "{":
            return text
        start = found.value_start
    members, _ = _members(plain, start)
    place = next((place for place, member in enumerate(members) if member.key == path[-1]), None)
    if place is None:
        return text
    member = members[place]
    if (comma := _comma_after(text, member)) is not None:
        text = _cut(text[:comma] + text[comma + 1 :], member.start, member.end)
    elif place and (comma := _comma_after(text, members[place - 1])) is not None:
        text = _cut(text, member.start, member.end)
        text = text[:comma] + text[comma + 1 :]
    else:
        text = _cut(text, member.start, member.end)
    return remove_member(text, path) if sum(each.key == member.key for each in members) > 1 else text


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value_start: int
    end: int


def _without_comments(text: str) -> str:
    def blank(match: re.Match[str]) -> str:
        token = match[0]
        unclosed = token.startswith("/*") and not token[2:].endswith("*/")
        return token if token[0] == '"' or unclosed else re.sub(r"[^\r\n]", " ", token)

    return _STRING_OR_COMMENT.sub(blank, text)


def _as_json(text: str) -> str:
    """Strict JSON in which every character is where it was, so that positions hold for both texts."""
    return _STRING_OR_LAST_COMMA.sub(lambda match: " " if match[0] == "," else match[0], _without_comments(text))


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _members(plain: str, start: int) -> tuple[list[_Member], int]:
    """The members of the object that opens at `start`, and where it closes."""
    members = []
    position = _skip_space(plain, start + 1)
    while plain[position] != "}":
        key, key_end = _DECODER.raw_decode(plain, position)
        value_start = _skip_space(plain, _skip_space(plain, key_end) + 1)
        _, end = _DECODER.raw_decode(plain, value_start)
        members.append(_Member(key, position, value_start, end))
        position = _skip_space(plain, end)
        if plain[position] == ",":
            position = _skip_space(plain, position + 1)
    return members, position


def _comma_after(text: str, member: _Member) -> int | None:
    following = _without_comments(text[member.end :])
    offset = _skip_space(following, 0)
    return member.end + offset if following[offset] == "," else None


def _cut(text: str, start: int, end: int) -> str:
    """Remove a span, and its line too if nothing else is on it."""
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1
    if line_start and line_end and not (text[line_start:start] + text[end:line_end]).strip():
        start, end = line_start, line_end
    return text[:start] + text[end:]


def _append(text: str, start: int, members: list[_Member], close: int, key: str, value: Any) -> str:
    outer = _indent_at(text, start)
    inner = _indent_at(text, members[-1].start) if members else outer
    if inner == outer:
        inner += _indent_unit(text)
    head = text[:close].rstrip()
    if members and _comma_after(text, members[-1]) is None:
        head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
    member = f"{json.dumps(key, ensure_ascii=False)}: {_render(value, text, inner)}"
    return f"{head}{_newline(text)}{inner}{member}{_newline(text)}{outer}{text[close:]}"


def _render(value: Any, text: str, indent: str) -> str:
    return json.dumps(value, indent=_indent_unit(text), ensure_ascii=False).replace("\n", _newline(text) + indent)


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    match = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return match[1] if match else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
