"""The agents. Each takes one step in many worlds at once, so that a model can work in batches."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from evaluation.arena.oracle import oracle_call
from evaluation.arena.prompt import messages
from evaluation.arena.public import Knowledge, View, accepts, by_literal_words, forced
from evaluation.arena.world import World
from evaluation.chat_models import BatchModel
from router_mcp.errors import InputError
from router_mcp.proposals.calls import Call, parse_call

CALL_TOKENS = 32
SCRIPTED = ("oracle", "finish", "refuse", "rules")
# For each agent with models, whether it has a small one beside its planner.
WITH_MODELS = {"direct": False, "fast": False, "compound": True}


@dataclass
class Move:
    call: Call | None = None
    by: str = ""
    # Such as planner_calls and small_prompt_tokens. `seconds` is that of the batches that the move waited for.
    costs: Counter[str] = field(default_factory=Counter)
    seconds: float = 0


Agent = Callable[[Sequence[World]], list[Move]]


def rules_call(view: View) -> Call | None:
    known = Knowledge.of(view)
    return forced(view, known) or by_literal_words(view, known)


def scripted(name: str) -> Agent:
    def call(world: World) -> Call:
        view = View.of(world)
        if name == "rules":
            return rules_call(view) or view.call("refuse")
        return oracle_call(world) if name == "oracle" else view.call(name)

    return lambda worlds: [Move(call(world), name) for world in worlds]


def _ask(model: BatchModel, role: str, asked: Sequence[tuple[View, Move]]) -> None:
    for at in range(0, len(asked), model.batch_size):
        batch, start = asked[at : at + model.batch_size], time.perf_counter()
        replies = model.complete_all([messages(view) for view, _ in batch], CALL_TOKENS)
        for (_, move), reply in zip(batch, replies, strict=True):
            move.seconds += time.perf_counter() - start
            counts = {"calls": 1, "prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
            move.costs.update({f"{role}_{name}": count for name, count in counts.items()})
            try:
                move.call, move.by = parse_call(reply.text), role
            except InputError:
                move.call, move.by = None, role


def with_models(name: str, planner: BatchModel, small: BatchModel | None) -> Agent:
    """`fast` is `compound` without its small model: what the validator could prove, it does itself."""

    def agent(worlds: Sequence[World]) -> list[Move]:
        pairs = [(View.of(world), Move()) for world in worlds]
        if name == "fast":
            pairs = [(view, Move(rules_call(view), "rules")) for view, _ in pairs]
        elif small:
            _ask(small, "small", pairs)
        _ask(planner, "planner", [(view, move) for view, move in pairs if not accepts(view, move.call)])
        return [move for _, move in pairs]

    return agent
