"""An immutable snapshot of the tools and prompts that the user allows. It is the only way to reach one.

Its routed names are legal for every client, distinct, and the same on every run.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from router_mcp.config.entries import Program, ServerEntry, matches
from router_mcp.config.options import Options
from router_mcp.protocol.apps import APP, MODEL, is_visible_to, view_of, with_view
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import MAX_TOOLS, NONE, Tool
from router_mcp.upstreams.catalog.definitions import PROMPTS, TOOLS, Kind
from router_mcp.upstreams.catalog.resources import ResourceTable
from router_mcp.upstreams.upstream import Upstream

SEPARATOR = "__"
OWN_TOOLS = ("select_tool", "list_tools", "call_read_tool", "call_tool", "propose_call")

# A name that must be shortened anyway leaves room for the client's own prefix, such as `mcp__router__`.
_SHORTENED_LENGTH = 48
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")

_PATH = re.compile(r"~?/|[A-Za-z]:[\\/]")
# Only a wildcard matches it.
_ANY_NAME = "\0" * 8
_NEEDS_APPROVAL = "anthropic/requiresUserInteraction"


class Claim(NamedTuple):
    server: str
    prefix: str
    name: str

    @property
    def wanted(self) -> str:
        return f"{self.prefix}{SEPARATOR}{self.name}" if self.prefix else self.name


def route_names(claims: Sequence[Claim], max_length: int, reserved: Collection[str] = ()) -> list[str]:
    """A name for each claim. The order of the claims changes none of them. `reserved` is in lower case."""
    rivals: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        rivals[_ILLEGAL.sub("_", claim.wanted)].append(claim)
    names: dict[Claim, str] = {}
    for name, group in rivals.items():
        # Of equal rivals none keeps the name, or it would move from one server to another as they start.
        entitled = [claim for claim in group if claim.wanted == name] or group
        if len(entitled) == 1 and len(name) <= max_length and name.lower() not in reserved:
            names[entitled[0]] = name
    taken = set(names.values())
    for claim in sorted(claim for claim in claims if claim not in names):
        attempt = 0
        while (name := _mended(claim, min(max_length, _SHORTENED_LENGTH), attempt)) in taken:
            attempt += 1
        taken.add(name)
        names[claim] = name
    return [names[claim] for claim in claims]


def _mended(claim: Claim, length: int, attempt: int) -> str:
    digest = hashlib.sha256(json.dumps([claim.server, claim.name, attempt]).encode()).hexdigest()[:6]
    room = length - len(digest) - len(SEPARATOR) - 1
    # The tool's own name says more than the server's, so the server's gives way first.
    prefix = (claim.prefix or claim.server)[: max(room - len(claim.name), room // 4)]
    return _ILLEGAL.sub("_", f"{prefix}{SEPARATOR}{claim.name[: room - len(prefix)]}_{digest}")


@dataclass(frozen=True, slots=True)
class Route:
    name: str
    upstream: Upstream
    definition: Json
    changed: bool = False
    pinned: bool = False
    has_view: bool = False

    @property
    def bare_name(self) -> str:
        return self.definition["name"]

    @property
    def read_only(self) -> bool:
        """Whether it may run unasked, on its server's word or the user's."""
        return self.definition.get("annotations", {}).get("readOnlyHint") is True and not self.needs_approval

    @property
    def needs_approval(self) -> bool:
        """Whether the client must ask its user before every call, because of an `ask` rule or the server's wish."""
        return _needs_approval(self.definition)

    @property
    def direct(self) -> bool:
        """Whether it is called by its own name. Behind a generic call tool, a client won't ask or show a view."""
        return self.needs_approval or self.has_view

    def offered(self) -> Json:
        return {**self.definition, "name": self.name}


