import json
from types import SimpleNamespace

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.chat_models import open_chat_model
from evaluation.proposals import strategies
from evaluation.proposals.scoring import PHONE_CALLS, judge, read_cases
from router_mcp import InputError, Tool, Turn
from router_mcp.engines.chat import Completion
from router_mcp.proposals.calls import Call, parse_call
from router_mcp.proposals.proposal import check, is_grounded
from router_mcp.proposals.routed import decoding_schema, propose_routed
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import eventually, mock, tool

SCHEMA = {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}, "unit": {"enum": ["c", "f"]}}}
SCHEMA |= {"type": "object", "required": ["city", "days"]}
WEATHER = Tool("forecast", "Weather forecast for a city.", input_schema=SCHEMA)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
SEEDED = settings(derandomize=True, deadline=None, max_examples=150)


@SEEDED
@given(st.dictionaries(st.from_regex(r"a_[a-z]{1,5}|from|in", fullmatch=True), VALUES))
def test_a_written_call_reads_back(arguments):
    assert parse_call(f"Sure: {Call('a-b.c', arguments)} Done.") == Call("a-b.c", arguments)


@SEEDED
@given(st.text("<>/tol()=,\"'[]{}-1ea \\\n\0*中"))
def test_any_text_gives_a_call_or_a_reason(text):
    try:
        assert parse_call(f"<tool>f({text})</tool>").name == "f"
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    "inside", ["a=open('x', 'w')", "1", "a=1, a=2", "**{}", "a=1+1", "a=1e999", "a=" + "[" * 500, "a=1)(b=2"]
)
def test_only_named_literals_are_read(inside):
    with pytest.raises(InputError):
        parse_call(f"<tool>f({inside})</tool>")


def test_the_end_tag_may_stand_in_a_string():
    assert parse_call("<tool>f(a=')</tool>', b=True)</tool>").arguments == {"a": ")</tool>", "b": True}


@pytest.mark.parametrize(
    ("request_text", "arguments", "status", "missing"),
    [
        ("北京三天的天气", {"city": "北京", "days": 3, "unit": "c"}, "proposed", ()),
        ("and for 2 days?", {"city": "oslo", "days": 2}, "proposed", ()),
        ("what's the forecast?", {"city": "Paris", "days": 7}, "missing_arguments", ("city", "days")),
        ("Oslo, 2 days", {"city": "Oslo", "days": None}, "missing_arguments", ("days",)),
        ("Oslo, 2 days", {"city": "Oslo", "days": "2"}, "invalid", ()),
        ("Oslo, 2 days", {"city": "Oslo", "days": 2, "unit": "kelvin"}, "invalid", ()),
        ("Oslo, 2 days", {"town": "Oslo"}, "invalid", ()),
    ],
)
def test_a_call_is_checked_against_its_schema_and_the_conversation(request_text, arguments, status, missing):
    proposal = check(Call("forecast", arguments), [WEATHER], request_text, [Turn("user", "Is Oslo cold?")])
    assert (proposal.status, proposal.missing) == (status, missing)
    assert not set(missing) & set(proposal.call.arguments)


@pytest.mark.parametrize(
    ("said", "value", "limits", "kept"),
    [
        *((said, 7, {}, True) for said in ("柒佰元", "两袋", "٣", "the Twelfth", "fortieth", "a thousand")),
        *((said, 7, {}, False) for said in ("an empty party at the canteen", "someone's minivan", "调高点")),
        ("all the way", 100, {"minimum": 0, "maximum": 100}, True),
        ("shut it", 0, {"minimum": 0, "maximum": 100}, True),
        ("open it", 50, {"minimum": 0, "maximum": 100}, False),
        ("book a table", 1, {"minimum": 1, "maximum": 30}, False),
        ("pay him", 0, {"minimum": 0}, False),
    ],
)
def test_a_number_needs_a_number_in_the_conversation_unless_it_ends_a_scale(said, value, limits, kept):
    assert is_grounded(value, {"type": "integer", **limits}, said) == kept


PLACE = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "default": "Rome"},
        "floor": {"type": ["integer", "null"]},
        "kind": {"allOf": [{"$ref": "#/definitions/kind"}]},
        "within": {"$ref": "#/properties/start", "description": "A larger place."},
    },
    "required": ["city", "floor"],
}
TRIP = {
    "type": "object",
    "properties": {
        "start": PLACE,
        "stops": {"type": "array", "items": {"oneOf": [{"$ref": "#/properties/start"}, {"type": "string"}]}},
    },
    "definitions": {"kind": {"type": "string", "enum": ["home", "work"]}},
}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(each)


