"""The small model's scores for a shortlist, with each tool's block read once. `prompt` describes the layout."""

from collections.abc import Sequence
from dataclasses import dataclass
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


def choices_of(question: Question, edge_logits: Floats) -> Floats:
    same_fork = question.edge_forks[:, None] == question.edge_forks
    rivals = np.logaddexp.reduce(np.where(same_fork, edge_logits, -np.inf), axis=1, initial=-np.inf)
    return question.paths @ (edge_logits - rivals)


class SmallModel:
    def __init__(self, engine: DecoderEngine, prompt: BlockPrompt) -> None:
        self._engine, self._prompt = engine, prompt
        self._blocks = BlockStore()
        self._prefix = self._read_causal(prompt.prefix, [])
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
        blocks = [self._prompt.block(tool) for tool in shortlist]
        question = self._prompt.question(request, history, blocks)
        past = [self._prefix, *map(self._memory, blocks)]
        states, _ = self._engine.read(question.tokens, question.positions, self._sees(question, blocks), past)
        return self._scores(question, states)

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
