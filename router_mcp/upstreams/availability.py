"""Corrects a selection for what the selector can't know: which servers are down, and which tools have changed."""

import re
from dataclasses import replace

from router_mcp.selection.inputs import NONE
from router_mcp.selection.request.mentions import find_servers
from router_mcp.selection.result import NONE_NOTE, Selection, Step, shorten
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.upstream import Upstream

_PROBLEM_CHARS = 400
_MAX_NAMED_SERVERS = 5
_GENERIC_WORDS = {"mcp", "server", "servers", "tool", "tools", "the", "and", "api", "for", "com", "local"}


def without_tools(server: object, fleet: Fleet) -> Selection | None:
    """The answer if the server that was asked for has no tools to choose from. Raises if there is no such server."""
    keys = find_servers(server, {key: upstream.entry.aliases for key, upstream in fleet.upstreams.items()})
    if any(fleet.catalog.by_server[key] for key in keys):
        return None
    upstream = fleet.upstreams[keys[0]]
    if upstream.state not in ("starting", "down"):
        return Selection(
            NONE, "none", 1.0, "exact_name", note=f'The server {keys[0]!r} offers no tools; leave "server" out.'
        )
    upstream.hurry()
    return Selection(NONE, "unavailable", 1.0, "exact_name", note=_describe(upstream))


def mark_availability(selection: Selection, request: str, fleet: Fleet, catalog: Catalog) -> Selection:
    steps = tuple(Step(each.step, _marked(each.selection, each.step, fleet, catalog)) for each in selection.steps)
    first = _marked(selection, steps[0].step if steps else request, fleet, catalog)
    return replace(first, steps=steps)


def _marked(selection: Selection, request: str, fleet: Fleet, catalog: Catalog) -> Selection:
    route = catalog.routes.get(selection.selected_tool)
    unseen = [
        each
        for each in fleet.upstreams.values()
        if each.state in ("starting", "down") and not each.inventory.knows(TOOLS)
    ]
    meant = [each for each in unseen if _words(" ".join((each.key, *each.entry.aliases))) & _words(request)]
    notes = [selection.note] if selection.note else []
    status = selection.status
    if route and route.upstream.state == "down":
        route.upstream.hurry()
        status = "unavailable"
        notes.insert(0, _describe(route.upstream))
    elif meant or (unseen and not route):
        # One broken entry must not turn every honest "none" into "unavailable", so the request has to point at it.
        if not route and (meant or not catalog.tools):
            status = "unavailable"
        for upstream in meant:
            upstream.hurry()
        # Why a server is down takes several lines, which would bury an answer that has nothing to do with it.
        explained = (meant or (() if catalog.tools else unseen))[:_MAX_NAMED_SERVERS]
        keys = shorten(", ".join(repr(each.key) for each in meant or unseen))
        missing = f"The tools of {keys} could not be considered, since they were never listed; list_tools says why."
        notes.append(missing)
        notes[:0] = map(_describe, explained)
        if status == "unavailable":
            notes = [note for note in notes if note != NONE_NOTE]
    if route and route.changed:
        notes.append("This tool's definition has changed since it was first seen; `router-mcp approve` shows how.")
    if not route and catalog.held:
        notes.append(f"{len(catalog.held)} changed tools are held until the user runs `router-mcp approve`.")
    return replace(selection, status=status, note=" ".join(notes) or None)


def _describe(upstream: Upstream) -> str:
    if upstream.state == "starting":
        return f"The server {upstream.key!r} is still starting."
    return f"The server {upstream.key!r} is down: {shorten(upstream.problem or '', _PROBLEM_CHARS)}."


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    found = re.findall(r"[^\W_]{2,}", f"{text} {spaced}".lower())
    return {word.removesuffix("s") for word in found if word not in _GENERIC_WORDS}
