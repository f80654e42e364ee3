"""Which upstream a resource URI belongs to.

URIs stay as they are, since tool results link to them. Only where two servers list the same one does the later
server's get a prefix.
"""

import re
from collections.abc import Sequence
from urllib.parse import quote

from router_mcp.protocol.messages import Json
from router_mcp.upstreams.catalog.definitions import RESOURCES, TEMPLATES, Kind
from router_mcp.upstreams.upstream import Upstream

_EXPRESSION = re.compile(r"\{[^{}]*\}")


class ResourceTable:
    def __init__(self, upstreams: Sequence[Upstream]) -> None:
        self._upstreams = upstreams
        self._owners: dict[Kind, dict[str, Upstream]] = {RESOURCES: {}, TEMPLATES: {}}
        self.offered: dict[Kind, list[Json]] = {RESOURCES: [], TEMPLATES: []}
        for kind, owners in self._owners.items():
            for upstream in upstreams:
                for uri, item in upstream.inventory.listing(kind).items.items():
                    first = owners.setdefault(uri, upstream) is upstream
                    self.offered[kind].append(item if first else {**item, kind.identity: _prefix(upstream) + uri})

    def find(self, uri: str, linked_by: Upstream | None = None) -> tuple[Upstream, str] | None:
        """The owner of a URI or template, and its own form of it. `linked_by` last returned a link to it."""
        for upstream in self._upstreams if uri.startswith("router-mcp:") else ():
            if uri.startswith(prefix := _prefix(upstream)):
                return upstream, uri.removeprefix(prefix)
        templates = self._owners[TEMPLATES]
        owner = (
            self._owners[RESOURCES].get(uri)
            or linked_by
            or templates.get(uri)
            or next((upstream for template, upstream in templates.items() if _fits(template, uri)), None)
            or self._only_candidate(uri)
        )
        return (owner, uri) if owner else None

    def public_uri(self, upstream: Upstream, uri: str) -> str:
        """The form of an upstream's URI that leads back to that upstream."""
        found = self.find(uri, upstream)
        return uri if found and found[0] is upstream else _prefix(upstream) + uri

    def _only_candidate(self, uri: str) -> Upstream | None:
        """A server may serve more than it lists. A URI is never tried on several: it may be private."""
        scheme = uri.partition(":")[0] + ":"
        candidates = {
            upstream
            for owners in self._owners.values()
            for known, upstream in owners.items()
            if known.startswith(scheme)
        } or {each for each in self._upstreams if each.connection and "resources" in each.connection.capabilities}
        return candidates.pop() if len(candidates) == 1 else None


def _prefix(upstream: Upstream) -> str:
    return f"router-mcp://server/{quote(upstream.key, safe='')}/"


def _fits(template: str, uri: str) -> bool:
    """Whether the template's literal parts occur in order. A regular expression could be made to take for ever."""
    first, *others = _EXPRESSION.split(template)
    if not others or not uri.startswith(first):
        return False
    position = len(first)
    for literal in others[:-1]:
        if (position := uri.find(literal, position)) < 0:
            return False
        position += len(literal)
    return uri[position:].endswith(others[-1])
