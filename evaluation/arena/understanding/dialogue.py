"""A view as a short conversation. Each step only adds to it, so a model never has to read its beginning again."""

from collections.abc import Callable, Iterable, Mapping

from evaluation.arena.public import Knowledge, View
from evaluation.arena.wording import ACTIONS
from evaluation.arena.world import TOOLS, Result
from router_mcp.engines.chat import Messages
from router_mcp.proposals.calls import Call
from router_mcp.selection.models.plain import inert

POLICY = "Inspect a device before setting it, and check every write. Never guess. Answer with one of these:"
# What a true and a false flag are called. Words take fewer tokens than JSON.
_FLAGS = {
    "shared": ("shared", "private"),
    "ready": ("ready", "not ready"),
    "allowed": ("allowed", "forbidden"),
    "consent": ("consent given", "consent denied"),
}


def _writer(view: View, labels: Mapping[str, str]) -> Callable[[Call | None], str]:
    """Gives a call's text, such as `Set a home device: porch fridge 40`.

    A tool goes by its description and a device by its label. A name or an id would have to be learnt by heart, or
    looked up in the prompt, which small models learn slowly.
    """
    descriptions = {name: _description(action) for name, action in zip(view.tool_names, ACTIONS, strict=True)}

    def text(call: Call | None) -> str:
        if not call:
            return "?"
        values = (labels.get(value, value) if name == "device" else value for name, value in call.arguments.items())
        return _call_text(descriptions.get(call.name, call.name), values)

    return text


def by_text(view: View, calls: Iterable[Call]) -> dict[str, Call]:
    text = _writer(view, Knowledge.of(view).labels)
    return {text(call): call for call in calls}


def text_of(view: View, call: Call | None) -> str:
    return _writer(view, Knowledge.of(view).labels)(call)


def _description(action: str) -> str:
    return TOOLS[action][0].removesuffix(".")


def _call_text(description: str, arguments: Iterable[object]) -> str:
    return f"{description}: {' '.join(map(str, arguments))}".removesuffix(": ")


def _result_text(result: Result, labels: Mapping[str, str]) -> str:
    def part(name: str, value: object) -> str:
        if name in _FLAGS:
            return _FLAGS[name][not value]
        if name == "user":
            return f"user: {value}" if value else "no answer"
        return str(value) if name in ("domain", "status", "operation", *labels) else f"{name} {value}"

    return ", ".join(part(name, value) for name, value in result.items())


def conversation(view: View) -> Messages:
    tools = (_call_text(_description(action), TOOLS[action][1]) for action in ACTIONS)
    turns = [("system", "\n".join([POLICY, *tools])), ("user", inert(view.instruction))]
    labels = Knowledge.of(view).labels
    text = _writer(view, labels)
    for step in view.steps:
        turns += [("assistant", inert(text(step.call))), ("user", inert(_result_text(step.result, labels)))]
    return [{"role": role, "content": content} for role, content in turns]
