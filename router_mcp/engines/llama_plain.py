"""The plain layout on llama.cpp, for any instruction-tuned GGUF: the likelihood of each offered name, and of `none`."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from router_mcp.engines.llama import Llama, Step
from router_mcp.errors import ModelError
from router_mcp.selection.inputs import NONE, Tool, Turn
from router_mcp.selection.models.interface import Floats
from router_mcp.selection.models.plain import inert, plain_messages
from router_mcp.selection.models.small_model import Scores
from router_mcp.selection.result import shorten
from router_mcp.selection.text import request_text

CONTEXT_TOKENS, MOST_ANSWERS = 8_192, 32


def _log_softmax(logits: Floats, token: int) -> float:
    largest = logits.max()
    return float(logits[token] - largest - np.log(np.exp(logits - largest).sum()))


class LlamaPlain:
    def __init__(self, file: Path) -> None:
        self._llama, self._lock = Llama(file, tokens=CONTEXT_TOKENS, sequences=1 + MOST_ANSWERS), threading.Lock()
        if not (template := self._llama.chat_template()):
            raise ModelError(f"{file} has no chat template; use an instruction-tuned model")
        # The template came with the file, so it runs in a sandbox.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        try:
            self._template = sandbox.from_string(template, self._llama.marks())
            self.prompt("?", (), ())
        except Exception as error:  # a template can raise anything
            raise ModelError(f"the chat template of {file} fails ({error!s:.200}); use another model") from error

    def prompt(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> list[int]:
        tools = [replace(tool, description=shorten(tool.description)) for tool in shortlist]
        messages = plain_messages(request_text(request), history, tools)
        text = self._template.render(messages=messages, add_generation_prompt=True, enable_thinking=False)
        return self._llama.encode(text, special=True)

    def warm(self, tool: Tool) -> bool:
        return False

    def read_prompt(self, prompt: Sequence[int]) -> Floats:
        """The logits of the answer's first token."""
        self._llama.forget(*range(1 + MOST_ANSWERS))
        steps = [Step(token, at, [0], at == len(prompt) - 1) for at, token in enumerate(prompt)]
        return self._llama.read(steps)[len(prompt) - 1].copy()

    def score(self, request: str, history: Sequence[Turn], shortlist: Sequence[Tool]) -> Scores:
        llama, prompt = self._llama, self.prompt(request, history, shortlist)
        answers = [[*llama.encode(name), llama.end_of_turn()] for name in (*(inert(t.name) for t in shortlist), NONE)]
        steps = [(place, at) for place, answer in enumerate(answers) for at in range(len(answer) - 1)]
        with self._lock:
            first = self.read_prompt(prompt)
            scores = np.array([_log_softmax(first, answer[0]) for answer in answers], np.float32)
            for place in range(len(answers)):
                llama.share(0, 1 + place)
            logits = llama.read([Step(answers[place][at], len(prompt) + at, [1 + place], True) for place, at in steps])
            for (place, at), each in zip(steps, logits.values(), strict=True):
                scores[place] += _log_softmax(each, answers[place][at + 1])
        return Scores(scores - np.logaddexp.reduce(scores), np.zeros(len(shortlist), np.float32))
