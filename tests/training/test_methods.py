import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from bitsandbytes.nn import Linear4bit
from peft import PeftModel
from safetensors.torch import load_file

from router_mcp.release.convert.weights import Weights
from tests.mocks.hub import hub
from training import assemble, methods, sft
from training.config import CONFIGS, read_config
from training.course import SftConfig, make_course
from training.experiments import default_log, finished_experiment, read_experiments
from training.loop import fast_bfloat16
from training.tracking import wandb_mode
from training.trainer import STATE

WEIGHTS = "adapter/adapter_model.safetensors"


def logged(run, name):
    return [line[name] for line in map(json.loads, (run / "log.jsonl").read_text().splitlines()) if name in line]


def command(run, out, method="lora", steps=20):
    return ["--peft", method, "--config", f"{run}.yaml", "--max-steps", str(steps), "--out", str(out)]


@pytest.mark.parametrize("layout", ["blocks", "plain"])
@pytest.mark.parametrize("method", ["lora", "qlora", "adalora"])
def test_every_method_learns_in_every_layout_and_is_logged(tuned, method, layout):
    run = tuned(method, layout)
    first, last = logged(run, "loss")
    assert last < first
    experiment = finished_experiment(run)
    assert experiment in read_experiments(default_log())
    assert re.fullmatch(rf"[\d.]+/llama_{method}_{method}-{layout}-20_160_\d{{8}}-\d{{6}}", experiment.id)
    assert (experiment.adapter_folder(default_log()) / Path(WEIGHTS).name).read_bytes() == (run / WEIGHTS).read_bytes()
    assert experiment.validation_loss == logged(run, "eval_loss")[-1] > 0
    assert min(experiment.peak_memory_mb, experiment.seconds, experiment.trainable_parameters) > 0


def test_qlora_trains_on_double_quantised_nf4(tuned, tiny_hub):
    model = methods.load_model(str(tiny_hub.base("llama")), torch.float32, nf4=methods.Quantisation())
    layer = model.model.layers[0].mlp.up_proj
    assert isinstance(layer, Linear4bit)
    assert layer.weight.nbytes == layer.in_features * layer.out_features // 2
    assert (layer.weight.quant_type, layer.weight.quant_state.nested) == ("nf4", True)
    assert layer.compute_dtype == (torch.bfloat16 if fast_bfloat16() else torch.float32)
    assert methods.Quantisation(compute="bfloat16").compute_type == torch.bfloat16
    lora, qlora = (finished_experiment(tuned(method)) for method in ("lora", "qlora"))
    assert qlora.base_weights_mb < lora.base_weights_mb


def test_adalora_shrinks_its_ranks_to_the_target(tuned):
    ranks = [len(tensor) for name, tensor in load_file(tuned("adalora") / WEIGHTS).items() if "lora_E" in name]
    assert sum(ranks) == 2 * len(ranks)
    assert len(set(ranks)) > 1


def test_the_orthogonality_penalty_acts(tuned):
    without, strong = (logged(tuned("adalora", orthogonality=weight), "orthogonality")[-1] for weight in (0, 5))
    assert strong < 0.7 * without


def test_adalora_goes_on_from_a_checkpoint_as_if_unbroken(tuned, tmp_path):
    whole, out = tuned("adalora", final=0.1), tmp_path / "run"
    shutil.copytree(whole, out, ignore=shutil.ignore_patterns("checkpoint-20", "adapter", "experiment.json"))
    assert sft.main(command(whole, out, "adalora")) == 0
    assert logged(out, "resumed_at") == ["checkpoint-15"]
    torch.testing.assert_close(load_file(out / WEIGHTS), load_file(whole / WEIGHTS))


def test_a_pruned_adapter_merges_to_what_was_trained(tuned, tiny_hub, tmp_path):
    run, base, name = tuned("adalora"), tiny_hub.base("llama"), "model.layers.1.mlp.down_proj"
    (tmp_path / "adapter").write_bytes(assemble.release_adapter(run))
    merged = PeftModel.from_pretrained(methods.load_model(str(base), torch.float32), run / "adapter").merge_and_unload()
    trained, plain = torch.load(run / "checkpoint-20" / STATE)["weights"], load_file(base / "model.safetensors")
    a, b, e = (trained[f"base_model.model.{name}.lora_{part}.default"].detach() for part in "ABE")
    expected = plain[f"{name}.weight"].float() + b @ (a * e) * 8 / 4
    assert e.any()
    torch.testing.assert_close(merged.get_submodule(name).weight, expected, atol=1e-5, rtol=0)
    released = Weights(base / "model.safetensors", tmp_path / "adapter")[f"{name}.weight"]
    torch.testing.assert_close(torch.from_numpy(released), expected, atol=1e-3, rtol=0)


