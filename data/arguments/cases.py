"""The text format of the tools and their cases, which docs/proposals.md describes."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jsonschema

from data.formats import at_line, numbered_lines
from router_mcp.errors import InputError
from router_mcp.selection.inputs import Tool, Turn

CASES = Path(__file__).parent
UNSET = "-"
_PLAIN_TYPES: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    # Without \d, which some of the converters from a schema to a grammar don't know.
    "time": {"type": "string", "pattern": "^([01][0-9]|2[0-3]):[0-5][0-9]$"},
    "boolean": {"type": "boolean"},
}
_NUMBER_TYPE = re.compile(r"(integer|number)(?::(-?\d+)\.\.(-?\d+))?")
_TOOL = re.compile(r"(tool|held out): (\w+) \| (.+)")
_ARGUMENT = re.compile(r"arg: (\w+)(\??) (\S+) \| (.+)")


@dataclass(frozen=True)
class Example:
    """`arguments` has only the values that the conversation gives."""

    request: str
    history: tuple[Turn, ...]
    arguments: dict[str, Any]

    @property
    def lang(self) -> str:
        said = "".join([*(turn.content for turn in self.history), self.request])
        return "zh" if re.search(r"[\u4e00-\u9fff]", said) else "en"


@dataclass(frozen=True)
class LabelledTool:
    tool: Tool
    held_out: bool
    examples: tuple[Example, ...]


@dataclass
class _Draft:
    name: str
    description: str
    server: str
    held_out: bool
    properties: dict[str, Any] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)

    def finished(self) -> LabelledTool:
        schema: dict[str, Any] = {"type": "object", "properties": self.properties, "required": self.required}
        schema["additionalProperties"] = False
        tool = Tool(self.name, self.description, server=self.server, input_schema=schema)
        return LabelledTool(tool, self.held_out, tuple(self.examples))


def _schema(kind: str) -> dict[str, Any]:
    if kind in _PLAIN_TYPES:
        return _PLAIN_TYPES[kind]
    if kind.startswith("list:"):
        return {"type": "array", "items": _schema(kind.removeprefix("list:"))}
    if number := _NUMBER_TYPE.fullmatch(kind):
        return {"type": number[1]} | ({"minimum": int(number[2]), "maximum": int(number[3])} if number[2] else {})
    if "/" in kind:
        return {"type": "string", "enum": kind.split("/")}
    raise InputError(f"{kind!r} is no type; use text, time, boolean, integer, number, a/b/c or list:TYPE")


def _value(text: str, schema: dict[str, Any]) -> Any:
    """What can't be read as its type stays text, for the schema to refuse."""
    if schema["type"] == "array":
        return [_value(each.strip(), schema["items"]) for each in text.split(";")]
    if schema["type"] == "boolean":
        return {"yes": True, "no": False}.get(text, text)
    is_number = schema["type"] != "string" and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text)
    return json.loads(text) if is_number else text


def _example(line: str, properties: dict[str, Any]) -> Example:
    conversation, arrow, label = line.rpartition(" => ")
    *earlier, request = (turn.strip() for turn in conversation.split("||"))
    values = [value.strip() for value in label.split("|")]
    if not arrow or not all([*earlier, request]) or len(earlier) % 2:
        raise InputError("expected `REQUEST => VALUES`, or `USER || ASSISTANT || REQUEST => VALUES`")
    if len(values) != len(properties) or not all(values):
        raise InputError(f"expected a value or {UNSET} for each of: {' | '.join(properties)}")
    labelled = zip(properties.items(), values, strict=True)
    arguments = {name: _value(text, schema) for (name, schema), text in labelled if text != UNSET}
    for name, value in arguments.items():
        if error := next(jsonschema.Draft202012Validator(properties[name]).iter_errors(value), None):
            raise InputError(f"{name} doesn't fit its type: {error.message}")
    history = tuple(Turn("assistant" if at % 2 else "user", text) for at, text in enumerate(earlier))
    return Example(request, history, arguments)


def _read_line(line: str, server: str, drafts: list[_Draft]) -> None:
    if tool := _TOOL.fullmatch(line):
        if any(draft.name == tool[2] for draft in drafts):
            raise InputError(f"there is a tool {tool[2]} already; rename one")
        drafts.append(_Draft(tool[2], tool[3], server, held_out=tool[1] != "tool"))
    elif not drafts or drafts[-1].server != server or line.startswith(("tool:", "held out:")):
        raise InputError("expected `tool: NAME | DESCRIPTION`")
    elif line.startswith("arg:"):
        draft = drafts[-1]
        if not (argument := _ARGUMENT.fullmatch(line)) or draft.examples or argument[1] in draft.properties:
            raise InputError("expected `arg: NAME TYPE | DESCRIPTION`, once for each name and before the cases")
        draft.properties[argument[1]] = {**_schema(argument[3]), "description": argument[4]}
        draft.required += [] if argument[2] else [argument[1]]
    else:
        drafts[-1].examples.append(_example(line, drafts[-1].properties))


def read_tools(folder: Path = CASES) -> list[LabelledTool]:
    """A file's name is its tools' server. Every label is checked against its schema."""
    drafts: list[_Draft] = []
    for path in sorted(folder.glob("*.txt")):
        for number, line in numbered_lines(path):
            with at_line(path, number):
                _read_line(line, path.stem, drafts)
    if not drafts:
        raise InputError(f"{folder} has no .txt file with tools; data/arguments has examples")
    return [draft.finished() for draft in drafts]
