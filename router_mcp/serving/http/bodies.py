"""Gives the messages on /mcp the care that they get on stdio: broken characters are mended, and numbers kept exact."""

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router_mcp.protocol.framing import prepare_for_sdk
from router_mcp.protocol.numbers import unmask_numbers
from router_mcp.serving.limits import MAX_REQUEST_BYTES

# Below this, a hop to a thread costs more than the work.
_LARGE_BYTES = 2**20


class ExactBodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, _Reader(receive).receive, _Writer(send).send)


class _Reader:
    """Hands on the body in one piece. One that is too large is left for the SDK to refuse."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive

    async def receive(self) -> Message:
        body = bytearray()
        while (message := await self._receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > MAX_REQUEST_BYTES:
                return {**message, "body": bytes(body)}
            if message.get("more_body"):
                continue
            if len(body) > _LARGE_BYTES:
                return {**message, "body": await anyio.to_thread.run_sync(prepare_for_sdk, bytes(body))}
            return {**message, "body": prepare_for_sdk(bytes(body))}
        return message


class _Writer:
    """The SDK sends each JSON body and each event whole, so a masked number is never split."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._start: Message | None = None

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start" and any(
            name == b"content-length" for name, _ in message.get("headers", ())
        ):
            # The length is known only once the body has been unmasked.
            self._start = message
            return
        if message["type"] == "http.response.body":
            message = {**message, "body": unmask_numbers(message.get("body", b""))}
        if start := self._start:
            self._start = None
            length = b"%d" % len(message["body"])
            headers = [(name, length if name == b"content-length" else value) for name, value in start["headers"]]
            await self._send({**start, "headers": headers})
        await self._send(message)
