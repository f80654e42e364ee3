"""Checks the arguments of `call_tool`, which the client can't: it has never seen the tool's schema.

A schema comes from an upstream, so checking is bounded. It fetches no `$ref`, runs no regular expression, and gives
up after a number of steps. Whatever is not checked here, or is in doubt, is left to the upstream.
"""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pydantic_core

from router_mcp.errors import InputError
from router_mcp.protocol.messages import Json
from router_mcp.protocol.numbers import is_masked, read_masked, without_marks
from router_mcp.selection.result import shorten

_MAX_STEPS = 5_000
_MAX_PROBLEMS = 5
_MAX_CACHED_CHECKERS = 256
_SKIPPED = (
    # These cost without bound,
    *("pattern", "patternProperties", "uniqueItems"),
    # these would give a wrong verdict once others are skipped,
    *("unevaluatedProperties", "unevaluatedItems", "not", "if", "contains"),
    # and in floats, 19.99 is no multiple of 0.01.
    *("multipleOf", "divisibleBy"),
)
_COMBINING = ("allOf", "anyOf", "oneOf", "$ref", "patternProperties")


def from_json_text(value: Any, *, exact: bool = False) -> Any:
    """Models often send an object or a list as a string of JSON. `exact` masks numbers, for forwarding."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            parsed = pydantic_core.from_json(value, allow_inf_nan=False)
        except ValueError:
            return value
        return read_masked(value) if exact else parsed
    return value


class ArgumentChecker:
    def __init__(self, *, exact: bool = False) -> None:
        self._parse = partial(from_json_text, exact=exact)
        self._validators: dict[int, tuple[Json, Any]] = {}
        self._classes: dict[Any, Any] = {}
        self._steps = 0

    def check(self, given: Any, schema: Json) -> Json:
        """The arguments to forward. Raises InputError with what is wrong."""
        arguments = {} if given in (None, "") else self._parse(given)
        if not isinstance(arguments, dict):
            raise InputError('"arguments" must be a JSON object')
        if not (errors := self._errors(arguments, schema)):
            return arguments
        wrong = {error.path[0] for error in errors if error.path}
        mended = {name: self._parse(value) if name in wrong else value for name, value in arguments.items()}
        if mended != arguments and not (errors := self._errors(mended, schema)):
            return mended
        raise InputError("; ".join(map(_describe, errors[:_MAX_PROBLEMS])))

    def _errors(self, arguments: Json, schema: Json) -> list[Any]:
        self._steps = 0
        try:
            return list(self._validator(schema).iter_errors(arguments))
        except Exception:
            # A broken schema can raise anything, and is no reason to refuse the call.
            return []

    def _validator(self, schema: Json) -> Any:
        if id(schema) not in self._validators:
            from jsonschema.validators import Draft202012Validator, validator_for
            from referencing import Registry

            if len(self._validators) == _MAX_CACHED_CHECKERS:
                self._validators.clear()
            bounded = self._bounded(validator_for(schema, default=Draft202012Validator))
            plain = json.loads(json.dumps(schema), object_hook=_without_draft)
            # The schema is kept, so that its id is not given to another.
            self._validators[id(schema)] = (schema, bounded(plain, registry=Registry()))
        return self._validators[id(schema)][1]

    def _bounded(self, base: Any) -> Any:
        from jsonschema.validators import Draft202012Validator, extend

        def lenient(name: str, keyword: Callable[..., Any]) -> Callable[..., Any]:
            def run(validator: Any, rule: Any, value: Any, schema: Json) -> Iterable[Any]:
                self._steps += 1
                if self._steps > _MAX_STEPS:
                    raise OverflowError
                if _is_in_doubt(name, rule, value, schema):
                    return ()
                errors = keyword(validator, _loosened(name, rule, value, schema), value, schema) or ()
                if name == "allOf":
                    # Parts that each forbid the others' properties are meant to be merged.
                    return [each for each in errors if each.validator != "additionalProperties"]
                return errors

            return run

        if base not in self._classes:
            keywords = {**base.VALIDATORS, "oneOf": base.VALIDATORS["anyOf"]}
            self._classes[base] = extend(
                base,
                {name: lenient(name, keyword) for name, keyword in keywords.items()},
                # The older drafts don't take 1.0 for an integer.
                type_checker=Draft202012Validator.TYPE_CHECKER,
            )
        return self._classes[base]


def _is_in_doubt(keyword: str, rule: Any, value: Any, schema: Json) -> bool:
    """Many schemas are made from OpenAPI, or mix drafts, and so allow more than they say to a strict reader."""
    if keyword in _SKIPPED or is_masked(value) or (value is None and _may_be_null(schema)):
        return True
    match keyword:
        case "exclusiveMinimum" | "exclusiveMaximum":
            return isinstance(rule, bool)
        case "additionalProperties":
            return any(name in schema for name in _COMBINING)
        case "items":
            return "prefixItems" in schema
        case "minLength":
            # Languages count characters in different ways, and Python finds the fewest.
            return isinstance(value, str) and not value.isascii()
        case "enum":
            return not rule
    return False


def _may_be_null(schema: Json) -> bool:
    marked = schema.get("nullable") or schema.get("x-nullable")
    return bool(marked) or schema.get("default", ...) is None or "null" in schema.get("type", ())


def _loosened(keyword: str, rule: Any, value: Any, schema: Json) -> Any:
    if keyword == "required":
        properties = schema.get("properties", {})
        return [name for name in rule if not _is_filled_in(properties.get(name))]
    if keyword == "properties" and isinstance(value, dict):
        # Many servers read null as "left out".
        required = schema.get("required", ())
        return {name: each for name, each in rule.items() if value.get(name) is not None or name in required}
    return rule


def _is_filled_in(schema: Any) -> bool:
    """Whether the server has a value of its own for a property."""
    return isinstance(schema, dict) and ("default" in schema or schema.get("readOnly") is True)


def _without_draft(node: Json) -> Json:
    # `$schema` would switch to a validator without our bounds.
    if isinstance(node.get("$schema"), str):
        del node["$schema"]
    return node


def _describe(error: Any) -> str:
    return f"{'.'.join(map(str, error.path)) or 'arguments'}: {shorten(without_marks(error.message))}"
