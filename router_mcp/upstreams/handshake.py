"""Agrees on a protocol revision with one upstream, whatever the router's own client speaks."""

import asyncio
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION

from router_mcp.protocol.failures import Refused, UpstreamError
from router_mcp.protocol.messages import Json
from router_mcp.upstreams.connection import Connection
from router_mcp.version import NAME, installed_version

# A server that ignores the probe looks like one that is slow to start, so after this long both are asked.
_PROBE_SECONDS = 1.0


async def shake_hands(connection: Connection, *, probe: bool) -> None:
    """With `probe`, try the modern era first. The caller sets the time limit."""
    if not probe:
        try:
            await _initialize(connection)
        except (MCPError, Refused):
            if not await _discover(connection):
                raise
        return
    discovery = asyncio.ensure_future(_discover(connection))
    try:
        await asyncio.wait([discovery], timeout=_PROBE_SECONDS)
        if discovery.done() and discovery.result():
            return
        await _initialize_unless_modern(connection, discovery)
    finally:
        _drop(discovery)


async def _initialize_unless_modern(connection: Connection, discovery: asyncio.Future[bool]) -> None:
    initializing = asyncio.ensure_future(_initialize(connection))
    try:
        both: list[asyncio.Future[Any]] = [discovery, initializing]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        if not initializing.done() and discovery.result():
            # A server that accepts both is left in the era of the later request.
            await asyncio.wait([initializing], timeout=_PROBE_SECONDS)
            if not initializing.done():
                return
        try:
            await initializing
        except (MCPError, Refused):
            await asyncio.wait([discovery], timeout=_PROBE_SECONDS)
            if not (discovery.done() and discovery.result()):
                raise
    finally:
        _drop(initializing)


async def _discover(connection: Connection) -> bool:
    try:
        result = await connection.request("server/discover", version=LATEST_MODERN_VERSION)
    except (MCPError, Refused):
        return False
    versions = result.get("supportedVersions")
    if not isinstance(versions, list) or LATEST_MODERN_VERSION not in versions:
        return False
    if connection.version is None:
        _adopt(connection, LATEST_MODERN_VERSION, result)
    return True


async def _initialize(connection: Connection) -> None:
    params = {
        "protocolVersion": LATEST_HANDSHAKE_VERSION,
        "capabilities": connection.client_capabilities,
        "clientInfo": {"name": NAME, "version": installed_version()},
    }
    result = await connection.request("initialize", params)
    version = result.get("protocolVersion")
    if version not in (*HANDSHAKE_PROTOCOL_VERSIONS, "2024-10-07"):
        raise UpstreamError(f"it speaks the unknown protocol revision {version!r:.40}; upgrade it, or router-mcp")
    _adopt(connection, str(version), result)
    await connection.notify("notifications/initialized")


def _adopt(connection: Connection, version: str, result: Json) -> None:
    capabilities, instructions = result.get("capabilities"), result.get("instructions")
    declared = capabilities.items() if isinstance(capabilities, dict) else ()
    connection.version = version
    connection.capabilities = {name: value if isinstance(value, dict) else {} for name, value in declared}
    connection.instructions = instructions if isinstance(instructions, str) else ""


def _drop(task: asyncio.Future) -> None:
    """Cancel a request whose outcome no longer matters, and keep asyncio from reporting its failure."""
    task.cancel()
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
