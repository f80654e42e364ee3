"""One request among one set of tools: what it names, its steps or its passages, and the answer for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from router_mcp.selection.calibration import OTHER_LANGUAGE, Weights, is_sure_alone, shortlist_length, weights_for
from router_mcp.selection.decision import (
    GENEROUS_SHARE,
    LIKELY_SHARE,
    Odds,
    by_exact_name,
    in_unread_language,
    selection_of,
    with_likely,
    with_note,
)
from router_mcp.selection.evidence import (
    Evidence,
    Query,
    encoder_evidence,
    keyword_evidence,
    make_query,
    with_small_model,
)
from router_mcp.selection.index import Index
from router_mcp.selection.inputs import MAX_STEPS, NONE, Tool, Turn
from router_mcp.selection.language import Language, is_doubtful
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.request.copies import choose_copy
from router_mcp.selection.request.parts import (
    Part,
    clauses_worth_reading,
    pooled,
    step_caution,
    steps_among,
    voters_among,
    wanted_by,
)
from router_mcp.selection.request.pasted import SHORT_CHARS, own_words
from router_mcp.selection.result import MAX_CANDIDATES, NONE_NOTE, Candidate, Selection, Status, Step
from router_mcp.selection.settings import Settings
from router_mcp.selection.text import history_text

# A request this long often needs a second tool that it only implies.
MANY_WORDS = 20


@dataclass(frozen=True)
class _Task:
    request: str
    steps: Sequence[str]


class Selector:
    """For one selection.

    `prepare` is told the queries before they are read, to encode the tools that they need. It returns True if that
    has used up the time for the small model.
    """

    def __init__(
        self,
        index: Index,
        models: Models | None,
        calibration: Mapping[str, Weights],
        settings: Settings,
        prepare: Callable[[Sequence[Query]], bool],
    ) -> None:
        self._index, self._models, self._calibration = index, models, calibration
        self._settings, self._prepare = settings, prepare
        self._allowed = np.arange(len(index.tools))
        self._history: tuple[Turn, ...] = ()
        self._hurried = False
        self._caution, self._share = settings.caution, LIKELY_SHARE

    def select(
        self, request: str, history: tuple[Turn, ...], steps: Sequence[str], server: str | None
    ) -> tuple[Selection, Evidence | None]:
        if server is not None:
            self._allowed = np.array(sorted(self._index.mentions.places_of(server)))
        self._history, own = history, own_words(request)
        named, refused = self._index.mentions.named(own)
        if len(left := np.setdiff1d(self._allowed, list(refused))):
            self._allowed = left
        if steps:
            parts = self._read([Part(own_words(step)) for step in steps])
            return self._task(self._read_deeply(parts), _Task(own, steps))
        selection, evidence = self._without_steps(own)
        return self._with_every_name(selection, self._among_allowed(named), own), evidence

    def _without_steps(self, own: str) -> tuple[Selection, Evidence | None]:
        whole, *parts = self._read([Part(own), *clauses_worth_reading(own, self._index)])
        if steps := steps_among(parts, whole, self._index, self._settings.caution):
            self._caution, self._share = step_caution(self._caution), GENEROUS_SHARE
            return self._task(
                self._read_deeply(steps), _Task(own, [step.text for step in steps]), wanted_by([whole, *parts])
            )
        if parts or len(own.split()) >= MANY_WORDS:
            self._share = GENEROUS_SHARE
        if whole.odds and len(own) > SHORT_CHARS and len(parts) > 1:
            (leader, weight), *others = voters_among(whole, parts)
            voters = [(self._read_deeply([leader])[0], weight), *others]
            whole = replace(
                whole, odds=pooled([(part.odds, weight) for part, weight in voters if part.odds], self._index)
            )
        else:
            (whole,) = self._read_deeply([whole])
        selection = self._answer(whole, None)
        return selection if selection.status == "none" else with_likely(selection, wanted_by(parts)), whole.evidence

    def _among_allowed(self, named: Sequence[Sequence[int]]) -> list[list[int]]:
        return [left for owners in named if (left := np.intersect1d(owners, self._allowed).tolist())]

    def _read(self, unread: Sequence[Part]) -> list[Part]:
        """By their names, or else by the encoder, in one pass."""
        index, models = self._index, self._models
        parts = [replace(part, named=self._among_allowed(index.mentions.named(part.text)[0])) for part in unread]
        queries = [make_query(part.text, self._history, index, self._allowed) for part in parts if not part.named]
        found: dict[int, Evidence | None] = {}
        if models and queries:
            self._hurried = self._prepare(queries)
            for language in {query.language for query in queries}:
                own = {at: query for at, query in enumerate(queries) if query.language == language}
                requests = models.encoder(language).requests([(each.request, each.history) for each in own.values()])
                for (at, query), request in zip(own.items(), requests, strict=True):
                    found[at] = encoder_evidence(query, request, index, index.known_vectors(models))
        odds = (self._odds(found.get(at) or keyword_evidence(query, index)) for at, query in enumerate(queries))
        return [part if part.named else replace(part, odds=next(odds)) for part in parts]

    def _odds(self, evidence: Evidence) -> Odds:
        return Odds.of(evidence, weights_for(self._calibration, evidence))

    def _read_deeply(self, parts: Sequence[Part]) -> list[Part]:
        """Have the small model read those of which the encoder is unsure."""
        if not self._models:
            return list(parts)
        odds = [part.odds for part in parts if part.odds]
        read = with_small_model([each.evidence for each in odds], [self._to_read(each) for each in odds], self._models)
        new = (self._odds(now) if now.small_model else before for now, before in zip(read, odds, strict=True))
        return [replace(part, odds=next(new)) if part.odds else part for part in parts]

    def _to_read(self, odds: Odds) -> int:
        can_do_without = "encoder" in self._calibration and not self._settings.always_read
        is_sure = is_sure_alone(odds.ranked[0].confidence, odds.none, len(odds.evidence.query.allowed))
        if odds.evidence.route != "joined" or (can_do_without and (is_sure or self._hurried)):
            return 0
        return shortlist_length(self._calibration, odds.evidence)

    def _task(
        self, parts: Sequence[Part], task: _Task, more: Sequence[Candidate] = ()
    ) -> tuple[Selection, Evidence | None]:
        """`more` are tools that the task may need, though no step asks for them."""
        first, *others = (self._answer(part, task) for part in parts)
        given = {self._index.first_of(tool) for each in (first, *others) for tool in each.likely_tools()}
        first = with_likely(first, [each for each in more if self._index.first_of(each.tool) not in given])
        steps = tuple(map(Step, task.steps, (first, *others)))
        read = any(step.selection.small_model_read for step in steps)
        return replace(steps[0].selection, steps=steps, small_model_read=read), parts[0].evidence

    def _meant(self, copies: tuple[Tool, ...], text: str, task: _Task | None) -> Sequence[Tool]:
        """What the text leaves open, the whole task may settle. The conversation only gives a first guess."""
        if len(copies) == 1:
            return copies
        if earlier := history_text(self._history):
            copies = _reordered(copies, choose_copy(copies, earlier).tools)
        choice = choose_copy(copies, text)
        if choice.informed or not task:
            return choice.tools
        meant = choose_copy(choice.tools, task.request).tools
        # A copy that is named for another step may be for that step alone.
        if any(choose_copy(copies, step).informed for step in task.steps):
            return _reordered(choice.tools, meant)
        return meant

    def _by_name(self, owners: Sequence[int], text: str, task: _Task | None) -> Selection:
        index = self._index
        tools = tuple(index.tools[place] for place in owners)
        if len({index.firsts[place] for place in owners}) > 1:
            placed, products = index.mentions.placed(text), index.products.named(text).connected
            fitting = [
                at for at in owners if index.tools[at].server in placed or index.products.of_tools[at] & products
            ]
            scores = index.keywords.scores(text)
            meant = choose_copy(tools, text).tools if all(tool.server for tool in tools) else tools
            if len(meant) < len(tools) and index.copies[index.first_of(meant[0])][1:]:
                fitting = [place for place in owners if index.tools[place] in meant]
            owners = sorted(fitting or owners, key=lambda place: -scores[place] if " " in text else 0)
            tools = tuple(index.tools[place] for place in owners)
        if len({index.firsts[place] for place in owners}) == 1:
            return by_exact_name(self._meant(tools, text, task))
        return by_exact_name(tools)

    def _answer(self, part: Part, task: _Task | None) -> Selection:
        if part.odds is None:
            return self._by_name(part.named[0], part.text, task)
        evidence = part.odds.evidence
        selection = selection_of(
            part.odds, self._caution, lambda tool: self._meant(evidence.copies_of(tool), part.text, task), self._share
        )
        query = evidence.query
        if query.products.absent and (query.products.absent_as_a_place or not query.products.connected):
            selection = self._warned(selection, query)
        # A few foreign words can pass for English, and then no tool fits them.
        misread = selection.selected_tool == NONE and is_doubtful(query.request)
        return selection if self._reads(query.language) and not misread else in_unread_language(selection)

    def _reads(self, language: Language) -> bool:
        if not self._models:
            return language == "en"
        is_calibrated = language != "other" and OTHER_LANGUAGE in self._calibration["multilingual"]
        return self._models.reads(language) or (is_calibrated and self._models.is_multilingual)

    def after_a_second_opinion(self, selection: Selection, text: str) -> Selection:
        """Another model may choose the tool, but it can't know better than the request which copy is meant."""
        note = (selection.note or "").replace(NONE_NOTE, "").strip() or None
        if selection.selected_tool == NONE:
            return with_note(replace(selection, note=note), NONE_NOTE)
        (copies,) = self._among_allowed([self._index.copies[self._index.first_of(selection.candidates[0].tool)]])
        tools = _reordered([self._index.tools[place] for place in copies], [selection.candidates[0].tool])
        meant = [Candidate(tool, selection.confidence, True) for tool in self._meant(tools, text, None)]
        candidates = (*meant, *(each for each in selection.candidates if each.tool not in tools))[:MAX_CANDIDATES]
        status: Status = "selected" if len(meant) == 1 else "ambiguous"
        return replace(selection, selected_tool=meant[0].name, status=status, candidates=candidates, note=note)

    def _warned(self, selection: Selection, query: Query) -> Selection:
        names = " or ".join(dict.fromkeys(written for _, written in query.products.absent))
        advice = "" if selection.selected_tool == NONE else " If the work must be done there, this is the wrong tool."
        return with_note(selection, f"No tool on offer is for {names}.{advice}")

    def _with_every_name(self, selection: Selection, named: Sequence[Sequence[int]], own: str) -> Selection:
        """Every tool that the request names is a candidate, and given whole; more than fit become steps."""
        if len(named) < 2:
            return selection
        each = [self._by_name(owners, own, None) for owners in named[:MAX_STEPS]]
        steps = selection.steps
        first = selection.candidates[:1]
        given = (one.candidates[rank] for rank in (0, 1) for one in each if rank < len(one.candidates))
        merged = {candidate.name: candidate for candidate in (*first, *given)}
        rest = [candidate for candidate in selection.candidates if candidate.name not in merged]
        selection = replace(selection, steps=(), candidates=(*merged.values(), *rest)[:MAX_CANDIDATES])
        if steps:
            covered = {tool.name for step in steps for tool in step.selection.likely_tools()}
            each = [one for one in each if one.selected_tool not in covered]
        elif len(each) <= MAX_CANDIDATES:
            return selection
        steps = (*steps, *(Step(one.selected_tool, one) for one in each))
        return replace(selection, steps=(Step(steps[0].step, selection), *steps[1:]))


def _reordered(copies: Sequence[Tool], first: Sequence[Tool]) -> tuple[Tool, ...]:
    return (*first, *(tool for tool in copies if tool not in first))
