"""llama.cpp in a process without torch, so that its peak memory is the model's. `llama_scoring` starts it.

The first line of stdin is a `Setup`. Each further line is a `Question`, and gets an `Answer` on stdout.
"""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from router_mcp.errors import run_command
from router_mcp.selection.models.interface import Floats
from training.machine import peak_memory_mb

# llama.cpp's sequences. Each offered answer has one of its own, from FIRST_ANSWER on.
PREFIX, PROMPT, FIRST_ANSWER = 0, 1, 2


@dataclass(frozen=True)
class Setup:
    """Every prompt starts with `prefix`, and goes on after it. `tokens` and `answers` are the most that a row needs."""

    file: str
    prefix: list[int]
    stops: list[int]
    tokens: int
    answers: int


@dataclass(frozen=True)
class Question:
    prompt: list[int]
    answers: list[list[int]]
    longest_reply: int


@dataclass(frozen=True)
class Answer:
    """`seconds` and `tokens` are by mode. Each mode counts the shared read of the prompt, and neither the prefix."""

    likelihoods: list[float]
    reply: list[int]
    seconds: dict[str, float]
    tokens: dict[str, int]
    peak_memory_mb: float


def _log_likelihoods(logits: Floats, tokens: Sequence[int]) -> Floats:
    shifted = logits - logits.max()
    return shifted[list(tokens)] - np.log(np.exp(shifted).sum())


class Worker:
    def __init__(self, setup: Setup) -> None:
        # Imported here, so that the records above can be used without the llama extra.
        from router_mcp.engines.llama import Llama, Step

        self._setup, self._step = setup, Step
        self._llama = Llama(Path(setup.file), tokens=setup.tokens, sequences=FIRST_ANSWER + setup.answers)
        if setup.prefix:
            self._read(setup.prefix, 0, PREFIX)

    def answer(self, question: Question) -> Answer:
        known, started = len(self._setup.prefix), time.perf_counter()
        self._llama.forget(PROMPT)
        self._llama.share(PREFIX, PROMPT)
        first = self._read(question.prompt[known:], known, PROMPT)
        read = time.perf_counter()
        # Scoring comes first, since generating adds its reply to the prompt's sequence.
        likelihoods = self._score(question, first)
        scored = time.perf_counter()
        reply = self._generate(question, first)
        seconds = {"score": scored - started, "generate": read - started + time.perf_counter() - scored}
        new = len(question.prompt) - known
        tokens = {"score": new + sum(map(len, question.answers)), "generate": new + len(reply)}
        return Answer(likelihoods, reply, seconds, tokens, peak_memory_mb())

    def _read(self, tokens: Sequence[int], start: int, sequence: int) -> Floats:
        """The logits of the token that follows."""
        last = len(tokens) - 1
        steps = [self._step(token, start + at, [sequence], at == last) for at, token in enumerate(tokens)]
        return self._llama.read(steps)[last].copy()

    def _score(self, question: Question, first: Floats) -> list[float]:
        answers, start = question.answers, len(question.prompt)
        scores = _log_likelihoods(first, [answer[0] for answer in answers])
        sequences = range(FIRST_ANSWER, FIRST_ANSWER + len(answers))
        for sequence in sequences:
            self._llama.share(PROMPT, sequence)
        places = [(which, at) for which, answer in enumerate(answers) for at in range(len(answer) - 1)]
        steps = [self._step(answers[which][at], start + at, [sequences[which]], True) for which, at in places]
        for (which, at), logits in zip(places, self._llama.read(steps).values(), strict=True):
            scores[which] += _log_likelihoods(logits, [answers[which][at + 1]])[0]
        self._llama.forget(*sequences)
        return scores.tolist()

    def _generate(self, question: Question, first: Floats) -> list[int]:
        reply = [int(first.argmax())]
        while reply[-1] not in self._setup.stops and len(reply) < question.longest_reply:
            reply.append(int(self._read(reply[-1:], len(question.prompt) + len(reply) - 1, PROMPT).argmax()))
        return reply


def serve() -> None:
    worker = Worker(Setup(**json.loads(sys.stdin.readline())))
    for line in sys.stdin:
        print(json.dumps(asdict(worker.answer(Question(**json.loads(line))))), flush=True)


if __name__ == "__main__":
    sys.exit(run_command("llama.cpp", serve))
