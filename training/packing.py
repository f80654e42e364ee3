"""Many decisions in one sequence: each tool's block is read once, and each request sees only its own shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.prompt import BlockPrompt, Question

ATTENTION = "packed_blocks"
BAND_SEGMENTS = 12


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
    tokens: Tensor
    positions: Tensor
    # Segments of like size, padded to one shape: (queries, keys, sees).
    bands: list[tuple[Tensor, Tensor, Tensor]]
    # For each place in the sequence, its row in the bands' outputs laid end to end.
    places: Tensor
    questions: list[tuple[int, Question]]


def pack(prompt: BlockPrompt, decisions: Sequence[Decision]) -> Pack:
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
    blocks = {tool: prompt.block(tool) for decision in decisions for tool in decision.shortlist}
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
        for start in range(0, len(kind), BAND_SEGMENTS):
            bands.append(_band(members := kind[start : start + BAND_SEGMENTS]))
            for segment in members:
                places[segment.queries] = filled + np.arange(len(segment.queries))
                filled += bands[-1][0].shape[1]
    return Pack(torch.tensor([tokens]), torch.tensor([positions]), bands, torch.from_numpy(places), questions)


def _band(segments: list[Segment]) -> tuple[Tensor, Tensor, Tensor]:
    shape = (len(segments), max(len(s.queries) for s in segments), max(len(s.keys) for s in segments))
    queries, keys, sees = np.zeros(shape[:2], np.int64), np.zeros(shape[::2], np.int64), np.zeros(shape, bool)
    # Padding sees the first key too, as a row that sees nothing gives NaN.
    sees[:, :, 0] = True
    for row, segment in enumerate(segments):
        queries[row, : len(segment.queries)] = segment.queries
        keys[row, : len(segment.keys)] = segment.keys
        sees[row, : len(segment.queries), : len(segment.keys)] = segment.sees
    return torch.from_numpy(queries), torch.from_numpy(keys), torch.from_numpy(sees)


def packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, scaling: float, pack: Pack, **_: Any
) -> tuple[Tensor, None]:
    """Attention within segments. A mask over the whole sequence gives the same result at a quadratic cost."""
    query, key, value = (each[0].transpose(0, 1).contiguous() for each in (query, key, value))  # [token, head, width]

    def gather(states: Tensor, places: Tensor) -> Tensor:
        return states.index_select(0, places.flatten().to(states.device)).unflatten(0, places.shape).transpose(1, 2)

    outputs = [
        scaled_dot_product_attention(
            gather(query, queries),
            gather(key, keys),
            gather(value, keys),
            attn_mask=sees[:, None].to(query.device),
            scale=scaling,
            enable_gqa=True,
        )
        .transpose(1, 2)
        .flatten(0, 1)
        for queries, keys, sees in pack.bands
    ]
    return torch.cat(outputs).index_select(0, pack.places.to(query.device))[None], None


AttentionInterface.register(ATTENTION, packed_attention)


def read_pack(model: Any, head: Tensor, prompt: BlockPrompt, packed: Pack) -> list[tuple[Tensor, Tensor]]:
    """Each question's choices (tools, then none) and verdicts. Only the few needed rows of `head` are computed."""
    device = head.device
    states = model(
        input_ids=packed.tokens.to(device),
        position_ids=packed.positions.to(device),
        pack=packed,
        use_cache=False,
        output_hidden_states=True,
        logits_to_keep=torch.zeros(0, dtype=torch.long, device=device),
    ).hidden_states[-1][0]
    yes_or_no = (head[prompt.yes] - head[prompt.no]).float()
    sizes = [packed.questions[0][0], *(len(question.tokens) for _, question in packed.questions)]
    scores = []
    for own, (_, question) in zip(states.float().split(sizes)[1:], packed.questions, strict=True):
        logits = (own[question.edge_forks] * head[question.edge_tokens].float()).sum(dim=1)
        apart = torch.from_numpy(question.edge_forks[:, None] != question.edge_forks).to(device)
        steps = logits - logits.expand(len(logits), -1).masked_fill(apart, -torch.inf).logsumexp(dim=1)
        scores.append((torch.from_numpy(question.paths).to(device) @ steps, own[question.verdicts] @ yes_or_no))
    return scores
