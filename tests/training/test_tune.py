import json
from dataclasses import replace
from pathlib import Path

import pytest

from data.servers import CORPUS, read_server
from router_mcp import Tool
from router_mcp.corrections import Correction, add_correction
from router_mcp.engines.chat import EndpointModel
from router_mcp.release.manifest import read_manifest
from router_mcp.selection.settings import Endpoint
from tests.mocks.processes import mock, tool, write_config
from tests.test_fallback import llama_server  # noqa: F401 (a fixture)
from training.tune.command import main
from training.tune.material import divide, own_rows, row_of
from training.tune.verdict import OTHERS, OWN, verdict
from training.tune.writer import requests_in, write_requests

TOOLS = (Tool("a__track", "Track a parcel.", server="a", bare_name="track"), Tool("a__send", "Send one.", server="a"))


def test_from_servers_to_a_model_that_the_router_loads(tiny, run_module, tmp_path):
    server = read_server(CORPUS / "data" / "pgharbor.txt")
    tools = [tool(each.name, each.description) for each in server.tools.values()]
    servers = write_config(tmp_path, {"db": mock(tools=tools)})
    answers = {key: f"db__{each.name}" for key, each in server.tools.items()} | {"none": "none"}
    lines = (json.dumps({"user_request": row.request, "answer": answers[row.answer]}) for row in server.rows)
    (requests := tmp_path / "requests.jsonl").write_text("\n".join(lines))
    schedule = {"learning_rate": 0.01, "epochs": 2, "replay": 0.3, "frozen_layers": 1}
    (config := tmp_path / "c.yaml").write_text(
        json.dumps({"encoder": schedule, "multilingual": schedule, "other_rows": 9})
    )
    arguments = ["--upstream", servers, "--requests", requests, "--init", tiny.release, "--config", config]

    first = run_module("training.tune", *arguments, "--out", out := tmp_path / "tuned", **tiny.env)
    assert "Expect " in first.stderr
    assert OWN in first.stdout
    assert OTHERS in first.stdout
    old, new = read_manifest(tiny.release).parts, read_manifest(out).parts
    assert [name for name in old if old[name] == new[name]] == ["small_model"]
    chosen = run_module("router_mcp", "select", "list tables", "--upstream", servers, "--model", out, **tiny.env).stdout
    assert chosen.strip() in answers.values()

    again = run_module("training.tune", *arguments, "--out", out, **tiny.env)
    assert '"step"' not in again.stderr
    assert again.stdout == first.stdout


def test_a_real_llama_server_writes_requests_and_is_not_asked_twice(llama_server, tmp_path):  # noqa: F811
    model = EndpointModel(Endpoint(url=f"{llama_server}/v1", timeout_seconds=600))
    written = list(write_requests(model, TOOLS[:1], 2, tmp_path))
    assert "a__track" in {answer for _, answer in written} <= {"a__track", "none"}
    assert list(write_requests(None, TOOLS[:1], 2, tmp_path)) == written


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"user_request": "where is it", "answer": "a__trak"}', "requests.jsonl, line 2: "),
        ('{"answer": "none"}', 'line 2: "user_request" is missing'),
        ("", "only 0 requests can be held out"),
    ],
)
def test_bad_requests_are_refused_before_any_training(tmp_path, capsys, line, message):
    (tools := tmp_path / "tools.json").write_text('[{"name": "a__track", "description": "Track a parcel."}]')
    (requests := tmp_path / "requests.jsonl").write_text(f'{{"user_request": "hello", "answer": "none"}}\n{line}')
    assert main(["--tools", str(tools), "--requests", str(requests), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, capsys):
    (tmp_path / "manifest.json").write_text("mine")
    assert main(["--requests", "x", "--out", str(tmp_path)]) == 2
    assert "holds something else" in capsys.readouterr().err


def test_a_reply_that_was_cut_off_gives_its_whole_requests():
    assert requests_in('```json\n{"requests": ["say \\"hi\\"", "...", "a\\nb", "a\\nb", "cut o') == ['say "hi"', "a b"]


def test_examples_and_corrections_are_taught_and_nothing_held_out_is(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_MCP_HOME", str(tmp_path))
    for request, answer in (("post it", "a__send"), ("elsewhere", "gone__tool")):
        add_correction(Correction(source="page", request=request, selected="none", tool=answer))
    tools = (replace(TOOLS[0], examples=("where is it",)), TOOLS[1], replace(TOOLS[0], name="b__track", server="b"))
    rows = [row_of(f"parcel {number}{end}", "a__track") for number in range(8) for end in ("", "?")]
    rows += [row_of("Post it!", "a__track"), row_of("both", "a__track"), row_of("both", "a__send")]
    material = divide(tools, own_rows(tools), rows)
    taught, held_out = ({row.request: row.right for row in part} for part in (material.taught, material.held_out))
    assert (len(taught), len(held_out)) == (8, 2)
    assert not taught.keys() & held_out.keys()
    assert (taught["post it"], taught["where is it"]) == (("a__send",), ("a__track", "b__track"))


@pytest.mark.parametrize(
    ("own", "others", "said"),
    [(10, 20, "no better"), (12, 20, "within chance"), (20, 20, "0 errors"), (20, 10, "worse on other servers")],
)
def test_the_verdict_is_plain(own, others, said):
    def right(count):
        return [True] * count + [False] * (20 - count)

    text = verdict({OWN: right(10), OTHERS: right(20)}, {OWN: right(own), OTHERS: right(others)}, Path("out"))
    assert said in text
    assert ("--model" in text) == (own > 10)
