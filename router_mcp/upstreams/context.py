"""What all upstreams share."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from router_mcp.config.options import Options
from router_mcp.protocol.messages import Caller, Json
from router_mcp.protocol.waiting import Signal
from router_mcp.upstreams.transports.processes import ProcessTrees


@dataclass
class Context:
    on_offer_changed: Callable[[], None]
    on_resource_updated: Callable[[str, str], None] = lambda key, uri: None
    options: Options = field(default_factory=Options)
    trees: ProcessTrees = field(default_factory=ProcessTrees)
    signal: Signal = field(default_factory=Signal)
    """Fired whenever an upstream's state or lists change."""
    capabilities: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    """What upstreams are told that the client can do. Their handshakes wait for it; their processes don't."""
    sole_client: Caller | None = None
    """On stdio, the one client: it also gets what an upstream sends outside any call."""
