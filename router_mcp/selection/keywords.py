"""BM25 over the tools' words, which finds the rare identifiers that an encoder blurs and needs no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from textwrap import wrap

import numpy as np
from numpy.typing import NDArray

from router_mcp.selection.inputs import Tool
from router_mcp.selection.text import READ_CHARS, label, tool_text, words

K1, B = 1.2, 0.6

_STOP_WORDS = """
a an the to of and or for in on at by with from is are was be it its this that these those i me my we our you your
please can could would should do does did what which how s t
"""
_STOPPED = frozenset(_STOP_WORDS.split())
_HAN_RUN = re.compile(r"([\u3400-\u9fff]+)")
_ENDING = re.compile(r"(?<=\w{3})(ies|ing|ed|es|(?<!s)s|e|y)$")


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    found: list[str] = []
    for place, part in enumerate(_HAN_RUN.split(word)):
        if place % 2:
            # Chinese has no spaces, and most of its words are two characters long.
            found += [part[at : at + 2] for at in range(max(len(part) - 1, 1))]
        elif part and part not in _STOPPED:
            found.append(_ENDING.sub("", part))
    return tuple(found)


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in _word_terms(word)]


@lru_cache(maxsize=32)
def _distinct_terms(request: str) -> tuple[str, ...]:
    """A selection looks its request up several times."""
    return tuple(sorted(set(terms(request))))


def _all_terms(text: str) -> list[str]:
    """`terms` stops where the models do."""
    return [term for part in wrap(text, READ_CHARS) for term in terms(part)] if len(text) > READ_CHARS else terms(text)


class KeywordIndex:
    def __init__(self, tools: Sequence[Tool], other_texts: Sequence[str] | None = None) -> None:
        """`other_texts`, one for each tool, are indexed instead of the tools' own."""
        self._labels = [terms(label(tool)) for tool in tools]
        if other_texts is None:
            # The name counts twice: it is the part that its author chose most carefully.
            texts = [
                [*name, *terms(tool_text(tool)), *terms(" ".join(tool.examples))]
                for name, tool in zip(self._labels, tools, strict=True)
            ]
        else:
            texts = [_all_terms(text) for text in other_texts]
        mean_length = max(sum(map(len, texts)) / max(sum(map(bool, texts)), 1), 1)
        postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, text in enumerate(texts):
            damping = K1 * (1 - B + B * len(text) / mean_length)
            for term, count in Counter(text).items():
                postings[term].append((place, count / (count + damping)))
        self._postings = {
            term: (np.array([place for place, _ in found]), np.array([share for _, share in found], np.float32))
            for term, found in postings.items()
        }

    def scores(self, text: str) -> NDArray[np.float32]:
        """BM25, scaled so that it compares across requests and sizes of catalog."""
        size, wanted = len(self._labels), _distinct_terms(text[:READ_CHARS])
        scores = np.zeros(size, np.float32)
        for term in wanted:
            if term in self._postings:
                places, shares = self._postings[term]
                scores[places] += shares * math.log(1 + size / len(places)) / math.log(1 + size)
        return scores / np.float32(math.sqrt(max(len(wanted), 1)))

    def name_shares(self, text: str, places: Sequence[int]) -> list[float]:
        """How much of each tool's name the text holds, in any order."""
        present = _distinct_terms(text[:READ_CHARS])
        return [sum(term in present for term in self._labels[at]) / max(len(self._labels[at]), 1) for at in places]
