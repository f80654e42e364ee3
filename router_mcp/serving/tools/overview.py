"""Tells the assistant what is behind the router. Without this it reaches for a shell instead."""

import re
from collections import Counter
from collections.abc import Sequence

from router_mcp.config.redaction import printable
from router_mcp.selection.result import shorten
from router_mcp.upstreams.catalog.catalog import Route
from router_mcp.upstreams.fleet import Fleet

# Claude Code cuts descriptions and instructions at 2 KB.
MAX_BYTES = 2_000

_TOPIC_COUNTS = (10, 6, 3, 0)
_SAMPLED_TOOLS = 200
_WORD = re.compile(r"[A-Z]?[a-z]{3,20}(?![a-z])")
_VAGUE_WORDS = frozenset(
    {"get", "set", "list", "create", "update", "delete", "add", "remove", "all", "the", "for", "and", "from", "with"}
    | {"tool", "tools", "mcp", "info", "api", "new"}
)


def with_overview(text: str, fleet: Fleet) -> str:
    """`text`, then the servers, with as many words on each as there is room for."""
    catalog = fleet.catalog
    servers = [
        (shorten(printable(key), 40), each.entry.description, _topics(key, catalog.by_server[key]))
        for key, each in fleet.upstreams.items()
        # A server whose tools are all denied is not worth naming.
        if catalog.by_server[key] or each.state in ("starting", "down")
    ]
    if not servers:
        return f"{text} No servers are connected."
    for count in _TOPIC_COUNTS:
        parts = [_describe(key, description, topics, count) for key, description, topics in servers]
        if _fits(whole := f"{text} Servers: {'; '.join(parts)}."):
            return whole
    while not _fits(whole := f"{text} Servers: {'; '.join(parts)}; and {len(servers) - len(parts)} more."):
        parts.pop()
    return whole


def _fits(text: str) -> bool:
    return len(text.encode()) <= MAX_BYTES


def _describe(key: str, description: str, topics: list[str], count: int) -> str:
    about = shorten(description, 12 * count) if description and count else ", ".join(topics[:count])
    return f"{key} ({about})" if about else key


def _topics(key: str, routes: Sequence[Route]) -> list[str]:
    """Words of the tools' names only: a description could carry a server's instructions into every conversation."""
    sample = routes[:: len(routes) // _SAMPLED_TOOLS + 1]
    words = Counter(word.lower() for route in sample for word in _WORD.findall(route.bare_name))
    return [word for word, _ in words.most_common() if word not in _VAGUE_WORDS and word != key.lower()]
