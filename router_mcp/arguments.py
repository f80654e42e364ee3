"""Checks the arguments of `call_tool`, which the client can't: it has never seen the tool's schema.

A schema comes from an upstream, so checking is bounded. It fetches no `$ref`, runs no regular expression, and gives
up after a number of steps. Whatever is not checked here is left to the upstream.
"""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import pydantic_core

from router_mcp.errors import InputError
from router_mcp.protocol.messages import Json
from router_mcp.selection.result import shorten

_MAX_STEPS = 5_000
_MAX_PROBLEMS = 5
_MAX_CACHED_CHECKERS = 256
# These cost without bound, or would give a wrong verdict once the costly ones are skipped.
_SKIPPED = ("pattern", "patternProperties", "uniqueItems", "unevaluatedProperties", "unevaluatedItems", "not", "if")


def from_json_text(value: Any) -> Any:
    """Models often send an object or a list as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return pydantic_core.from_json(value, allow_inf_nan=False)
        except ValueError:
            return value
    return value


class ArgumentChecker:
    def __init__(self) -> None:
        self._validators: dict[int, tuple[Json, Any]] = {}
        self._classes: dict[Any, Any] = {}
        self._steps = 0

    def check(self, given: Any, schema: Json) -> Json:
        """The arguments to forward. Raises InputError with what is wrong."""
        arguments = {} if given in (None, "") else from_json_text(given)
        if not isinstance(arguments, dict):
            raise InputError('"arguments" must be a JSON object')
        if not (errors := self._errors(arguments, schema)):
            return arguments
        wrong = {error.path[0] for error in errors if error.path}
        mended = {name: from_json_text(value) if name in wrong else value for name, value in arguments.items()}
        if mended != arguments and not (errors := self._errors(mended, schema)):
            return mended
        problems = (f"{'.'.join(map(str, each.path)) or 'arguments'}: {shorten(each.message)}" for each in errors)
        raise InputError("; ".join(itertools.islice(problems, _MAX_PROBLEMS)))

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
            plain = json.loads(json.dumps(schema), object_hook=_simplify)
            # The schema is kept, so that its id is not given to another.
            self._validators[id(schema)] = (schema, bounded(plain, registry=Registry()))
        return self._validators[id(schema)][1]

    def _bounded(self, base: Any) -> Any:
        from jsonschema.validators import extend

        def counted(keyword: Callable[..., Any]) -> Callable[..., Any]:
            def run(*args: Any) -> Any:
                self._steps += 1
                if self._steps > _MAX_STEPS:
                    raise OverflowError
                return keyword(*args)

            return run

        if base not in self._classes:
            keywords = {**base.VALIDATORS, "oneOf": base.VALIDATORS["anyOf"], **dict.fromkeys(_SKIPPED, _accept)}
            self._classes[base] = extend(base, {name: counted(keyword) for name, keyword in keywords.items()})
        return self._classes[base]


def _simplify(node: Json) -> Json:
    # `$schema` would switch to a validator without our bounds.
    if isinstance(node.get("$schema"), str):
        del node["$schema"]
    if "patternProperties" in node:
        node.pop("additionalProperties", None)
    return node


def _accept(*_: Any) -> Iterator[Any]:
    return iter(())
