"""Chat models that generate text, and the client for one behind an OpenAI-compatible endpoint."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from router_mcp.config.redaction import HIDDEN, printable, redact
from router_mcp.engines.chat_dialect import Dialect
from router_mcp.errors import ModelError
from router_mcp.network import http_client
from router_mcp.selection.settings import Endpoint

MAX_REPLY_BYTES = 2**20
MAX_REASON_CHARS = 300
_SHORTEST_KEY_IN_URL = 12

Messages = Sequence[Mapping[str, str]]
Schema = Mapping[str, Any]

# By URL and model: what has worked.
_dialects: dict[tuple[str, str], Dialect] = {}


class UnusableReply(ModelError):
    """The message is a clause that holds no secret, so it can be shown to anyone."""


class _StillThinking(UnusableReply):
    pass


@dataclass(frozen=True)
class Completion:
    """The counts are 0 if an endpoint reports none."""

    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0


class ChatModel(Protocol):
    def complete(self, messages: Messages, max_tokens: int, schema: Schema | None = None) -> Completion:
        """The greedy reply. With a `schema`, it is decoded as JSON that fits it."""
        ...


def quoted(value: object) -> str:
    """JSON for a prompt. A chat template would read a bare "<|im_end|>" as the end of the turn."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def completion_of(reply: Any) -> Completion:
    """Read a chat completion in OpenAI's form, without any thoughts that come before the answer."""
    try:
        usage, choice = reply.get("usage") or {}, reply["choices"][0]
        message = choice["message"]
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        text = _after_thoughts((content or "").strip())
        has_thoughts = (
            text != (content or "").strip()
            or any(message.get(name) for name in ("reasoning", "reasoning_content"))
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        )
        if choice.get("finish_reason") == "length" and (has_thoughts or not text):
            raise _StillThinking("it spent all its tokens on thinking; use a model that thinks less")
        if content is None:
            raise UnusableReply("it declined to answer" if message.get("refusal") else "its reply had no text")
        return Completion(text, *(int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UnusableReply("its reply was no chat completion") from error


def unfenced(text: str) -> str:
    """A model whose server ignores the schema tends to put its JSON in a Markdown code block."""
    block = re.fullmatch(r"```(?:\w*\n)?(.*)```", text, re.DOTALL)
    return block[1].strip() if block else text


def _after_thoughts(text: str) -> str:
    """Some chat templates write the opening tag themselves. Inside JSON, the closing tag is just text."""
    _, closed, answer = text.partition("</think>")
    if closed and not text.startswith("{"):
        return answer.strip()
    return "" if text.startswith("<think>") else text


@cache
def _client() -> Any:
    # One for all: making a client reads the system's certificates, which costs more than a short completion.
    import httpx2

    return http_client(httpx2.Client, limits=httpx2.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class EndpointModel:
    endpoint: Endpoint

    def complete(self, messages: Messages, max_tokens: int, schema: Schema | None = None) -> Completion:
        """Asks again, within the one time limit, while the endpoint shows that it wants to be asked another way."""
        endpoint = self.endpoint
        dialect = _dialects.get((endpoint.url, endpoint.model), Dialect())
        deadline = time.monotonic() + endpoint.timeout_seconds
        while True:
            sent = dialect.parameters(max_tokens, schema)
            status, body = self._post({"model": endpoint.model, "messages": list(messages), **sent}, deadline)
            reply = _parsed(body)
            if status != 200 or (isinstance(reply, dict) and reply.get("error")):
                reason = body.decode(errors="replace")
                if status not in (400, 422) or not (following := dialect.after_refusal(reason, sent)):
                    raise UnusableReply(f"HTTP {status}{self._own_words(reply, body)}")
                dialect = following
                continue
            try:
                completion = completion_of(reply)
            except _StillThinking:
                if dialect.thinks:
                    raise
                dialect = replace(dialect, thinks=True)
                # Finding this out may have taken most of the time, so the next request should start from here.
                self._remember(dialect)
                continue
            self._remember(dialect)
            return completion

    def _remember(self, dialect: Dialect) -> None:
        # A schema that was refused says nothing about the next one.
        _dialects[self.endpoint.url, self.endpoint.model] = replace(dialect, strictness=Dialect().strictness)

    def _post(self, request: dict[str, Any], deadline: float) -> tuple[int, bytes]:
        import httpx2

        parts = urlsplit(self.endpoint.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        headers = {"Content-Type": "application/json"}
        if self.endpoint.api_key:
            headers["Authorization"] = f"Bearer {self.endpoint.api_key}"
        options = {
            "content": json.dumps(request),
            "headers": headers,
            "timeout": max(deadline - time.monotonic(), 0.01),
        }
        body = b""
        try:
            with _client().stream("POST", url.geturl(), **options) as response:
                for chunk in response.iter_bytes():
                    if len(body := body + chunk) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise UnusableReply("its reply was too long or too slow")
        except httpx2.TimeoutException as error:
            seconds = self.endpoint.timeout_seconds
            raise UnusableReply(f"{type(error).__name__} after {seconds:g} s; raise its `timeout_seconds`") from error
        except (httpx2.ConnectError, httpx2.ProxyError) as error:
            raise UnusableReply(f"{type(error).__name__}: {error}") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            # Only the kind: the message may hold the URL or a header, and with them a key.
            raise UnusableReply(type(error).__name__) from error
        return response.status_code, body

    def _own_words(self, reply: Any, body: bytes) -> str:
        """What the endpoint says went wrong, as the end of a clause. It may repeat the key or the URL."""
        while isinstance(reply, dict | list) and reply:
            if isinstance(reply, list):
                reply = reply[0]
            else:
                reply = next((reply[name] for name in ("error", "message", "detail", "msg") if reply.get(name)), None)
        words = reply if isinstance(reply, str) else body.decode(errors="replace")
        for secret in _secrets_of(self.endpoint):
            words = words.replace(secret, HIDDEN)
        # OpenAI shows the two ends of a wrong key, with stars between them.
        words = " ".join(HIDDEN if "***" in word else word for word in redact(words).split())
        return f": {printable(words)[:MAX_REASON_CHARS]}" if words and not words.startswith("<") else ""


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _secrets_of(endpoint: Endpoint) -> list[str]:
    """In each spelling that a reply may have them in, longest first."""
    parts = urlsplit(endpoint.url)
    in_url = [*parts.path.split("/"), *(value for _, value in parse_qsl(parts.query))]
    secrets = [endpoint.api_key, parts.password, *(each for each in in_url if len(each) >= _SHORTEST_KEY_IN_URL)]
    spellings = (str, unquote, partial(quote, safe=""), lambda text: json.dumps(text)[1:-1])
    return sorted({spell(secret) for secret in secrets if secret for spell in spellings}, key=len, reverse=True)
