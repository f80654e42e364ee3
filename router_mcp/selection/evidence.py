"""From a catalog to a few candidates, with what each reader thinks of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from router_mcp.selection.index import Index, Vectors
from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.language import Language, detect
from router_mcp.selection.models.encoder import RequestVectors, token_similarities
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.interface import Floats, Integers
from router_mcp.selection.models.small_model import Scores, score_all
from router_mcp.selection.request.copies import choose_copy
from router_mcp.selection.request.products import Named
from router_mcp.selection.request.stance import without_refusals
from router_mcp.selection.text import history_text, request_text, words

# Each stage is slower than the one before, and keeps fewer tools.
BY_WHOLE_TEXT, BY_KEYWORDS = 32, 8
CANDIDATES = 12
# Of the candidates, up to this many are kept for tools that run any command, query or code.
GENERAL = 2
SHORTLIST = 6
# Two requests are more alike than a request and a description, even if they are for different tools.
EXAMPLE_HANDICAP = 0.08
# The best of many facets matches a little better than the tool's own text by chance alone.
FACET_HANDICAP = 0.04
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
    # Those that are named as where the work should be done.
    placed_servers: set[str] = field(default_factory=set)
    products: Named = field(default_factory=Named)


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
    facet_keywords: Floats | None = None
    # By how much a tool's best facet matches better than its own text.
    facet_gains: Floats | None = None
    products: Sequence[frozenset[str]] = ()
    # Each of `tools` stands for its copies on other servers too. By its name, all that are allowed, the nearest first.
    copies: Mapping[str, tuple[Tool, ...]] = field(default_factory=dict)
    # The tools as the small model is shown them.
    shown: Sequence[Tool] = ()

    def copies_of(self, tool: Tool) -> tuple[Tool, ...]:
        return self.copies.get(tool.name, (tool,))


def make_query(request: str, history: tuple[Turn, ...], index: Index, allowed: Integers | None = None) -> Query:
    request = request_text(request)
    allowed = np.arange(len(index.tools)) if allowed is None else allowed
    hinted, products = index.mentions.hinted(request), index.products.named(request)
    placed: set[str] = set()
    for copies in index.families:
        # Whoever says "on staging", or "not on production", speaks of these servers.
        if len(choose_copy(copies, request).tools) < len(copies):
            placed |= {tool.server for tool in copies}
    if hinted:
        placed |= index.mentions.placed(request)
        explicit = index.mentions.explicit(request)
        if explicit and len(own := np.intersect1d(allowed, index.mentions.servers[explicit[0]])):
            allowed, request = own, explicit[1]
    if " " not in request and request.isascii() and "/" not in request:
        request = " ".join(words(request)) or request
    request = without_refusals(request) if placed else request
    language = detect(request)
    if language == "en" and history and len(words(request)) <= ELLIPTICAL_WORDS:
        language = detect(history_text(history))
    return Query(request, history, language, allowed, hinted, placed, products)


def _best(scores: Floats, among: Integers, count: int) -> list[int]:
    if len(among) > 8 * count:
        among = among[scores[among] >= np.partition(scores[among], -count)[-count]]
    return list(among[np.argsort(-scores[among], kind="stable")[:count]].tolist())


def best_by_keywords(query: Query, index: Index, count: int) -> list[int]:
    """The places of tools, with no two copies of one among them."""
    scores = index.keywords.scores(query.request)
    scores += index.facet_keywords.scores(query.request) / 2
    best: dict[int, int] = {}
    for place in _best(scores, query.allowed, 4 * count):
        best.setdefault(index.firsts[place], place)
    return list(best.values())[:count]


def _with_keywords(route: Pipeline, query: Query, index: Index, groups: Sequence[Sequence[int]]) -> Evidence:
    """Each group has the places of one tool's copies, and first the one that stands for them."""
    places = [group[0] for group in groups]
    tools = [index.tools[place] for place in places]
    return Evidence(
        route,
        query,
        tools,
        index.keywords.scores(query.request)[places],
        np.array(index.keywords.name_shares(query.request, places), np.float32),
        facet_keywords=index.facet_keywords.scores(query.request)[places],
        products=[index.products.of_tools[place] for place in places] if query.products.any else (),
        copies={
            tool.name: tuple(index.tools[place] for place in group)
            for tool, group in zip(tools, groups, strict=True)
            if len(group) > 1
        },
    )


def _allowed_copies(place: int, index: Index, allowed: np.ndarray) -> list[int]:
    return [place, *(other for other in index.copies[index.firsts[place]] if other != place and allowed[other])]


def _allowed_flags(query: Query, index: Index) -> np.ndarray:
    flags = np.zeros(len(index.tools), bool)
    flags[query.allowed] = True
    return flags


def keyword_evidence(query: Query, index: Index) -> Evidence:
    allowed = _allowed_flags(query, index)
    groups = [_allowed_copies(place, index, allowed) for place in best_by_keywords(query, index, CANDIDATES)]
    return _with_keywords("keywords", query, index, groups)


