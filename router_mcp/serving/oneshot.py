"""For commands: connect to the upstreams, look at them once, and shut them down."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from router_mcp.config.loading import Config, load_config
from router_mcp.config.recursion import mark_as_served
from router_mcp.protocol.messages import EVERY_CAPABILITY
from router_mcp.selection.inputs import Tool
from router_mcp.selection.result import Selection
from router_mcp.selection.settings import Settings
from router_mcp.upstreams.availability import mark_availability
from router_mcp.upstreams.fleet import Fleet

WAIT_SECONDS = 30.0

Result = TypeVar("Result")


def look_once(config: Config, look: Callable[[Fleet], Result], seconds: float = WAIT_SECONDS) -> Result:
    """Call `look` once every server is ready or down, or `seconds` have passed."""

    async def visit() -> Result:
        fleet = Fleet()
        fleet.declare(EVERY_CAPABILITY)
        with mark_as_served(config.paths):
            async with fleet.running(config):
                upstreams = fleet.upstreams.values()
                await fleet.context.signal.until(lambda: all(each.state != "starting" for each in upstreams), seconds)
                return look(fleet)

    return asyncio.run(visit())


def select_once(
    paths: Sequence[Path], select: Callable[[tuple[Tool, ...], Settings], Selection], request: str = ""
) -> Selection:
    """`request` lets a server that is down, and whose tools were never seen, be recognised by its name."""
    config = load_config(paths)

    def look(fleet: Fleet) -> Selection:
        catalog = fleet.catalog
        return mark_availability(select(catalog.tools, config.options.settings), request, fleet, catalog)

    return look_once(config, look)
