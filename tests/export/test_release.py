import json
import subprocess

import pytest

from export import audit, convert, release
from export.card import add_entry
from export.parity import Parity
from tests.mocks.hub import hub
from training.experiments import Experiment, finished_experiment

# Two rows in thirty. From 0.1 on, a margin would let every answer change.
MARGIN = 0.07


def figures(folder):
    return json.loads((folder / "parity.json").read_bytes())["exports"]


@pytest.mark.parametrize(("method", "layout"), [("lora", "plain"), ("qlora", "blocks"), ("adalora", "blocks")])
def test_each_methods_adapter_exports_to_what_torch_answers(tuned, llama, tmp_path, method, layout):
    out, formats = tmp_path / "out", ["--formats", "merged", "F16", "Q8_0", "Q4_K_M", "onnx"]
    checks = ["--parity-rows", "30", "--margin", str(MARGIN)]
    assert convert.main([str(tuned(method, layout)), "--out", str(out), *checks, *formats]) == 0
    assert min(each["agreement"] for name, each in figures(out).items() if name != "Q4_K_M") >= 0.8
    assert ("onnx" in figures(out)) == (layout == "blocks")
    assert audit.audit(out) == []


def test_optimum_exports_a_standard_model(tuned, optimum, tmp_path):
    arguments = [str(tuned("lora", "plain")), "--out", str(tmp_path / "out"), "--parity-rows", "100"]
    assert convert.main([*arguments, "--formats", "optimum"]) == 0
    assert figures(tmp_path / "out")["optimum"]["agreement"] == 1
    assert audit.audit(tmp_path / "out") == []


def test_an_export_that_answers_differently_is_refused_and_deleted(tuned, tmp_path, monkeypatch):
    merge = convert.merge
    monkeypatch.setattr(convert, "merge", lambda _, out: merge(tuned("lora", "plain"), out))
    assert convert.main([str(tuned("lora")), "--out", str(tmp_path / "out"), "--formats", "merged"]) == 1
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["parity.json"]


@pytest.mark.parametrize(
    ("accuracy", "agreement", "margin", "holds"),
    [(0.87, 0.95, 0.03, True), (0.86, 0.95, 0.03, False), (0.9, 0.69, 0.03, False), (0.9, 0.2, MARGIN, False)],
)
def test_an_export_must_keep_both_its_accuracy_and_its_answers(accuracy, agreement, margin, holds):
    assert Parity(100, 0.9, accuracy, agreement).holds(margin) == holds


def test_the_two_best_on_the_same_validation_rows_are_chosen():
    def experiment(name, score, rows="new", layout="blocks"):
        return Experiment(
            id=f"1/{name}", base="b", technique="lora", layout=layout, validation_score=score, validation_hash=rows
        )

    log = [experiment("a", 0.99, "old"), experiment("b", 0.6), experiment("c", 0.9, layout="plain")]
    log += [experiment("d", 0.8), experiment("e", 0.5)]
    assert [each.id for each in release.choose(log, [])] == ["1/d", "1/b"]
    assert [each.id for each in release.choose(log, ["a"])] == ["1/a"]


def test_a_release_is_built_tagged_pushed_and_routes(tiny, run_module, http_server, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    arguments = [finished_experiment(tiny.folder / "sft").id, "--encoder", tiny.folder / "encoder", "--version", "9.0"]
    arguments += ["--out", tmp_path, "--repository", tmp_path, "--formats", "--rows", 60, "--margin", MARGIN]
    run_module("export.release", *arguments, "--parity-rows", 30, **tiny.env)
    assert subprocess.check_output([*git, "tag"], text=True) == "model/9.0-lora\n"
    assert "validation/joined" in (tmp_path / "RELEASES.md").read_text()
    answer = run_module(
        "router_mcp", "select", "ring my sister", "--json", "--model", tmp_path / "9.0-lora", **tiny.env
    )
    assert json.loads(answer.stdout)["decided_by"] == "model"

    files = {}
    (tmp_path / "9.0-lora" / ".env").write_text("mine")
    run_module(
        "export.release", *arguments, "--push", "me/router", HF_ENDPOINT=http_server(hub(files, "t")), HF_TOKEN="t"
    )
    assert {"9.0-lora/manifest.json", "9.0-lora/README.md", "9.0-lora/small_model.safetensors"} <= set(files)
    assert "9.0-lora/.env" not in files
    assert (tmp_path / "RELEASES.md").read_text().count("## 9.0-lora") == 1


def test_an_entry_goes_first_and_the_file_stays_as_it_was_saved(tmp_path):
    (file := tmp_path / "RELEASES.md").write_bytes(b"\xef\xbb\xbf# Releases\r\n\r\n## 1\r\n\r\nOld.\r\n")
    add_entry(file, "## 2\n\nNew.")
    assert file.read_bytes() == b"\xef\xbb\xbf# Releases\r\n\r\n## 2\r\n\r\nNew.\r\n\r\n## 1\r\n\r\nOld.\r\n"


@pytest.mark.parametrize(
    ("name", "content", "finding"),
    [
        ("README.md", "fine\ntoken hf_" + "a" * 34, "README.md, line 2, has a credential"),
        ("run.json", '{"paths": ["/home/someone/rows.jsonl"]}', "run.json, line 1, has an absolute path"),
        ("run.json", json.dumps({"base": "C:\\Users\\someone"}), "run.json, line 1, has an absolute path"),
        ("log.jsonl", " " * (audit.MAX_TEXT_BYTES + 1), "log.jsonl is larger than 32 MB"),
        ("optimizer.pt", "", "optimizer.pt holds stray weights"),
    ],
    ids=range(5),
)
def test_the_audit_names_what_must_not_be_published(tmp_path, name, content, finding):
    (tmp_path / name).write_text(content)
    assert audit.audit(tmp_path) == [finding]
    assert audit.main([str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert not (tmp_path / "out").exists()


def test_the_copy_takes_only_the_allow_list_and_never_overwrites(tmp_path):
    (source := tmp_path / "source").mkdir()
    for name in ("README.md", "notes.txt"):
        (source / name).write_text("See https://example.com/docs/page and tools/list.")
    assert [audit.main([str(source), "--out", str(tmp_path / "out")]) for _ in range(2)] == [0, 2]
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["README.md"]
    (source / "NOTICE").symlink_to(source / "notes.txt")
    assert "NOTICE is a link or a special file" in audit.audit(source)


def test_a_version_with_a_slash_is_refused_before_anything_is_written(tmp_path, capsys):
    assert release.main(["--version", "../9.0", "--out", str(tmp_path / "releases"), "--formats"]) == 2
    assert "without a slash" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
