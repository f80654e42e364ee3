"""How tools and requests are put into words. Training and serving share it, so a change here needs a new release."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from router_mcp.selection.inputs import Tool, Turn

PROMPT_VERSION = 1

# No model reads further than this, so longer text is cut before any work is spent on it.
READ_CHARS = 1_500
HISTORY_TURNS = 2
TURN_CHARS = 160
MAX_PARAMETERS = 8

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")
# Control characters, lone surrogates (which the tokenizers refuse), and markup that only costs tokens.
_NOISE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff`]|\*\*|#{2,}")


def clean(text: str) -> str:
    """One line of plain text. With no line breaks, text can't pose as another part of the prompt."""
    return " ".join(unicodedata.normalize("NFKC", _NOISE.sub(" ", text[:READ_CHARS])).split())


def words(name: str) -> list[str]:
    """`getHTTPStatus`, `get_http_status` and `get-http.status` all give get, http, status."""
    return _WORD.findall(_CASE_CHANGE.sub(" ", clean(name)).lower())


def label(tool: Tool) -> str:
    """The tool's name as words, without the server's name in front."""
    name, server = words(tool.bare_name), words(tool.server)
    if name[: len(server)] == server and len(name) > len(server):
        name = name[len(server) :]
    return " ".join(name) or "tool"


def parameter_names(tool: Tool) -> list[str]:
    properties = (tool.input_schema or {}).get("properties")
    return [str(name) for name in properties][:MAX_PARAMETERS] if isinstance(properties, Mapping) else []


def parameter_text(tool: Tool) -> str:
    """What follows the description."""
    parameters = ", ".join(" ".join(words(name)) for name in parameter_names(tool))
    return f" ({parameters})" if parameters else ""


def tool_text(tool: Tool) -> str:
    """What the encoder and the keyword index read."""
    return f"{' '.join([*words(tool.server), label(tool)])}: {clean(tool.description)}{parameter_text(tool)}"


def request_text(request: str) -> str:
    """A long request keeps its start and its end, since the ask comes before or after any pasted material."""
    half = READ_CHARS // 2
    return clean(request if len(request) <= READ_CHARS else f"{request[: half - 1]} {request[-half:]}")


def history_text(history: Sequence[Turn]) -> str:
    """The last exchange, which is what a follow-up leans on."""
    spoken = [turn for turn in history if turn.role in ("user", "assistant") and turn.content.strip()]
    return " / ".join(clean(turn.content)[:TURN_CHARS] for turn in spoken[-HISTORY_TURNS:])


def keep_ends(tokens: list[int], limit: int) -> list[int]:
    tail = limit // 2
    return tokens if len(tokens) <= limit else tokens[: limit - tail] + tokens[len(tokens) - tail :]
