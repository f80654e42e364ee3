import pytest

from router_mcp import Router, Tool

WORDY = [
    Tool(f"get_item_{n}", "Get the history of an item, with history details and more history.") for n in range(200)
]


def routed(server, name, description=""):
    return Tool(f"{server}__{name}", description, server=server, bare_name=name)


@pytest.mark.parametrize(
    "request_", ["get_history", "shop__get_history", "`get_history`", "getHistory", "call get_history for order 7"]
)
def test_an_exact_name_wins(request_):
    selection = Router.keywords().select(request_, [*WORDY, routed("shop", "get_history")])
    assert (selection.selected_tool, selection.decided_by) == ("shop__get_history", "exact_name")


def test_a_name_with_two_owners_reports_both():
    selection = Router.keywords().select("create_issue", [routed("a", "create_issue"), routed("b", "create_issue")])
    assert (selection.status, selection.confidence) == ("ambiguous", 0.5)
    assert [candidate.name for candidate in selection.candidates] == ["a__create_issue", "b__create_issue"]


@pytest.mark.parametrize("request_", ["delete the function read_file from io.py", "run tests in the api folder"])
def test_a_name_in_passing_is_no_order(request_):
    assert Router.keywords().select(request_, [Tool("read_file"), Tool("tests")]).decided_by == "keywords"


@pytest.mark.parametrize(
    ("request_", "name"), [("job_upload_file", "job_start_file_upload"), ("add person", "addPerson")]
)
def test_the_words_of_a_name_find_it(request_, name):
    tools = [Tool("job_start_file_upload"), Tool("addPerson"), Tool("job_status"), Tool("removePerson")]
    assert Router.keywords().select(request_, tools).selected_tool == name


def test_a_named_server_filters_and_the_rest_ranks():
    server = "acme-cloud-browser-mcp"
    tools = [routed(server, f"browser_{verb}", f"Cloud browser: {verb}.") for verb in ("open", "close", "evaluate")]
    selection = Router.keywords().select(f"{server} evaluate", [*tools, routed("maths", "evaluate", "Evaluate.")])
    assert selection.selected_tool == f"{server}__browser_evaluate"
    assert {candidate.tool.server for candidate in selection.candidates} == {server}


def test_a_server_called_like_a_common_word_does_not_filter():
    tools = [routed("time", "now", "The current time."), routed("rail", "departures", "Whether a train is on time.")]
    assert Router.keywords().select("is my train on time", tools).selected_tool == "rail__departures"
