"""What a chat endpoint wants in a request. They differ, even between models, and say so only by refusing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

# On top of the tokens for the answer, for a model that thinks even when asked not to.
THINKING_TOKENS = 4096


@dataclass(frozen=True)
class Dialect:
    """In each tuple, the first is in use, and the rest are for when it is refused. An empty one sends nothing."""

    limit_names: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    temperatures: tuple[int, ...] = (0,)
    strictness: tuple[bool, ...] = (True, False)
    thinks: bool = False
    efforts: tuple[str, ...] = ("none", "low")
    template_options: tuple[str, ...] = ("enable_thinking",)

    def parameters(self, max_tokens: int, schema: Mapping[str, Any] | None) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if self.temperatures:
            parameters["temperature"] = self.temperatures[0]
        if self.limit_names:
            parameters[self.limit_names[0]] = max_tokens + (THINKING_TOKENS if self.thinks else 0)
        if schema is not None and self.strictness:
            named = {"name": "answer", "strict": self.strictness[0], "schema": schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": named}
        # Thinking is slow. Ollama and OpenAI turn it off by the first, llama-server and vLLM by the second.
        if self.thinks and self.efforts:
            parameters["reasoning_effort"] = self.efforts[0]
        if self.thinks and self.template_options:
            parameters["chat_template_kwargs"] = {self.template_options[0]: False}
        return parameters

    def after_refusal(self, reason: str, sent: Mapping[str, Any]) -> "Dialect | None":
        """The dialect to try next, if `reason` names one of the parameters that were sent."""
        for parameter, sign, field in _SIGNS:
            if parameter in sent and re.search(sign, reason, re.IGNORECASE):
                return replace(self, **{field: getattr(self, field)[1:]})
        return None


_SIGNS = (
    ("max_tokens", "max_tokens", "limit_names"),
    ("max_completion_tokens", "max_completion_tokens|max_tokens", "limit_names"),
    ("temperature", "temperature", "temperatures"),
    ("chat_template_kwargs", "chat_template_kwargs|enable_thinking", "template_options"),
    ("response_format", "response_format|schema|structured output|grammar", "strictness"),
    ("reasoning_effort", "reasoning|think", "efforts"),
)
