import json
import random
from collections import Counter

import pytest
import torch
from safetensors.torch import load, load_file

from data.formats import Row
from data.servers import read_corpus
from evaluation.bootstrap import paired
from router_mcp import InputError, Tool
from router_mcp.release.manifest import read_manifest
from training import assemble, encoder, multilingual, review, sft, validate
from training.config import RunConfig
from training.lessons import Lesson
from training.loop import optimise
from training.runs import read_run, start_run
from training.steady_lessons import fill_steps, lessons_by_tool


@pytest.fixture
def hub(tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tiny.env["HF_HUB_CACHE"]))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.mark.parametrize("part", ["encoder", "multilingual"])
@torch.no_grad()
def test_a_release_with_frozen_layers_encodes_as_its_run_did(tiny, hub, tmp_path, part):
    run, release = encoder.load_encoder(tiny.folder / part), encoder.load_encoder(tiny.release, part)
    texts = [run.prompt.request(text) for text in ("list my issues", "show my pages", "hi", "find it all " * 9)]
    release.freeze(1, tmp_path)
    expected, computed, remembered = run(texts), release(texts), release(texts)
    assert (expected.whole * computed.whole).sum(dim=1).min() > 0.995
    assert (expected.tokens * computed.tokens).sum(dim=2)[expected.weights > 0].min() > 0.99
    assert torch.equal(computed.tokens, remembered.tokens)


def test_a_release_is_continued_above_its_frozen_layers(tiny, hub, tmp_path, capsys):
    def run(module, base, part, *more, rank=4):
        config = {"base": f"tiny/{base}", "lora": {"rank": rank, "alpha": 8}, "learning_rate": 0.01, "frozen_layers": 1}
        (file := tmp_path / "config.yaml").write_text(json.dumps(config | {"data": {"corpus": 600}}))
        arguments = ["--config", file, "--init", tiny.release, "--out", tmp_path / part, "--max-steps", 6, *more]
        return module.main(list(map(str, arguments)))

    assert run(encoder, "mpnet", "encoder", rank=2) == 2
    assert "'rank': 4" in capsys.readouterr().err
    assert run(encoder, "mpnet", "encoder") == 0
    assert run(multilingual, "bert", "multilingual", "--teacher", tmp_path / "encoder") == 0
    assert "Expect " in capsys.readouterr().err
    runs = {part: tmp_path / part for part in ("encoder", "multilingual")}
    assemble.assemble(runs, out := tmp_path / "release", "1.0", tiny.release)
    assert read_manifest(out).parts["small_model"] == read_manifest(tiny.release).parts["small_model"]
    for part in runs:
        old, new = (load_file(folder / f"{part}.safetensors") for folder in (tiny.release, out))
        assert {name for name in old if torch.equal(old[name], new[name])} == {n for n in old if ".layer.0." in n}


def test_a_releases_small_model_is_continued_on_its_encoders_doubts(tiny, hub, tmp_path, capsys):
    config = {"base": "tiny/llama", "lora": {"rank": 4, "alpha": 8}, "learning_rate": 0.001, "data": {"corpus": 600}}
    config |= {"frozen_layers": 1, "eight_bits": True, "only_unsure": True, "validation_lessons": 1}
    (file := tmp_path / "config.yaml").write_text(json.dumps(config))
    arguments = list(map(str, ["--config", file, "--init", tiny.release, "--out", tmp_path / "run", "--max-steps", 4]))
    assert sft.main(arguments) == 2
    assert "give --encoder" in capsys.readouterr().err
    assert sft.main([*arguments, "--encoder", str(tiny.release)]) == 0
    old = load_file(tiny.release / "small_model.safetensors")
    new = load(assemble.release_adapter(tmp_path / "run"))
    matrices = [name for name in old if not name.endswith(".input")]
    assert {name for name in matrices if torch.equal(old[name], new[name])} == {n for n in matrices if ".0." in n}
    assert max((old[name] - new[name]).abs().max() for name in matrices) < 0.02


def test_a_run_from_before_a_config_key_was_added_resumes(tmp_path):
    config, rows = RunConfig(base="x", learning_rate=0.1), [("corpus", "hi", "none")]
    start_run(tmp_path, config, rows, 5)
    record = read_run(tmp_path)
    del record["config"]["eight_bits"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="differs in config"):
        start_run(tmp_path, config.model_copy(update={"eight_bits": True}), rows, 5)
    start_run(tmp_path, config, rows, 5)


def test_validation_and_review_list_what_they_found(tiny, hub, tmp_path, capsys):
    (config := tmp_path / "config.yaml").write_text("corpus_step: 20")
    assert validate.main(list(map(str, [tiny.release, "--config", config, "--states", tmp_path]))) == 0
    refused = next(line for line in capsys.readouterr().out.splitlines() if "near_none" in line).split("|")[3]
    assert float(refused) == pytest.approx(80, abs=6)
    assert (
        review.main(list(map(str, ["--model", tiny.release, "--servers", 2, "--rows", 5, "--states", tmp_path]))) == 0
    )
    margins = [float(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(margins) == 5
    assert margins == sorted(margins, reverse=True)


def test_lessons_by_tool_have_every_row_once_and_steps_mix_jobs():
    chance, servers = random.Random(0), read_corpus()[::10]
    lessons = [lesson for server in servers for lesson in lessons_by_tool(server, 32, 4, chance)]
    steps = fill_steps(lessons, 64, chance)
    taught = Counter(row for step in steps for lesson in step for row in lesson.rows)
    assert taught == Counter(row for server in servers for row in server.rows)
    assert all(row.answer in ("none", *lesson.tools) for lesson in lessons for row in lesson.rows)
    assert all(len({lesson.job for lesson in step}) == len(step) for step in steps)


def test_none_is_not_taught_against_another_servers_general_tool():
    shell = Lesson("terminal", "", {"run": Tool("run")}, [Row("1", "order pizza", "none")])
    files = Lesson("files", "", {"read": Tool("read")}, [Row("2", "zip it", "none"), Row("3", "open it", "read")])
    assert encoder.unjudged_tools([shell, files], {"run"}) == [[], ["run"], []]


def test_only_other_servers_tools_count_several_times_and_not_against_none():
    shell = Lesson("terminal", "", {"run": Tool("run")}, [Row("1", "order pizza", "none")])
    files = Lesson("files", "", {"read": Tool("read")}, [Row("2", "open it", "read")])
    assert encoder.rival_bonus([shell, files], 3).exp().round().tolist() == [[1, 1, 1], [3, 1, 1]]


def test_a_run_ends_when_its_minutes_are_up(tmp_path, monkeypatch):
    model, taken = torch.nn.Linear(1, 1), []
    monkeypatch.setattr("training.loop.time", type("Clock", (), {"monotonic": lambda: 10.0 * len(taken)}))

    def loss_of(batch):
        taken.append(batch)
        return model(torch.ones(1)).sum()

    for _ in range(2):
        optimise(model, range(100), loss_of, RunConfig(base="", learning_rate=0.1), tmp_path, minutes=1)
        assert taken == list(range(7))


def test_an_interval_over_templates_is_wider_than_over_their_rows():
    ours, theirs = [True] * 20 + [False] * 80, [False] * 100
    by_row, by_template = paired(ours, theirs), paired(ours, theirs, [row // 10 for row in range(100)])
    assert by_row.difference == by_template.difference == 0.2
    assert by_template.low == 0 < by_row.low < by_row.high < by_template.high
