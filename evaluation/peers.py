"""FastMCP's keyword search, asked through its own server and client."""

import asyncio
from itertools import groupby
from typing import Any

from data.formats import Row, Suite
from data.metrics import Prediction
from data.offers import offers
from router_mcp.errors import RouterError
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.result import json_length


async def _search(tools: tuple[Tool, ...], rows: list[Row]) -> list[Prediction]:
    from fastmcp import Client, FastMCP
    from fastmcp.server.transforms.search import BM25SearchTransform
    from fastmcp.tools import Tool as PeerTool

    server = FastMCP("peer", transforms=[BM25SearchTransform(search_result_serializer=_names)])
    ids: dict[str, str] = {}
    for tool in tools:
        # As FastMCP names the tools of a mounted server.
        name = f"{tool.server}_{tool.bare_name}" if tool.server else tool.bare_name
        while name in ids:
            name += "_"
        ids[name] = tool.name
        server.add_tool(PeerTool(name=name, description=tool.description, parameters=dict(tool.input_schema or {})))
    definitions = {tool.name: [tool.name, tool.description, tool.input_schema] for tool in tools}
    predictions = []
    async with Client(server) as client:
        for row in rows:
            found = (await client.call_tool("search_tools", {"query": row.request})).data
            ranking = tuple(ids[name] for name in found.split("\n") if name)
            # It has no `none`; finding nothing is counted as one.
            # Each tool that it finds is given whole.
            length = json_length([definitions[key] for key in ranking])
            predictions.append(
                Prediction(row, ranking[0] if ranking else NONE, ranking, callable=ranking, characters=length)
            )
    return predictions


def _names(tools: Any) -> str:
    return "\n".join(tool.name for tool in tools)


def fastmcp_predictions(suite: Suite) -> list[Prediction]:
    predictions = []
    try:
        for tools, group in groupby(offers(suite), key=lambda offer: offer[1]):
            predictions += asyncio.run(_search(tools, [row for row, _ in group]))
    except ImportError as error:
        raise RouterError('FastMCP is not installed; run `pip install -e ".[peers]"`, or pass --no-peers') from error
    return predictions
