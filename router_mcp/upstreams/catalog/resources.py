"""Which upstream a resource URI belongs to.

URIs stay as they are, since tool results link to them. Only where two servers list the same one does the later
server's get a prefix. A view of MCP Apps that several servers have gets one for each of them, since a client
that still knew the plain URI would show one server's result in another's page.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote

from router_mcp.protocol.apps import VIEW_SCHEME, view_of
from router_mcp.protocol.messages import Json
from router_mcp.upstreams.catalog.definitions import RESOURCES, TEMPLATES, TOOLS, Kind
from router_mcp.upstreams.upstream import Upstream

_EXPRESSION = re.compile(r"\{[^{}]*\}")
_PREFIX = "router-mcp://server/"
_VIEW_PREFIX = f"{VIEW_SCHEME}router-mcp/"


class ResourceTable:
    def __init__(self, upstreams: Sequence[Upstream]) -> None:
        self._upstreams = upstreams
        self._owners: dict[Kind, dict[str, Upstream]] = {RESOURCES: {}, TEMPLATES: {}}
        self.offered: dict[Kind, list[Json]] = {RESOURCES: [], TEMPLATES: []}
        self._views = _owners_of_views(upstreams)
        for kind, owners in self._owners.items():
            for upstream in upstreams:
                for uri, item in upstream.inventory.listing(kind).items.items():
                    plain = owners.setdefault(uri, upstream) is upstream and not self.is_shared_view(uri)
                    self.offered[kind].append(item if plain else {**item, kind.identity: _prefixed(upstream, uri)})

    def is_shared_view(self, uri: str) -> bool:
        return len(self._views.get(uri, ())) > 1

    def find(self, uri: str, linked_by: Upstream | None = None) -> tuple[Upstream, str] | None:
        """The owner of a URI or template, and its own form of it. `linked_by` last returned a link to it."""
        for upstream in self._upstreams if uri.startswith((_PREFIX, _VIEW_PREFIX)) else ():
            for scheme in ("", VIEW_SCHEME):
                if uri.startswith(prefix := _prefixed(upstream, scheme)):
                    return upstream, scheme + uri.removeprefix(prefix)
        if self.is_shared_view(uri):
            return None
        if uri in self._views:
            return next(iter(self._views[uri])), uri
        templates = self._owners[TEMPLATES]
        owner = (
            self._owners[RESOURCES].get(uri)
            or (linked_by if linked_by in self._upstreams else None)
            or templates.get(uri)
            or next((upstream for template, upstream in templates.items() if _fits(template, uri)), None)
            or self._only_candidate(uri)
        )
        return (owner, uri) if owner else None

    def public_uri(self, upstream: Upstream, uri: str) -> str:
        """The form of an upstream's URI that leads back to that upstream."""
        found = self.find(uri, upstream)
        return uri if found and found[0] is upstream else _prefixed(upstream, uri)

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


def _owners_of_views(upstreams: Sequence[Upstream]) -> dict[str, set[Upstream]]:
    """A server need not list a view that one of its tools names."""
    owners = defaultdict(set)
    for upstream in upstreams:
        named = map(view_of, upstream.inventory.listing(TOOLS).items.values())
        for uri in (*named, *upstream.inventory.listing(RESOURCES).items):
            if uri and uri.startswith(VIEW_SCHEME):
                owners[uri].add(upstream)
    return dict(owners)


def _prefixed(upstream: Upstream, uri: str) -> str:
    """A view must keep its scheme."""
    prefix = _VIEW_PREFIX if uri.startswith(VIEW_SCHEME) else _PREFIX
    return f"{prefix}{quote(upstream.key, safe='')}/{uri.removeprefix(VIEW_SCHEME)}"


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
