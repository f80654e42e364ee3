"""Scores and findings as lines for a terminal."""

from collections.abc import Iterator, Sequence

from router_mcp.scoring.findings import Finding
from router_mcp.scoring.scores import Attempt, Comparison, Scores
from router_mcp.selection.result import shorten

_SIGNIFICANT = 0.05
_MEANINGS = {
    "selected": "the right tool came first",
    "callable": "the right tool could be called from the answer",
    "none": "no tool fits, and the answer said so",
}
_HEADINGS = {
    "copies": "Servers that are copies of each other",
    "lookalikes": "Tools that the router can't tell apart",
    "vague": "Descriptions that say too little",
}


def of_scores(scores: Scores) -> Iterator[str]:
    yield from _listed("Misses", scores.misses)
    yield from _totals(scores)


def of_comparison(comparison: Comparison) -> Iterator[str]:
    first, second, mended, broken = comparison.first, comparison.second, comparison.mended, comparison.broken
    only_second = {each.row.place for each in broken}
    yield from _listed(f"Missed only by {first.model}", mended)
    yield from _listed(f"Missed only by {second.model}", broken)
    both = [each for each in second.misses if each.row.place not in only_second]
    yield from _listed(f"Missed by both, with the answers of {second.model}", both)
    for scores in (first, second):
        yield from (*_totals(scores), "")
    chance = comparison.p_value()
    better = second.model if len(mended) > len(broken) else first.model
    verdict = f"That is in favour of {better}" if chance < _SIGNIFICANT else "That does not show that either is better"
    yield f"The second mends {len(mended)} of the first's misses, and adds {len(broken)}. {verdict} (p = {chance:.2g})."


def of_findings(findings: Sequence[Finding], tool_count: int) -> Iterator[str]:
    for kind, heading in _HEADINGS.items():
        if own := [each for each in findings if each.kind == kind]:
            yield f"{heading}:"
            for each in own:
                yield from (f"  {' and '.join(each.names)}", f"    {each.problem}", f"    Fix: {each.fix}")
            yield ""
    yield f"{len(findings) or 'Nothing'} to look at among {tool_count} tools."
    yield "To measure the router on your own requests, give a file of them: router-mcp eval FILE"


def _listed(heading: str, misses: Sequence[Attempt]) -> Iterator[str]:
    if misses:
        yield f"{heading}:"
        for miss in misses:
            row, selection = miss.row, miss.selection
            place = f"line {row.place}" if isinstance(row.place, int) else f"correction {row.place}"
            comfort = "; the right tool was callable" if miss.is_callable else ""
            yield f"  {place}: {shorten(row.request, 100)}"
            yield f"    wanted {row.answer}, got {selection.selected_tool} ({selection.confidence:.0%}){comfort}"
        yield ""


def _totals(scores: Scores) -> Iterator[str]:
    yield f"With {scores.model}:"
    for name, share in scores.shares().items():
        if share.fraction is None:
            yield f"  {name:<8}     -  no such rows"
        else:
            low, high = share.interval()
            counted = f"{share.right} of {share.of} (95% interval {low:.0%} to {high:.0%})"
            yield f"  {name:<8}  {share.fraction:>4.0%}  {counted}: {_MEANINGS[name]}"
