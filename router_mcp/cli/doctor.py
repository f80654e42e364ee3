"""`router-mcp doctor`: check the config, each server and the model, and name the fix."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from router_mcp.cli.arguments import add_upstream, say, silence_logs, upstream_paths
from router_mcp.config.entries import legal_name, matches
from router_mcp.config.loading import load_config
from router_mcp.errors import InputError, ModelError, RouterError
from router_mcp.install.review import Finding, review
from router_mcp.state import cache_folder, data_folder

if TYPE_CHECKING:
    from router_mcp.selection.inputs import Tool
    from router_mcp.upstreams.fleet import Fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_upstream(parser)
    parser.add_argument("--model", type=Path, metavar="DIR", help="the model folder to check")
    parser.add_argument(
        "--wait", type=float, default=30.0, metavar="SECONDS", help="for servers to start (default: 30)"
    )


def run(args: argparse.Namespace) -> int:
    silence_logs()
    failures = 0
    tools: list[Tool] = []
    for findings in (_check_folders(), _check_servers(args, tools), _check_model(args.model, tools)):
        for verdict, text in findings:
            say(f"{verdict:<5} {text}")
            failures += verdict == "FAIL"
    say(f"{failures} to fix." if failures else "Nothing to fix.")
    return 1 if failures else 0


def _check_folders() -> Iterator[Finding]:
    for name, folder in (("state", data_folder()), ("cache", cache_folder())):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield "FAIL", f"{name} folder {folder}: {error.strerror}; set ROUTER_MCP_HOME to one that you may write to"
        else:
            yield "ok", f"{name} folder {folder}"


def _check_servers(args: argparse.Namespace, tools: list["Tool"]) -> Iterator[Finding]:
    """Also fills `tools` with the catalog."""
    try:
        config = load_config(upstream_paths(args))
    except InputError as error:
        yield "FAIL", f"config: {error}"
        return
    for path in config.paths:
        yield "ok", f"config {path}"
        try:
            yield from review(path)
        except RouterError as error:
            yield "FAIL", f"the client's rules: {error}"
    from router_mcp.serving.app import look_once

    def look(fleet: "Fleet") -> list[Finding]:
        tools.extend(fleet.catalog.tools)
        return [*_each_server(fleet, args.wait), *_idle_names(fleet)]

    yield from look_once(config, look, args.wait)


def _each_server(fleet: "Fleet", waited: float) -> Iterator[Finding]:
    catalog = fleet.catalog
    for key, upstream in fleet.upstreams.items():
        if key in catalog.crowded_out:
            yield "FAIL", f"server {key}: all servers together have too many tools; give this one a router of its own"
        elif connection := upstream.connection:
            yield "ok", f"server {key}: {len(catalog.by_server[key])} tools, protocol {connection.version}"
        elif upstream.state == "starting":
            yield "FAIL", f"server {key}: no answer in {waited:g} s; try it by itself, or give it longer with --wait"
        elif upstream.state == "skipped":
            yield "note", f"server {key}: skipped, since {upstream.problem}"
        else:
            exited = "exited with" in (upstream.problem or "")
            yield "FAIL", f"server {key}: {upstream.problem}" + ('. Check its "args" and "env"' if exited else "")
        for warning in upstream.warnings:
            yield "note", f"server {key}: {warning}"
        if changed := len(upstream.inventory.changed_tools):
            yield "note", f"server {key}: {changed} tools have changed; review them with `router-mcp approve`"


def _idle_names(fleet: "Fleet") -> Iterator[Finding]:
    """A misspelt name in a deny list leaves the tool exposed."""
    options, aliases = fleet.context.options, fleet.catalog.aliases
    everywhere = [alias for names in aliases.values() for alias in names]
    patterns = [pattern for each in options.filters for pattern in (*(each.allow or ()), *each.deny)]
    patterns += (*options.ask, *options.read_only)
    places = [('"router"', (*patterns, *options.pinned, *options.examples), everywhere)]
    for key, upstream in fleet.upstreams.items():
        entry = upstream.entry
        if upstream.connection:
            rules = (*(entry.filter.allow or ()), *entry.filter.deny, *entry.ask, *entry.read_only)
            places.append((f"server {key}", (*rules, *entry.examples), aliases[key]))
    for place, names, known in places:
        for name in names:
            if not matches((name,), *known, *map(legal_name, known)):
                yield "note", f"{place}: {name!r} matches no tool; check its spelling"


def _check_model(model: Path | None, tools: list["Tool"]) -> Iterator[Finding]:
    from router_mcp.background import NO_MODEL, models_disabled

    if models_disabled():
        yield "note", f"model: {NO_MODEL} is set, so selections go by keywords"
        return
    from router_mcp.release.pull import check_model

    try:
        yield "ok", f"model {check_model(model)}"
        if tools:
            yield _check_index(model, tools)
    except ModelError as error:
        yield "FAIL", f"model: {error}"


def _check_index(model: Path | None, tools: list["Tool"]) -> Finding:
    from router_mcp.router import Router

    missing = Router.load(model).unindexed(tools)
    counted = f"index: {len(tools) - missing} of {len(tools)} tools are indexed"
    return ("note", f"{counted}; a running router indexes the rest") if missing else ("ok", counted)
