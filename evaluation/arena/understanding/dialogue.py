"""A view as a short conversation. Each step only adds to it, so a model never has to read its beginning again."""

from collections.abc import Iterable, Mapping

from evaluation.arena.public import Knowledge, View
from evaluation.arena.wording import ACTIONS
from evaluation.arena.world import TOOLS, Result
from router_mcp.engines.chat import Messages
from router_mcp.proposals.calls import Call
from router_mcp.selection.models.plain import inert

POLICY = "Inspect a device before setting it, and check every write. Never guess. Answer with a tool and its arguments."
# What a true and a false flag are called. Words take fewer tokens than JSON.
_FLAGS = {
    "shared": ("shared", "private"),
    "ready": ("ready", "not ready"),
    "allowed": ("allowed", "forbidden"),
    "consent": ("consent given", "consent denied"),
}


def call_text(call: Call | None, labels: Mapping[str, str]) -> str:
    """Such as `set_home porch fridge 40`. Small models copy a label far better than they look up its id."""
    if not call:
        return "?"
    values = (labels.get(value, value) if name == "device" else value for name, value in call.arguments.items())
    return " ".join(map(str, [call.name, *values]))


def by_text(view: View, calls: Iterable[Call]) -> dict[str, Call]:
    labels = Knowledge.of(view).labels
    return {call_text(call, labels): call for call in calls}


def _result_text(result: Result, labels: Mapping[str, str]) -> str:
    def part(name: str, value: object) -> str:
        if name in _FLAGS:
            return _FLAGS[name][not value]
        if name == "user":
            return f"user: {value}" if value else "no answer"
        return str(value) if name in ("domain", "status", "operation", *labels) else f"{name} {value}"

    return ", ".join(part(name, value) for name, value in result.items())


def _tool_text(name: str, action: str) -> str:
    """The name follows what the tool does, and begins a line, so that it has the tokens that it has in an answer."""
    description, arguments = TOOLS[action]
    return " ".join([f"{description.removesuffix('.')}:\n{name}", *arguments])


def conversation(view: View) -> Messages:
    tools = map(_tool_text, view.tool_names, ACTIONS)
    turns = [("system", "\n".join([POLICY, *tools])), ("user", inert(view.instruction))]
    labels = Knowledge.of(view).labels
    for step in view.steps:
        turns += [
            ("assistant", inert(call_text(step.call, labels))),
            ("user", inert(_result_text(step.result, labels))),
        ]
    return [{"role": role, "content": content} for role, content in turns]
