"""From probabilities to an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from router_mcp.selection.calibration import Weights, probabilities
from router_mcp.selection.evidence import Evidence, Pipeline
from router_mcp.selection.facets import is_general
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.result import MAX_CANDIDATES, NONE_NOTE, Candidate, DecidedBy, Selection, Status, shorten

# A rival is close if it has this share of the best tool's probability.
CLOSE_RIVAL = 0.5
# The likely candidates are the fewest that hold this share of the probability that is not `none`'s.
LIKELY_SHARE, MOST_LIKELY = 0.9, 4
# A request that may need several tools, and has no `steps` to say which, gets more.
GENEROUS_SHARE = 0.995
# After a `none` that is surer than this, no candidate is worth its schema.
SURE_NONE = 0.95
# If the best tool has less than the first probability, one that runs anything is likely if it has the second.
NEEDS_A_GENERAL_TOOL, LEAST_FOR_A_GENERAL_TOOL = 0.6, 0.005
UNREAD_CONFIDENCE, PROVISIONAL_CONFIDENCE = 0.3, 0.7
UNREAD_NOTE = "The router can't read this request's language reliably. Ask again in English."

_DECIDED_BY: dict[Pipeline, DecidedBy] = {"joined": "model", "multilingual": "retrieval", "keywords": "keywords"}

# From a tool to those of its copies that the request may mean, the likeliest first.
Copies = Callable[[Tool], Sequence[Tool]]


@dataclass(frozen=True)
class Odds:
    """The probability of each distinct tool, the likeliest first, and of `none`."""

    ranked: list[Candidate]
    none: float
    evidence: Evidence

    @classmethod
    def of(cls, evidence: Evidence, weights: Weights) -> "Odds":
        *chances, none = probabilities(evidence, weights).tolist()
        ranked = sorted(map(Candidate, evidence.tools, chances), key=lambda candidate: -candidate.confidence)
        return cls(ranked, none, evidence)

    def refuses(self, caution: float) -> bool:
        evidence = self.evidence
        shares_a_word = evidence.keywords.any() or (
            evidence.facet_keywords is not None and evidence.facet_keywords.any()
        )
        if evidence.route == "keywords" and not shares_a_word:
            return caution > 0
        return caution > 0 and self.none * caution >= self.ranked[0].confidence * (1 - caution)


def decide(evidence: Evidence, weights: Weights, caution: float) -> Selection:
    return selection_of(Odds.of(evidence, weights), caution, evidence.copies_of)


def selection_of(odds: Odds, caution: float, copies: Copies, share: float = LIKELY_SHARE) -> Selection:
    refused, read = odds.refuses(caution), odds.evidence.small_model is not None
    likely = 0 if refused and odds.none > SURE_NONE else _likely_count(odds.ranked, share)
    ranked = [replace(each, likely=place < likely) for place, each in enumerate(odds.ranked)]
    if ranked[0].confidence < NEEDS_A_GENERAL_TOOL and likely:
        ranked = _with_a_general_tool(ranked, likely)
    groups = [_shared_out(each, copies(each.tool)) for each in ranked[:MAX_CANDIDATES]]
    # The best tool's copies are its closest rivals. Other tools' copies would crowd out different tools.
    listed = [*groups[0], *(group[0] for group in groups[1:])]
    listed[len(groups[0]) :] = sorted(listed[len(groups[0]) :], key=lambda each: (not each.likely, -each.confidence))
    candidates, decided_by = tuple(listed[:MAX_CANDIDATES]), _DECIDED_BY[odds.evidence.route]
    if refused:
        return Selection(NONE, "none", odds.none, decided_by, candidates, NONE_NOTE, small_model_read=read)
    best, rivals = odds.ranked[0], odds.ranked[1:]
    close = len(groups[0]) > 1 or (bool(rivals) and rivals[0].confidence >= CLOSE_RIVAL * best.confidence)
    status: Status = "ambiguous" if close else "selected"
    note = _which_copy([each.tool for each in groups[0]])
    return Selection(listed[0].name, status, listed[0].confidence, decided_by, candidates, note, small_model_read=read)


def with_likely(selection: Selection, more: Sequence[Candidate]) -> Selection:
    """These take the places of the candidates that are not likely."""
    names = {each.name for each in more}
    own = [replace(each, likely=each.likely or each.name in names) for each in selection.candidates]
    # What a tool is for one clause says nothing of its chance to be the answer.
    new = {each.name: Candidate(each.tool, 0.0, likely=True) for each in more}
    new_ones = [each for name, each in new.items() if name not in {each.name for each in own}]
    listed = sorted([*own[1:], *new_ones], key=lambda each: not each.likely)
    return replace(selection, candidates=(own[0], *listed)[:MAX_CANDIDATES])


def _likely_count(ranked: Sequence[Candidate], share: float) -> int:
    wanted, held = share * sum(each.confidence for each in ranked), 0.0
    for count, each in enumerate(ranked[:MOST_LIKELY], start=1):
        if (held := held + each.confidence) >= wanted:
            return count
    return MOST_LIKELY


def _with_a_general_tool(ranked: list[Candidate], likely: int) -> list[Candidate]:
    """Where no tool is made for the job, an assistant can often do it with one that runs anything."""
    general = next((each for each in ranked if is_general(each.tool)), None)
    if general is None or general.likely or general.confidence < LEAST_FOR_A_GENERAL_TOOL:
        return ranked
    others = [each for each in ranked if each is not general]
    place = min(likely, MOST_LIKELY - 1)
    return [*others[:place], replace(general, likely=True), *(replace(each, likely=False) for each in others[place:])]


def _shared_out(candidate: Candidate, copies: Sequence[Tool]) -> list[Candidate]:
    return [replace(candidate, tool=tool, confidence=candidate.confidence / len(copies)) for tool in copies]


def _which_copy(copies: Sequence[Tool]) -> str | None:
    if len(copies) == 1:
        return None
    servers = shorten(", ".join(tool.server for tool in copies))
    return f"This tool is on several servers ({servers}), and the request doesn't say which; if in doubt, ask the user."


def by_exact_name(tools: Sequence[Tool]) -> Selection:
    candidates = tuple(Candidate(tool, 1 / len(tools), likely=True) for tool in tools[:MAX_CANDIDATES])
    status: Status = "selected" if len(tools) == 1 else "ambiguous"
    note = None if len(tools) == 1 else f"{len(tools)} tools have this name; give the whole name of the one you mean."
    return Selection(tools[0].name, status, 1 / len(tools), "exact_name", candidates, note)


def with_note(selection: Selection, note: str) -> Selection:
    return replace(selection, note=f"{selection.note} {note}" if selection.note else note)


def without_model(selection: Selection, reason: str) -> Selection:
    if all(each.decided_by != "keywords" for each in (selection, *(step.selection for step in selection.steps))):
        return selection
    return with_note(selection, f"Chosen by keywords, without the model, so check the candidates: {reason}.")


def no_surer_than(selection: Selection, most: float) -> Selection:
    scale = most / max(most, selection.confidence)
    candidates = tuple(replace(each, confidence=each.confidence * scale) for each in selection.candidates)
    return replace(selection, confidence=selection.confidence * scale, candidates=candidates)


def as_provisional(selection: Selection, unindexed: int) -> Selection:
    """A better tool may be among those that were left out, so least of all is a `none` sure."""

    def doubted(part: Selection) -> Selection:
        return no_surer_than(part, UNREAD_CONFIDENCE if part.selected_tool == NONE else PROVISIONAL_CONFIDENCE)

    steps = tuple(replace(step, selection=doubted(step.selection)) for step in selection.steps)
    selection = replace(doubted(selection), steps=steps, provisional=True)
    counted = f"{unindexed} tools are" if unindexed > 1 else "1 tool is"
    return with_note(
        selection, f"This answer is provisional: {counted} still being indexed. If it is poor, ask again soon."
    )


def in_unread_language(selection: Selection) -> Selection:
    """The guess stands, but no confidence is claimed for it."""
    return with_note(no_surer_than(selection, UNREAD_CONFIDENCE), UNREAD_NOTE)
