"""Calls as models write them: <tool>name(argument=value)</tool>. They are parsed, and never evaluated."""

import ast
import json
import math
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from router_mcp.errors import InputError

MAX_CALL_CHARS, MAX_DEPTH = 20_000, 20
_START = re.compile(r"<tool>\s*([^\s()<>]+)\s*\(")
_END = re.compile(r"\)\s*</tool>")
_STRING_OR_NAME = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|(?<![\w.-])(?P<name>[\w.-]++)\s*=""")
_WORDS = {"true": True, "false": False, "null": None}
# Each is tried as the end of the call, since one may stand inside a string.
_MOST_ENDS = 8


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        arguments = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items()
        )
        return f"<tool>{self.name}({arguments})</tool>"


def _value(node: ast.expr | None, depth: int) -> Any:
    match node:
        case _ if depth > MAX_DEPTH:
            raise InputError(f"a value is nested more than {MAX_DEPTH} levels deep")
        case ast.Constant(value=str() | int() | None as value):
            return value
        case ast.Constant(value=float() as value) if math.isfinite(value):
            return value
        case ast.Name(id=word) if word in _WORDS:
            return _WORDS[word]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as number):
            return -_value(number, depth)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, depth + 1) for item in items]
        case ast.Dict(keys=keys, values=values) if all(isinstance(getattr(key, "value", 0), str) for key in keys):
            return {_value(key, depth): _value(item, depth + 1) for key, item in zip(keys, values, strict=True)}
    raise InputError("a value is not a string, number, boolean, list or object")


def _arguments(text: str) -> dict[str, Any]:
    """Read as an object, since Python's calls allow no argument called `from` or `max-results`."""
    members = _STRING_OR_NAME.sub(lambda found: f'"{found["name"]}":' if found["name"] else found[0], text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            node = ast.parse(f"{{{members}}}", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        node = None
    if not isinstance(node, ast.Dict):
        raise InputError("the arguments are not written as name=value, name=value")
    if len(arguments := _value(node, 0)) < len(node.keys):
        raise InputError("an argument is given twice")
    return dict(arguments)


def parse_call(text: str) -> Call:
    """The first call in a model's reply."""
    if len(text) > MAX_CALL_CHARS:
        raise InputError(f"the reply is longer than {MAX_CALL_CHARS} characters")
    problem = InputError("the reply has no <tool>name(argument=value)</tool>")
    if start := _START.search(text):
        for end in list(_END.finditer(text, start.end()))[:_MOST_ENDS]:
            try:
                return Call(start[1], _arguments(text[start.end() : end.start()]))
            except InputError as error:
                problem = error
    raise problem
