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


GIT = [routed("git", name) for name in ("git_log", "git_diff", "git_status", "git_add", "git_show", "git_reset")]
OFFERED = [*GIT, routed("web", "fetch", "Fetch a page."), routed("files", "readFile", "Read a file.")]


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ("I need the git_log tool", "git__git_log"),
        ("load the schema for git__git_log, please", "git__git_log"),
        ("mcp__router__git__git_log should tell us why", "git__git_log"),
        ("See what readFile(path) gives.", "files__readFile"),
        ("Don't use git_diff, use git_log", "git__git_log"),
        ("git_log rather than git_diff", "git__git_log"),
        ("Get it with the fetch tool", "web__fetch"),
        ("Use `fetch` on that link", "web__fetch"),
        ("请用git_log看一下", "git__git_log"),
    ],
)
def test_a_name_wins_anywhere_in_a_sentence(request_, name):
    selection = Router.keywords().select(request_, OFFERED)
    assert (selection.selected_tool, selection.decided_by, len(selection.candidates)) == (name, "exact_name", 1)


@pytest.mark.parametrize(
    "request_",
    [
        "fetch me the latest news",
        "open tests/git_log.py",
        "search the repository for git_log",
        'Report the bug "git_log hangs on large repositories"',
        "Write a note about git_log being slow",
        "What does this mean?\n```\ngit_log failed\n```",
        "What does this mean?\n2026-01-05 12:00:01 ERROR calling git_log failed",
        'Store this: {"tool": "git_log", "calls": 3}',
    ],
)
def test_an_ordinary_word_or_pasted_text_is_no_name(request_):
    assert Router.keywords().select(request_, OFFERED).decided_by == "keywords"


@pytest.mark.parametrize("count", [2, 4, 6])
@pytest.mark.parametrize("joint", [" ", ", ", " and then "])
def test_every_named_tool_comes_back_callable(count, joint):
    selection = Router.keywords().select(joint.join(tool.bare_name for tool in GIT[:count]), OFFERED)
    assert selection.selected_tool == GIT[0].name
    assert set(selection.callable_tools()) == set(GIT[:count])
    assert [candidate.tool for candidate in selection.candidates] == GIT[: min(count, 5)]


def test_a_tool_that_is_ruled_out_is_no_candidate():
    selection = Router.keywords().select("show the git log, but don't use git_log", OFFERED)
    assert "git__git_log" not in [candidate.name for candidate in selection.candidates]


def test_a_key_in_passing_does_not_filter():
    tools = [routed("db-prod", "query", "Run a query."), routed("chat", "post", "Post a message to the team.")]
    for request_ in ("db-prod is down, so post a message to the team", "post a message that db-prod is down"):
        assert Router.keywords().select(request_, tools).selected_tool == "chat__post"
