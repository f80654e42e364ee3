"""That the benchmarks run and judge rightly. No time is asserted."""

import json
from types import SimpleNamespace

from bench.soak import judge_call, soak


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