@dataclass(frozen=True)
class _Match:
    """How well one tool, with its copies, matches a request."""

    entry: int
    whole: float
    by_token: float
    facet_gain: float

    @property
    def score(self) -> float:
        return self.whole + self.by_token + self.facet_gain


def _matches(groups: Sequence[list[int]], whole: Floats, vectors: Vectors, request: RequestVectors) -> list[_Match]:
    """Each group has the entries of one tool and its copies."""
    wholes, is_facet = whole.tolist(), vectors.facets.tolist()
    kept = []
    for entries in groups:
        # Matching tokens is slow, so only the texts that are nearest as wholes are worth it.
        entries = sorted(entries, key=lambda at: -wholes[at])
        kept.append(([at for at in entries if not is_facet[at]][:3], [at for at in entries if is_facet[at]][:2]))
    rows = [at for own, facets in kept for at in (*own, *facets)]
    similarities = token_similarities(request, [vectors.each[at] for at in rows])
    by_token = dict(zip(rows, (similarities - EXAMPLE_HANDICAP * vectors.examples[rows]).tolist(), strict=True))
    scores = {at: wholes[at] + by_token[at] for at in rows}
    matches = []
    for own, facets in kept:
        best = max(own, key=scores.__getitem__)
        gain = max([0.0, *(scores[at] - FACET_HANDICAP - scores[best] for at in facets)])
        matches.append(_Match(best, wholes[best], by_token[best], gain))
    return matches


def encoder_evidence(query: Query, request: RequestVectors, index: Index, vectors: Vectors) -> Evidence | None:
    """Among the tools that are encoded; None if none of the allowed ones is."""
    allowed = _allowed_flags(query, index)
    firsts, known = index.first_places, vectors.known.copy()
    has_own_text = np.zeros(len(index.tools), bool)
    has_own_text[firsts[allowed & known[: len(allowed)]]] = True
    usable = known & has_own_text[firsts[vectors.places]] & (allowed[vectors.places] | vectors.facets)
    if not usable.any():
        return None
    # einsum, as a threaded BLAS would leave its threads spinning against the engine's.
    whole = np.einsum("ed,d->e", vectors.whole, request.whole) - vectors.examples * np.float32(EXAMPLE_HANDICAP)
    nearest = dict.fromkeys(firsts[vectors.places[_best(whole, np.flatnonzero(usable), 4 * BY_WHOLE_TEXT)]].tolist())
    by_keywords = [index.firsts[place] for place in best_by_keywords(query, index, BY_KEYWORDS)]
    # A tool that runs anything seldom resembles the job that it is asked to do.
    general = sorted(index.general, key=lambda first: -whole[index.entries_of[first]].max())[:GENERAL]
    near = sorted(first for first in {*list(nearest)[:BY_WHOLE_TEXT], *by_keywords, *general} if has_own_text[first])
    matches = _matches(
        [[at for at in index.entries_of[first] if usable[at]] for first in near], whole, vectors, request
    )
    ranked = sorted(zip(near, matches, strict=True), key=lambda each: -each[1].score)
    best, rest = ranked[: CANDIDATES - GENERAL], ranked[CANDIDATES - GENERAL :]
    rest.sort(key=lambda each: each[0] not in general)
    matches = [match for _, match in (*best, *rest[:GENERAL])]

    entries = [index.entries[match.entry] for match in matches]
    # The small model reads only English.
    route: Pipeline = "joined" if query.language == entries[0].language == "en" else "multilingual"
    return replace(
        _with_keywords(route, query, index, [_allowed_copies(entry.place, index, allowed) for entry in entries]),
        whole=np.array([match.whole for match in matches], np.float32),
        by_token=np.array([match.by_token for match in matches], np.float32),
        facet_gains=np.array([match.facet_gain for match in matches], np.float32),
        shown=[_as_shown(index.tools[entry.place], entry.text) for entry in entries],
    )


def _as_shown(tool: Tool, found_by: Tool | str) -> Tool:
    """A tool that was found by an example is shown with it, or the small model would overrule the user."""
    return replace(tool, description=f"{found_by}. {tool.description}") if isinstance(found_by, str) else tool


def with_small_model(evidences: Sequence[Evidence], lengths: Sequence[int], models: Models) -> list[Evidence]:
    """Each with the small model's scores for so many of its candidates, or as it is for none."""
    asked = [(each, length) for each, length in zip(evidences, lengths, strict=True) if length]
    questions = [(each.query.request, each.query.history, each.shown[:length]) for each, length in asked]
    scores = iter(score_all(models.small_model, questions))
    return [
        replace(each, small_model=next(scores)) if length else each
        for each, length in zip(evidences, lengths, strict=True)
    ]


def model_evidence(query: Query, index: Index, models: Models, to_read: Callable[[Evidence], int]) -> Evidence:
    """For a request by itself. From the encoder's evidence, `to_read` says how many the small model gets."""
    request = models.encoder(query.language).request(query.request, query.history)
    evidence = encoder_evidence(query, request, index, index.vectors(models))
    assert evidence
    return with_small_model([evidence], [to_read(evidence) if evidence.route == "joined" else 0], models)[0]
