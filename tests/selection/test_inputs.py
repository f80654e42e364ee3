import pytest

from router_mcp import Fallback, InputError, Router, Settings, Tool
from router_mcp.selection.inputs import MAX_REQUEST_CHARS, MAX_TOOLS, parse_history, parse_tools

WEATHER = {"name": "get_weather", "description": "The weather in a city."}


@pytest.mark.parametrize(
    ("request_", "tools", "history", "message"),
    [
        ("", [WEATHER], None, "request is empty"),
        (" \n", [WEATHER], None, "request is empty"),
        (None, [WEATHER], None, "not text"),
        ("x" * (MAX_REQUEST_CHARS + 1), [WEATHER], None, "summarise it"),
        ("rain?", "get_weather", None, "must be a list"),
        ("rain?", WEATHER, None, "must be a list"),
        ("rain?", [WEATHER, 7], None, r"tools\[1\]: expected an object"),
        ("rain?", [{"description": "no name"}], None, r'tools\[0\]: "name"'),
        ("rain?", [{"name": "a", "description": 3}], None, '"description" of'),
        ("rain?", [{"name": "a", "inputSchema": []}], None, "must be an object"),
        ("rain?", [{"name": "a", "examples": "rain?"}], None, "list of strings"),
        ("rain?", [WEATHER, WEATHER], None, r"tools\[0\] and tools\[1\] are both called"),
        ("rain?", [{"name": "None"}], None, "rename it"),
        ("rain?", [{"name": f"t{n}"} for n in range(MAX_TOOLS + 1)], None, "offer fewer"),
        ("rain?", [WEATHER], "earlier", "history must be a list"),
        ("rain?", [WEATHER], [{"role": "user"}], r"history\[0\]"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_says_what_and_where(request_, tools, history, message):
    with pytest.raises(InputError, match=message):
        Router.keywords().select(request_, tools, history)


def test_tools_are_read_as_mcp_and_openai_write_them():
    schema = {"type": "object"}
    mcp = {"name": "a", "description": None, "inputSchema": schema, "annotations": {"readOnlyHint": True}}
    openai = {"type": "function", "function": {"name": "b", "description": "B", "parameters": schema}}
    assert parse_tools([mcp, openai]) == (
        Tool("a", input_schema=schema, read_only=True),
        Tool("b", "B", input_schema=schema),
    )


def test_history_may_have_content_in_parts():
    parts = [{"type": "text", "text": "look"}, {"type": "image"}, {"type": "text", "text": "here"}]
    assert parse_history([{"role": "user", "content": parts}])[0].content == "look here"


def test_no_tools_means_none():
    selection = Router.keywords().select("anything", [])
    assert (selection.selected_tool, selection.status, selection.note) == ("none", "none", "No tools are on offer.")


def test_a_changed_list_is_not_answered_from_its_old_index():
    router, tools = Router.keywords(), [dict(WEATHER)]
    assert router.select("weather in a city", tools).selected_tool == "get_weather"
    tools[0]["name"] = "forecast"
    assert router.select("weather in a city", tools).selected_tool == "forecast"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Settings(caution=1.5),
        lambda: Settings(caution=float("nan")),
        lambda: Fallback(url="localhost:11434"),
        lambda: Fallback(url="http://127.0.0.1:1/v1", below=2),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(InputError):
        make()
