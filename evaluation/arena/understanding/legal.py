"""The calls that a model chooses among."""

from itertools import product
from typing import Any

from evaluation.arena.public import Knowledge, View
from evaluation.arena.wording import ACTIONS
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
