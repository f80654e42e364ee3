import json

import pytest

from data.formats import Row
from data.metrics import Prediction, Share, figures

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
