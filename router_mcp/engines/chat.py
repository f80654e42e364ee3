"""Chat models that generate text, and the client for one behind an OpenAI-compatible endpoint."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from router_mcp.errors import ModelError
from router_mcp.selection.settings import Endpoint

MAX_REPLY_BYTES = 2**20

Messages = Sequence[Mapping[str, str]]
Schema = Mapping[str, Any]


class UnusableReply(ModelError):
    """The message is a clause that holds no URL, header or reply, so it can be shown to anyone."""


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
    """Read a chat completion in OpenAI's form."""
    try:
        usage = reply.get("usage") or {}
        counts = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        return Completion(reply["choices"][0]["message"]["content"].strip(), *counts)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UnusableReply("its reply was no chat completion") from error


@cache
def _client() -> Any:
    # One for all: making a client reads the system's certificates, which costs more than a short completion.
    import httpx2

    return httpx2.Client(limits=httpx2.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class EndpointModel:
    endpoint: Endpoint

    def complete(self, messages: Messages, max_tokens: int, schema: Schema | None = None) -> Completion:
        import httpx2

        endpoint = self.endpoint
        body = {"model": endpoint.model, "messages": list(messages), "temperature": 0, "max_tokens": max_tokens}
        if schema is not None:
            named = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        url = endpoint.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        headers = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
        deadline, reply = time.monotonic() + endpoint.timeout_seconds, b""
        try:
            with _client().stream(
                "POST", url, json=body, headers=headers, timeout=endpoint.timeout_seconds
            ) as response:
                if response.status_code != 200:
                    raise UnusableReply(f"HTTP {response.status_code}")
                for chunk in response.iter_bytes():
                    if len(reply := reply + chunk) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise UnusableReply("its reply was too long or too slow")
            return completion_of(json.loads(reply))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            # Only the kind: the message may hold the URL or a header, and with them a key.
            raise UnusableReply(type(error).__name__) from error
        except (ValueError, RecursionError) as error:
            raise UnusableReply("its reply was no chat completion") from error
