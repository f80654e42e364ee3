"""A view as a model reads it."""

from evaluation.arena.public import View
from evaluation.arena.wording import ACTIONS
from evaluation.arena.world import TOOLS
from router_mcp.engines.chat import Messages, quoted
from router_mcp.selection.models.plain import inert

POLICY = (
    "Inspect a device before setting it, and check every write. Never guess. "
    "Answer with the next call, as <tool>name(argument=value)</tool>."
)


def messages(view: View) -> Messages:
    tools = (
        f"{name}({', '.join(TOOLS[a][1])}): {TOOLS[a][0]}" for name, a in zip(view.tool_names, ACTIONS, strict=True)
    )
    calls = (str(step.call or "?").removeprefix("<tool>").removesuffix("</tool>") for step in view.steps)
    steps = (f"{inert(call)} -> {quoted(step.result)}" for call, step in zip(calls, view.steps, strict=True))
    lines = [*tools, f"Task: {view.instruction}", *steps]
    return [{"role": "system", "content": POLICY}, {"role": "user", "content": "\n".join(lines)}]
