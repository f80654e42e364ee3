"""The small model's graph: a Llama or Qwen decoder that takes any mask and positions, and has no output layer."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from router_mcp.engines.onnx import OUTPUTS
from router_mcp.release.convert.architecture import Architecture
from router_mcp.release.convert.builder import CONTRIB, Builder
from router_mcp.release.convert.weights import Weights
from router_mcp.selection.models.interface import Floats

# onnxruntime wants a row for each token of a pass, whatever its position; this is above the longest uncached prompt.
POSITIONS = 768


@dataclass(frozen=True)
class _Projection:
    """Gives (x * factors - mean) @ matrix.T + bias. Where it can, the step before applies `factors` at no cost."""

    factors: Floats
    mean: Floats
    matrix: Floats
    bias: Floats


def _projection(weights: Weights, *names: str) -> _Projection:
    """Only what varies in the input is quantised, with each channel's range shared evenly between both sides."""
    matrix = np.vstack([weights[f"{name}_proj.weight"] for name in names])
    mean, spread = weights[f"{names[0]}_proj.weight.input"]
    moved = np.sqrt((spread + 0.1 * spread.mean() + 1e-9) / (np.linalg.norm(matrix, axis=0) + 1e-9))
    biases = [weights[f"{name}_proj.bias"] for name in names if f"{name}_proj.bias" in weights.names]
    return _Projection(
        1 / moved, mean / moved, matrix * moved, matrix @ mean + (np.concatenate(biases) if biases else 0)
    )


def write_decoder(config: dict[str, Any], weights: Weights, folder: Path, most_tokens: int = POSITIONS) -> None:
    shape = Architecture.of(config)
    hidden, heads, groups, width = shape.hidden, shape.heads, shape.groups, shape.width

    g = Builder(folder)
    x = g.input("embedded", np.float32, ["tokens", hidden])
    positions = g.input("positions", np.int64, [1, "tokens"])
    # The heads of a group are laid end to end as rows, so that keys and values need no repeating.
    mask = g.op("Concat", *[g.input("mask", np.float32, ["tokens", "seen"])] * (heads // groups), axis=0)
    angles = np.outer(np.arange(most_tokens), shape.frequencies / (1 if shape.slowing is None else shape.slowing))
    cos, sin = g.constant(np.cos(angles)), g.constant(np.sin(angles))
    memory: list[str] = []

    def norm(x: str, name: str, factors: Floats | float = 1.0) -> str:
        scale = weights[f"{name}.weight"] * factors
        return g.op("SimplifiedLayerNormalization", x, g.constant(scale), epsilon=shape.epsilon, axis=-1)

    def by_head(x: str, count: int) -> str:
        return g.op("Transpose", g.reshape(x, -1, count, width), perm=[1, 0, 2])

    def with_past(new: str) -> str:
        past = g.input(f"past{len(memory)}", np.float16, [groups, "past", width])
        memory.append(new)
        return g.op("Concat", g.cast(past, np.float32), new, axis=1)

    def project(balanced: str, projection: _Projection) -> str:
        return g.linear(g.op("Sub", balanced, g.constant(projection.mean)), projection.matrix, projection.bias)

    for layer in range(shape.layers):
        at = f"model.layers.{layer}"
        into_attention = _projection(weights, *(f"{at}.self_attn.{name}" for name in "qkv"))
        qkv = project(norm(x, f"{at}.input_layernorm", into_attention.factors), into_attention)
        turning, values = g.split(qkv, [(heads + groups) * width, groups * width], axis=1)
        if shape.family == "qwen3":
            pair = zip(
                g.split(g.reshape(turning, -1, heads + groups, width), [heads, groups], axis=1), "qk", strict=True
            )
            turning = g.op("Concat", *(norm(each, f"{at}.self_attn.{name}_norm") for each, name in pair), axis=1)
        turning = g.reshape(turning, 1, -1, (heads + groups) * width)
        if layer not in shape.layers_without_rope:
            turning = g.op("RotaryEmbedding", turning, positions, cos, sin, domain=CONTRIB)
        queries, keys = g.split(by_head(turning, heads + groups), [heads, groups], axis=0)
        queries = g.reshape(queries, groups, -1, width)
        scores = g.op("FusedMatMul", queries, with_past(keys), transB=1, alpha=width**-0.5, domain=CONTRIB)
        attended = g.op("MatMul", g.op("Softmax", g.op("Add", scores, mask)), with_past(by_head(values, groups)))
        attended = g.reshape(
            g.op("Transpose", g.reshape(attended, heads, -1, width), perm=[1, 0, 2]), -1, heads * width
        )
        output = _projection(weights, f"{at}.self_attn.o")
        x = g.op("Add", x, project(g.op("Mul", attended, g.constant(output.factors)), output))

        widening, down = _projection(weights, f"{at}.mlp.gate", f"{at}.mlp.up"), _projection(weights, f"{at}.mlp.down")
        # What `down` reads is proportional to the outputs of `up`, so they can carry its factors.
        carried = np.concatenate([np.ones_like(down.factors), down.factors])
        widening = replace(widening, matrix=widening.matrix * carried[:, None], bias=widening.bias * carried)
        both = project(norm(x, f"{at}.post_attention_layernorm", widening.factors), widening)
        gate, up = g.split(both, [shape.intermediate] * 2, axis=1)
        active = g.op("Mul", g.op("QuickGelu", gate, alpha=1.0, domain=CONTRIB), up)
        x = g.op("Add", x, project(active, down))

    stacked = g.cast(g.reshape(g.op("Concat", *memory, axis=0), len(memory), groups, -1, width), np.float16)
    outputs = {norm(x, "model.norm"): np.float32, stacked: np.float16}
    g.save(outputs, weights["model.embed_tokens.weight"])
    if not shape.tied:
        np.save(folder / OUTPUTS, weights["lm_head.weight"].astype(np.float16))
