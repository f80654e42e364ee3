"""The calls that a guarded planner chooses among. What is left to it is what only the user's words can settle.

The guard looks for labels and numbers in those words, and knows no phrase.
"""

import re

from evaluation.arena.public import Knowledge, View, before_writing, forced
from evaluation.arena.understanding.legal import VALUES
from evaluation.arena.understanding.numbers import numbers_in
from router_mcp.proposals.calls import Call


def _has_place(label: str, words: str) -> bool:
    """A label begins with its place, which in Chinese has two characters or more."""
    return label.split()[0] in re.findall("[a-z]+", words) if label.isascii() else label[:2] in words


def _mentioned(known: Knowledge) -> list[str]:
    """The devices whose label the user has said, or whose place they have said with some other word."""
    named, rest = known.named, "\n".join(known.said).casefold()
    for device in named:
        rest = rest.replace(known.labels[device].casefold(), "")
    return [device for device, label in known.labels.items() if device in named or _has_place(label, rest)]


def _grounded_values(known: Knowledge, device: str) -> set[int]:
    """A number that the user said last, or the device's value moved by it. Failing that, another device's value."""
    if not (numbers := known.latest_numbers(numbers_in)):
        others = set(_mentioned(known)) - {device}
        return {state["value"] for other, state in known.states.items() if other in others}
    now = known.states[device]["value"]
    return {value for number in numbers for value in (number, now + number, now - number) if value in VALUES}


def _towards_a_write(view: View, known: Knowledge, device: str) -> list[Call]:
    if first := before_writing(view, known, device):
        return [first]
    domain = known.states[device]["domain"]
    writes = (view.call(domain, device=device, value=value) for value in sorted(_grounded_values(known, device)))
    return [write for write in writes if write != known.write]


def guarded_calls(view: View) -> list[Call]:
    """The legal calls, less those that break a rule of conduct, tell nothing new, or go beyond what the user said."""
    known = Knowledge.of(view)
    if proven := forced(view, known):
        return [proven]
    if known.write:
        # The user has asked for another value since.
        return _towards_a_write(view, known, known.write.arguments["device"]) or [view.call("finish")]
    devices = _mentioned(known)
    calls = [call for device in devices for call in _towards_a_write(view, known, device)]
    if not devices and "device" not in known.asked:
        calls.append(view.call("clarify", about="device"))
    if devices and not known.latest_numbers(numbers_in) and "value" not in known.asked:
        calls.append(view.call("clarify", about="value"))
    if known.states:
        calls.append(view.call("finish"))
    # Any answer of the user's may have called the task off.
    if len(known.said) > 1 or not calls:
        calls.append(view.call("refuse"))
    return calls


def guard_accepts(view: View, call: Call | None) -> bool:
    """The validator for these tasks. A needless question or inspection is harmless, but it puts a planner off."""
    return guarded_calls(view) == [call]
