"""What a fallback adds: accuracy against the share of requests that are passed to it."""

from collections.abc import Sequence

from data.formats import Row
from data.metrics import Prediction, figures
from router_mcp.engines.chat import ChatModel, EndpointModel
from router_mcp.fallback import opinion_of
from router_mcp.selection.result import Selection
from router_mcp.selection.settings import Fallback

THRESHOLD_STEP = 0.1


def escalation_table(answers: Sequence[tuple[Row, Selection]], fallback: Fallback) -> list[list[str]]:
    return escalation_to(EndpointModel(fallback), answers, fallback.below)


def escalation_to(model: ChatModel, answers: Sequence[tuple[Row, Selection]], highest: float) -> list[list[str]]:
    """One line for each threshold up to the highest. Each request is sent once."""
    seconds = [
        opinion_of(model, row.request, row.history, first) if first.confidence < highest else first
        for row, first in answers
    ]
    steps = range(int(highest / THRESHOLD_STEP + 0.5))
    table = [["below", "escalated %", "failed", "selected %", "none %"]]
    for below in (*(step * THRESHOLD_STEP for step in steps), highest):
        pairs = zip(answers, seconds, strict=True)
        outcomes = [(row, second if first.confidence < below else first) for (row, first), second in pairs]
        escalated = sum(first.confidence < below for _, first in answers)
        failed = escalated - sum(selection.decided_by == "fallback" for _, selection in outcomes)
        result = figures([Prediction.of(row, selection) for row, selection in outcomes])
        share = f"{100 * escalated / len(answers):.0f}"
        table.append([f"{below:.2f}", share, str(failed), str(result.selected), str(result.none)])
    return table
