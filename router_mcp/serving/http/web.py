"""What every HTTP route shares: the server that runs them, and JSON on the way in and out."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence

import anyio
import uvicorn
from pydantic_core import from_json, to_json
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from router_mcp.config.redaction import printable
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.framing import MAX_MESSAGE_DEPTH
from router_mcp.protocol.waiting import in_background
from router_mcp.serving.http.access import Guard, Listener, refuse
from router_mcp.serving.limits import MAX_REQUEST_BYTES
from router_mcp.serving.tools.select import Busy

# Longer than clients keep a connection, or one would now and then send a call on a connection that is closing.
_KEEP_ALIVE_SECONDS = 120


class _TooLarge(InputError):
    def __init__(self) -> None:
        super().__init__(f"the body is over {MAX_REQUEST_BYTES // 2**20} MB; send fewer or shorter tools")


_STATUSES = ((_TooLarge, 413), (InputError, 400), (Busy, 429), (RouterError, 500))


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The router handles signals itself."""
        yield


async def serve_routes(routes: Sequence[Route], listener: Listener, open_paths: Collection[str]) -> None:
    """Runs until it is cancelled."""
    config = uvicorn.Config(
        Guard(Starlette(routes=routes), listener, open_paths),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    web = _Server(config)
    try:
        await asyncio.shield(in_background(web.serve([listener.socket])))
    finally:
        web.should_exit = True


def json_route(method: str, path: str, answer: Callable[[Request], Awaitable[object]]) -> Route:
    """A failure is answered with {"error": "..."}."""

    async def respond(request: Request) -> Response:
        try:
            content = to_json(await answer(request), inf_nan_mode="null")
        except RouterError as error:
            return refuse(next(status for kind, status in _STATUSES if isinstance(error, kind)), printable(str(error)))
        except OSError as error:
            return refuse(500, printable(f"{error}; check the state folder"))
        return Response(content, media_type="application/json", headers={"Cache-Control": "no-store"})

    return Route(path, respond, methods=[method])


async def read_body(request: Request) -> object:
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise _TooLarge
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise _TooLarge
    except ClientDisconnect:
        raise InputError("the body is incomplete") from None
    return await anyio.to_thread.run_sync(_parse_body, bytes(body))


def _parse_body(body: bytes) -> object:
    try:
        # The detour mends half a surrogate pair, which JavaScript leaves when it cuts a string inside an emoji.
        return from_json(json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace"), allow_inf_nan=False)
    except RecursionError:
        raise InputError(f"the body is nested more than {MAX_MESSAGE_DEPTH} levels deep; flatten it") from None
    except ValueError as error:
        raise InputError(f'the body is not usable JSON ({error}); send {{"user_request": "..."}}') from None