class Catalog:
    def __init__(self, upstreams: Sequence[Upstream], options: Options, *, with_views: bool = False) -> None:
        """`with_views` says whether a client may be able to show the views of MCP Apps."""
        self.routes: dict[str, Route] = {}
        self.held: dict[str, Route] = {}
        self.app_only: dict[str, Route] = {}
        """Tools that are for a server's own views, and that the model must not learn of."""
        self.by_server: dict[str, list[Route]] = {upstream.key: [] for upstream in upstreams}
        self.aliases: dict[str, list[str]] = {upstream.key: [] for upstream in upstreams}
        """By server, every name that the config may use for a tool, allowed or not."""
        self.crowded_out = _crowded_out(upstreams)
        self.shut_out = {upstream.key for upstream in upstreams if _is_shut_out(upstream, options)}
        admitted = [upstream for upstream in upstreams if upstream.key not in self.shut_out]
        self.prompts = {named[0]: Route(*named) for named in _named(admitted, PROMPTS, options, ())}
        self.resources = ResourceTable(admitted)
        self._by_bare_name: dict[str, list[Route]] = defaultdict(list)
        tools = []
        fitting = [upstream for upstream in upstreams if upstream.key not in self.crowded_out]
        for name, upstream, definition in _named(fitting, TOOLS, options, (NONE, *OWN_TOOLS)):
            bare_name = definition["name"]
            aliases = _aliases(name, upstream, bare_name)
            self.aliases[upstream.key] += aliases
            if not all(each.permits(*aliases) for each in (upstream.entry.filter, *options.filters)):
                continue
            if (view := view_of(definition)) and self.resources.is_shared_view(view):
                definition = with_view(definition, self.resources.public_uri(upstream, view))
            route = Route(
                name,
                upstream,
                _under_rules(definition, aliases, upstream.entry, options),
                changed=bare_name in upstream.inventory.changed_tools,
                pinned=matches(options.pinned, *aliases),
                has_view=with_views and view is not None,
            )
            if route.changed and options.hold_changed_tools:
                self.held[name] = route
            elif not is_visible_to(definition, MODEL):
                self.app_only[name] = route
            else:
                self.routes[name] = route
                self.by_server[upstream.key].append(route)
                self._by_bare_name[bare_name].append(route)
                tools.append(_as_tool(route, aliases, options))
        self.tools = tuple(tools)
        self.app_servers = {route.upstream.key for route in self.routes.values() if route.has_view}
        self.app_servers |= {route.upstream.key for route in self.app_only.values()}
        self.view_helpers = self._view_helpers()

    def find(self, name: str) -> list[Route]:
        """The tool with this routed name, or else every tool with this bare name."""
        if name in self.routes:
            return [self.routes[name]]
        return [] if name in self.held else self._by_bare_name.get(name, [])

    def _view_helpers(self) -> dict[str, list[Route]]:
        """By bare name, the tools that views may call. A client's rule to ask would not know a tool by that name."""
        helpers = defaultdict(list)
        for route in (*self.routes.values(), *self.app_only.values()):
            owner = self.routes.get(route.bare_name) or self.held.get(route.bare_name) or route
            name_is_free = owner is route and route.bare_name not in OWN_TOOLS
            for_views = route.upstream.key in self.app_servers and is_visible_to(route.definition, APP)
            if for_views and name_is_free and not route.needs_approval:
                helpers[route.bare_name].append(route)
        return dict(helpers)


def _is_shut_out(upstream: Upstream, options: Options) -> bool:
    """Whether a filter would refuse any tool that the server could have. Then nothing else of it is offered either."""
    any_tool = _aliases(_ANY_NAME, upstream, _ANY_NAME)
    return any(each.allow == () or matches(each.deny, *any_tool) for each in (upstream.entry.filter, *options.filters))


def _aliases(name: str, upstream: Upstream, bare_name: str) -> tuple[str, ...]:
    """With the name that it would have had unmended, so that a rule still holds when a rival turns up."""
    unmended = Claim(upstream.key, upstream.prefix, bare_name).wanted
    return tuple(dict.fromkeys((name, bare_name, f"{upstream.key}{SEPARATOR}{bare_name}", unmended)))


def _needs_approval(definition: Json) -> bool:
    return definition.get("_meta", {}).get(_NEEDS_APPROVAL) is True


def _under_rules(definition: Json, aliases: tuple[str, ...], entry: ServerEntry, options: Options) -> Json:
    """The user's `ask` and `read_only`, written into the definition, where clients look for them too."""
    annotations = definition.get("annotations", {})
    if matches(entry.ask + options.ask, *aliases):
        # Some clients run whatever is marked read-only without asking.
        return {
            **definition,
            "annotations": {**annotations, "readOnlyHint": False},
            "_meta": {**definition.get("_meta", {}), _NEEDS_APPROVAL: True},
        }
    if matches(entry.read_only + options.read_only, *aliases) and not _needs_approval(definition):
        return {**definition, "annotations": {**annotations, "readOnlyHint": True}}
    return definition


def _crowded_out(upstreams: Sequence[Upstream]) -> set[str]:
    """The largest servers, as many as must go for the rest to stay within the selector's limit."""
    sizes = sorted((len(upstream.inventory.listing(TOOLS).items), upstream.key) for upstream in upstreams)
    total = 0
    return {key for size, key in sizes if (total := total + size) > MAX_TOOLS}


def _named(
    upstreams: Sequence[Upstream], kind: Kind, options: Options, reserved: tuple[str, ...]
) -> list[tuple[str, Upstream, Json]]:
    listed = [(upstream, item) for upstream in upstreams for item in upstream.inventory.listing(kind).items.values()]
    claims = [Claim(upstream.key, upstream.prefix, item["name"]) for upstream, item in listed]
    names = route_names(claims, options.max_name_length, reserved)
    return [(name, upstream, item) for name, (upstream, item) in zip(names, listed, strict=True)]


def _about(entry: ServerEntry) -> str:
    """With the files and folders that a program is given, which tell it from a copy that serves others."""
    arguments = entry.target.args if isinstance(entry.target, Program) else ()
    return " ".join([entry.description, *filter(_PATH.match, arguments)]).strip()


def _as_tool(route: Route, aliases: tuple[str, ...], options: Options) -> Tool:
    tables = [table for table in (route.upstream.entry.examples, options.examples) if table]
    return Tool(
        route.name,
        route.definition.get("description") or route.definition.get("title", ""),
        server=route.upstream.key,
        server_aliases=route.upstream.entry.aliases,
        server_description=_about(route.upstream.entry),
        bare_name=route.bare_name,
        input_schema=route.definition["inputSchema"],
        read_only=route.read_only,
        examples=tuple(text for table in tables for alias in aliases for text in table.get(alias, ()))
        + options.learnt.get(route.name, ()),
    )
