import json

import pytest

from data.formats import Row, Suite
from data.metrics import Prediction, Share, figures
from evaluation.run import wrong_copies
from router_mcp import Tool

TOOLS = [
    {"name": "get_weather", "description": "The weather forecast for a city."},
    {"name": "send_mail", "description": "Send an email to someone."},
]


def test_figures_count_what_they_say():
    tool, none = Row("1", "x", "a", also_right=("b",)), Row("2", "y", "none")
    result = figures(
        [
            Prediction(tool, "b", ("b",), 0.95),
            Prediction(tool, "none", ("a",), 0.95),
            Prediction(tool, "c", ("c", "d", "e", "f", "a"), 0.2),
            Prediction(none, "none", ("a",), 0.6),
        ]
    )
    assert (result.first, result.selected, result.top5, result.none) == (
        Share(2, 3),
        Share(1, 3),
        Share(3, 3),
        Share(1, 1),
    )
    assert result.calibration_error == pytest.approx((0.9 + 0.2 + 0.4) / 4)


def test_the_interval_is_wilsons():
    assert Share(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_dataset_is_scored_with_ablations_beside_fastmcp(run_module, model_folder, tmp_path):
    rows = [
        {"user_request": "weather forecast in Oslo", "answer": "get_weather", "subset": "plain"},
        {"user_request": "will I need an umbrella tomorrow?", "answer": "get_weather", "subset": "indirect"},
        {"user_request": "solve the equation 2x = 9", "answer": "none", "subset": "far"},
    ]
    (file := tmp_path / "mine.jsonl").write_text(
        "\n".join(json.dumps({**row, "available_tools": TOOLS}) for row in rows)
    )
    printed = run_module("evaluation.run", file, "--model", model_folder, "--out", tmp_path / "out").stdout
    assert "| subset indirect | 1 + 0 | joined | 100.0" in printed

    selectors = json.loads((tmp_path / "out" / "mine" / "summary.json").read_text())["selectors"]
    assert list(selectors) == ["fastmcp", "keywords", "encoder", "small_model", "joined"]
    assert [selectors[name]["all"]["selected"]["hits"] for name in ("fastmcp", "joined")] == [1, 2]
    assert [selectors[name]["all"]["none"]["hits"] for name in ("fastmcp", "joined")] == [0, 1]
    assert len((tmp_path / "out" / "mine" / "predictions.jsonl").read_text().splitlines()) == 15


def test_tasks_count_the_needed_tools_that_are_callable():
    task = Row("1", "x", "a", needs=(("a",), ("b", "c"), ("d",)))
    result = figures([Prediction(task, "a", ("a",), callable=("a", "c", "e", "f"), characters=900)])
    assert (result.callable, result.needed, result.characters) == (Share(1, 1), Share(2, 3), 900)
    assert (result.schemas, result.schemas_a_step) == (4, pytest.approx(4 / 3))


def test_only_a_sure_answer_on_the_other_copy_is_a_wrong_copy():
    tools = {f"{server}_{name}": Tool(name, "Does it.", server=server) for server in "ab" for name in ("get", "put")}
    row = Row("1", "x", "a_get")
    answers = [("b_get", True), ("b_get", False), ("b_put", True), ("a_get", True)]
    predictions = [Prediction(row, selected, (), is_sure=sure) for selected, sure in answers]
    assert wrong_copies(Suite("copies", tools, (row,)), predictions) == 1


def test_a_local_model_is_scored_as_the_fallback(run_module, model_folder, quantised_llama, tmp_path):
    # Nothing in the request tells the two tools apart, so the router is unsure.
    twins = [{"name": f"forecast_{letter}", "description": "The weather forecast."} for letter in "ab"]
    row = {"user_request": "weather in Oslo", "answer": "forecast_a", "available_tools": twins}
    (file := tmp_path / "mine.jsonl").write_text(json.dumps(row))
    printed = run_module("evaluation.run", file, "--model", model_folder, "--no-peers", "--fallback", quantised_llama)
    assert "| 0.00 | 0 | 0 |" in printed.stdout
    assert "| 0.60 | 100 | 0 |" in printed.stdout
