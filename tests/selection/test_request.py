"""A request's clauses and pasted material, and a tool's facets."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp import Router, Tool
from router_mcp.selection.facets import MOST_FACETS, facets_of, is_general
from router_mcp.selection.request.clauses import clauses
from router_mcp.selection.request.pasted import own_words

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)
ASK = "Please file a bug for this."
LOG = "\n".join(f"2026-01-05 12:00:{second:02} ERROR delete user failed, send an email" for second in range(30))
TRACE = 'Traceback (most recent call last):\n  File "app.py", line 3, in main\n    create_invoice()\nKeyError: 7'
JSON = '{"action": "refund the payment", "items": [{"id": 1, "note": "send an email"}], "user": "a long enough name"}'
CODE = "```\ndelete_everything()\nrestart the server\n```"


def orders(text):
    return [clause.text for clause in clauses(text) if clause.asks]


@pytest.mark.parametrize(
    "text",
    [
        "Read the log, file a bug and tell Ann",
        "Read the log, then file a bug. After that, tell Ann.",
        "1. Read the log 2. File a bug 3. Tell Ann",
        "Do these things:\n- read the log\n- file a bug\n- tell Ann",
        "read the log -> file a bug -> tell Ann",
        "After reading the log, file a bug; could you also tell Ann?",
    ],
)
def test_steps_are_found_however_they_are_joined(text):
    found = [each for each in orders(own_words(text)) if not each.startswith("Do these")]
    assert [word in each for word, each in zip(("log", "bug", "Ann"), found, strict=True)] == [True] * 3


@pytest.mark.parametrize(
    "text",
    [
        "search and replace foo in main.py",
        "Mail Ann, Bo and Cy about shipping and handling",
        'Post "merge your branches and update your tickets" in #dev',
        "Convert 1.5 cups, e.g. of flour, to grams",
        "Log files are huge. Delete the old ones.",
        "Leave prod alone and restart the worker",
    ],
)
def test_one_order_stays_whole(text):
    assert len(orders(text)) == 1


@pytest.mark.parametrize("pasted", [LOG, TRACE, JSON, CODE], ids=["log", "trace", "json", "code"])
@pytest.mark.parametrize("layout", ["{ask}\n{p}", "{p}\n\n{ask}", "{p}\n{ask}\n{p}", "{ask}\r\n\r\n{p}"])
def test_pasted_material_is_set_aside_wherever_the_ask_stands(pasted, layout):
    assert own_words(layout.format(ask=ASK, p=pasted)).strip() == ASK


def test_what_a_pasted_letter_asks_is_not_asked():
    letter = "From: Ann\nSubject: Help\n\nPlease cancel my order. Delete my account too.\n\nThanks"
    assert own_words(f"{letter}\n\nPut this in the archive.") == "Put this in the archive."


PIECES = ["read it", " and ", ", ", "then ", "\n", "\n\n", "```", '"', "'", "{", '{"a"', "}", "(", ")", ":", "1. ", "?"]
PIECES += ["not on ", "prod", "Dear Ann,", "Slack", "git_log", "然后", "\ud800", "/srv/a", " ", "\r"]


@QUICK
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join).filter(str.strip))
def test_any_request_has_clauses_from_its_own_text_and_gets_an_answer(text):
    assert all(text[clause.start :].startswith(clause.text) for clause in clauses(text))
    assert own_words(text).strip()
    tools = [Tool(f"{server}__git_log", "Read it.", server=server, bare_name="git_log") for server in ("prod", "dev")]
    assert Router.keywords().select(text, tools).to_dict()["selected_tool"] in ("none", *(tool.name for tool in tools))


def test_facets_are_actions_options_and_late_sentences():
    schema = {
        "properties": {
            "action": {"$ref": "#/$defs/Action", "description": "- get_diff: The changes of a request.\n- close"},
            "unit": {"anyOf": [{"enum": ["km", "nautical_miles"]}, {"type": "null"}]},
            "blame": {"description": "Show who changed each line. Slow."},
            "path": {"description": "Where the file is kept."},
        },
        "required": ["action", "path"],
        "$defs": {"Action": {"enum": ["get_diff", "markReady"]}},
    }
    tool = Tool("manage", "It manages things. " * 13 + "It can also undo a merge.", input_schema=schema)
    assert facets_of([tool]) == [
        (
            "get_diff: The changes of a request.",
            "mark ready",
            "unit: km, nautical miles",
            "blame: Show who changed each line.",
            "It can also undo a merge.",
        )
    ]


def test_what_many_tools_say_alike_is_no_facet():
    schema = {"properties": {"page": {"description": "The number of the page."}}}
    assert facets_of([Tool(f"list_{kind}", input_schema=schema) for kind in "abc"]) == [()] * 3


KEYS = st.sampled_from(["properties", "action", "enum", "items", "anyOf", "oneOf", "const", "$ref", "description"])
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["#/properties/action", "a b c", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@QUICK
@given(VALUES)
def test_no_schema_breaks_the_facets(value):
    (facets,) = facets_of([Tool("t", input_schema={"properties": {"action": value, "x": value}})])
    assert len(facets) <= MOST_FACETS


@pytest.mark.parametrize(
    ("description", "general"),
    [("Execute a shell command.", True), ("Run any SQL statement.", True), ("Start the washing machine.", False)],
)
def test_tools_that_run_anything_are_known(description, general):
    assert is_general(Tool("tool", description)) is general
