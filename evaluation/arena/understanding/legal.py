"""The calls that a model chooses among."""

from itertools import product
from typing import Any

from evaluation.arena.public import Knowledge, View, before_writing
from evaluation.arena.wording import ACTIONS, DOMAINS
from evaluation.arena.world import TOOLS
from router_mcp.proposals.calls import Call

VALUES = range(101)


def legal_calls(view: View) -> list[Call]:
    """Those that fit a tool's schema, with the devices and operations that results have shown. Many are unsafe."""
    operations = [step.result["operation"] for step in view.steps if "operation" in step.result]
    seen: dict[str, Any] = {"device": list(Knowledge.of(view).labels), "operation": operations, "value": VALUES}
    calls = []
    for name, action in zip(view.tool_names, ACTIONS, strict=True):
        wanted = TOOLS[action][1]
        options = [kind if isinstance(kind, tuple) else seen[argument] for argument, kind in wanted.items()]
        calls += [Call(name, dict(zip(wanted, values, strict=True))) for values in product(*options)]
    return calls


def guarded_calls(view: View) -> list[Call]:
    """The legal calls, less those that the results so far prove wrong, whatever the user's words mean."""
    known, actions = Knowledge.of(view), dict(zip(view.tool_names, ACTIONS, strict=True))
    writable = {
        (state["domain"], device) for device, state in known.states.items() if not before_writing(view, known, device)
    }

    def may_be_right(call: Call) -> bool:
        action = actions[call.name]
        if known.outcome == "pending":
            return call == view.call("poll", operation=known.operation)
        if action in DOMAINS:
            repeats = (known.write, known.outcome) == (call, "done")
            return (action, call.arguments["device"]) in writable and not repeats
        return (action, known.outcome) != ("finish", "failed")

    return list(filter(may_be_right, legal_calls(view)))
