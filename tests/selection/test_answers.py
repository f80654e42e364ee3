"""What an assistant gets for a task, with the real, bundled release."""

import json

import pytest

from router_mcp import Candidate, InputError, Router, Selection, Tool
from router_mcp.selection.result import MAX_ANSWER_CHARS


def routed(server, name, description, **properties):
    schema = {"type": "object", "properties": properties}
    return Tool(f"{server}__{name}", description, server=server, bare_name=name, input_schema=schema)


TOOLS = (
    routed("files", "read_file", "Read a text file from disk."),
    routed("files", "edit_file", "Search and replace text in a file."),
    routed("files", "search_files", "Search for files by name."),
    routed("tracker", "create_issue", "Create an issue, such as a bug report."),
    routed("tracker", "manage", "Other operations.", action={"enum": ["archive_project", "start_sprint", "watch"]}),
    routed("slack", "post_message", "Post a message to a Slack channel. " + "Mind the channel's rules. " * 12),
    routed("sqlite", "list_tables", "List the tables of the SQLite database."),
    routed("weather", "forecast", "The weather forecast for a city."),
)
TASK = "Read notes.txt, file a bug about the crash, and then tell the team on Slack"
NEEDED = ["files__read_file", "tracker__create_issue", "slack__post_message"]


def given_whole(answer):
    parts = [answer, *answer.get("steps", ())]
    return [candidate for part in parts for candidate in part["candidates"] if "input_schema" in candidate]


@pytest.mark.parametrize("steps", [None, ["read a file", "create a bug report", "post in Slack"]])
def test_one_answer_makes_every_step_callable(real_router, steps):
    answer = real_router.select(TASK, TOOLS, steps=steps).to_dict()
    assert [step["selected_tool"] for step in answer["steps"]] == NEEDED
    assert all(answer[key] == answer["steps"][0][key] for key in ("selected_tool", "status", "confidence"))
    names = [each["name"] for each in given_whole(answer)]
    assert set(NEEDED) <= set(names)
    assert len(names) == len(set(names))
    descriptions = {tool.name: tool.description for tool in TOOLS}
    assert all(each["description"] == descriptions[each["name"]] for each in given_whole(answer))


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ("search and replace colour in notes.txt", "files__edit_file"),
        ("What's the weather in Oslo and will it rain in Rome?", "weather__forecast"),
        ("start the sprint", "tracker__manage"),
    ],
)
def test_a_single_step_is_not_split(real_router, request_, name):
    selection = real_router.select(request_, TOOLS)
    assert (selection.selected_tool, selection.steps) == (name, ())


@pytest.mark.parametrize(
    "around",
    [
        "\n".join(f"12:00:{n % 60:02} WARN can't read file {n}, listing tables" for n in range(800)),
        "It was a long week, and nothing much happened at the office. " * 300,
    ],
    ids=["log", "chatter"],
)
def test_the_ask_is_found_in_the_middle_of_a_long_request(real_router, around):
    request = f"{around}\nGet me tomorrow's forecast for Oslo.\n{around}"
    assert real_router.select(request, TOOLS).selected_tool == "weather__forecast"


@pytest.mark.parametrize(
    ("request_", "product"), [("post a message to discord", "discord"), ("list the tables in Postgres", "Postgres")]
)
def test_a_product_that_is_not_connected_is_not_served_by_its_lookalike(real_router, request_, product):
    selection = real_router.select(request_, TOOLS)
    assert selection.selected_tool == "none"
    assert f"No tool on offer is for {product}" in selection.note
    assert "list_tools" in selection.note


def test_a_product_in_passing_changes_nothing(real_router):
    selection = real_router.select("Tell the team on Slack that Discord is down", TOOLS)
    assert (selection.selected_tool, selection.note) == ("slack__post_message", None)


@pytest.mark.parametrize("request_", ["Datei löschen", "crear rama nueva", "pesan pizza"])
def test_a_few_foreign_words_never_get_a_confident_none_without_a_model(request_):
    selection = Router.keywords().select(request_, TOOLS)
    assert selection.confidence <= 0.31
    assert "English" in selection.note


def test_an_unsure_none_has_its_likely_candidates_whole():
    candidates = (Candidate(TOOLS[0], 0.4, likely=True), Candidate(TOOLS[1], 0.01))
    assert [each["name"] for each in given_whole(Selection("none", "none", 0.5, "model", candidates).to_dict())] == [
        TOOLS[0].name
    ]


def test_an_answer_keeps_to_its_size_and_says_how_to_get_the_rest():
    tools = [routed("big", f"tool_{number}", "word " * 3_000) for number in range(12)]
    answer = Router.keywords().select("all of them", tools, steps=[tool.name for tool in tools]).to_dict()
    assert len(json.dumps(answer, separators=(",", ":"))) <= MAX_ANSWER_CHARS
    assert [each["name"] for each in given_whole(answer)] == ["big__tool_0", "big__tool_1"]
    assert "big__tool_2, big__tool_3" in answer["note"]
    assert "list_tools" in answer["note"]


@pytest.mark.parametrize(
    ("steps", "message"),
    [("read it", "must be a list"), (["a"] * 13, "at most 12"), (["a", " "], r"steps\[1\]"), (["a" * 3_000], "2000")],
)
def test_wrong_steps_are_told_what_is_expected(steps, message):
    with pytest.raises(InputError, match=message):
        Router.keywords().select(TASK, TOOLS, steps=steps)
