"""Arguments are refused only when the server would surely refuse them."""

import pytest

from router_mcp.arguments import ArgumentChecker
from router_mcp.errors import InputError

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
CLOSED = {"additionalProperties": False}


def check(schema, value, draft=None):
    whole = {"type": "object", "properties": {"it": schema}, "required": ["it"], "$defs": {"text": {"type": "string"}}}
    return ArgumentChecker().check({"it": value}, whole | ({"$schema": draft} if draft else {}))["it"]


@pytest.mark.parametrize(
    ("schema", "value", "draft"),
    [
        ({"type": "number", "multipleOf": 0.01}, 19.99, None),
        ({"type": "string", "nullable": True}, None, None),
        ({"enum": ["a"], "x-nullable": True}, None, None),
        ({"$ref": "#/$defs/text", "nullable": True}, None, DRAFT_7),
        ({"type": "string", "default": None}, None, None),
        ({"type": ["string", "null"], "enum": ["a"]}, None, None),
        ({"properties": {"optional": {"type": "string"}}}, {"optional": None}, None),
        ({"properties": {"size": {"default": 1}, "id": {"readOnly": True}}, "required": ["size", "id"]}, {}, None),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5, None),
        ({"maximum": 9, "exclusiveMaximum": False}, 9, DRAFT_7),
        ({"type": "integer"}, 2.0, DRAFT_4),
        ({"prefixItems": [{"type": "integer"}], "items": False}, [1], DRAFT_7),
        ({"allOf": [{"properties": {"a": {}}}], **CLOSED}, {"a": 1}, None),
        ({"allOf": [{"properties": {name: {}}, **CLOSED} for name in "ab"]}, {"a": 1, "b": 2}, None),
        ({"patternProperties": {"^x": {}}, **CLOSED}, {"x1": 1}, None),
        ({"contains": {"pattern": "^a"}, "maxContains": 1}, ["a", "b"], None),
        ({"minLength": 2}, "😀", None),
        ({"type": "int"}, 1, None),
    ],
)
def test_what_a_schema_may_mean_to_allow_is_forwarded(schema, value, draft):
    assert check(schema, value, draft) == value


@pytest.mark.parametrize(
    ("schema", "value", "problem"),
    [
        ({"type": "string"}, None, "None is not of type"),
        ({"type": "string", "nullable": True}, 3, "3 is not of type"),
        ({"enum": ["a"]}, "b", "is not one of"),
        ({"exclusiveMinimum": 1}, 1, "less than or equal"),
        ({"minLength": 2}, "a", "too short"),
        ({"properties": {"a": {}}, **CLOSED}, {"b": 1}, "'b' was unexpected"),
        ({"allOf": [{"required": ["a"]}]}, {}, "'a' is a required"),
        ({"items": {"$ref": "#/$defs/text"}}, [1], "it.0: 1 is not of type"),
    ],
)
def test_what_is_surely_wrong_is_refused(schema, value, problem):
    with pytest.raises(InputError, match=problem):
        check(schema, value)
