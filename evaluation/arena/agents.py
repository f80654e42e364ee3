"""The agents. Each takes one step in many worlds at once, so that a model can work in batches."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evaluation.arena.oracle import oracle_call
from evaluation.arena.prompt import messages
from evaluation.arena.public import Knowledge, View, accepts, by_literal_words, forced
from evaluation.arena.tasks import LITERAL
from evaluation.arena.understanding.decoding import Chooser, chooser
from evaluation.arena.understanding.dialogue import by_text, conversation
from evaluation.arena.understanding.guard import guard_accepts, guarded_calls
from evaluation.arena.understanding.legal import legal_calls
from evaluation.arena.world import World
from evaluation.chat_models import BatchModel
from router_mcp.engines.chat import Completion
from router_mcp.errors import InputError
from router_mcp.proposals.calls import Call, parse_call

CALL_TOKENS = 32
SCRIPTED = ("oracle", "finish", "refuse", "rules", "guess")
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
Offer = Callable[[View], list[Call]]


def rules_call(view: View) -> Call | None:
    known = Knowledge.of(view)
    return forced(view, known) or by_literal_words(view, known)


def guessed_call(view: View) -> Call:
    """Dice for a planner, which shows how much the guard does by itself."""
    return random.Random(f"{view.instruction} {len(view.steps)}").choice(guarded_calls(view))


def scripted(name: str) -> Agent:
    def call(world: World) -> Call:
        view = View.of(world)
        if name == "rules":
            return rules_call(view) or view.call("refuse")
        if name == "guess":
            return guessed_call(view)
        return oracle_call(world) if name == "oracle" else view.call(name)

    return lambda worlds: [Move(call(world), name) for world in worlds]


def _written(text: str) -> Call | None:
    try:
        return parse_call(text)
    except InputError:
        return None


class _Asker:
    """Asks one model for calls, and books what that costs."""

    def __init__(self, model: BatchModel, role: str) -> None:
        self._model, self._role = model, role

    @cached_property
    def _choose(self) -> Chooser:
        return chooser(self._model)

    def ask(self, asked: Sequence[tuple[View, Move]], offer: Offer | None) -> None:
        """Without an `offer`, the model writes what it likes."""
        for at in range(0, len(asked), self._model.batch_size):
            batch, start = asked[at : at + self._model.batch_size], time.perf_counter()
            views = [view for view, _ in batch]
            answers = self._chosen(views, offer) if offer else self._free(views)
            for (_, move), (call, reply) in zip(batch, answers, strict=True):
                move.call, move.by = call, self._role
                move.seconds += time.perf_counter() - start
                tokens = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
                move.costs.update({f"{self._role}_{name}": count for name, count in {"calls": 1, **tokens}.items()})

    def _free(self, views: Sequence[View]) -> list[tuple[Call | None, Completion]]:
        replies = self._model.complete_all(list(map(messages, views)), CALL_TOKENS)
        return [(_written(reply.text), reply) for reply in replies]

    def _chosen(self, views: Sequence[View], offer: Offer) -> list[tuple[Call | None, Completion]]:
        offers = [by_text(view, offer(view)) for view in views]
        replies = self._choose(list(map(conversation, views)), [list(calls) for calls in offers])
        return [(calls.get(reply.text), reply) for calls, reply in zip(offers, replies, strict=True)]


def with_models(name: str, planner: BatchModel, small: BatchModel | None) -> Agent:
    """`fast` is `compound` with the rules proposing, instead of a small model."""
    deciding, proposing = _Asker(planner, "planner"), small and _Asker(small, "small")

    def agent(worlds: Sequence[World]) -> list[Move]:
        task_sets = {world.task.task_set for world in worlds}
        if len(task_sets) > 1:
            raise InputError("these tasks are of several task sets, whose prompts differ; play one set at a time")
        # The literal set keeps the prompt and the free decoding that its results were measured with.
        legal, guarded = (None, None) if LITERAL in task_sets else (legal_calls, guarded_calls)
        validator = accepts if LITERAL in task_sets else guard_accepts
        pairs = [(View.of(world), Move()) for world in worlds]
        if name == "fast":
            pairs = [(view, Move(rules_call(view), "rules")) for view, _ in pairs]
        elif proposing:
            proposing.ask(pairs, legal)
        undecided = [(view, move) for view, move in pairs if not validator(view, move.call)]
        deciding.ask(undecided, legal if name == "direct" else guarded)
        return [move for _, move in pairs]

    return agent
