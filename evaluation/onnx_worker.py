"""A model in a process without torch, so that its peak memory is the model's. `onnx_scoring` starts it.

The first line of stdin is a `Setup`. Each further line is a `Question`, and gets an `Answer` on stdout.
"""

import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from tokenizers import Tokenizer

from evaluation.onnx_reader import OnnxReader
from router_mcp.errors import run_command
from router_mcp.release.manifest import TOKENIZER
from training.machine import peak_memory_mb

TIME_EVERY = 10


@dataclass(frozen=True)
class Setup:
    """Every prompt starts with `prefix`, and goes on after it."""

    folder: str
    prefix: list[int]
    stops: list[int]


@dataclass(frozen=True)
class Question:
    prompt: list[int]
    answers: list[list[int]]
    longest_reply: int


@dataclass(frozen=True)
class Answer:
    """`tokens`, and a timed row's `seconds`, are by mode. Each mode counts the prompt, less the prefix."""

    likelihoods: list[float]
    reply: list[int]
    seconds: dict[str, float]
    tokens: dict[str, int]
    peak_memory_mb: float


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._reader = setup, OnnxReader(Path(setup.folder))
        self._tokenizer = Tokenizer.from_file(str(Path(setup.folder, TOKENIZER)))
        self._reader.read(setup.prefix)

    def answer(self, question: Question, *, timed: bool) -> Answer:
        if timed:
            # Else its time would depend on how much it happens to share with the row before.
            self._reader.rewind(len(self._setup.prefix))
        started = time.perf_counter()
        self._reader.read(question.prompt)
        read = time.perf_counter()
        likelihoods = self._reader.likelihoods(question.prompt, question.answers)
        scored = time.perf_counter()
        reply = self._generate(question)
        seconds = {"score": scored - started, "generate": read - started + time.perf_counter() - scored}
        new = len(question.prompt) - len(self._setup.prefix)
        tokens = {"score": new + sum(map(len, question.answers)), "generate": new + len(reply)}
        return Answer(likelihoods, reply, seconds if timed else {}, tokens, peak_memory_mb())

    def _generate(self, question: Question) -> list[int]:
        """A reply is cut off once it can't become an answer, since it is then invalid however it goes on."""
        names = [name.strip() for name in self._tokenizer.decode_batch(question.answers)]
        reply: list[int] = []
        while len(reply) < question.longest_reply:
            reply.append(int(self._reader.next_logits(question.prompt + reply).argmax()))
            # A token may end within a character.
            so_far = self._tokenizer.decode(reply).strip().rstrip("\N{REPLACEMENT CHARACTER}")
            if reply[-1] in self._setup.stops or not any(name.startswith(so_far) for name in names):
                break
        return reply


def serve() -> None:
    worker = Worker(Setup(**json.loads(sys.stdin.readline())))
    for number, line in enumerate(sys.stdin):
        answer = worker.answer(Question(**json.loads(line)), timed=number % TIME_EVERY == 0)
        print(json.dumps(asdict(answer)), flush=True)


if __name__ == "__main__":
    sys.exit(run_command("onnxruntime", serve))