def test_nested_objects_are_asked_for_strictly_and_come_back_in_the_tools_own_form():
    trip = Tool("trip", "Plan a trip.", input_schema=TRIP)
    strict = decoding_schema(trip)
    for part in objects_in(strict):
        assert not {"default", "oneOf", "allOf"} & part.keys() and ("$ref" not in part or len(part) == 1)
        if part.get("type") == "object":
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    oslo = {"city": "Oslo", "floor": None, "kind": "home", "within": None}
    written = {"start": oslo, "stops": [{**oslo, "city": "Bergen", "kind": None}, "Voss"]}
    jsonschema.validate(written, strict)
    model = SimpleNamespace(complete=lambda *_: Completion(json.dumps(written)))
    proposal = propose_routed(model, trip, "from my flat in Oslo to Bergen and Voss", ())
    assert proposal.status == "proposed"
    assert proposal.call.arguments == {
        "start": {"city": "Oslo", "floor": None, "kind": "home"},
        "stops": [{"city": "Bergen", "floor": None}, "Voss"],
    }
    assert propose_routed(model, trip, "from Oslo", ()).call.arguments.keys() == {"start"}


KEYWORDS = st.sampled_from(["properties", "required", "items", "anyOf", "allOf", "$ref", "enum", "type", "a"])
SCHEMAS = st.recursive(
    st.sampled_from([None, 1, True, "a", "object", "#", "#/properties/a", "#/anyOf/9"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
    max_leaves=8,
)


@SEEDED
@given(SCHEMAS, VALUES)
def test_any_schema_and_any_answer_give_a_proposal(schema, value):
    odd = Tool("odd", "", input_schema={"type": "object", "properties": {"a": schema}})
    model = SimpleNamespace(complete=lambda *_: Completion(json.dumps({"a": value})))
    assert propose_routed(model, odd, "one", ()).call.name == "odd"


def test_the_phone_cases_fit_their_tools_and_the_measures_differ():
    suite, cases = read_cases(PHONE_CALLS)
    assert sum(case.row.lang == "zh" for case in cases) >= 200
    for case in cases:
        proposal = check(case.call, list(suite.tools.values()), case.row.request, case.row.history)
        assert (judge(case, strategies.Proposed(proposal, str(case.call))).error, proposal.missing) == (
            None,
            case.missing,
        ), case
    alarm = next(case for case in cases if case.call.arguments == {"time": "07:30"})
    written = Call(alarm.call.name, {"time": "7:30"})
    verdict = judge(
        alarm, strategies.Proposed(check(written, list(suite.tools.values()), alarm.row.request, ()), str(written))
    )
    assert (verdict.name, verdict.exact, verdict.arguments) == (True, False, True)


def test_each_strategy_runs_on_a_real_model(real_router, with_torch):
    model, request = open_chat_model("HuggingFaceTB/SmolLM2-135M-Instruct"), "What's the forecast for Oslo for 3 days?"
    tools = [WEATHER, Tool("play", "Play a song.", server="music")]
    routed = strategies.routed(real_router, model, tools, request, ()).proposal
    assert routed.call.name == "forecast" and routed.status in ("proposed", "missing_arguments")
    assert routed.call.arguments.get("city", "Oslo") in request
    assert all(each(model, tools, request, ()).text for each in (strategies.direct, strategies.hierarchical))


def test_propose_call_is_opt_in_and_runs_nothing(tmp_path, http_server):
    asked = []

    def answer(request):
        asked.append(json.loads(request.body))
        message = {"content": json.dumps({"city": "Oslo", "days": 5, "unit": None})}
        return 200 if len(asked) == 1 else 500, {}, json.dumps({"choices": [{"message": message}]}).encode()

    servers = {"w": mock(tools=[tool("forecast", WEATHER.description, inputSchema=SCHEMA)], plain=True)}
    with StdioClient(tmp_path / "off", servers) as client:
        assert "propose_call" not in client.offered()
    with StdioClient(
        tmp_path, servers, "--caution", "0.01", "--verbose", router={"propose": {"url": http_server(answer)}}
    ) as client:
        assert client.offered()["propose_call"]["annotations"]["readOnlyHint"]
        history = [{"role": "user", "content": "I'm in Oslo"}]
        proposal = client.own("propose_call", user_request="weather forecast here", history=history)[
            "structuredContent"
        ]
        assert (proposal["name"], proposal["arguments"], proposal["missing"]) == (
            "w__forecast",
            {"city": "Oslo"},
            ["days"],
        )
        assert asked[0]["response_format"]["json_schema"]["schema"]["required"] == ["city", "days", "unit"]
        assert "HTTP 500" in text_of(client.own("propose_call", user_request="weather forecast"))
        assert "tools/call" not in client.log
        client.call("w__forecast", city="Oslo", days=1)
        assert eventually(lambda: "tools/call" in client.log)
