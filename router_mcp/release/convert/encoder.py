"""An encoder's graph: BERT or MPNet, with our three heads.

Several texts may share a pass. Their tokens lie end to end, with no padding, wherever each token is worked on alone.
For attention they are gathered into a grid with a row for each text, which `router_mcp.engines.onnx` lays out.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from router_mcp.errors import ModelError
from router_mcp.release.convert.builder import CONTRIB, ROTATION_BLOCK, Builder, turned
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
    # The token in each cell of the grid; what hides the empty cells; and the text that each token belongs to.
    grid = g.input("grid", np.int64, ["texts", "columns"])
    empty = g.input("empty", np.float32, ["texts", "columns"])
    owners = g.input("owners", np.int64, ["tokens"])

    def integers(values: Any) -> str:
        return g.constant(values, np.int64)

    # With a row for each head of each token, one Gather both lays out the grid and puts the heads before the columns.
    first_rows = g.op("Mul", g.op("Unsqueeze", grid, integers([1])), integers(3 * heads))
    qkv_rows = [g.op("Add", first_rows, integers(rows)) for rows in np.arange(3 * heads).reshape(3, heads, 1)]
    columns = g.op("Shape", grid, start=1)
    owners_heads = g.op("Add", g.op("Mul", g.reshape(owners, -1, 1), integers(heads)), integers(np.arange(heads)))
    attended_rows = g.op("Add", g.op("Mul", owners_heads, columns), g.reshape(positions, -1, 1))

    def norm(x: str, name: str) -> str:
        scale, bias = (g.constant(weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return g.op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def matrix_and_bias(name: str) -> tuple[Floats, Floats]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(x: str, query: str, key: str, value: str, output: str) -> str:
        # A head's result is a sum of its values, so turning those turns the input of the output matrix at no cost.
        size = math.gcd(width, ROTATION_BLOCK)
        value_matrix, value_bias = matrix_and_bias(value)
        turned_value = turned(value_matrix.T, size).T, turned(value_bias, size)
        matrices, biases = zip(matrix_and_bias(query), matrix_and_bias(key), turned_value, strict=True)
        qkv = g.reshape(g.linear(x, np.concatenate(matrices), np.concatenate(biases)), -1, width)
        queries, keys, values = (g.op("Gather", qkv, rows) for rows in qkv_rows)
        scores = g.op("FusedMatMul", queries, keys, transB=1, alpha=width**-0.5, domain=CONTRIB)
        attended = g.op("MatMul", g.op("Softmax", g.op("Add", scores, bias)), values)
        attended = g.reshape(g.op("Gather", g.reshape(attended, -1, width), attended_rows), -1, hidden)
        output_matrix, output_bias = matrix_and_bias(output)
        return g.product(attended, turned(output_matrix, size), output_bias)

    def head(x: str, name: str) -> str:
        return g.op("MatMul", x, g.constant(weights[f"{name}.weight"].T))

    table, bias = weights["embeddings.position_embeddings.weight"], g.op("Unsqueeze", empty, integers([1, 2]))
    if kind == "bert":
        table = table + weights["embeddings.token_type_embeddings.weight"][0]
    else:
        table = table[config["pad_token_id"] + 1 :]
        relative = g.constant(_relative_bias(weights["encoder.relative_attention_bias.weight"]))
        ends = g.op("Concat", columns, columns, axis=0)
        bias = g.op("Add", bias, g.op("Slice", relative, integers([0, 0]), ends, integers([1, 2])))
    x = norm(g.op("Add", x, g.op("Gather", g.constant(table[:POSITIONS]), positions)), "embeddings.LayerNorm")

    for layer in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{layer}"
        *matrices, attention_norm = (f"{at}.attention.{name}" for name in _ATTENTION_NAMES[kind])
        x = norm(g.op("Add", x, attention(x, *matrices)), attention_norm)
        active = g.op("Gelu", g.linear(x, *matrix_and_bias(f"{at}.intermediate.dense")))
        x = norm(g.op("Add", x, g.linear(active, *matrix_and_bias(f"{at}.output.dense"))), f"{at}.output.LayerNorm")

    importance = g.op("Softmax", g.op("Add", g.op("Gather", g.reshape(head(x, "weight"), -1), grid), empty))
    pooled = g.op("MatMul", g.op("Unsqueeze", importance, integers([1])), g.op("Gather", x, grid))
    whole = head(g.reshape(pooled, -1, hidden), "whole")
    results = [g.op("LpNormalization", whole), g.op("LpNormalization", head(x, "token")), importance]
    g.save(dict.fromkeys(results, np.float32), weights["embeddings.word_embeddings.weight"])
