"""An encoder's upper layers over texts laid end to end. On a CPU padding would cost as much as text."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def upper_states(body: Any, first_layer: int, states: Tensor, lengths: Sequence[int]) -> Tensor:
    """Take [token, width] through a BERT or an MPNet from `first_layer` on. Sort the texts by length for speed."""
    runs = [(len(list(texts)), length) for length, texts in groupby(lengths)]
    heads, mpnet = body.config.num_attention_heads, body.config.model_type == "mpnet"
    bias = body.encoder.compute_position_bias(states.new_zeros(1, max(lengths), 1)) if mpnet else None

    def attend(*matrices: Any) -> Tensor:
        joined = torch.cat([matrix(states) for matrix in matrices], dim=1)
        attended = []
        for part, (count, length) in zip(joined.split([count * length for count, length in runs]), runs, strict=True):
            queries, keys, values = part.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            mask = None if bias is None else bias[..., :length, :length]
            mixed = scaled_dot_product_attention(queries, keys, values, mask)
            attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(attended)

    for layer in body.encoder.layer[first_layer:]:
        if mpnet:
            own = layer.attention.attn
            states = layer.attention.LayerNorm(states + own.o(attend(own.q, own.k, own.v)))
        else:
            own = layer.attention.self
            states = layer.attention.output(attend(own.query, own.key, own.value), states)
        states = layer.output(layer.intermediate(states), states)
    return states
