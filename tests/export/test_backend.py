"""`--backend llama.cpp`, with real models."""

import json

import pytest

from export.gguf import export_gguf
from router_mcp import ModelError, Router
from router_mcp.cli.select import REFERENCE_CATALOG, read_tools
from tests.export_tools import CHAT_MODEL

REQUESTS = ["it's freezing in here", "ring my sister", "will it rain tomorrow?", "write a poem about cats"]


@pytest.fixture(autouse=True)
def _pulled(llama, model_folder, monkeypatch):
    monkeypatch.setenv("ROUTER_MCP_HOME", str(model_folder.parent.parent))


def test_the_release_answers_the_same_on_both_backends(real_router):
    router, tools = Router.load(backend="llama.cpp"), read_tools(REFERENCE_CATALOG)
    for request in REQUESTS:
        ours, default = (each.select(request, tools) for each in (router, real_router))
        assert (ours.selected_tool, ours.decided_by) == (default.selected_tool, "model")
        assert ours.confidence == pytest.approx(default.confidence, abs=0.08)


def test_a_users_own_gguf_reads_the_plain_prompt(run_module, chat_gguf):
    from evaluation.readers import open_reader, read_all
    from router_mcp.engines.llama_plain import LlamaPlain
    from training.packing import Decision

    file, tools = chat_gguf("F16"), read_tools(REFERENCE_CATALOG)[11:15]
    [expected] = read_all(open_reader(CHAT_MODEL, exact=True), [Decision(REQUESTS[2], (), tools, ())], exact=True)
    choices = LlamaPlain(file).score(REQUESTS[2], (), tools).choices
    assert choices.argmax() == expected.order[0]
    assert 2.718 ** choices.max() == pytest.approx(expected.confidence, abs=0.03)
    answer = json.loads(
        run_module("router_mcp", "select", REQUESTS[2], "--json", "--backend", "llama.cpp", "--model", file).stdout
    )
    assert (answer["selected_tool"], answer["decided_by"]) == ("weather_forecast", "model")


@pytest.mark.parametrize("kept", [0, 3, 5_000, -100_000])
def test_a_damaged_gguf_gets_a_clear_error(tiny_hub, tmp_path, kept):
    export_gguf(str(tiny_hub.base("llama")), file := tmp_path / "cut.gguf", "Q8_0")
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(ModelError, match=r"can't load .*cut\.gguf .* download or export it again"):
        Router.load(file, backend="llama.cpp")


def test_a_model_for_the_other_backend_names_the_fix(model_folder, run_module):
    with pytest.raises(ModelError, match=r"pull --backend llama\.cpp"):
        Router.load(model_folder, backend="llama.cpp")
    wrong = run_module("router_mcp", "select", "hi", "--model", model_folder / "manifest.json", status=2)
    assert "add --backend llama.cpp" in wrong.stderr
