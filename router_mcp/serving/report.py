"""A router's present state, as the page shows it and the record keeps it."""

import os
from collections.abc import Sequence
from pathlib import Path

from router_mcp.background import BackgroundRouter
from router_mcp.config.redaction import printable
from router_mcp.protocol.messages import Json
from router_mcp.serving.tools.browse import describe_server
from router_mcp.upstreams.fleet import Fleet

_MOST_WARNINGS = 20
_LAST_WORDS = ", and last wrote: "


def describe_router(fleet: Fleet, router: BackgroundRouter, mode: str, config_problem: str | None) -> Json:
    servers = [
        {**describe_server(each, fleet.catalog), "warnings": list(map(printable, each.warnings[:_MOST_WARNINGS]))}
        for each in fleet.upstreams.values()
    ]
    problem = router.problem and printable(router.problem)
    return {
        "mode": mode,
        "model": {"state": router.state, "problem": problem, "progress": router.progress},
        "config_problem": config_problem and printable(config_problem),
        "servers": servers,
    }


def for_the_record(described: Json, fleet: Fleet, paths: Sequence[Path]) -> Json:
    """Without the last words of a server that may have been called, since they may quote a call's arguments."""
    for server in described["servers"]:
        if fleet.upstreams[server["name"]].connections and _LAST_WORDS in server.get("problem", ""):
            server["problem"] = (
                f"{server['problem'].partition(_LAST_WORDS)[0]}; the client's log has what it last wrote"
            )
    return {**described, "pid": os.getpid(), "files": [os.fsencode(path).decode(errors="replace") for path in paths]}
