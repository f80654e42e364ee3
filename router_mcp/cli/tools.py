"""`router-mcp tools`: the catalog, and how much context the router saves."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from router_mcp.cli.arguments import add_upstream, say, silence_logs, upstream_paths
from router_mcp.config.loading import load_config
from router_mcp.selection.result import shorten

if TYPE_CHECKING:
    from router_mcp.upstreams.fleet import Fleet

# A rule of thumb. Each client's model has a tokenizer of its own.
_CHARS_PER_TOKEN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_upstream(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every tool's schema")


def run(args: argparse.Namespace) -> None:
    config = load_config(upstream_paths(args))
    from router_mcp.serving.app import look_once

    silence_logs()
    catalog = look_once(config, _describe)
    if args.json:
        print(json.dumps(catalog, indent=2))
        return
    for server in catalog["servers"]:
        say(f"{server['name']} ({server['state']}, {server['tools']} tools) {server.get('problem', '')}".rstrip())
        tools = [tool for tool in catalog["tools"] if tool["server"] == server["name"]]
        width = max((len(tool["name"]) for tool in tools), default=0)
        for tool in tools:
            kind = "ask  " if tool.get("needs_approval") else "read " if tool["read_only"] else "write"
            marks = kind + (" CHANGED" if tool.get("changed") else "")
            say(f"  {tool['name']:<{width}}  {marks}  {shorten(tool['description'], 70)}".rstrip())
        if held := server.get("held_tools"):
            say(f"  and {held} held until `router-mcp approve`")
    direct, routed = catalog["context_tokens"]["direct"], catalog["context_tokens"]["router"]
    verdict = f"saves {1 - routed / direct:.0%}" if direct > routed else "saves nothing with so few tools"
    say()
    say(f"Context: about {direct:,} tokens for these {len(catalog['tools'])} tools, {routed:,} through the router.")
    say(f"The router {verdict}, before any selection (counting {_CHARS_PER_TOKEN} characters as a token).")


def _describe(fleet: "Fleet") -> dict[str, Any]:
    from router_mcp.serving.tools.browse import describe_fully, describe_server
    from router_mcp.serving.tools.definitions import instructions, offered_tools

    catalog = fleet.catalog
    direct = _tokens([route.offered() for route in catalog.routes.values()])
    routed = _tokens(offered_tools(fleet, "select")) + len(instructions(fleet, "select")) // _CHARS_PER_TOKEN
    return {
        "servers": [describe_server(upstream, catalog) for upstream in fleet.upstreams.values()],
        "tools": [{"description": "", **describe_fully(route)} for route in catalog.routes.values()],
        "context_tokens": {"direct": direct, "router": routed},
    }


def _tokens(tools: list[dict[str, Any]]) -> int:
    """Of the fields that clients show to their model."""
    shown = [[tool.get(key) for key in ("name", "description", "inputSchema")] for tool in tools]
    return len(json.dumps(shown, ensure_ascii=False, separators=(",", ":"))) // _CHARS_PER_TOKEN
