"""Works out how a client's rules go on holding behind the router, and which servers must stay in the client.

The client sees only `call_tool`, so a denied tool is denied in the router. A tool that is asked for, or approved, is
offered under its routed name, and the client gets the same rule for that name.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from router_mcp.config.entries import legal_name
from router_mcp.config.rules import entry_rules, is_disabled
from router_mcp.errors import InputError
from router_mcp.install.draft import Addition
from router_mcp.install.rulebooks.rulebook import Rule, Rulebook

_STRENGTH = {"allow": 0, "ask": 1, "deny": 2}
_CALL_TOOL = "call_tool"
_WILDCARD = re.compile(r"[*?]")


class Obstacle(Exception):
    """Why a server must stay in its client."""


@dataclass(frozen=True)
class Candidate:
    name: str
    entry: dict[str, Any]
    is_behind: bool = False
    is_settled: bool = False
    """Whether its approvals were carried over before. Those that the user has removed since must not come back."""

    @property
    def is_running(self) -> bool:
        try:
            return not is_disabled(self.entry)
        except InputError:
            return False


@dataclass
class Terms:
    """How the rules for one server are carried over."""

    by_tool: list[tuple[str, Rule]] = field(default_factory=list)
    """Each rule for some of its tools, with the name or pattern that those have behind the router."""
    approvals: list[Rule] = field(default_factory=list)
    """The rules that approve all of its tools."""


def carry_rules(
    book: Rulebook, candidates: list[Candidate], max_name_length: int
) -> tuple[Rulebook, dict[str, Terms], dict[str, str]]:
    """The rulebook with the client's new rules in its draft, each moved server's terms, and why the others stay."""
    terms, staying = {}, {}
    for candidate in candidates:
        try:
            terms[candidate.name] = terms_of(book, candidate, max_name_length)
        except Obstacle as obstacle:
            staying[candidate.name] = str(obstacle)
    while True:
        moving = [candidate for candidate in candidates if candidate.name not in staying]
        staying |= _approved_differently(book, moving, terms)
        moving = [candidate for candidate in moving if candidate.name not in staying]
        trial = replace(book, draft=book.draft.copy())
        trial.draft.add(addition for each in moving for addition in _additions(book, terms[each.name]))
        failed = {each.name: reason for each in moving if (reason := _failure(trial, each, terms[each.name]))}
        if not failed:
            return trial, {candidate.name: terms[candidate.name] for candidate in moving}, staying
        staying |= failed


def terms_of(book: Rulebook, server: Candidate, max_name_length: int) -> Terms:
    """Raises Obstacle."""
    for reason in book.obstacles(server.name, server.entry):
        raise Obstacle(reason)
    for file, servers in book.other_server_lists():
        if server.name in servers:
            raise Obstacle(f"{file} has an entry of the same name, which could no longer override it or be overridden")
    rules, for_router = _in_force(book.rules(server.name, server.entry)), _router_rules(book)
    if (blocked := deciding_rule(book, _CALL_TOOL)) and blocked.decision == "deny":
        raise Obstacle(f"{blocked} would deny the router's own tools")
    terms = Terms(approvals=[rule for rule in rules if rule.tool == "*" and rule.decision == "allow"])
    for place, rule in enumerate(rules):
        is_for_all_servers = rule.tool == "*" and rule in for_router and not rule.reads_call
        if rule.decision != "allow" and not is_for_all_servers:
            _check_restriction(rule, rules[:place], terms)
        is_needless = rule.decision == "allow" and (server.is_settled or _approves(terms.approvals, ""))
        if rule.tool == "*" or is_needless:
            continue
        prefix = server.entry.get("prefix", server.name) if rule.decision != "deny" else server.name
        routed = _legal_pattern(f"{prefix}__{rule.tool}" if prefix else rule.tool)
        if rule.decision != "deny" and rule.mirror is None:
            raise Obstacle(f"{rule} can't be written for the router")
        if rule.decision != "deny" and len(routed) > max_name_length:
            raise Obstacle(f"{rule} names a tool whose name would be too long behind the router")
        terms.by_tool.append((routed, rule))
    if server.is_settled:
        terms.approvals = []
    return terms


def deciding_rule(book: Rulebook, tool: str, condition: str = "") -> Rule | None:
    """The client's rule for a tool that the router offers."""
    rules = (rule for rule in _router_rules(book) if rule.condition in ("", condition))
    return next((rule for rule in rules if fnmatchcase(tool, rule.tool)), None)


def holds(book: Rulebook, tool: str, rule: Rule) -> bool:
    """Whether the client treats this tool of the router's as `rule` says."""
    found = deciding_rule(book, tool, rule.condition)
    return found is not None and found.decision == rule.decision


def lost_approvals(book: Rulebook, terms: Terms) -> list[Rule]:
    return [rule for rule in terms.approvals if not holds(book, _CALL_TOOL, rule)]


