"""Tiny random models of each family, through both runtimes, against torch."""

import json
import subprocess

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.numpy import save_file

from export import gguf
from export.gguf import export_gguf
from router_mcp import Tool, Turn
from router_mcp.release.convert.builder import Builder
from router_mcp.release.convert.decoder import write_decoder
from router_mcp.release.convert.weights import Weights
from router_mcp.release.load import block_prompt, load_small_model
from training.methods import load_block_model
from training.packing import Decision, pack, read_pack

LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}
FAMILIES = {
    "llama": {"rope_parameters": {**LLAMA_3, "low_freq_factor": 1.0, "high_freq_factor": 4.0}},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 32},
    # Every fourth layer has no RoPE.
    "smollm3": {"num_hidden_layers": 4, "pad_token_id": 0},
}
TOOLS = (Tool("list_issues", "List issues."), Tool("list", "List everything. " * 9), Tool("list", "The same label."))
DECISION = Decision("and the open ones?", (Turn("user", "hello"),), TOOLS, ())


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tiny_hub, tmp_path_factory):
    """A model's folder, and its scores in torch."""
    folder, tokenizer = tmp_path_factory.mktemp("family"), hf.AutoTokenizer.from_pretrained(tiny_hub.base("llama"))
    size = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
    size |= {"num_key_value_heads": 2, "vocab_size": len(tokenizer) + 8, "bos_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(
        hf.AutoConfig.for_model(request.param, **size | FAMILIES[request.param])
    )
    for name, weight in model.named_parameters():
        torch.nn.init.normal_(weight, mean="norm" in name, std=0.15)
    model.save_pretrained(folder, max_shard_size="10MB")
    tokenizer.save_pretrained(folder)
    model, prompt = load_block_model(str(folder))[0], block_prompt(folder)
    with torch.no_grad():
        return folder, np.concatenate(read_pack(model, model.lm_head.weight, prompt, pack(prompt, [DECISION]))[0])


def scores_of(scorer):
    scores = scorer.score(DECISION.request, DECISION.history, TOOLS)
    return np.concatenate([scores.choices, scores.verdicts])


def unquantised_linear(builder, x, weight, bias):
    return builder.op("Add", builder.op("MatMul", x, builder.constant(weight.T)), builder.constant(bias))


def onnx_scores(folder, tmp_path):
    tmp_path.mkdir()
    weights = Weights(folder)
    neutral = {
        f"{n}.input": np.repeat(np.float32([[0], [1]]), weights[n].shape[1], 1) for n in weights.names if "proj.w" in n
    }
    save_file(neutral, tmp_path / "statistics")
    write_decoder(json.loads((folder / "config.json").read_bytes()), Weights(folder, tmp_path / "statistics"), tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((folder / "tokenizer.json").read_bytes())
    return scores_of(load_small_model(tmp_path))


def test_our_onnx_graph_scores_as_torch_does(family, tmp_path, monkeypatch):
    folder, expected = family
    # 8-bit rounding moves each score of so narrow a model by about 0.1, and differently on each processor.
    assert np.abs(onnx_scores(folder, tmp_path / "quantised") - expected).mean() < 0.15
    monkeypatch.setattr(Builder, "linear", unquantised_linear)
    assert onnx_scores(folder, tmp_path / "exact") == pytest.approx(expected, abs=0.01)


def test_llama_cpp_scores_as_torch_does_also_after_its_cache_has_turned_over(family, llama, tmp_path):
    from router_mcp.engines.llama_blocks import CACHED_BLOCKS, LlamaBlocks

    folder, expected = family
    export_gguf(str(folder), tmp_path / "model.gguf", "F16")
    scorer = LlamaBlocks(tmp_path / "model.gguf", block_prompt(folder))
    assert scores_of(scorer) == pytest.approx(expected, abs=0.03)
    for at in range(CACHED_BLOCKS):
        scorer.score("anything", (), [Tool(f"t{at}", f"Number {at}. " * 30), TOOLS[0]])
    assert scores_of(scorer) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("kind", gguf.TYPES)
def test_llama_cpps_own_program_answers_with_the_file(kind, chat_gguf, llama_program):
    file = chat_gguf(kind)
    command = [llama_program("llama-simple"), "-m", file, "-n", "4", "The capital of France is"]
    assert "Paris" in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert [each.name for each in file.parent.iterdir()] == ["model.gguf"]


@pytest.mark.parametrize(
    ("config", "weights", "message"),
    [({"model_type": "gpt2"}, None, "a 'gpt2' model can't be exported"), ({}, b"\xff" * 99, "no safetensors file")],
)
def test_an_unsupported_or_damaged_model_is_refused(tiny_hub, tmp_path, capsys, config, weights, message):
    base = tiny_hub.base("llama")
    (tmp_path / "config.json").write_text(json.dumps(json.loads((base / "config.json").read_bytes()) | config))
    (tmp_path / "model.safetensors").write_bytes(weights or (base / "model.safetensors").read_bytes())
    assert gguf.main([str(tmp_path), "--out", str(tmp_path / "out.gguf")]) == 1
    assert message in capsys.readouterr().err
