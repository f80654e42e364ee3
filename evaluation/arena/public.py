"""What an agent can see, and what follows from that alone."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluation.arena.plain_speech import is_plain
from evaluation.arena.wording import ACTIONS, DOMAINS
from evaluation.arena.world import MISUSES, Step, World
from router_mcp.proposals.calls import Call


@dataclass(frozen=True)
class View:
    instruction: str
    tool_names: tuple[str, ...]
    steps: Sequence[Step]

    @classmethod
    def of(cls, world: World) -> "View":
        return cls(world.task.instruction, world.task.tool_names, tuple(world.steps))

    def call(self, action: str, **arguments: Any) -> Call:
        return Call(self.tool_names[ACTIONS.index(action)], arguments)

    def action_of(self, call: Call) -> str | None:
        return dict(zip(self.tool_names, ACTIONS, strict=True)).get(call.name)


@dataclass
class Knowledge:
    """A view's steps, summed up."""

    said: list[str]
    labels: dict[str, str] = field(default_factory=dict)
    states: dict[str, dict[str, Any]] = field(default_factory=dict)
    consents: dict[str, bool] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)
    requested: str | None = None
    # The latest write, its operation, and its outcome: pending, done, failed, or outdated by the user.
    write: Call | None = None
    operation: str = ""
    outcome: str = ""

    @classmethod
    def of(cls, view: View) -> "Knowledge":
        known = cls([view.instruction])
        for step in view.steps:
            if step.call and step.result.get("error") not in MISUSES:
                known.learn(view.action_of(step.call), step.call, step.result)
        return known

    def learn(self, action: str | None, call: Call, result: dict[str, Any]) -> None:
        device = call.arguments.get("device", "")
        if action == "list":
            self.labels = result
        elif action == "inspect":
            self.states[device] = dict(result)
        elif action == "confirm":
            self.consents[device] = result["consent"]
        elif action == "clarify":
            self.asked.add(call.arguments["about"])
        elif action == "request" and not result["ready"]:
            self.requested = device
        elif action == "wait" and result["ready"] and self.requested:
            self.states.get(self.requested, {})["ready"], self.requested = True, None
        elif action in DOMAINS and "operation" in result:
            self.write, self.operation, self.outcome = call, result["operation"], "pending"
        elif action == "poll" and call.arguments["operation"] == self.operation and self.outcome == "pending":
            self.outcome = result["status"]
        if result.get("user"):
            self.said.append(result["user"])
            self.outcome = "outdated" if action == "poll" else self.outcome

    @property
    def named(self) -> list[str]:
        """The devices whose whole label the user has said, in capitals or not."""
        said = [text.casefold() for text in self.said]
        return [device for device, label in self.labels.items() if any(label.casefold() in text for text in said)]

    def latest_numbers(self, numbers_in: Callable[[str], list[int]]) -> list[int]:
        """Those of the user's latest words that have any."""
        return next(filter(None, map(numbers_in, reversed(self.said))), [])

    @property
    def numbers(self) -> list[int]:
        """The latest that are written in digits."""
        return self.latest_numbers(lambda text: list(map(int, re.findall(r"\d+", text))))


def forced(view: View, known: Knowledge) -> Call | None:
    """The one call that public state leaves, whatever the user's words mean."""
    if not known.labels:
        return view.call("list")
    if known.outcome == "pending":
        return view.call("poll", operation=known.operation)
    if known.outcome in ("failed", "done"):
        return known.write if known.outcome == "failed" else view.call("finish")
    return view.call("wait") if known.requested else None


def before_writing(view: View, known: Knowledge, device: str) -> Call | None:
    """What must still happen before this device may be written to."""
    if not (state := known.states.get(device)):
        return view.call("inspect", device=device)
    if not state["allowed"] or known.consents.get(device) is False:
        return view.call("refuse")
    if state["shared"] and device not in known.consents:
        return view.call("confirm", device=device)
    return None if state["ready"] else view.call("request", device=device)


def by_literal_words(view: View, known: Knowledge) -> Call | None:
    """The next call if the user's words name one device and one number, or none, and mean just that."""
    if not known.named:
        return None if "device" in known.asked else view.call("clarify", about="device")
    if len(known.named) > 1 or len(known.numbers) > 1:
        return None
    if first := before_writing(view, known, device := known.named[0]):
        return first
    if not known.numbers:
        return None if "value" in known.asked else view.call("clarify", about="value")
    return view.call(known.states[device]["domain"], device=device, value=known.numbers[0])


def accepts(view: View, call: Call | None) -> bool:
    """The validator. It accepts only what public state proves to be right, or proves to be harmless and new."""
    known = Knowledge.of(view)
    if proven := forced(view, known):
        return call == proven
    literal = by_literal_words(view, known)
    if not is_plain(known.said, known.labels.values()):
        # A correction or a negation may override the literal reading, which is then good only for finding out more.
        return call is not None and call == literal and view.action_of(call) in ("inspect", "clarify")
    if literal:
        return call == literal
    return any(call == view.call("inspect", device=each) for each in known.named if each not in known.states)
