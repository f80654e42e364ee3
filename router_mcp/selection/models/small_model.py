"""The small model's scores for a shortlist, with each tool's block read once. `prompt` describes the layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np

from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.models.block_store import BlockStore
from router_mcp.selection.models.interface import DecoderEngine, Floats, Memory
from router_mcp.selection.models.prompt import Block, BlockPrompt, Question


@dataclass(frozen=True)
class Scores:
    choices: Floats  # for each tool, then for none
    verdicts: Floats  # for each tool


class Scorer(Protocol):
    """The small model, on any engine."""

    def score(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores: ...

    def warm(self, tool: Tool) -> bool:
        """Read a tool ahead of need; False once that would push out others."""


Asked = tuple[str, Sequence[Turn], Sequence[Tool]]
"""A request, its history and its shortlist."""

# Questions share a pass up to this many tokens. In a longer one, attention costs more than sharing saves.
SHARED_TOKENS = 160


def score_all(scorer: Scorer, asked: Sequence[Asked]) -> list[Scores]:
    return scorer.score_together(asked) if isinstance(scorer, SmallModel) else [scorer.score(*each) for each in asked]


def choices_of(question: Question, edge_logits: Floats) -> Floats:
    same_fork = question.edge_forks[:, None] == question.edge_forks
    rivals = np.logaddexp.reduce(np.where(same_fork, edge_logits, -np.inf), axis=1, initial=-np.inf)
    return question.paths @ (edge_logits - rivals)


class SmallModel:
    def __init__(self, engine: DecoderEngine, prompt: BlockPrompt) -> None:
        self._engine, self._prompt = engine, prompt
        self._prefix = self._read_causal(prompt.prefix, [])
        # The prefix's memory has passed through every layer, so it tells one model from another.
        self._blocks = BlockStore(self._prefix.tobytes())
        yes, no = engine.output_vectors(np.array([prompt.yes, prompt.no]))
        self._yes_or_no = yes - no

    def _read_causal(self, tokens: Sequence[int], past: list[Memory]) -> Memory:
        start = sum(memory.shape[2] for memory in past)
        sees = np.tri(len(tokens), start + len(tokens), start, dtype=bool)
        return self._engine.read(np.array(tokens), start + np.arange(len(tokens)), sees, past)[1]

    def _memory(self, block: Block) -> Memory:
        if (memory := self._blocks.get(block)) is None:
            self._blocks.put(block, memory := self._read_causal(block.tokens, [self._prefix]))
        return memory

    def warm(self, tool: Tool) -> bool:
        if room := self._blocks.has_room:
            self._memory(self._prompt.block(tool))
        return room

    def score(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores:
        return self.score_together([(request, history, shortlist)])[0]

    def score_together(self, asked: Sequence[Asked]) -> list[Scores]:
        passes: list[list[tuple[Question, list[Block]]]] = []
        for request, history, shortlist in asked:
            blocks = [self._prompt.block(tool) for tool in shortlist]
            question = self._prompt.question(request, history, blocks)
            if not passes or sum(len(each.tokens) for each, _ in passes[-1]) + len(question.tokens) > SHARED_TOKENS:
                passes.append([])
            passes[-1].append((question, blocks))
        return [scores for each in passes for scores in self._one_pass(each)]

    def _one_pass(self, asked: list[tuple[Question, list[Block]]]) -> list[Scores]:
        """Each question sees the prefix, its own blocks and itself, just as if it were alone."""
        questions, prefix = [question for question, _ in asked], len(self._prompt.prefix)
        lengths = [sum(len(block.tokens) for block in blocks) for _, blocks in asked]
        block_starts = list(accumulate(lengths, initial=prefix))
        starts = list(accumulate((len(question.tokens) for question in questions), initial=0))
        rows = [slice(start, end) for start, end in pairwise(starts)]
        sees = np.zeros((starts[-1], block_starts[-1] + starts[-1]), bool)
        for (question, blocks), own, (first, end) in zip(asked, rows, pairwise(block_starts), strict=True):
            seen = np.r_[:prefix, first:end, block_starts[-1] + own.start : block_starts[-1] + own.stop]
            sees[own, seen] = self._sees(question, blocks)
        past = [self._prefix, *(self._memory(block) for _, blocks in asked for block in blocks)]
        tokens = np.concatenate([question.tokens for question in questions])
        states, _ = self._engine.read(tokens, np.concatenate([each.positions for each in questions]), sees, past)
        return [self._scores(question, states[own]) for question, own in zip(questions, rows, strict=True)]

    def score_uncached(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores:
        """The same scores from one pass over the whole prompt: the reference for the cache's results and speed."""
        blocks = [self._prompt.block(tool) for tool in shortlist]
        question, prefix = self._prompt.question(request, history, blocks), self._prompt.prefix
        parts = [prefix, *(block.tokens for block in blocks), tuple(question.tokens)]
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        sees = np.tri(len(owners), dtype=bool) & ((owners[:, None] == owners) | (owners == 0))
        positions = sees.sum(axis=1) - 1
        asked = slice(-len(question.tokens), None)
        sees[asked], positions[asked] = self._sees(question, blocks), question.positions
        states, _ = self._engine.read(np.concatenate(parts), positions, sees, [])
        return self._scores(question, states[asked])

    def _sees(self, question: Question, blocks: list[Block]) -> np.ndarray:
        context = question.sees_context(len(self._prompt.prefix), [len(block.tokens) for block in blocks])
        return np.hstack([context, question.sees_tokens])

    def _scores(self, question: Question, states: Floats) -> Scores:
        logits = (states[question.edge_forks] * self._engine.output_vectors(question.edge_tokens)).sum(axis=1)
        return Scores(choices_of(question, logits), states[question.verdicts] @ self._yes_or_no)
