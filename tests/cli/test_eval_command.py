"""`router-mcp eval`."""

import json
import random

import pytest

from router_mcp import InputError, Selection, Tool
from router_mcp.cli.main import main
from router_mcp.corrections import Correction, ShownTool, add_correction
from router_mcp.scoring import report
from router_mcp.scoring.labelled import Labelled, label, read_rows
from router_mcp.scoring.scores import Attempt, Comparison, Scores, Share
from tests.mocks.processes import command, mock, tool, write_config

TOOLS = [
    tool("get_forecast", "Weather forecast for a city."),
    tool("send_letter", "Post a paper letter to an address."),
    tool("op_7", "Op."),
]
CATALOG = tuple(Tool(f"{server}__{name}", server=server, bare_name=name) for server, name in ("ax", "ay", "by"))
ROWS = [
    {"user_request": "weather forecast for Zürich", "answer": "get_forecast"},
    {"user_request": "post a letter about the weather", "answer": "get_forecast"},
    {"user_request": "juggle torches", "answer": "op_7"},
    {"user_request": "juggle knives", "answer": "none"},
]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.fixture
def evaluate(tmp_path, capsys, monkeypatch):
    """In this process, by keywords, among `tools`."""
    monkeypatch.setenv("ROUTER_MCP_NO_MODEL", "1")
    (tmp_path / "rows.jsonl").write_text(lines(ROWS), encoding="utf-8")

    def run(*arguments, tools=TOOLS, status=0):
        (tmp_path / "tools.json").write_text(json.dumps(tools))
        assert main(["eval", "--tools", str(tmp_path / "tools.json"), *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def test_scores_and_misses(evaluate, tmp_path):
    scores = json.loads(evaluate(tmp_path / "rows.jsonl", "--json", "--caution", 0.01).out)
    assert (scores["selected"], scores["none"], scores["requests"]) == (1 / 3, 1.0, 4)
    assert [(each["line"], each["selected_tool"]) for each in scores["misses"]] == [(2, "send_letter"), (3, "none")]
    assert scores["callable"] == (1 + sum(each["callable"] for each in scores["misses"])) / 3
    told = evaluate(tmp_path / "rows.jsonl", "--caution", 0.01)
    assert "line 2: post a letter about the weather\n    wanted get_forecast, got send_letter" in told.out
    assert "by keywords" in told.err


def test_a_second_best_tool_is_callable_but_not_selected(evaluate, tmp_path):
    twins = [tool("first", "Weather forecast."), tool("second", "Weather forecast.")]
    (tmp_path / "rows.jsonl").write_text(lines({"user_request": "forecast", "answer": each["name"]} for each in twins))
    scores = json.loads(evaluate(tmp_path / "rows.jsonl", "--json", "--caution", 0, tools=twins).out)
    assert (scores["selected"], scores["callable"], scores["none"]) == (0.5, 1.0, None)


@pytest.mark.parametrize(
    "content",
    [
        ("\ufeff" + lines(ROWS).replace("\n", "\r\n\r\n")).encode(),
        lines(ROWS).encode("utf-16"),
        ("# mine\r```jsonl\r" + lines(ROWS).replace("\n", ",\r")).encode(),
        json.dumps(ROWS, indent=2).encode(),
    ],
    ids=["windows", "powershell", "comments", "array"],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "rows").write_bytes(content)
    assert [row for _, row in read_rows(tmp_path / "rows")] == ROWS


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ('{"user_request": "x", "answer": "a__x"', "not valid JSON"),
        ("x,a__x", "expected a JSON object"),
        ('{"request": "x", "answer": "a__x"}', '"user_request" is missing'),
        ('{"user_request": " ", "answer": "a__x"}', "empty"),
        ('{"user_request": "x", "answer": null}', 'or "none"'),
        ('{"user_request": "x", "answer": "a__xx"}', "did you mean 'a__x'"),
        ('{"user_request": "x", "answer": "y"}', "a__y or b__y"),
        ('{"user_request": "x", "answer": "x", "answer": "none"}', "given twice"),
        ('{"user_request": "x", "answer": "x", "server": "c"}', "no server 'c'"),
        ('{"user_request": "x", "answer": "x", "steps": "y"}', '"steps" must be a list'),
        ('{"a": ' * 5_000 + "1" + "}" * 5_000, "nested more than"),
    ],
    ids=range(11),
)
def test_a_bad_row_names_its_line(tmp_path, row, complaint):
    good = '{"user_request": "x", "answer": "x"}'
    (path := tmp_path / "rows").write_text(f"{good}\n\n{row}\n{good}\n")
    with pytest.raises(InputError, match="rows, line 3: ") as error:
        label(read_rows(path), path, CATALOG)
    assert complaint in str(error.value)


