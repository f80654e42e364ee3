"""A suite's rows as the router is asked them."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from data.formats import Row, Suite
from router_mcp.selection.inputs import Tool

# A tool with a shorter description is known by its name alone, and keeps it.
INFORMATIVE_WORDS = 4


def offers(suite: Suite) -> Iterator[tuple[Row, tuple[Tool, ...]]]:
    """Each row with its tools, named by their ids as the proxy names them by routed names."""
    tools = {key: replace(tool, name=key) for key, tool in suite.tools.items()}
    for keys, rows in groupby(suite.rows, suite.offered):
        offered = tuple(tools[key] for key in keys)
        for row in rows:
            yield row, offered


def with_opaque_names(suite: Suite) -> Suite:
    def renamed(key: str, tool: Tool) -> Tool:
        name = f"tool_{hashlib.sha256(key.encode()).hexdigest()[:6]}"
        return replace(tool, name=name, bare_name=name) if len(tool.description.split()) >= INFORMATIVE_WORDS else tool

    return replace(suite, tools={key: renamed(key, tool) for key, tool in suite.tools.items()})
