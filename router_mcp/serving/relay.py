"""Forwards one request, and carries the upstream's questions to the client in any pairing of eras."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, MISSING_REQUIRED_CLIENT_CAPABILITY

from router_mcp.config.redaction import printable, redact, redact_json
from router_mcp.protocol.eras import params_for_upstream
from router_mcp.protocol.failures import NotDelivered, Refused, UpstreamError
from router_mcp.protocol.messages import Caller, Json, can_be_asked, missing_capability
from router_mcp.protocol.waiting import Signal
from router_mcp.serving.clients import Request
from router_mcp.serving.limits import MAX_INPUT_ROUNDS, MAX_PARKED_CALLS
from router_mcp.serving.metrics import Metrics
from router_mcp.upstreams.transports.chatter import server_log
from router_mcp.upstreams.upstream import Upstream

RESTARTED_META_KEY = "router-mcp/restarted"

EXPIRY_SECONDS = 600.0
_HANDLE_PREFIX = "router-mcp:"


class Relay:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._parking = Parking()

    async def forward(self, upstream: Upstream, method: str, params: Json, request: Request) -> Json:
        """Raises the upstream's own MCPError, or UpstreamError with a message for the assistant."""
        began, outcome = time.perf_counter(), "cancelled"
        params = params_for_upstream(params)
        try:
            converse = self._with_modern_client if request.modern else self._with_legacy_client
            result = await converse(upstream, method, params, request)
            outcome = "error" if result.get("isError") else "ok"
        except MCPError as error:
            outcome = "error"
            raise MCPError(error.code, redact(error.message), redact_json(error.data)) from None
        except UpstreamError as error:
            outcome = "failed"
            raise UpstreamError(printable(_explain(upstream, error))) from None
        finally:
            seconds = time.perf_counter() - began
            self._metrics.count_call(upstream.key, outcome, seconds)
            server_log(upstream.key).debug(
                "%s %s: %s in %.0f ms", method, params.get("name", ""), outcome, seconds * 1e3
            )
        if outcome == "error":
            # Servers tend to quote the request that failed, with its key.
            result = redact_json(result)
        return _with_restart_notice(upstream, result, request) if upstream.lost_state else result

    def unreachable(self, upstream: Upstream, error: UpstreamError) -> UpstreamError:
        """Count and word a request that failed before it could be forwarded."""
        self._metrics.count_call(upstream.key, "failed", 0.0)
        return UpstreamError(printable(_explain(upstream, error)))

    async def _with_modern_client(self, upstream: Upstream, method: str, params: Json, request: Request) -> Json:
        subject = (upstream.key, method, params.get("name"), params.get("uri"))
        if self._parking.issued(params.get("requestState")):
            return await self._parking.resume(request, subject)
        if (
            can_be_asked(request.capabilities)
            and method != "completion/complete"
            and not (await upstream.connected()).modern
        ):
            result = await self._parking.start(request, subject, partial(upstream.forward, method, params))
        else:
            result = await upstream.forward(method, params, request)
        _questions(result, request)
        return result

    async def _with_legacy_client(self, upstream: Upstream, method: str, params: Json, request: Request) -> Json:
        retry: Json = {}
        for _ in range(MAX_INPUT_ROUNDS):
            result = await upstream.forward(method, {**params, **retry}, request)
            if result.get("resultType") != "input_required":
                return result
            answers = {key: await request.ask(*question) for key, question in _questions(result, request).items()}
            retry = {"inputResponses": answers} if answers else {}
            if "requestState" in result:
                retry["requestState"] = result["requestState"]
            if not answers:
                # The server only wants to be called again.
                await anyio.sleep(0.25)
        raise UpstreamError(f"it still wanted input after {MAX_INPUT_ROUNDS} rounds")


def _questions(result: Json, request: Request) -> dict[str, tuple[str, Json]]:
    """The input that a result asks for. Raises if the client has not declared that it can give it."""
    if result.get("resultType") != "input_required":
        return {}
    try:
        asked = (result.get("inputRequests") or {}).items()
        questions = {key: (str(each["method"]), dict(each.get("params") or {})) for key, each in asked}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise MCPError(INTERNAL_ERROR, "The server asked for input in a form that is not valid.") from None
    for method, params in questions.values():
        if missing := missing_capability(request.capabilities, method, params):
            message = f"The server needs {method}, which this client does not support."
            raise MCPError(MISSING_REQUIRED_CLIENT_CAPABILITY, message, {"requiredCapabilities": missing})
    return questions


def _explain(upstream: Upstream, error: UpstreamError) -> str:
    if isinstance(error, NotDelivered) or (isinstance(error, Refused) and error.status < 500):
        return f"The server {upstream.key!r} is unavailable, so nothing was run: {error}."
    return (
        f"The server {upstream.key!r} gave no answer: {error}. The call may or may not have taken effect, and was not "
        "repeated; check before you repeat it. If the server restarts, it forgets what earlier calls left in memory."
    )


def _with_restart_notice(upstream: Upstream, result: Json, request: Request) -> Json:
    """The first answer after a restart says so, beside the result and not in it."""
    upstream.lost_state = False
    notice = f"The server {upstream.key!r} was restarted, and has forgotten what earlier calls left in memory."
    request.tell("notifications/message", {"level": "warning", "logger": "router-mcp", "data": notice})
    meta = result.get("_meta")
    return {**result, "_meta": {**(meta if isinstance(meta, dict) else {}), RESTARTED_META_KEY: notice}}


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
    """Lets a legacy upstream ask a modern client something.

    The upstream sends a request in the middle of a call, but the client can only be answered "input required" and then
    calls again. So the upstream's call stays open here meanwhile, under an unguessable handle that works once.
    """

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