def test_two_processes_train_one_adapter_and_wandb_stays_offline(tuned, tmp_path):
    env = {key: value for key, value in os.environ.items() if not key.startswith("WANDB")}
    env |= {"NETRC": str(tmp_path / "absent"), "OMP_NUM_THREADS": "1", "WANDB_CACHE_DIR": str(tmp_path)}
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    arguments = ["--nproc-per-node", "2", "-m", "training.sft", *command(tuned("adalora"), tmp_path, "adalora", 10)]
    result = subprocess.run([*launch, *arguments], env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    experiment = finished_experiment(tmp_path)
    assert (experiment.processes, experiment.steps) == (2, 10)
    assert read_experiments(default_log()).count(experiment) == 1
    [offline] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert all(text in offline.read_bytes() for text in (b"eval_loss", experiment.data_hash.encode()))


def test_wandb_goes_online_after_a_login(monkeypatch, tmp_path):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert wandb_mode() == "offline"
    (tmp_path / "netrc").write_text("machine api.wandb.ai login user password made-up\n")
    assert wandb_mode() == "online"


def test_push_uploads_the_adapter_and_can_be_repeated_after_a_refusal(tuned, http_server, run_module):
    run, files = tuned("lora"), {}
    url, arguments = http_server(hub(files, "right")), [*command(run, run), "--push", "me/router"]
    refused = run_module("training.sft", *arguments, status=1, HF_ENDPOINT=url, HF_TOKEN="wrong-token")
    assert "HTTP 401" in refused.stderr and "wrong-token" not in refused.stderr
    run_module("training.sft", *arguments, HF_ENDPOINT=url, HF_TOKEN="right")
    assert files[f"{finished_experiment(run).id}/adapter_model.safetensors"] == (run / WEIGHTS).read_bytes()
    assert files["private"]


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"adalora": {"taget_rank": 2}}, [], "adalora.taget_rank"),
        ({}, ['{"user_request": "hi"}'], "rows.jsonl, line 2"),
        ({"layout": "plain", "max_tokens": 50}, [], "the row that asks 'rain?' has"),
    ],
)
def test_bad_input_stops_the_run_and_says_where(tiny_hub, tmp_path, capsys, settings, rows, message):
    row = {"user_request": "rain?", "available_tools": [{"name": "weather"}], "answer": "weather"}
    (tmp_path / "rows.jsonl").write_text("\n".join([json.dumps(row), *rows]))
    data = {"corpus": 0, "paths": [str(tmp_path / "rows.jsonl")]}
    config = {"base": str(tiny_hub.base("llama")), "learning_rate": 0.01, "data": data, **settings}
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    assert sft.main(command(tmp_path / "run", tmp_path / "out")) == 2
    assert message in capsys.readouterr().err


def test_the_compared_methods_get_every_generated_row_with_all_of_its_tools():
    configs = [read_config(CONFIGS / "comparison" / f"{name}.yaml", SftConfig) for name in ("lora", "qlora", "adalora")]
    assert len({config.model_dump_json(exclude={"lora", "adalora", "learning_rate"}) for config in configs}) == 1
    generated_alone = configs[0].data.model_copy(update={"corpus": 0})
    config = configs[0].model_copy(update={"data": generated_alone, "epochs": 1})
    taught, _ = make_course(config, None, None, None)
    examples = taught.open()
    decisions = [decision for at in range(taught.lessons) for decision in examples(at)]
    generated = [(request, answer == "none") for source, request, answer in taught.rows if "generated" in source]
    assert len(generated) == 8_000
    assert sorted((decision.request, decision.right[-1]) for decision in decisions) == sorted(generated)
    assert max(len(decision.shortlist) for decision in decisions) == 30


def test_rows_that_are_left_out_or_read_in_part_are_counted(tiny_hub, tmp_path, capsys):
    (tmp_path / "tools.jsonl").write_text(json.dumps({"id": "t", "name": "t", "description": "Weather."}))
    rows = [{"user_request": text, "answer": "t"} for text in ("rain?", "明天下雨吗", "will it rain " * 40)]
    (tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, rows)))
    config = {
        "base": str(tiny_hub.base("llama")),
        "learning_rate": 0.01,
        "data": {"corpus": 0, "paths": [str(tmp_path)]},
    }
    (tmp_path / "run.yaml").write_text(json.dumps({**config, "shortlist_base": str(tiny_hub.base("bert"))}))
    assert sft.main(command(tmp_path / "run", tmp_path / "out")) == 0
    said = capsys.readouterr().err
    assert "1 rows are left out" in said and "1 rows have a request or description that is read only in part" in said
