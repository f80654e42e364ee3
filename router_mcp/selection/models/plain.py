"""The plain layout: a prompt that any instruction-tuned model can answer."""

import re
from collections.abc import Sequence

from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.text import history_text

RULES = """\
You are a tool router. Pick the one tool that can carry out the user's request.

Rules:
1. Answer with only the tool name.
2. Answer none if no tool matches.
3. Give no explanation."""

# Control characters and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
# What chat templates mark turns with: <|im_end|>, <end_of_turn>, </s>, [INST].
_MARKER = re.compile(r"([<\[])(?=[|/]?[A-Za-z_|]+[>\]])")


def inert(text: str) -> str:
    """Whole, but on one line and with no marker left intact, so that it can't pose as a part of the prompt."""
    return _MARKER.sub(r"\1 ", " ".join(_UNPRINTABLE.sub(" ", text).split()))


def plain_messages(request: str, history: Sequence[Turn], tools: Sequence[Tool]) -> list[dict[str, str]]:
    """One user message, since some chat templates have no system role. A tool is answered with `inert(tool.name)`."""
    listed = "\n".join(f"Name: {inert(tool.name)}\nDescription: {inert(tool.description)}" for tool in tools)
    earlier = f"Earlier: {inert(text)}\n" if (text := history_text(history)) else ""
    prompt = f"{RULES}\n\nAvailable Tools:\n{listed}\n\n{earlier}User Request: {inert(request)}\nSelected Tool:"
    return [{"role": "user", "content": prompt}]
