"""That the benchmarks run and judge rightly. No time is asserted."""

import json
from types import SimpleNamespace

import pytest

from bench.agreement import agree
from bench.soak import judge_call, soak
from bench.targets import percentile_95
from bench.workload import STUDIO, suite_workload, write_servers
from router_mcp.selection.language import detect


def test_a_short_soak_loses_and_crosses_no_reply(model_folder, tmp_path):
    tally = soak(tmp_path, model_folder, clients=10, calls=700)
    assert tally.kills == 2
    assert sum(tally.outcomes.values()) == 700
    assert (
        {"calls", "selections", "listings"}
        <= set(tally.outcomes)
        <= {"calls", "selections", "listings", "failed with its server"}
    )


def test_the_soak_notices_another_callers_reply():
    def result(text, is_error=False):
        return SimpleNamespace(content=[SimpleNamespace(text=text)], is_error=is_error)

    assert judge_call(result('{"server": "a", "arguments": {"mark": "2"}}'), "a", {"mark": "1"}) == "crossed"
    assert judge_call(result("internal error", True), "mail", {}) == "unexplained"


def test_the_edge_benchmark_runs_without_torch_and_labels_other_hardware(model_folder, run_module, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('no torch on a small device')")
    arguments = ["--engines", "onnx-int8", "--sizes", 10, "--requests", 5, "--profile", "jetson", "--out", tmp_path]
    done = run_module("bench.edge", *arguments, "--model", model_folder, PYTHONPATH=tmp_path)
    result = json.loads((tmp_path / "edge.json").read_bytes())
    assert ("run on other hardware" in done.stdout) == ("Jetson" not in result["hardware"]["processor"])
    assert result["rows"][0]["accuracy"] >= 0.4
    assert (tmp_path / "edge.png").exists()


@pytest.mark.parametrize(("size", "chinese"), [(10, 0), (255, 0), (5_000, 200)])
def test_a_catalog_has_its_size_and_no_request_comes_twice(size, chinese, tmp_path):
    load = suite_workload(STUDIO, size, 100, chinese=bool(chinese))
    write_servers(load.tools, tmp_path, most_servers=None)
    listed = [json.loads(file.read_bytes()) for file in tmp_path.iterdir() if file.name != "servers.config.json"]
    assert sum(map(len, listed)) == len({tool.name for tool in load.tools}) == size
    assert len(listed) <= 20
    assert chinese <= sum(detect(tool.description) == "zh" for tool in load.tools) <= 1.25 * chinese
    assert len({row.request for row in load.rows}) == len(load.rows) > 0
    assert {row.answer for row in load.rows} <= {tool.name for tool in load.tools} | {"none"}
    assert not any(row.needs for row in load.rows)


def test_the_95th_percentile():
    assert [percentile_95(range(count, 0, -1)) for count in (1, 20, 100)] == [1, 19, 95]


@pytest.mark.parametrize(
    ("change", "agrees"),
    [
        ({"verdicts": {"a": 3.1}}, True),
        ({"tool": "b"}, False),
        ({"decided_by": "keywords"}, False),
        ({"verdicts": {"a": 4.5}}, False),
        ({"similarities": {"a": 0.6, "b": float("nan")}}, False),
    ],
)
def test_two_machines_agree_only_on_the_same_tool_with_close_scores(change, agrees):
    expected = {"request": "?", "tool": "a", "decided_by": "model", "confidence": {"a": 1.0}}
    expected |= {"similarities": {"a": 0.6, "b": 0.1}, "verdicts": {"a": 3.0}}
    assert agree(expected, expected | change) == agrees
