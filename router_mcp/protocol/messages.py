"""The client behind a forwarded request, as an upstream's connection sees it."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

Json = dict[str, Any]

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
UI_EXTENSION = "io.modelcontextprotocol/ui"
EVERY_CAPABILITY: Json = {
    "elicitation": {"form": {}, "url": {}},
    "sampling": {},
    "roots": {"listChanged": True},
    "extensions": {UI_EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}},
}

_NEEDED_CAPABILITY = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}


class Caller(Protocol):
    @property
    def client(self) -> Hashable:
        """Equal for requests that are known to come from the same client."""

    @property
    def capabilities(self) -> Json: ...

    @property
    def log_level(self) -> str | None:
        """The lowest level that the client has asked for, if it has asked."""

    @property
    def progress_token(self) -> str | int | None: ...

    def tell(self, method: str, params: Json) -> None:
        """Queue a notification. This never waits, so a slow client holds up no upstream."""

    async def ask(self, method: str, params: Json) -> Json: ...


def input_capabilities(declared: object) -> Json:
    """Of a client's capabilities, those that the router can relay."""
    given = declared if isinstance(declared, Mapping) else {}
    relayed = {name: given[name] for name in _NEEDED_CAPABILITY.values() if isinstance(given.get(name), dict)}
    extensions = given.get("extensions")
    if isinstance(extensions, dict) and isinstance(extensions.get(UI_EXTENSION), dict):
        relayed["extensions"] = {UI_EXTENSION: extensions[UI_EXTENSION]}
    return relayed


def can_be_asked(capabilities: Json) -> bool:
    return not capabilities.keys().isdisjoint(_NEEDED_CAPABILITY.values())


def shows_views(capabilities: Json) -> bool:
    """Whether the client has declared MCP Apps."""
    return UI_EXTENSION in capabilities.get("extensions", ())


def missing_capability(capabilities: Json, method: str, params: Mapping[str, Any]) -> Json | None:
    """What a client would have to declare before it may be sent this request."""
    name = _NEEDED_CAPABILITY.get(method, method)
    if (declared := capabilities.get(name)) is None:
        return {name: {}}
    if name == "elicitation":
        mode = "url" if params.get("mode") == "url" else "form"
        return None if mode in (declared or {"form"}) else {name: {mode: {}}}
    if name == "sampling" and params.get("tools") and "tools" not in declared:
        return {name: {"tools": {}}}
    return None
