"""The research packages keep 0.2.0's names and flags, and read its runs, logs, reports and trajectories."""

import json
import shutil
from dataclasses import asdict

import pytest
from safetensors.numpy import load

from evaluation.arena.episodes import replay
from evaluation.report import read_report
from tests.upgrade.frozen import FROZEN, broken_flags, broken_names, frozen, losses
from tests.upgrade.test_names import WITH_LLAMA
from training.config import read_config
from training.course import SftConfig
from training.experiments import finished_experiment, usable_experiments
from training.runs import read_run

WORK = FROZEN / "work"
NAMES = frozen("names.json")
FLAGS = {command: flags for command, flags in frozen("flags.json").items() if not command.startswith("router-mcp")}


def test_every_function_class_and_method_takes_the_calls_that_it_took():
    paths = [path for path in NAMES if not path.startswith("router_mcp")]
    assert len(paths) > 80
    assert [problem for path in paths for problem in broken_names(path, NAMES[path])] == []


def test_so_do_those_of_the_llama_backend(llama):
    assert WITH_LLAMA
    assert [problem for path in WITH_LLAMA for problem in broken_names(path, NAMES[path])] == []


def test_every_flag_takes_what_it_took():
    assert [(command, problem) for command in FLAGS for problem in broken_flags(command, FLAGS[command])] == []


def test_a_command_runs_under_its_former_name(run_module):
    assert "--rollout" in run_module("training.repair", "--help").stdout


def test_a_run_and_the_experiment_log_are_read_whole():
    [logged] = usable_experiments(WORK / "EXPERIMENTS.jsonl")
    assert logged == finished_experiment(WORK / "sft")
    assert losses(frozen("work/sft/experiment.json"), logged.model_dump(mode="json")) == []
    assert losses(frozen("work/sft/run.json"), read_run(WORK / "sft")) == []
    assert losses(logged.config, read_config(WORK / "sft.yaml", SftConfig).model_dump(mode="json")) == []


def test_runs_are_assembled_into_the_release_that_they_gave(run_module, tmp_path):
    env = {"HF_HUB_CACHE": shutil.copytree(WORK / "hub", tmp_path / "hub"), "HF_HUB_OFFLINE": 1}
    runs = ["--encoder", WORK / "encoder", "--small-model", WORK / "sft"]
    run_module("training.assemble", *runs, "--out", tmp_path / "release", **env)
    assert json.loads((tmp_path / "release/manifest.json").read_bytes())["prompt_version"] == 1
    for name in ("encoder.safetensors", "small_model.safetensors"):
        old, new = (load((folder / "release" / name).read_bytes()) for folder in (WORK, tmp_path))
        assert new.keys() == old.keys()
        assert all(new[key] == pytest.approx(old[key], abs=1e-3) for key in old if not key.endswith(".input"))


def test_a_report_is_read_whole():
    report, right = read_report(WORK / "report/test")
    assert losses(frozen("work/report/test/report.json"), report) == []
    assert len(right) == report["rows"] == 6


def test_trajectories_replay_to_their_grades():
    saved = [json.loads(line)["grade"] for line in (WORK / "trajectories/trajectories.jsonl").read_bytes().splitlines()]
    assert losses(saved, [asdict(episode.grade) for episode in replay(WORK / "trajectories")]) == []
