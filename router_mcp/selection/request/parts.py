"""A request's clauses once they have been read: whether they are the steps of a task, or vote on one tool."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from router_mcp.selection.decision import SURE_NONE, Odds
from router_mcp.selection.evidence import Evidence
from router_mcp.selection.index import Index
from router_mcp.selection.inputs import MAX_STEPS, Tool
from router_mcp.selection.request.clauses import clauses
from router_mcp.selection.request.copies import choose_copy
from router_mcp.selection.request.pasted import SHORT_CHARS
from router_mcp.selection.result import Candidate

# Of a long request, the models read this many clauses: those that ask, and then those that share most with a tool.
MOST_CLAUSES = 16
# A clause that only tells something has this much of a say, against one that asks.
TELLING_WEIGHT = 0.25
# About so much of each end of a long request fits into what the models read, and so much of a clause shows its ask.
END_CHARS, TELLTALE_CHARS = 140, 20
# A request is one step if the tool for all of it has this share of the probability for each of its clauses.
COVERS_A_CLAUSE = 0.15
# For a step that the router has found itself, `none` has this share of its usual odds.
STEP_ODDS = 0.2


@dataclass(frozen=True)
class Part:
    """A request, a step or a clause. It has the tools for each name that it uses, or else the models' odds."""

    text: str
    asks: bool = True
    named: Sequence[Sequence[int]] = ()
    odds: Odds | None = None

    @property
    def evidence(self) -> Evidence | None:
        return self.odds.evidence if self.odds else None


def clauses_worth_reading(text: str, index: Index) -> list[Part]:
    found = list(dict.fromkeys(Part(clause.text, clause.asks) for clause in clauses(text)))
    if len(text) <= SHORT_CHARS and sum(part.asks for part in found) < 2:
        return []
    if len(found) <= MOST_CLAUSES:
        return found
    kept = sorted(found, key=lambda part: (not part.asks, -index.keywords.scores(part.text).max()))[:MOST_CLAUSES]
    return [part for part in found if part in kept]


def _best_tool(part: Part, index: Index, caution: float) -> int | None:
    if part.odds is None:
        return index.firsts[part.named[0][0]]
    return None if part.odds.refuses(caution) else index.first_of(part.odds.ranked[0].tool)


def _could_do(tool: int | None, part: Part, index: Index) -> bool:
    if part.odds is None:
        return index.firsts[part.named[0][0]] == tool
    own = sum(each.confidence for each in part.odds.ranked if index.first_of(each.tool) == tool)
    return own > COVERS_A_CLAUSE * (1 - part.odds.none)


def _named_copy(part: Part) -> str | None:
    copies = part.odds.evidence.copies_of(part.odds.ranked[0].tool) if part.odds else ()
    meant = choose_copy(copies, part.text).tools if len(copies) > 1 else ()
    return meant[0].server if len(meant) == 1 else None


def step_caution(caution: float) -> float:
    """A clause says less than a whole request, so the models find no tool for it too readily."""
    return caution * STEP_ODDS / (caution * STEP_ODDS + 1 - caution)


def steps_among(parts: Sequence[Part], whole: Part, index: Index, caution: float) -> list[Part]:
    """The clauses that are the steps of a task; or none, if one call does all that is asked."""
    asking = [part for part in parts if part.asks]
    if all(_best_tool(part, index, caution) is None for part in asking):
        return []
    tools = [_best_tool(part, index, step_caution(caution)) for part in asking]
    served = [part for part, tool in zip(asking, tools, strict=True) if tool is not None]
    for_all = _best_tool(whole, index, caution)
    several_tools = len(set(tools) - {None}) > 1 and not all(_could_do(for_all, part, index) for part in served)
    # One tool, on staging and then on production, takes two calls too.
    several_copies = len(served) > 1 and len({_named_copy(part) for part in served} - {None}) > 1
    if not several_tools and not several_copies:
        return []
    # The answer's own fields are the first step's, so it begins with one that has a tool.
    first = next(place for place, tool in enumerate(tools) if tool is not None)
    # In a task, a sentence such as "It should be a PDF" is a step too.
    implied = [part for part in parts if not part.asks and _best_tool(part, index, caution) not in (None, *tools)]
    return [*asking[first:], *implied][:MAX_STEPS]


def wanted_by(parts: Sequence[Part]) -> list[Candidate]:
    """The best tool of each clause that may have one. Where they make no steps, one may still be needed."""
    best = [part.odds.ranked[0] for part in parts if part.odds and part.odds.none < SURE_NONE]
    return sorted(best, key=lambda candidate: -candidate.confidence)


def _reaches_into(clause: str, start: str, end: str) -> bool:
    return clause[:TELLTALE_CHARS] in start or clause[-TELLTALE_CHARS:] in end


def voters_among(whole: Part, parts: Sequence[Part]) -> list[tuple[Part, float]]:
    """With the weight of each. First is the one whose word counts most, and that says whether any tool fits."""
    something_asks = any(part.asks for part in parts)
    # Of the whole request the models read only both ends, which may be nothing but background.
    start, end = whole.text[:END_CHARS], whole.text[-END_CHARS:]
    whole = replace(whole, asks=any(_reaches_into(part.text, start, end) for part in parts if part.asks))
    weighted = [(part, TELLING_WEIGHT if something_asks and not part.asks else 1.0) for part in (whole, *parts)]
    says = [(weight * part.odds.ranked[0].confidence, part, weight) for part, weight in weighted if part.odds]
    return [(part, weight) for _, part, weight in sorted(says, key=lambda each: -each[0])]


def pooled(voters: Sequence[tuple[Odds, float]], index: Index) -> Odds:
    votes: dict[int, float] = defaultdict(float)
    tools: dict[int, Tool] = {}
    copies: dict[str, tuple[Tool, ...]] = {}
    for odds, weight in voters:
        copies |= odds.evidence.copies
        for each in odds.ranked:
            tools.setdefault(index.first_of(each.tool), each.tool)
            votes[index.first_of(each.tool)] += weight * each.confidence
    leader = voters[0][0]
    scale = (1 - leader.none) / max(sum(votes.values()), 1e-9)
    ranked = [Candidate(tools[each], scale * votes[each]) for each in sorted(votes, key=lambda each: -votes[each])]
    return Odds(ranked, leader.none, replace(leader.evidence, copies=copies))
