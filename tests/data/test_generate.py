import json
import random

import pytest

from data import generate
from data.formats import read_suite
from data.generation import audit


def rows(folder, split="train"):
    return [json.loads(line) for line in (folder / f"{split}.jsonl").read_text().splitlines()]


def write(folder, *arguments):
    assert generate.main([*map(str, arguments), "--out", str(folder)]) == 0
    return folder


def failures(folder):
    return [check.what for check in audit.audit(folder) if not check.holds]


def test_the_default_dataset_passes_its_audit(tmp_path, run_module):
    run_module("data.generate", "--out", tmp_path)
    assert "FAIL" not in run_module("data.generation.audit", tmp_path).stdout
    assert [len(rows(tmp_path, split)) for split in ("train", "validation", "test")] == [8_000, 1_000, 1_000]


@pytest.mark.parametrize("seed", range(12))
def test_any_size_and_seed_passes(tmp_path, seed):
    size = [1, 7, 100, random.Random(seed).randint(10, 900)][min(seed, 3)]
    assert not failures(write(tmp_path, "--size", size, "--seed", seed, "--opaque-names", 0.5))


def test_the_seed_decides_everything(tmp_path, run_module):
    for name, seed, hashing in (("a", 1, 1), ("b", 1, 2), ("c", 2, 1)):
        run_module("data.generate", "--size", 100, "--seed", seed, "--out", tmp_path / name, PYTHONHASHSEED=hashing)
    assert rows(tmp_path / "a") == rows(tmp_path / "b") != rows(tmp_path / "c")


def test_the_audit_finds_a_leak_and_a_wrong_share(tmp_path):
    train = rows(write(tmp_path, "--size", 200))
    leaked = [{**row, "user_request": row["user_request"].upper(), "answer": "none"} for row in train[:20]]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, leaked)))
    assert {"requests in two splits", "templates in two splits", "share of none"} <= set(failures(tmp_path))
    assert audit.main([str(tmp_path)]) == 1


def test_names_can_be_hidden_and_descriptions_reworded(tmp_path):
    plain, varied = (
        rows(write(tmp_path / n, "--size", 100, *a)) for n, a in (("a", ()), ("b", ("--opaque-names", "--reword")))
    )
    for key in ("name", "description"):
        before, after = ({tool[key] for row in each for tool in row["available_tools"]} for each in (plain, varied))
        assert not before & after


@pytest.mark.parametrize("count", [1, 2, 50])
def test_any_catalog_will_do(tmp_path, count):
    tools = [{"name": f"t{at}", "description": f"Counts (a|b) {{sheep}} of flock {at}."} for at in range(count)]
    (tmp_path / "tools.json").write_text("\ufeff" + json.dumps(tools), encoding="utf-8")
    write(tmp_path, "--size", 100, "--catalog", tmp_path / "tools.json")
    assert not failures(tmp_path)
    assert any("(a|b) {sheep}" in row.request for row in read_suite(tmp_path / "train.jsonl").rows)


def test_mistakes_are_named_and_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "train.jsonl").write_text("mine")
    (tmp_path / "t.txt").write_text("tool: navigation\r\n\r\ngo to {town}\r\n")
    assert generate.main(["--out", str(tmp_path)]) == 2
    assert (tmp_path / "train.jsonl").read_text() == "mine"
    assert generate.main(["--templates", str(tmp_path / "t.txt"), "--out", str(tmp_path / "new")]) == 2
    assert "t.txt, line 3: there is no slot town" in capsys.readouterr().err
