"""Many decisions in one sequence: each tool's block is read once, and each request sees only its own shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding, pad, scaled_dot_product_attention
from transformers import AttentionInterface

from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.models.prompt import BlockPrompt

ATTENTION = "packed_blocks"
# On a CPU padding costs as much as text; on a GPU a further band costs more than any padding.
CPU_BAND, GPU_BAND = 12, 160
# The GPU's attention copies a mask whose rows are not aligned.
KEY_MULTIPLE = 16


@dataclass(frozen=True)
class Decision:
    """`right` has a flag for each tool of the shortlist, and a last one for `none`."""

    request: str
    history: tuple[Turn, ...]
    shortlist: tuple[Tool, ...]
    right: tuple[bool, ...]


@dataclass(frozen=True)
class Segment:
    """A block or a question: the places of its tokens, the places that they may see, and who sees which."""

    queries: NDArray[np.int64]
    keys: NDArray[np.int64]
    sees: NDArray[np.bool_]


@dataclass(frozen=True)
class Pack:
    """Plain arrays, so that a worker process can make it."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    # Segments of like size, padded to one shape.
    bands: list[Segment]
    # For each place in the sequence, its row in the bands' outputs laid end to end.
    places: NDArray[np.int64]
    # The questions' arrays, padded, with places in the sequence. `none` is each question's last answer.
    edge_forks: NDArray[np.int64]  # [question, edge]
    edge_tokens: NDArray[np.int64]
    paths: NDArray[np.float32]  # [question, answer, edge]
    verdicts: NDArray[np.int64]  # [question, tool]
    offered: NDArray[np.bool_]  # [question, answer]
    right: NDArray[np.bool_]


def pack(prompt: BlockPrompt, decisions: Sequence[Decision], band_segments: int = CPU_BAND) -> Pack:
    tokens: list[int] = []
    positions: list[int] = []
    segments: list[Segment] = []

    def add(ids: Any, at: Any, context: NDArray[np.int64], sees_context: Any, sees_self: Any) -> NDArray[np.int64]:
        places = np.arange(len(tokens), len(tokens) + len(ids))
        tokens.extend(ids)
        positions.extend(at)
        segments.append(Segment(places, np.concatenate([context, places]), np.hstack([sees_context, sees_self])))
        return places

    def add_causal(ids: Sequence[int], context: NDArray[np.int64]) -> NDArray[np.int64]:
        at = range(len(context), len(context) + len(ids))
        return add(ids, at, context, np.ones((len(ids), len(context)), bool), np.tri(len(ids), dtype=bool))

    prefix = add_causal(prompt.prefix, np.zeros(0, np.int64))
    blocks = {tool: prompt.block(tool) for tool in dict.fromkeys(t for each in decisions for t in each.shortlist)}
    block_places = {tool: add_causal(block.tokens, prefix) for tool, block in blocks.items()}
    questions = []
    for decision in decisions:
        question = prompt.question(decision.request, decision.history, [blocks[tool] for tool in decision.shortlist])
        questions.append((len(tokens), question))
        spans = [block_places[tool] for tool in decision.shortlist]
        sees = question.sees_context(len(prefix), [len(span) for span in spans])
        add(question.tokens, question.positions, np.concatenate([prefix, *spans]), sees, question.sees_tokens)

    bands, places, filled = [], np.zeros(len(tokens), np.int64), 0
    for kind in (segments[: 1 + len(blocks)], segments[1 + len(blocks) :]):
        kind.sort(key=lambda segment: len(segment.queries))
        for start in range(0, len(kind), band_segments):
            bands.append(_band(members := kind[start : start + band_segments]))
            for segment in members:
                places[segment.queries] = filled + np.arange(len(segment.queries))
                filled += bands[-1].queries.shape[1]

    def none_last(arrays: list[Any]) -> Any:
        return np.concatenate([_padded([each[:-1] for each in arrays]), _padded([each[-1:] for each in arrays])], 1)

    offered = [np.ones(len(decision.shortlist) + 1, bool) for decision in decisions]
    return Pack(
        np.array(tokens),
        np.array(positions),
        bands,
        places,
        edge_forks=_padded([start + question.edge_forks for start, question in questions]),
        edge_tokens=_padded([question.edge_tokens for _, question in questions]),
        paths=none_last([question.paths for _, question in questions]),
        verdicts=_padded([start + question.verdicts for start, question in questions]),
        offered=none_last(offered),
        right=none_last([np.array(d.right) if d.right else ~each for d, each in zip(decisions, offered, strict=True)]),
    )


