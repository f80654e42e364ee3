"""A view as a short conversation. Each step only adds to it, so a model never has to read its beginning again."""

from evaluation.arena.public import View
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


def call_text(call: Call | None) -> str:
    """Such as `set_home kd 40`."""
    return " ".join(map(str, [call.name, *call.arguments.values()])) if call else "?"


def _result_text(result: Result) -> str:
    def part(name: str, value: object) -> str:
        if name in _FLAGS:
            return _FLAGS[name][not value]
        if name == "user":
            return f"user: {value}" if value else "no answer"
        return str(value) if name in ("domain", "status", "operation") else f"{name} {value}"

    return ", ".join(part(name, value) for name, value in result.items())


def _tool_text(name: str, action: str) -> str:
    """The name follows what the tool does, and begins a line, so that it has the tokens that it has in an answer."""
    description, arguments = TOOLS[action]
    return " ".join([f"{description.removesuffix('.')}:\n{name}", *arguments])


def conversation(view: View) -> Messages:
    tools = map(_tool_text, view.tool_names, ACTIONS)
    turns = [("system", "\n".join([POLICY, *tools])), ("user", inert(view.instruction))]
    for step in view.steps:
        turns += [("assistant", inert(call_text(step.call))), ("user", inert(_result_text(step.result)))]
    return [{"role": role, "content": content} for role, content in turns]
