"""The small model's graph: a Llama decoder that takes any mask and positions, and has no output layer."""

from pathlib import Path
from typing import Any

import numpy as np

from router_mcp.errors import ModelError
from router_mcp.release.graphs.builder import CONTRIB, Builder
from router_mcp.release.weights import Weights

# Above the prefix, the longest block and the longest question together.
POSITIONS = 256


def write_decoder(config: dict[str, Any], weights: Weights, folder: Path) -> None:
    rope = config.get("rope_parameters") or config
    scaled = config.get("rope_scaling") or rope.get("rope_type", "default") != "default"
    if config["model_type"] != "llama" or not config.get("tie_word_embeddings") or scaled:
        raise ModelError("the small model must be a Llama with tied embeddings and plain RoPE, such as SmolLM2")
    hidden, heads, groups = config["hidden_size"], config["num_attention_heads"], config["num_key_value_heads"]
    width = config.get("head_dim") or hidden // heads

    g = Builder(folder)
    x = g.input("embedded", np.float32, ["tokens", hidden])
    positions = g.input("positions", np.int64, [1, "tokens"])
    # The heads of a group are laid end to end as rows, so that keys and values need no repeating.
    mask = g.op("Concat", *[g.input("mask", np.float32, ["tokens", "seen"])] * (heads // groups), axis=0)
    angles = np.outer(np.arange(POSITIONS), float(rope["rope_theta"]) ** (-np.arange(0, width, 2) / width))
    cos, sin = g.constant(np.cos(angles)), g.constant(np.sin(angles))
    memory: list[str] = []

    def norm(x: str, scale: Any) -> str:
        return g.op("SimplifiedLayerNormalization", x, g.constant(scale), epsilon=config["rms_norm_eps"], axis=-1)

    def by_head(x: str, count: int) -> str:
        return g.op("Transpose", g.reshape(x, -1, count, width), perm=[1, 0, 2])

    def with_past(new: str) -> str:
        past = g.input(f"past{len(memory)}", np.float16, [groups, "past", width])
        memory.append(new)
        return g.op("Concat", g.cast(past, np.float32), new, axis=1)

    def projection(x: str, norm_name: str, matrix: Any) -> str:
        # Half of the norm's scale moves into the matrix, which evens out the outliers on both sides.
        scale = weights[norm_name]
        moved = np.sqrt(np.maximum(np.abs(scale), 1e-3 * np.abs(scale).max()))
        return g.linear(norm(x, scale / moved), matrix * moved)

    for layer in range(config["num_hidden_layers"]):
        at = f"model.layers.{layer}"
        q, k, v = (weights[f"{at}.self_attn.{name}_proj.weight"] for name in "qkv")
        qkv = projection(x, f"{at}.input_layernorm.weight", np.vstack([q * width**-0.5, k, v]))
        turning, values = g.split(qkv, [(heads + groups) * width, groups * width], axis=1)
        turning = g.reshape(turning, 1, -1, (heads + groups) * width)
        turned = g.op("RotaryEmbedding", turning, positions, cos, sin, domain=CONTRIB)
        queries, keys = g.split(by_head(turned, heads + groups), [heads, groups], axis=0)
        scores = g.op("FusedMatMul", g.reshape(queries, groups, -1, width), with_past(keys), transB=1, domain=CONTRIB)
        attended = g.op("MatMul", g.op("Softmax", g.op("Add", scores, mask)), with_past(by_head(values, groups)))
        attended = g.reshape(
            g.op("Transpose", g.reshape(attended, heads, -1, width), perm=[1, 0, 2]), -1, heads * width
        )
        x = g.op("Add", x, g.linear(attended, weights[f"{at}.self_attn.o_proj.weight"]))

        both = np.vstack([weights[f"{at}.mlp.{name}_proj.weight"] for name in ("gate", "up")])
        gate, up = g.split(projection(x, f"{at}.post_attention_layernorm.weight", both), [len(both) // 2] * 2, axis=1)
        active = g.op("Mul", g.op("QuickGelu", gate, alpha=1.0, domain=CONTRIB), up)
        x = g.op("Add", x, g.linear(active, weights[f"{at}.mlp.down_proj.weight"]))

    stacked = g.cast(g.reshape(g.op("Concat", *memory, axis=0), len(memory), groups, -1, width), np.float16)
    outputs = {norm(x, weights["model.norm.weight"]): np.float32, stacked: np.float16}
    g.save(outputs, weights["model.embed_tokens.weight"])
