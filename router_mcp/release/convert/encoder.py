"""An encoder's graph: BERT or MPNet over one text, with our three heads."""

from pathlib import Path
from typing import Any

import numpy as np

from router_mcp.errors import ModelError
from router_mcp.release.convert.builder import CONTRIB, Builder
from router_mcp.release.convert.weights import Weights
from router_mcp.selection.models.interface import Floats

# Above the longest tool, and the longest request with its history.
POSITIONS = 128
# The query, key, value and output matrices of attention, and its norm.
_ATTENTION_NAMES = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


def _relative_bias(table: Floats) -> Floats:
    """MPNet's bias for each head and pair of positions: exact up to 8 apart, then in logarithmic buckets."""
    offsets = np.arange(POSITIONS) - np.arange(POSITIONS)[:, None]
    distances = np.abs(offsets)
    far = 8 + (np.log2(np.maximum(distances, 8) / 8) * 2 + 1e-6).astype(int)
    return table[16 * (offsets > 0) + np.where(distances < 8, distances, np.minimum(far, 15))].transpose(2, 0, 1)


def write_encoder(config: dict[str, Any], weights: Weights, folder: Path) -> None:
    if (kind := config["model_type"]) not in _ATTENTION_NAMES:
        raise ModelError(f"an encoder must be a BERT or an MPNet, not {kind!r}; train on one such as all-MiniLM-L6-v2")
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    width = hidden // heads

    g = Builder(folder)
    x = g.input("embedded", np.float32, ["tokens", hidden])
    positions = g.input("positions", np.int64, ["tokens"])

    def norm(x: str, name: str) -> str:
        scale, bias = (g.constant(weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return g.op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def dense(x: str, *names: str) -> str:
        matrix, bias = (np.concatenate([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
        return g.linear(x, matrix, bias)

    def head(x: str, name: str) -> str:
        return g.op("MatMul", x, g.constant(weights[f"{name}.weight"].T))

    table, bias = weights["embeddings.position_embeddings.weight"], None
    if kind == "bert":
        table = table + weights["embeddings.token_type_embeddings.weight"][0]
    else:
        table = table[config["pad_token_id"] + 1 :]
        bias = g.constant(_relative_bias(weights["encoder.relative_attention_bias.weight"]))
        bias = g.op("Gather", g.op("Gather", bias, positions, axis=1), positions, axis=2)
    x = norm(g.op("Add", x, g.op("Gather", g.constant(table[:POSITIONS]), positions)), "embeddings.LayerNorm")

    for layer in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{layer}"
        *qkv, output, output_norm = (f"{at}.attention.{name}" for name in _ATTENTION_NAMES[kind])
        by_head = g.op("Transpose", g.reshape(dense(x, *qkv), -1, 3 * heads, width), perm=[1, 0, 2])
        queries, keys, values = g.split(by_head, [heads] * 3, axis=0)
        scores = g.op("FusedMatMul", queries, keys, transB=1, alpha=width**-0.5, domain=CONTRIB)
        attended = g.op("MatMul", g.op("Softmax", g.op("Add", scores, bias) if bias else scores), values)
        attended = g.reshape(g.op("Transpose", attended, perm=[1, 0, 2]), -1, hidden)
        x = norm(g.op("Add", x, dense(attended, output)), output_norm)
        active = g.op("Gelu", dense(x, f"{at}.intermediate.dense"))
        x = norm(g.op("Add", x, dense(active, f"{at}.output.dense")), f"{at}.output.LayerNorm")

    importance = g.op("Softmax", head(x, "weight"), axis=0)
    whole = head(g.op("FusedMatMul", importance, x, transA=1, domain=CONTRIB), "whole")
    results = [g.op("LpNormalization", whole), g.op("LpNormalization", head(x, "token")), importance]
    g.save(dict.fromkeys(results, np.float32), weights["embeddings.word_embeddings.weight"])
