"""A tool's schema in the strict form that OpenAI's endpoints ask for, and the way back from an answer in that form.

In the strict form every object, however deep, lists all its members as required and allows no others. A member that
may be left out may be null instead.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

Form = Mapping[str, Any]

_BRANCHES = ("anyOf", "oneOf", "allOf")
# Strict endpoints refuse many other keywords. The answer is checked against the tool's own schema afterwards.
_KEPT = {
    *("type", "enum", "const", "description", "pattern", "format", "minLength", "maxLength", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


def strict_schema(arguments: Mapping[str, Any], root: Form) -> dict[str, Any]:
    """For an object of these arguments, each of which may be null."""
    references: list[str] = []
    strict = _strict_object(arguments, [], references)
    # The list grows as its items are converted.
    definitions = {f"d{place}": _strict(_target(each, root), references) for place, each in enumerate(references)}
    return {**strict, "$defs": definitions} if definitions else strict


def without_unset(value: Any, schema: Any, root: Form) -> Any:
    """Take out the nulls that stand for members which were left out."""
    forms = alternatives(schema, root)
    if isinstance(value, list):
        return [without_unset(each, items_of(forms), root) for each in value]
    if not isinstance(value, dict):
        return value
    required = [name for form in forms for name in _listed(form, "required")]
    kept = {name: each for name, each in value.items() if each is not None or name in required}
    return {name: without_unset(each, member_of(forms, name), root) for name, each in kept.items()}


def alternatives(schema: Any, root: Any) -> list[Form]:
    """`schema` and all that its references and branches lead to."""
    found: dict[int, Form] = {}
    waiting = [schema]
    while waiting:
        if isinstance(form := waiting.pop(), Mapping) and id(form) not in found:
            found[id(form)] = form
            waiting += [each for keyword in _BRANCHES for each in _listed(form, keyword)]
            waiting.append(_target(form.get("$ref"), root))
    return list(found.values())


def items_of(forms: Sequence[Form]) -> Form:
    return {"anyOf": [form.get("items") for form in forms]}


def member_of(forms: Sequence[Form], name: str) -> Form:
    return {"anyOf": [_members(form).get(name) for form in forms]}


def _strict(schema: Any, references: list[str]) -> dict[str, Any]:
    """A reference may point anywhere in the original, so its target is noted in `references`, to be copied."""
    if not isinstance(schema, Mapping):
        return {}
    if isinstance(reference := schema.get("$ref"), str):
        if reference not in references:
            references.append(reference)
        return {"$ref": f"#/$defs/d{references.index(reference)}"}
    strict = {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
    if members := _members(schema):
        return _strict_object(members, _listed(schema, "required"), references) | strict
    if branches := _listed(schema, "anyOf") or _listed(schema, "oneOf"):
        strict["anyOf"] = [_strict(each, references) for each in branches]
    elif len(parts := _listed(schema, "allOf")) == 1:
        return _strict(parts[0], references)
    if isinstance(schema.get("items"), Mapping):
        strict["items"] = _strict(schema["items"], references)
    if strict.get("type") == "object" and "anyOf" not in strict:
        # An object of free keys has no strict form. Closed, it could only be empty.
        strict["additionalProperties"] = schema.get("additionalProperties") is not False
    return strict


def _strict_object(members: Form, required: list[Any], references: list[str]) -> dict[str, Any]:
    properties = {}
    for name, member in members.items():
        strict = _strict(member, references)
        properties[name] = strict if name in required else {"anyOf": [strict, {"type": "null"}]}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _target(reference: Any, root: Any) -> Any:
    """None for a reference that leads nowhere, or out of the schema."""
    if not (isinstance(reference, str) and reference.partition("/")[0] == "#"):
        return None
    for step in reference.split("/")[1:]:
        name = unquote(step).replace("~1", "/").replace("~0", "~")
        named = {str(place): each for place, each in enumerate(root)} if isinstance(root, list) else root
        root = named.get(name) if isinstance(named, Mapping) else None
    return root


def _members(form: Form) -> Form:
    return members if isinstance(members := form.get("properties"), Mapping) else {}


def _listed(form: Form, keyword: str) -> list[Any]:
    return items if isinstance(items := form.get(keyword), list) else []
