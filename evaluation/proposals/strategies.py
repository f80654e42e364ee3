"""`direct`, `hierarchical` and `routed`. None of them runs anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from router_mcp import InputError, Router, Tool, Turn
from router_mcp.engines.chat import ChatModel, quoted
from router_mcp.proposals.calls import Call, parse_call
from router_mcp.proposals.proposal import Proposal, check, properties_of, required_of
from router_mcp.proposals.routed import conversation, propose_routed, signature
from router_mcp.selection.inputs import NONE

CALL_TOKENS, CATEGORY_TOKENS = 64, 8
_SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
_CALL_ROLE = (
    "Answer with one call, written as <tool>name(argument=value)</tool>. Leave out any value that the user has not "
    "given. If no tool fits, answer <tool>none()</tool>."
)


@dataclass(frozen=True)
class Proposed:
    """`text` is the call as the model wrote it, before any check."""

    proposal: Proposal
    text: str


def _sample_call(tool: Tool) -> Call:
    def sample(schema: Any) -> Any:
        schema = schema if isinstance(schema, dict) else {}
        return (schema.get("enum") or [_SAMPLES.get(str(schema.get("type")), "…")])[0]

    return Call(tool.name, {name: sample(properties_of(tool).get(name)) for name in required_of(tool)})


def direct(model: ChatModel, tools: Sequence[Tool], request: str, history: Sequence[Turn]) -> Proposed:
    messages = [{"role": "system", "content": _CALL_ROLE}]
    # Each tool comes with a sample call. A small model would copy a lone example, whatever is asked.
    for tool in tools:
        messages += [
            {"role": "user", "content": f"Tool: {signature(tool)}"},
            {"role": "assistant", "content": str(_sample_call(tool))},
        ]
    text = model.complete([*messages, {"role": "user", "content": conversation(request, history)}], CALL_TOKENS).text
    try:
        return Proposed(check(parse_call(text), tools, request, history), text)
    except InputError as error:
        return Proposed(Proposal("invalid", problem=str(error)), text)


def hierarchical(model: ChatModel, tools: Sequence[Tool], request: str, history: Sequence[Turn]) -> Proposed:
    """A tool's category is its server."""
    categories = {
        name: [tool for tool in tools if (tool.server or "tools") == name]
        for name in dict.fromkeys(tool.server or "tools" for tool in tools)
    }
    listed = (f"{quoted(name)}: {quoted(' '.join(t.description for t in own))}" for name, own in categories.items())
    role = "\n".join(["Name the category whose tools can carry out the request, or none.", *listed])
    messages = [{"role": "system", "content": role}, {"role": "user", "content": conversation(request, history)}]
    chosen = model.complete(messages, CATEGORY_TOKENS, {"enum": [*categories, NONE]}).text.strip('" ')
    if chosen in categories:
        return direct(model, categories[chosen], request, history)
    return Proposed(
        Proposal("none") if chosen == NONE else Proposal("invalid", problem="no such category"),
        f"<tool>{chosen}()</tool>",
    )


def routed(router: Router, model: ChatModel, tools: Sequence[Tool], request: str, history: Sequence[Turn]) -> Proposed:
    selection = router.select(request, tools, history)
    if selection.selected_tool == NONE:
        return Proposed(Proposal("none"), "<tool>none()</tool>")
    proposal = propose_routed(model, selection.candidates[0].tool, request, history)
    return Proposed(proposal, str(proposal.call))
