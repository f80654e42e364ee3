"""A proposed call, checked against its tool's schema and against what the user said."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from router_mcp.arguments import ArgumentChecker
from router_mcp.errors import InputError
from router_mcp.proposals.calls import Call
from router_mcp.proposals.quantities import has_number, is_end_of_scale
from router_mcp.proposals.schemas import alternatives, items_of, member_of
from router_mcp.selection.inputs import NONE, Tool, Turn

Status = Literal["proposed", "missing_arguments", "invalid", "none"]


@dataclass(frozen=True)
class Proposal:
    status: Status
    call: Call | None = None
    missing: tuple[str, ...] = ()
    problem: str | None = None

    def to_dict(self) -> dict[str, Any]:
        call = self.call or Call(NONE)
        answer = {"status": self.status, "name": call.name, "arguments": call.arguments, "missing": list(self.missing)}
        return {**answer, "problem": self.problem} if self.problem else answer


def properties_of(tool: Tool) -> dict[str, Any]:
    properties = (tool.input_schema or {}).get("properties")
    return dict(properties) if isinstance(properties, Mapping) else {}


def required_of(tool: Tool) -> list[str]:
    required = (tool.input_schema or {}).get("required")
    return [name for name in required if isinstance(name, str)] if isinstance(required, list) else []


def folded(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _is_choice(value: Any, forms: Sequence[Mapping[str, Any]]) -> bool:
    """Where nothing but fixed values is allowed, a wrong one is left for the schema's check to name."""
    fixed = [form.get("enum", [form.get("const")]) for form in forms if "enum" in form or "const" in form]
    is_open = any(form.get("type", "null") != "null" and not {"enum", "const"} & form.keys() for form in forms)
    return bool(fixed) and (not is_open or any(isinstance(values, list) and value in values for values in fixed))


def is_grounded(value: Any, schema: Any, said: str, root: Any = None) -> bool:
    """Free text must be the user's own words. A choice among fixed values can't be checked this way.

    `root` is the whole schema, which references point into.
    """
    forms = alternatives(schema, root)
    if value is None or isinstance(value, bool) or _is_choice(value, forms):
        return True
    if isinstance(value, list):
        return all(is_grounded(each, items_of(forms), said, root) for each in value)
    if isinstance(value, dict):
        return all(is_grounded(each, member_of(forms, name), said, root) for name, each in value.items())
    if isinstance(value, int | float) or re.fullmatch(r"\d{1,2}:\d\d", str(value)):
        return has_number(said) or is_end_of_scale(value, forms)
    return bool(folded(str(value))) and folded(str(value)) in folded(said)


def check(call: Call, tools: Sequence[Tool], request: str, history: Sequence[Turn]) -> Proposal:
    """A value that the conversation doesn't hold is taken out, and reported as missing if it is required."""
    if call.name == NONE:
        return Proposal("none")
    if not (tool := next((each for each in tools if each.name == call.name), None)):
        return Proposal("invalid", call, problem="no such tool is on offer")
    said, properties = "\n".join([*(turn.content for turn in history), request]), properties_of(tool)
    given = {name: value for name, value in call.arguments.items() if value is not None}
    if unknown := given.keys() - properties.keys():
        return Proposal("invalid", call, problem=f"the tool has no argument {min(unknown)!r:.100}")
    kept = {
        name: value for name, value in given.items() if is_grounded(value, properties[name], said, tool.input_schema)
    }
    try:
        kept = ArgumentChecker().check(kept, {**(tool.input_schema or {}), "required": []})
    except InputError as error:
        return Proposal("invalid", call, problem=str(error))
    missing = tuple(name for name in required_of(tool) if name not in kept)
    return Proposal("missing_arguments" if missing else "proposed", Call(call.name, kept), missing)