def test_a_damaged_file_is_read_or_refused(tmp_path):
    chance, path = random.Random(0), tmp_path / "rows"
    whole = lines([{"user_request": "é", "answer": "x", "history": [], "also_right": ["a__y"], "server": "a"}] * 2)
    outcomes = set()
    for _ in range(300):
        at = chance.randrange(len(whole))
        path.write_text(whole[:at] + chance.choice([*'{}[]",:\\\n#1', ""]) + whole[at + chance.randrange(3) :], "utf-8")
        try:
            outcomes.add(label(read_rows(path), path, CATALOG)[0].answer)
        except InputError as error:
            outcomes.add("line" in str(error))
    assert outcomes == {"a__x", True}


def test_corrections_are_scored_as_if_they_were_not_known(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_MCP_HOME", str(tmp_path / "state"))
    for request, name in (("post the figures", "s__op_7"), ("post a parcel", "none"), ("anything", "other__tool")):
        add_correction(
            Correction(source="page", request=request, selected="none", tool=name, offered=[ShownTool(name="s__op_7")])
        )
    servers = write_config(tmp_path, {"s": mock(tools=TOOLS, plain=True)}, {"learn": True, "caution": 0.01})
    done = command(tmp_path, "eval", "--corrections", "--upstream", servers, "--json")
    assert [json.loads(done.stdout)[key] for key in ("requests", "selected", "none")] == [2, 0, 0]
    assert "Left out 1" in done.stderr

    assert command(tmp_path, "corrections", "--export", tmp_path / "rows.jsonl").returncode == 0
    exported = label(read_rows(tmp_path / "rows.jsonl"), tmp_path, CATALOG)
    assert [row.answer for row in exported] == ["s__op_7", "none", "other__tool"]

    (tmp_path / "own.jsonl").write_text(lines([{"user_request": "post a parcel", "answer": "none"}]))
    done = command(tmp_path, "eval", tmp_path / "own.jsonl", "--upstream", servers, "--json")
    assert (json.loads(done.stdout)["none"], "flatters" in done.stderr) == (1, True)
    assert command(tmp_path, "select", "Post a parcel.", "--upstream", servers).stdout == "none\n"


def test_weak_spots_are_found_and_go_away_with_their_fixes(evaluate):
    def found(tools):
        findings = json.loads(evaluate("--json", tools=tools).out)["findings"]
        return [(each["kind"], sorted(each["names"])) for each in findings]

    twin = tool("get_outlook", "Weather forecast for a city.")
    assert found([*TOOLS, twin]) == [("lookalikes", ["get_forecast", "get_outlook"]), ("vague", ["op_7"])]
    assert "Fix: " in evaluate(tools=[*TOOLS, twin]).out
    examples = {"get_forecast": "rain tomorrow", "get_outlook": "next season's trend", "op_7": "juggle torches"}
    assert found([{**each, "examples": [examples[each["name"]]]} for each in (TOOLS[0], TOOLS[2], twin)]) == []


def test_copies_of_a_server_need_aliases(tmp_path):
    server = mock(tools=TOOLS[:2], plain=True)
    servers = write_config(tmp_path, {"one": {**server, "aliases": ["home"]}, "two": server})
    [finding] = json.loads(command(tmp_path, "eval", "--upstream", servers, "--json").stdout)["findings"]
    assert (finding["kind"], finding["names"]) == ("copies", ["one", "two"])
    assert 'entry of two, add "aliases"' in finding["fix"]


def test_two_models_are_compared_row_by_row():
    def scores(name, answers):
        selections = (Selection(each, "selected", 0.9, "model") for each in answers)
        return Scores(name, [Attempt(Labelled(at, "r", "x", ()), each) for at, each in enumerate(selections)])

    comparison = Comparison(scores("old", "y" * 9 + "xxy"), scores("new", "x" * 9 + "yxy"))
    assert (len(comparison.mended), len(comparison.broken), comparison.p_value()) == (9, 1, 22 / 1024)
    assert "in favour of new" in list(report.of_comparison(comparison))[-1]
    assert Share(8, 10).interval() == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_a_model_is_never_replaced_by_keywords(evaluate, tmp_path):
    assert "ROUTER_MCP_NO_MODEL" in evaluate(tmp_path / "rows.jsonl", "--compare", tmp_path, status=2).err


def test_a_real_model_compared_with_itself(evaluate, tmp_path, model_folder, monkeypatch):
    monkeypatch.delenv("ROUTER_MCP_NO_MODEL")
    (tmp_path / "rows.jsonl").write_text(
        lines([{"user_request": "will I need an umbrella?", "answer": "get_forecast"}])
    )
    scores = json.loads(
        evaluate(tmp_path / "rows.jsonl", "--model", model_folder, "--compare", model_folder, "--json").out
    )
    assert (scores["selected"], scores["compared"]["selected"], scores["compared"]["p_value"]) == (1, 1, 1)
