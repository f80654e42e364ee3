"""From what an upstream wrote to messages, in the same way on every transport."""

from collections.abc import Iterator
from dataclasses import replace

from mcp_types import INTERNAL_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, RequestId

from router_mcp.protocol.framing import Frame, Framer, Unreadable
from router_mcp.protocol.link import typed_message


def messages_of(frame: Frame) -> Iterator[JSONRPCMessage | str]:
    """A string is for the log. A reply that can't be passed on becomes an error, so that its call does not wait."""
    if isinstance(frame, str):
        yield frame
    elif isinstance(frame, Unreadable):
        yield refusal(frame)
    else:
        try:
            yield typed_message(frame)
        except ValueError:
            yield f"not a JSON-RPC message: {frame}"
            if "jsonrpc" in frame and "method" not in frame:
                request_id = frame.get("id")
                yield refusal(Unreadable(request_id if type(request_id) is int else None, "it is not valid JSON-RPC"))


def messages_in(text: bytes, request_id: RequestId | None) -> Iterator[JSONRPCMessage | str]:
    """Read an HTTP body or event. On the response to a request, any reply is that request's, whatever id it has."""
    for frame in Framer().feed(text.replace(b"\n", b" ") + b"\n"):
        if request_id is not None and isinstance(frame, Unreadable):
            frame = replace(frame, id=request_id)
        elif request_id is not None and isinstance(frame, dict) and "method" not in frame:
            frame = {**frame, "id": request_id}
        yield from messages_of(frame)


def refusal(frame: Unreadable) -> JSONRPCError:
    error = ErrorData(code=INTERNAL_ERROR, message=f"The router can't pass on the server's reply: {frame.reason}.")
    return JSONRPCError(jsonrpc="2.0", id=frame.id, error=error)
