import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from peft import PeftModel
from safetensors.numpy import load_file

from router_mcp import Tool, Turn
from router_mcp.release.load import load_models
from router_mcp.release.manifest import read_manifest
from training.config import Lora
from training.encoder_model import Encoder
from training.methods import load_block_model
from training.packing import Decision, pack, read_pack

TOOLS = (
    Tool("list_issues", "List issues."),
    Tool("list", "List everything there is. " * 9),
    Tool("getPage", "A page."),
)
HISTORY = (Turn("user", "hello"), Turn("assistant", "hi"))


@pytest.fixture(scope="module")
def prepared(tiny, run_module):
    run_module("router_mcp", "pull", "--model", tiny.release, "--out", tiny.folder / "prepared", **tiny.env)
    return load_models(tiny.folder / "prepared")


@torch.no_grad()
def test_the_runtime_scores_as_training_does_however_decisions_are_packed(tiny, prepared):
    model, prompt = load_block_model(str(tiny.base("llama")))
    model = PeftModel.from_pretrained(model, tiny.folder / "sft" / "adapter")
    decisions = [Decision("show my issues", (), TOOLS, ()), Decision("and the page?", HISTORY, TOOLS[:0:-1], ())]

    def read(some):
        return [np.concatenate(each) for each in read_pack(model, model.lm_head.weight, prompt, pack(prompt, some))]

    for decision, together in zip(decisions, read(decisions), strict=True):
        assert together == pytest.approx(read([decision])[0], abs=1e-4)
        served = prepared.small_model.score(decision.request, decision.history, decision.shortlist)
        assert np.concatenate([served.choices, served.verdicts]) == pytest.approx(together, abs=0.1)
    with model.disable_adapter():
        assert read(decisions)[1] != pytest.approx(together, abs=0.1)


@pytest.mark.parametrize(("run", "base", "language"), [("encoder", "mpnet", "en"), ("multilingual", "bert", "zh")])
@torch.no_grad()
def test_the_runtime_encodes_as_training_does(tiny, prepared, run, base, language):
    model, text = Encoder(str(tiny.base(base)), Lora(rank=4, alpha=8), exact=True).eval(), "list my open issues " * 20
    model.restore(tiny.folder / run)
    expected, served = model([model.prompt.request(text, HISTORY)]), prepared.encoder(language).request(text, HISTORY)
    assert served.whole @ expected.whole[0].numpy() > 0.999
    assert (served.tokens * expected.tokens[0].numpy()).sum(axis=1).min() > 0.995


@pytest.mark.parametrize(
    ("name", "checkpoint", "weights"),
    [
        ("encoder", "checkpoint.pt", "encoder.safetensors"),
        ("sft", "checkpoint-5/trainer_state.json", "adapter/adapter_model.safetensors"),
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(tiny, run_module, tmp_path, name, checkpoint, weights):
    arguments = [*tiny.commands[name], "--out", tmp_path]
    env = {**os.environ, **{key: str(value) for key, value in tiny.env.items()}}
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], env=env, stderr=subprocess.DEVNULL) as run:
        while not (tmp_path / checkpoint).exists() and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    assert not (tmp_path / weights).exists()
    log = run_module(*arguments, **tiny.env).stderr
    assert "resumed_at" in log

    resumed, whole = load_file(tmp_path / weights), load_file(tiny.folder / name / weights)
    for key in whole:
        assert resumed[key] == pytest.approx(whole[key], abs=1e-4)


def test_a_run_is_not_resumed_with_other_settings(tiny, run_module):
    arguments = [*tiny.commands["encoder"], "--max-steps", 3, "--out", tiny.folder / "encoder"]
    assert "differs in steps" in run_module(*arguments, status=2, **tiny.env).stderr


def test_an_unknown_config_key_is_an_error(run_module, tmp_path):
    (file := tmp_path / "c.yaml").write_text("base: x\nlearning_rate: 0.1\nlora: {rnak: 4}\n")
    assert "c.yaml: lora.rnak" in run_module("training.encoder", "--config", file, status=2).stderr


def test_calibration_fits_every_route(tiny, run_module, tmp_path):
    shutil.copytree(tiny.release, release := tmp_path / "release")
    run_module("training.calibrate", release, "--rows", 400, **tiny.env)
    manifest = read_manifest(release)
    assert set(manifest.calibration) == {"joined", "multilingual", "keywords", "encoder", "small_model"}
    assert manifest.scores["validation/small_model"]["calibration_error"] < 0.2
    assert manifest.calibration["keywords"]["keywords"] > 0
