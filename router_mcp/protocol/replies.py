"""Replies that are not quite JSON-RPC. Their calls would wait in vain, so each is mended or made into an error."""

from mcp_types import INTERNAL_ERROR

from router_mcp.protocol.messages import Json

_FIELDS = {"id", "result", "error"}


def is_reply(frame: Json) -> bool:
    """A line of a JSON log may have an "id" and an "error" too, so without "jsonrpc" nothing else may be there."""
    return ("result" in frame or "error" in frame) and ("jsonrpc" in frame or frame.keys() <= _FIELDS)


def mend_reply(frame: Json, sender: str) -> Json:
    """Any other message is returned as it is. `sender` is "server" or "client"."""
    request_id, result, error = frame.get("id"), frame.get("result"), frame.get("error")
    # From a client, the same is more likely a request that lacks its method.
    is_empty_reply = sender == "server" and "jsonrpc" in frame and "method" not in frame
    if type(request_id) not in (int, float, str) or not (is_reply(frame) or is_empty_reply):
        return frame
    if type(request_id) is float and request_id.is_integer():
        request_id = int(request_id)
    if error:
        return {"jsonrpc": "2.0", "id": request_id, "error": _valid_error(error)}
    if type(result) is dict:
        return {"jsonrpc": "2.0", "id": request_id, "result": result}
    message = f"The router can't pass on the {sender}'s reply: its result is not an object."
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": INTERNAL_ERROR, "message": message}}


def _valid_error(error: object) -> Json:
    if isinstance(error, str):
        return {"code": INTERNAL_ERROR, "message": error}
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return {"code": INTERNAL_ERROR, "message": "The error came without a message.", "data": error}
    if type(error.get("code")) is not int:
        return {"code": INTERNAL_ERROR, "message": error["message"], "data": error}
    return error
