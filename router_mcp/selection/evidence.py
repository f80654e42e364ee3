"""From a catalog to a few candidates, with what each reader thinks of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from router_mcp.selection.index import Entry, Index
from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.language import Language, detect
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.interface import Floats, Integers
from router_mcp.selection.models.small_model import Scores
from router_mcp.selection.text import history_text, request_text, words

# Each stage is slower than the one before, and keeps fewer tools.
BY_WHOLE_TEXT, BY_KEYWORDS = 32, 8
CANDIDATES = 12
SHORTLIST = 6
# Two requests are more alike than a request and a description, even if they are for different tools.
EXAMPLE_HANDICAP = 0.08
# A request this short says too little to tell its language, if there are earlier turns to go by.
ELLIPTICAL_WORDS = 3

Pipeline = Literal["joined", "multilingual", "keywords"]


@dataclass(frozen=True)
class Query:
    request: str
    history: tuple[Turn, ...]
    language: Language
    # The places in the index of the tools that may be chosen.
    allowed: Integers
    hinted_servers: set[str]


@dataclass(frozen=True)
class Evidence:
    """Every array has a value for each of `tools`; `small_model` covers the first few of them."""

    route: Pipeline
    query: Query
    tools: list[Tool]
    keywords: Floats
    name_shares: Floats
    whole: Floats | None = None
    by_token: Floats | None = None
    small_model: Scores | None = None


def make_query(request: str, history: tuple[Turn, ...], index: Index) -> Query:
    request = request_text(request)
    allowed, hinted = np.arange(len(index.tools)), index.mentions.hinted(request)
    if hinted and (explicit := index.mentions.explicit(request)):
        allowed, request = np.array(index.mentions.servers[explicit[0]]), explicit[1]
    if " " not in request and request.isascii() and "/" not in request:
        request = " ".join(words(request)) or request
    language = detect(request)
    if language == "en" and history and len(words(request)) <= ELLIPTICAL_WORDS:
        language = detect(history_text(history))
    return Query(request, history, language, allowed, hinted)


def _best(scores: Floats, among: Integers, count: int) -> list[int]:
    return list(among[np.argsort(-scores[among], kind="stable")[:count]])


def _with_keywords(route: Pipeline, query: Query, index: Index, places: Sequence[int], scores: Floats) -> Evidence:
    shares = np.array(index.keywords.name_shares(query.request, places), np.float32)
    return Evidence(route, query, [index.tools[place] for place in places], scores[list(places)], shares)


def keyword_evidence(query: Query, index: Index) -> Evidence:
    scores = index.keywords.scores(query.request)
    return _with_keywords("keywords", query, index, _best(scores, query.allowed, CANDIDATES), scores)


def model_evidence(query: Query, index: Index, models: Models, to_read: Callable[[Evidence], int]) -> Evidence:
    """`to_read` says, from the encoder's evidence, how many candidates the small model gets."""
    vectors, keywords = index.vectors(models), index.keywords.scores(query.request)
    request = models.encoder(query.language).request(query.request, query.history)
    handicaps = vectors.examples * np.float32(EXAMPLE_HANDICAP)
    # einsum, as a threaded BLAS would leave its threads spinning against the engine's.
    whole = np.einsum("ed,d->e", vectors.whole, request.whole) - handicaps
    allowed = np.flatnonzero(np.isin(vectors.places, query.allowed))
    near = sorted({*_best(whole, allowed, BY_WHOLE_TEXT), *_best(keywords[vectors.places], allowed, BY_KEYWORDS)})
    by_token = np.zeros_like(whole)
    by_token[near] = [vectors.each[at].token_similarity(request) - handicaps[at] for at in near]

    best_entries: dict[int, int] = {}
    for at in _best(whole + by_token, np.array(near), len(near)):
        best_entries.setdefault(index.entries[at].place, at)
    chosen = list(best_entries.values())[:CANDIDATES]
    entries = [index.entries[at] for at in chosen]

    # The small model reads only English.
    readable = query.language == entries[0].language == "en"
    places = [entry.place for entry in entries]
    evidence = _with_keywords("joined" if readable else "multilingual", query, index, places, keywords)
    evidence = replace(evidence, whole=whole[chosen], by_token=by_token[chosen])
    if not readable:
        return evidence
    shortlist = [_as_read(entry, index) for entry in entries[: to_read(evidence)]]
    return replace(evidence, small_model=models.small_model.score(query.request, query.history, shortlist))


def _as_read(entry: Entry, index: Index) -> Tool:
    """A tool that was found by an example is shown with it, or the small model would overrule the user."""
    tool = index.tools[entry.place]
    return replace(tool, description=f"{entry.text}. {tool.description}") if isinstance(entry.text, str) else tool