def lifted_questions(book: Rulebook, server: str, ask: Iterable[str]) -> Iterator[tuple[str, Rule]]:
    """The tools in the router's own `ask` that the client would run unasked, each with the rule that lets it."""
    # Claude Code asks all the same, since the tool's definition tells it to.
    for tool in () if book.client.name == "claude-code" else ask:
        name = _legal_pattern(f"{server}__{tool.removeprefix(f'{server}__')}")
        if (rule := deciding_rule(book, name)) and rule.decision == "allow":
            yield name, rule


def _check_restriction(rule: Rule, stronger_rules: list[Rule], terms: Terms) -> None:
    if rule.reads_call:
        raise Obstacle(f"{rule} looks at each call, and would see only the router's")
    if rule.tool == "*":
        raise Obstacle(f"{rule} {'denies' if rule.decision == 'deny' else 'asks before'} all of its tools")
    if rule.condition:
        raise Obstacle(f"{rule} holds only {rule.condition}, which the router can't tell")
    for other in stronger_rules:
        if _STRENGTH[other.decision] < _STRENGTH[rule.decision] and _overlap(other.tool, rule.tool):
            raise Obstacle(f"{other} makes an exception from {rule.text}, and the router's rules have none")
    # A long name is shortened behind the router, and may then escape the pattern.
    if rule.decision == "ask" and _WILDCARD.search(rule.tool) and terms.approvals:
        raise Obstacle(f"{rule} is a pattern, and a tool that it missed would run unasked")


def _approved_differently(book: Rulebook, servers: list[Candidate], terms: dict[str, Terms]) -> dict[str, str]:
    """One `call_tool` runs every server's tools, so it can be approved only for all of them or for none."""
    groups: dict[frozenset[str], list[Candidate]] = {}
    for server in servers:
        conditions = frozenset(rule.condition for rule in lost_approvals(book, terms[server.name]))
        groups.setdefault(conditions, []).append(server)

    def weight(conditions: frozenset[str]) -> tuple[int, int, bool]:
        running = [server for server in groups[conditions] if server.is_running]
        return sum(server.is_behind for server in groups[conditions]), len(running), not conditions

    chosen = max(groups, key=weight, default=None)
    reasons = {}
    for server in (server for conditions, group in groups.items() if conditions != chosen for server in group):
        if lost := lost_approvals(book, terms[server.name]):
            reasons[server.name] = (
                f"{lost[0]} approves all of its tools; for the router, that would cover other servers"
            )
        else:
            reasons[server.name] = "the router will run unasked, as the servers behind it did, and this one doesn't"
    return reasons


def _additions(book: Rulebook, terms: Terms) -> Iterable[Addition]:
    """The weakest first, since opencode lets the last rule win."""
    wanted = [*(("*", rule) for rule in lost_approvals(book, terms)), *reversed(terms.by_tool)]
    return [rule.mirror(name) for name, rule in wanted if rule.mirror and rule.decision != "deny"]


def _failure(book: Rulebook, server: Candidate, terms: Terms) -> str:
    """Reads the drafted files as the client would, to see that every rule holds and that nothing was widened."""
    lost = [rule for name, rule in terms.by_tool if rule.decision != "deny" and not holds(book, name, rule)]
    for rule in lost + lost_approvals(book, terms):
        return f"{rule} can't be made to hold for the router"
    if server.is_behind:
        return ""
    # The rules of a disabled entry have not been checked, and may be misspelt.
    asked = entry_rules(server.entry).ask if server.is_running else ()
    for name, rule in lifted_questions(book, server.name, asked):
        return f'{rule} would let {name} run unasked, though it is in "ask"'
    for rule in _router_rules(book):
        is_open = rule.decision == "allow" and fnmatchcase(_CALL_TOOL, rule.tool) and holds(book, _CALL_TOOL, rule)
        if is_open and not _approves(terms.approvals, rule.condition):
            return f"{rule} lets the router run any tool unasked, and this server's tools are not approved"
    return ""


def _router_rules(book: Rulebook) -> list[Rule]:
    return list(book.rules(book.router, book.draft.table(book.path, book.client.servers_key, book.router)))


def _in_force(rules: Iterable[Rule]) -> list[Rule]:
    """Without those that an earlier rule always overrides."""
    kept: list[Rule] = []
    for rule in rules:
        if not any(each.condition in ("", rule.condition) and _covers(each, rule) for each in kept):
            kept.append(rule)
    return kept


def _covers(earlier: Rule, later: Rule) -> bool:
    # Gemini CLI's "trust" outranks a policy of low priority, which its author is unlikely to have meant.
    lifts_restriction = earlier.tool == "*" and earlier.decision == "allow" and later.decision != "allow"
    return not (earlier.reads_call or lifts_restriction) and fnmatchcase(later.tool, earlier.tool)


def _approves(approvals: list[Rule], condition: str) -> bool:
    return any(rule.condition in ("", condition) for rule in approvals)


def _overlap(one: str, other: str) -> bool:
    """Whether some name may match both patterns."""
    if not (_WILDCARD.search(one) and _WILDCARD.search(other)):
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    shorter, longer = sorted((_WILDCARD.split(pattern)[0] for pattern in (one, other)), key=len)
    return longer.startswith(shorter)


def _legal_pattern(pattern: str) -> str:
    return "".join(character if character in "*?" else legal_name(character) for character in pattern)
