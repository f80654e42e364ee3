"""What a user can change about selection."""

from dataclasses import dataclass, field
from typing import ClassVar
from urllib.parse import urlsplit

from router_mcp.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """An OpenAI-compatible endpoint, such as Ollama's or llama-server's."""

    called: ClassVar[str] = "the endpoint"

    url: str
    model: str = "default"
    timeout_seconds: float = 20.0
    api_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise InputError(f"{self.called}'s url must look like http://127.0.0.1:11434/v1")
        if not self.timeout_seconds > 0:
            raise InputError(f"{self.called}'s `timeout_seconds` must be above 0, not {self.timeout_seconds}")


@dataclass(frozen=True, kw_only=True)
class Fallback(Endpoint):
    """An endpoint that is asked when the router's confidence is under `below`.

    Fallback(url="http://127.0.0.1:11434/v1", model="qwen3:4b")
    """

    called: ClassVar[str] = "the fallback"

    below: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.below <= 1:
            raise InputError(f"the fallback's `below` is a confidence: give 0 to 1, not {self.below}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`caution` trades wrong picks against refusals: 0 never refuses, 1 always does.

    `always_read` has the small model read every request, also those of which the encoder is sure.
    """

    caution: float = 0.5
    fallback: Fallback | None = None
    always_read: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.caution <= 1:
            raise InputError(f"caution must be from 0 (never refuse) to 1 (always refuse), not {self.caution}")
