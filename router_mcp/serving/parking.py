"""Lets a legacy upstream ask a modern client something.

The upstream sends a request in the middle of a call, but the client can only be answered "input required" and then
calls again. So the upstream's call stays open here meanwhile, under an unguessable handle that works once.
"""

import asyncio
import itertools
import secrets
from collections.abc import Awaitable, Callable

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS

from router_mcp.protocol.messages import Caller, Json
from router_mcp.protocol.waiting import Signal
from router_mcp.serving.clients import Request
from router_mcp.serving.limits import MAX_PARKED_CALLS

EXPIRY_SECONDS = 600.0
_HANDLE_PREFIX = "router-mcp:"


class _OpenCall:
    """A `Caller` that stands for whichever of the client's requests is the current one."""

    def __init__(self, request: Request, forward: Callable[[Caller], Awaitable[Json]]) -> None:
        self.request = request
        self.client = request.client
        self.capabilities = request.capabilities
        self.log_level = request.log_level
        self.questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self.signal = Signal()
        self._numbers = itertools.count(1)
        self._scope = anyio.CancelScope()
        self.outcome = asyncio.ensure_future(self._run(forward))
        self.outcome.add_done_callback(self._ended)

    @property
    def progress_token(self) -> str | int | None:
        return self.request.progress_token

    def tell(self, method: str, params: Json) -> None:
        if method != "notifications/progress" or self.progress_token is not None:
            self.request.tell(method, params)

    async def ask(self, method: str, params: Json) -> Json:
        key, answer = f"input-{next(self._numbers)}", asyncio.Future[Json]()
        self.questions[key] = ({"method": method, "params": params}, answer)
        self.signal.fire()
        try:
            return await answer
        finally:
            self.questions.pop(key, None)

    def close(self) -> None:
        self._scope.cancel()
        while self.questions:
            if not (answer := self.questions.popitem()[1][1]).done():
                answer.set_exception(MCPError(INTERNAL_ERROR, "The client did not answer."))

    async def _run(self, forward: Callable[[Caller], Awaitable[Json]]) -> Json:
        with self._scope:
            return await forward(self)
        return {}

    def _ended(self, outcome: asyncio.Future[Json]) -> None:
        # The client may never come back for a failure, and asyncio would report it as overlooked.
        if not outcome.cancelled():
            outcome.exception()
        self.signal.fire()


class Parking:
    def __init__(self) -> None:
        self._parked: dict[str, tuple[_OpenCall, object, asyncio.TimerHandle]] = {}

    def issued(self, handle: object) -> bool:
        return isinstance(handle, str) and handle.startswith(_HANDLE_PREFIX)

    async def start(self, request: Request, subject: object, forward: Callable[[Caller], Awaitable[Json]]) -> Json:
        """`subject` says what is being called. A handle is good for the same subject only."""
        return await self._advance(_OpenCall(request, forward), subject)

    async def resume(self, request: Request, subject: object) -> Json:
        handle = request.params["requestState"]
        if handle not in self._parked or self._parked[handle][1] != subject:
            raise MCPError(INVALID_PARAMS, "This requestState is unknown, used or expired. Start the call again.")
        call, _, expiry = self._parked.pop(handle)
        expiry.cancel()
        call.request = request
        for key, response in (request.params.get("inputResponses") or {}).items():
            if key in call.questions and not (answer := call.questions.pop(key)[1]).done():
                answer.set_result(response)
        return await self._advance(call, subject)

    async def _advance(self, call: _OpenCall, subject: object) -> Json:
        handle = _HANDLE_PREFIX + secrets.token_urlsafe(24)
        try:
            await call.signal.until(lambda: call.outcome.done() or call.questions, None)
            if call.outcome.done():
                return call.outcome.result()
            if len(self._parked) >= MAX_PARKED_CALLS:
                raise MCPError(INTERNAL_ERROR, f"{MAX_PARKED_CALLS} calls are waiting for input; try again later.")
            expiry = asyncio.get_running_loop().call_later(EXPIRY_SECONDS, lambda: self._parked.pop(handle)[0].close())
            self._parked[handle] = (call, subject, expiry)
        finally:
            if handle not in self._parked:
                call.close()
        questions = {key: question for key, (question, _) in call.questions.items()}
        return {"resultType": "input_required", "inputRequests": questions, "requestState": handle}