def _padded(arrays: Sequence[Any], multiple: int = 1) -> Any:
    """Stacked, with zeros up to the largest; the last axis is rounded up to a `multiple`."""
    *shape, last = np.max([array.shape for array in arrays], axis=0)
    stacked = np.zeros((len(arrays), *shape, -(-last // multiple) * multiple), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return stacked


def _band(segments: list[Segment]) -> Segment:
    sees = _padded([segment.sees for segment in segments], KEY_MULTIPLE)
    # Padding sees the first key too, as a row that sees nothing gives NaN.
    sees[:, :, 0] = True
    keys = _padded([segment.keys for segment in segments], KEY_MULTIPLE)
    return Segment(_padded([segment.queries for segment in segments]), keys, sees)


class Banded(Protocol):
    @property
    def bands(self) -> list[Segment]: ...

    @property
    def places(self) -> NDArray[np.int64]: ...


class Bands:
    """A pack's bands on the model's device, shared by all layers."""

    def __init__(self, packed: Banded, device: torch.device) -> None:
        self.places = torch.from_numpy(packed.places).to(device)
        self.bands = [[torch.from_numpy(a).to(device) for a in (b.queries, b.keys, b.sees)] for b in packed.bands]
        self._masks: list[Tensor] = []

    def masks(self, group: int, dtype: torch.dtype) -> list[Tensor]:
        self._masks = self._masks or [
            torch.where(sees, 0.0, -torch.inf).to(dtype).repeat_interleave(group, dim=1)[:, None]
            for _, _, sees in self.bands
        ]
        return self._masks


def packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, scaling: float, layout: Bands, **_: Any
) -> tuple[Tensor, None]:
    """Attention within segments. A mask over the whole sequence gives the same result at a quadratic cost."""
    heads, width, group = key.shape[1], key.shape[3], query.shape[1] // key.shape[1]
    query = query[0].transpose(0, 1).flatten(1).to(value.dtype)
    memory = torch.cat([key.to(value.dtype), value], dim=1)[0].transpose(0, 1).flatten(1)
    outputs = []
    for (queries, keys, _sees), bias in zip(layout.bands, layout.masks(group, value.dtype), strict=True):
        # Heads that share their keys are laid along the queries, as the fast kernels take no mask with grouped heads.
        asking = embedding(queries, query).unflatten(2, (heads, group, width)).transpose(1, 2).flatten(2, 3)
        keys, values = embedding(keys, memory).unflatten(2, (2 * heads, width)).transpose(1, 2).chunk(2, dim=1)
        if asking.is_cpu and asking.dtype == torch.bfloat16:
            # The CPU's fused attention multiplies in float32 whatever it is given.
            output = ((asking * scaling) @ keys.mT + bias).softmax(dim=3) @ values
        else:
            output = scaled_dot_product_attention(asking, keys, values, attn_mask=bias, scale=scaling)
        outputs.append(output.unflatten(2, (-1, group)).transpose(1, 2).reshape(-1, heads * group, width))
    return torch.cat(outputs).index_select(0, layout.places)[None], None


AttentionInterface.register(ATTENTION, packed_attention)


def answer_logits(model: Any, head: Tensor, prompt: BlockPrompt, packed: Pack) -> tuple[Tensor, Tensor]:
    """Choices and verdicts, each [question, answer]. Only the few needed rows of `head` are computed."""

    def placed(array: Any) -> Tensor:
        return torch.from_numpy(array).to(head.device)

    states = model(
        input_ids=placed(packed.tokens)[None],
        position_ids=placed(packed.positions)[None],
        layout=Bands(packed, head.device),
        use_cache=False,
        output_hidden_states=True,
        logits_to_keep=torch.zeros(0, dtype=torch.long, device=head.device),
    ).hidden_states[-1][0]
    # Products and sums, since a matrix product would be rounded to bfloat16 on a GPU.
    forks, absent = placed(packed.edge_forks), ~placed(packed.offered)
    logits = (states[forks].float() * head[placed(packed.edge_tokens)].float()).sum(dim=2)
    rivals = torch.where(forks[:, :, None] == forks[:, None], logits[:, None], -torch.inf)
    choices = (placed(packed.paths) * (logits - rivals.logsumexp(dim=2))[:, None]).sum(dim=2)
    yes_or_no = head[prompt.yes].float() - head[prompt.no].float()
    verdicts = pad((states[placed(packed.verdicts)].float() * yes_or_no).sum(dim=2), (0, 1))
    return choices.masked_fill(absent, -torch.inf), verdicts.masked_fill(absent, -torch.inf)


def read_pack(model: Any, head: Tensor, prompt: BlockPrompt, packed: Pack) -> list[tuple[Tensor, Tensor]]:
    """Each question's choices (tools, then none) and verdicts (tools), as the runtime gives them."""
    each = zip(*answer_logits(model, head, prompt, packed), packed.offered.tolist(), strict=True)
    return [(choices[offered], verdicts[offered][:-1]) for choices, verdicts, offered in each]
