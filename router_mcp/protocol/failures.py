"""How talking to an upstream can fail. An upstream's own JSON-RPC error is none of these: it is passed on."""

from router_mcp.errors import RouterError


class UpstreamError(RouterError):
    """The upstream gave no answer."""


class ConnectionLost(UpstreamError):
    """The request may have been carried out, so it must not be sent again."""


class NotDelivered(UpstreamError):
    """The request certainly did not run, so it may be sent again on a new connection."""


class Refused(UpstreamError):
    """An HTTP status that is no MCP answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Silent(UpstreamError):
    """The time limit passed."""


def first_cause(error: BaseException) -> BaseException:
    """The exception that task groups have wrapped."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
