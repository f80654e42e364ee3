"""The token layouts of both kinds of model. Training and serving share them.

The small model reads each tool as a block that sees only the prefix and itself, so a block's keys and values can be
cached, and the order of tools means nothing:

    prefix    Tools:
    block     {server}: {description} ({parameters}) => {label}\\n    one for each tool, all at the same position
    request   Request {text} =>                                      sees every block of its shortlist
    tree      {label}?                                               every label, sharing common beginnings

The model never generates. Each tool gets two scores from one pass over the request and the tree: the *choice*, the
log-probability of its label among the offered ones and `none`; and the *verdict*, the log-odds of "yes" at a question
mark that sees this tool's block alone. The verdict also tells apart tools whose labels are equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from router_mcp.selection.inputs import NONE, Tool, Turn
from router_mcp.selection.text import (
    clean,
    history_text,
    keep_ends,
    label,
    parameter_text,
    request_text,
    tool_text,
    words,
)

DESCRIPTION_TOKENS = 56
PARAMETER_TOKENS = 12
SERVER_TOKENS = 4
LABEL_TOKENS = 8
# With room for the arrow and the line's end.
BLOCK_TOKENS = SERVER_TOKENS + DESCRIPTION_TOKENS + PARAMETER_TOKENS + LABEL_TOKENS + 4
REQUEST_TOKENS = 64
HISTORY_TOKENS = 44
ENCODER_TOOL_TOKENS = 112


def plain_text_tokenizer(serialised: str) -> Tokenizer:
    """A tokenizer for which "<|im_end|>" or "[SEP]" in a user's text is ordinary text."""
    tokenizer = Tokenizer.from_str(serialised)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


@dataclass(frozen=True)
class Block:
    tokens: tuple[int, ...]
    label: tuple[int, ...]


@dataclass(frozen=True)
class Question:
    """A request and its tree of labels, to be read after the prefix and `len(verdicts)` blocks."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    sees_tokens: NDArray[np.bool_]  # [token, token]
    sees_blocks: NDArray[np.bool_]  # [token, block]
    # An edge is a way on from a fork of the tree: the index of the fork's token, and the vocabulary entry after it.
    edge_forks: NDArray[np.int64]
    edge_tokens: NDArray[np.int64]
    paths: NDArray[np.float32]  # [block + none, edge]; 1 where the label takes the edge
    verdicts: NDArray[np.int64]  # [block]; the index of its question mark

    def sees_context(self, prefix_length: int, block_lengths: Sequence[int]) -> NDArray[np.bool_]:
        """[token, token of the prefix and the blocks]"""
        prefix = np.ones((len(self.tokens), prefix_length), dtype=bool)
        return np.hstack([prefix, self.sees_blocks.repeat(block_lengths, axis=1)])


class BlockPrompt:
    """The small model's input."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.prefix = tuple(self._encode("Tools:\n"))
        self.yes, self.no = self._encode(" yes")[0], self._encode(" no")[0]
        self._arrow, self._request, self._earlier = (self._encode(text) for text in (" =>", "Request", "Earlier"))
        self._end, self._mark = self._encode("\n")[0], self._encode("?")[0]
        self._none = tuple(self._encode(f" {NONE}"))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def block(self, tool: Tool) -> Block:
        server = self._encode(" ".join(words(tool.server)) or "tool")[:SERVER_TOKENS]
        description = self._encode(f": {clean(tool.description)}")[:DESCRIPTION_TOKENS]
        parameters = self._encode(parameter_text(tool))[:PARAMETER_TOKENS]
        name = keep_ends(self._encode(f" {label(tool)}"), LABEL_TOKENS)
        return Block((*server, *description, *parameters, *self._arrow, *name, self._end), tuple(name))

    def reads_whole(self, request: str, tools: Sequence[Tool]) -> bool:
        descriptions = (len(self._encode(f": {clean(tool.description)}")) for tool in tools)
        return (
            len(self._encode(f" {request_text(request)}")) <= REQUEST_TOKENS
            and max(descriptions, default=0) <= DESCRIPTION_TOKENS
        )

    def question(self, request: str, history: Sequence[Turn], blocks: Sequence[Block]) -> Question:
        tokens = [*self._request, *keep_ends(self._encode(f" {request_text(request)}"), REQUEST_TOKENS), *self._arrow]
        if earlier := history_text(history):
            tokens = [*self._earlier, *keep_ends(self._encode(f" {earlier}"), HISTORY_TOKENS), self._end, *tokens]
        parents = list(range(-1, len(tokens) - 1))

        def append(token: int, parent: int) -> int:
            tokens.append(token)
            parents.append(parent)
            return len(tokens) - 1

        nodes: dict[tuple[int, ...], int] = {(): len(tokens) - 1}
        verdicts = []
        for block in blocks:
            for length in range(1, len(block.label) + 1):
                if (start := block.label[:length]) not in nodes:
                    nodes[start] = append(start[-1], nodes[start[:-1]])
            verdicts.append(append(self._mark, nodes[block.label]))

        sees_tokens = np.eye(len(tokens), dtype=bool)
        for index, parent in enumerate(parents[1:], start=1):
            sees_tokens[index] |= sees_tokens[parent]
        sees_blocks = np.ones((len(tokens), len(blocks)), dtype=bool)
        sees_blocks[verdicts] = np.eye(len(blocks), dtype=bool)
        first_position = len(self.prefix) + max(len(block.tokens) for block in blocks)

        answers = [(*name, self._end) for name in (*(block.label for block in blocks), self._none)]
        steps = [{(nodes[a[:at]], a[at]) for at in range(len(a)) if a[:at] in nodes} for a in answers]
        every_step = sorted(set().union(*steps))
        origins = [origin for origin, _ in every_step]
        edges = [step for step in every_step if origins.count(step[0]) > 1]
        return Question(
            tokens=np.array(tokens, dtype=np.int64),
            positions=first_position + sees_tokens.sum(axis=1, dtype=np.int64) - 1,
            sees_tokens=sees_tokens,
            sees_blocks=sees_blocks,
            edge_forks=np.array([fork for fork, _ in edges], dtype=np.int64),
            edge_tokens=np.array([token for _, token in edges], dtype=np.int64),
            paths=np.array([[edge in taken for edge in edges] for taken in steps], dtype=np.float32),
            verdicts=np.array(verdicts, dtype=np.int64),
        )


class EncoderPrompt:
    """An encoder's input: a tool, or a request followed by the last exchange."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._start, self._end = tokenizer.encode("").ids
        self._special = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]

    def _encode(self, text: str) -> list[int]:
        for token in self._special:
            # A Unigram vocabulary lists these among its ordinary pieces, where no setting keeps them from matching.
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def tool(self, tool: Tool) -> list[int]:
        return [self._start, *self._encode(tool_text(tool))[:ENCODER_TOOL_TOKENS], self._end]

    def request(self, request: str, history: Sequence[Turn] = ()) -> list[int]:
        tokens = [self._start, *keep_ends(self._encode(request_text(request)), REQUEST_TOKENS), self._end]
        if earlier := history_text(history):
            tokens += [*keep_ends(self._encode(earlier), HISTORY_TOKENS), self._end]
        return tokens
