"""Gives a request the answer that the user has corrected it to, whatever the models say."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from router_mcp.config.redaction import redact
from router_mcp.corrections import users_answers, wording
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.request.mentions import Mentions
from router_mcp.selection.request.pasted import own_words
from router_mcp.selection.result import MAX_ANSWER_CHARS, MAX_CANDIDATES, Candidate, Selection, Step

_TO_A_TOOL = "The user has corrected this request to this tool."
_TO_NONE = "The user has said that no tool fits this request."


@dataclass(frozen=True)
class Corrected(Selection):
    def to_dict(self, most_chars: int = MAX_ANSWER_CHARS) -> dict[str, Any]:
        return {**super().to_dict(most_chars), "corrected": True}


def as_corrected(selection: Selection, request: str, tools: Sequence[Tool], *, steps_given: bool) -> Selection:
    """A correction may be for the whole request or for a step. The caller's own steps are never merged into one."""
    if not (answers := users_answers()):
        return selection
    if not steps_given and (whole := _overruled(selection, request, tools, answers)):
        return whole
    steps = tuple(
        Step(each.step, _overruled(each.selection, each.step, tools, answers) or each.selection)
        for each in selection.steps
    )
    if steps and steps[0] != selection.steps[0]:
        return replace(steps[0].selection, steps=steps, provisional=selection.provisional)
    return replace(selection, steps=steps)


def naming_a_tool(requests: Iterable[str], tools: Sequence[Tool]) -> set[str]:
    """Those that no correction can change."""
    mentions = Mentions(tools)
    return {request for request in requests if mentions.named(own_words(request))[0]}


def _overruled(selection: Selection, text: str, tools: Sequence[Tool], answers: Mapping[str, str]) -> Corrected | None:
    answer = answers.get(wording(redact(text)))
    parts = (selection, *(step.selection for step in selection.steps))
    # A tool must stay reachable by its name.
    if answer is None or any(part.decided_by == "exact_name" for part in parts):
        return None
    others = [Candidate(each.tool, 0.0) for each in selection.candidates if each.name != answer]
    if answer == NONE:
        return Corrected(NONE, "none", 1.0, selection.decided_by, tuple(others), _TO_NONE)
    if tool := next((each for each in tools if each.name == answer), None):
        candidates = (Candidate(tool, 1.0, likely=True), *others)[:MAX_CANDIDATES]
        return Corrected(answer, "selected", 1.0, selection.decided_by, candidates, _TO_A_TOOL)
    return None
