"""What one upstream offers, and how a list of it is fetched."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from router_mcp.protocol.messages import Json

if TYPE_CHECKING:
    from router_mcp.upstreams.connection import Connection

MAX_ITEMS = 10_000
# A cursor can also loop by being new each time.
_MAX_FRUITLESS_PAGES = 10


@dataclass(frozen=True)
class Kind:
    field: str
    method: str
    capability: str
    identity: str

    @property
    def changed(self) -> str:
        return f"notifications/{self.capability}/list_changed"


TOOLS = Kind("tools", "tools/list", "tools", "name")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name")
RESOURCES = Kind("resources", "resources/list", "resources", "uri")
TEMPLATES = Kind("resourceTemplates", "resources/templates/list", "resources", "uriTemplate")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


@dataclass(frozen=True)
class Listing:
    """Definitions by their name or URI, as the upstream sent them unless they had to be repaired."""

    items: dict[str, Json] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)


async def fetch_list(connection: "Connection", kind: Kind) -> tuple[list[Any], list[str], float]:
    """Walk every page. Returns the raw items, warnings, and the seconds for which the list stays fresh."""
    items: list[Any] = []
    identities: set[str] = set()
    cursors: set[str] = set()
    params: Json = {}
    fruitless = 0
    while True:
        page = await connection.request(kind.method, params)
        ttl, cursor, listed = page.get("ttlMs"), page.get("nextCursor"), page.get(kind.field)
        fresh_seconds = ttl / 1000 if isinstance(ttl, int) and 0 < ttl < 2**53 else 0.0
        listed = listed if isinstance(listed, list) else []
        names = [str(item.get(kind.identity) if isinstance(item, dict) else item) for item in listed]
        new = [item for item, name in zip(listed, names, strict=True) if name not in identities]
        identities.update(names)
        items += new
        fruitless = 0 if new else fruitless + 1
        if len(items) > MAX_ITEMS:
            return items[:MAX_ITEMS], [f"only the first {MAX_ITEMS} entries of {kind.method} are used"], fresh_seconds
        if not isinstance(cursor, str):
            return items, [], fresh_seconds
        if cursor in cursors or fruitless == _MAX_FRUITLESS_PAGES:
            return items, [f"the pages of {kind.method} go round in a circle; each entry is used once"], fresh_seconds
        cursors.add(cursor)
        params = {"cursor": cursor}
