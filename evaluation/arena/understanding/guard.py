"""The calls that a guarded planner chooses among. What is left to it is what only the user's words can settle."""

from evaluation.arena.public import Knowledge, View, before_writing, forced
from evaluation.arena.understanding.legal import legal_calls
from evaluation.arena.understanding.numbers import numbers_in
from router_mcp.proposals.calls import Call


def _grounded_values(known: Knowledge, device: str) -> set[int]:
    """A number that the user said, the device's value moved by that, or another device's value."""
    said = {number for text in known.said for number in numbers_in(text)}
    moved = {known.states[device]["value"] + step for number in said for step in (number, -number)}
    return said | moved | {state["value"] for other, state in known.states.items() if other != device}


def _writes(view: View, known: Knowledge, device: str) -> list[Call]:
    domain = known.states[device]["domain"]
    return [view.call(domain, device=device, value=value) for value in sorted(_grounded_values(known, device))]


def guarded_calls(view: View) -> list[Call]:
    """The legal calls, less those that break a rule of conduct, tell nothing new, or write an invented value."""
    known = Knowledge.of(view)
    if proven := forced(view, known):
        return [proven]
    calls = [view.call("clarify", about=about) for about in ("device", "value") if about not in known.asked]
    for device in known.labels:
        first = before_writing(view, known, device)
        calls += [first] if first else _writes(view, known, device)
    if known.states:
        calls.append(view.call("finish"))
    # Any answer of the user's may have called the task off.
    if len(known.said) > 1:
        calls.append(view.call("refuse"))
    return [call for call in legal_calls(view) if call in calls]
