"""Answers `propose_call`: a selection, with arguments written by the user's own chat model. Nothing is run."""

import anyio

from router_mcp.arguments import from_json_text
from router_mcp.engines.chat import EndpointModel, UnusableReply
from router_mcp.errors import ModelError
from router_mcp.proposals.proposal import Proposal
from router_mcp.proposals.routed import propose_routed
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import parse_history, parse_request
from router_mcp.selection.settings import Endpoint
from router_mcp.serving.tools.select import Selecting


async def propose_call(selecting: Selecting, endpoint: Endpoint, arguments: Json) -> Json:
    selection = await selecting.choose(arguments)
    if selection.status in ("none", "unavailable"):
        return {**Proposal("none").to_dict(), "selection": selection.to_dict()}
    request, history = parse_request(arguments["user_request"]), parse_history(from_json_text(arguments.get("history")))
    try:
        asked = (EndpointModel(endpoint), selection.candidates[0].tool, request, history)
        proposal = await anyio.to_thread.run_sync(propose_routed, *asked, abandon_on_cancel=True)
    except UnusableReply as error:
        raise ModelError(
            f'the "propose" endpoint failed ({error}); use select_tool, and write the arguments'
        ) from error
    return {**proposal.to_dict(), "selection": selection.to_dict()}
