"""From probabilities to an answer."""

from collections.abc import Sequence
from dataclasses import replace

from router_mcp.selection.calibration import Weights, probabilities
from router_mcp.selection.evidence import Evidence, Pipeline
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.result import MAX_CANDIDATES, Candidate, DecidedBy, Selection, Status

# A rival is close if it has this share of the best tool's probability.
CLOSE_RIVAL = 0.5
UNREAD_CONFIDENCE = 0.3
UNREAD_NOTE = "The router can't read this request's language reliably. Ask again in English."

_DECIDED_BY: dict[Pipeline, DecidedBy] = {"joined": "model", "multilingual": "retrieval", "keywords": "keywords"}


def decide(evidence: Evidence, weights: Weights, caution: float) -> Selection:
    *chances, none = probabilities(evidence, weights).tolist()
    ranked = sorted(map(Candidate, evidence.tools, chances), key=lambda candidate: -candidate.confidence)
    best, candidates, decided_by = ranked[0], tuple(ranked[:MAX_CANDIDATES]), _DECIDED_BY[evidence.route]
    no_word_in_common = evidence.route == "keywords" and not evidence.keywords.any()
    if caution > 0 and (no_word_in_common or none * caution >= best.confidence * (1 - caution)):
        return Selection(NONE, "none", none, decided_by, candidates)
    close = len(ranked) > 1 and ranked[1].confidence >= CLOSE_RIVAL * best.confidence
    return Selection(best.name, "ambiguous" if close else "selected", best.confidence, decided_by, candidates)


def by_exact_name(tools: Sequence[Tool]) -> Selection:
    candidates = tuple(Candidate(tool, 1 / len(tools)) for tool in tools[:MAX_CANDIDATES])
    status: Status = "selected" if len(tools) == 1 else "ambiguous"
    note = None if len(tools) == 1 else f"{len(tools)} tools have this name; give the whole name of the one you mean."
    return Selection(tools[0].name, status, 1 / len(tools), "exact_name", candidates, note)


def with_note(selection: Selection, note: str) -> Selection:
    return replace(selection, note=f"{selection.note} {note}" if selection.note else note)


def without_model(selection: Selection, reason: str) -> Selection:
    if selection.decided_by != "keywords":
        return selection
    return with_note(selection, f"Chosen by keywords, without the model, so check the candidates: {reason}.")


def in_unread_language(selection: Selection) -> Selection:
    """The guess stands, but no confidence is claimed for it."""
    scale = UNREAD_CONFIDENCE / max(UNREAD_CONFIDENCE, selection.confidence)
    candidates = tuple(Candidate(each.tool, each.confidence * scale) for each in selection.candidates)
    return with_note(replace(selection, confidence=selection.confidence * scale, candidates=candidates), UNREAD_NOTE)
