"""The block layout on llama.cpp. It takes no mask, so who sees what is put in terms of sequences."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from router_mcp.engines.llama import Llama, Step
from router_mcp.selection.evidence import CANDIDATES
from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.models.prompt import BLOCK_TOKENS, Block, BlockPrompt, Question
from router_mcp.selection.models.small_model import Scores, choices_of

# Attention walks the whole cache, so every further block slows all selections a little.
CACHED_BLOCKS = 64
# Above the longest question.
QUESTION_TOKENS = 320
# Sequence 0 is the prefix. Each tool of a shortlist has one for its label, and one for its verdict.
_LABELS, _VERDICTS, _FIRST_BLOCK = 1, 1 + CANDIDATES, 1 + 2 * CANDIDATES


class LlamaBlocks:
    def __init__(self, file: Path, prompt: BlockPrompt) -> None:
        tokens = CACHED_BLOCKS * BLOCK_TOKENS + QUESTION_TOKENS
        self._llama, self._prompt = Llama(file, tokens=tokens, sequences=_FIRST_BLOCK + CACHED_BLOCKS), prompt
        self._llama.read([Step(token, at, [0]) for at, token in enumerate(prompt.prefix)])
        self._sequences: OrderedDict[Block, int] = OrderedDict()
        self._lock = threading.Lock()

    def _sequence(self, block: Block) -> int:
        if block not in self._sequences:
            if len(self._sequences) == CACHED_BLOCKS:
                self._sequences.popitem(last=False)
            sequence = min(set(range(_FIRST_BLOCK, _FIRST_BLOCK + CACHED_BLOCKS)) - set(self._sequences.values()))
            self._llama.forget(sequence)
            self._llama.share(0, sequence)
            start = len(self._prompt.prefix)
            self._llama.read([Step(token, at, [sequence]) for at, token in enumerate(block.tokens, start)])
            self._sequences[block] = sequence
        self._sequences.move_to_end(block)
        return self._sequences[block]

    def warm(self, tool: Tool) -> bool:
        with self._lock:
            if room := len(self._sequences) < CACHED_BLOCKS:
                self._sequence(self._prompt.block(tool))
        return room

    def score(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores:
        blocks = [self._prompt.block(tool) for tool in shortlist]
        question = self._prompt.question(request, history, blocks)
        with self._lock:
            try:
                return self._score(question, list(map(self._sequence, blocks)))
            finally:
                self._llama.forget(*range(_LABELS, _FIRST_BLOCK))

    def _score(self, question: Question, blocks: list[int]) -> Scores:
        """Two passes, since a sequence may not skip the positions between a short block and the request."""
        llama, marks, forks = self._llama, question.verdicts.tolist(), set(question.edge_forks.tolist())
        tokens, positions = question.tokens.tolist(), question.positions.tolist()
        for label in range(len(blocks)):
            for block in blocks:
                llama.share(block, _LABELS + label)
        # A token of the tree belongs to every label that passes through it.
        owners = [(_LABELS + np.flatnonzero(column)).tolist() for column in question.sees_tokens[marks].T]
        tree = [at for at in range(len(tokens)) if at not in marks]
        logits = llama.read([Step(tokens[at], positions[at], owners[at], at in forks) for at in tree])
        edges = zip(question.edge_forks.tolist(), question.edge_tokens.tolist(), strict=True)
        choices = choices_of(question, np.array([logits[tree.index(fork)][token] for fork, token in edges]))

        for label, block in enumerate(blocks):
            llama.share(block, _VERDICTS + label)
            llama.share(_LABELS + label, _VERDICTS + label, positions[0])
        logits = llama.read(
            [Step(tokens[at], positions[at], [_VERDICTS + label], True) for label, at in enumerate(marks)]
        )
        return Scores(choices, np.array([each[self._prompt.yes] - each[self._prompt.no] for each in logits.values()]))
