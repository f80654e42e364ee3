"""OAuth. Only `log_in` ever opens a browser; a serving router uses and refreshes what is stored.

The SDK keeps the tokens, and takes a lock across processes to refresh them.
"""

import shlex
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpx2

from router_mcp.config.entries import Remote
from router_mcp.config.redaction import printable
from router_mcp.errors import InputError, RouterError
from router_mcp.network import http_client
from router_mcp.state import data_folder
from router_mcp.upstreams.transports.logins import FORMAT_VERSION as FORMAT_VERSION
from router_mcp.upstreams.transports.logins import Login, LoginFiles
from router_mcp.upstreams.transports.logins import logins_folder as logins_folder
from router_mcp.version import NAME

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge, OAuthError, UserAuth


def login_advice(key: str) -> str:
    return f"run `router-mcp login {shlex.quote(key)}`"


def has_own_authorization(remote: Remote) -> bool:
    return any(name.lower() == "authorization" for name in remote.headers)


def find_login(remote: Remote, key: str | None) -> Login | None:
    return None if has_own_authorization(remote) else LoginFiles(remote.url, key).find()


def stored_auth(remote: Remote, key: str | None = None) -> "UserAuth | None":
    if (login := find_login(remote, key)) is None:
        return None
    # Release 0.2.0 asked for no configured resource, and the SDK would refuse its tokens over the difference.
    return _auth(remote, login.key, login.issuer, remote.oauth.resource if login.key is not None else None)


async def log_in(remote: Remote, open_url: Callable[[str], Awaitable[object]] | None, key: str | None = None) -> str:
    """Run the browser flow for the entry called `key`, and return the issuer."""
    from mcp.client.oauth import OAuthError, authorize_in_browser

    try:
        challenge = await _stepped_up(remote, key, await _ask_for_challenge(remote))
        issuer = None
        if remote.oauth.client_id:
            issuer = (await _auth(remote, key, None, remote.oauth.resource).discover()).authorization_server.issuer
        auth = _auth(remote, key, issuer, remote.oauth.resource)
        await authorize_in_browser(auth, challenge, open_url=open_url)
        tokens = await auth.get_tokens()
    except httpx2.HTTPError as error:
        raise RouterError(
            f"{remote.origin} can't be reached ({printable(str(error))}); check the URL and the network"
        ) from None
    except OAuthError as error:
        raise _why_not(remote, error) from None
    if tokens is None:
        raise RouterError("the login gave no token; try again")
    LoginFiles(remote.url, key).save(issuer := tokens.authorization_server.issuer)
    return issuer


async def log_out(remote: Remote, key: str | None = None, neighbours: Iterable[str] = ()) -> bool:
    """Delete the tokens, revoking them where the server can. Returns whether there was a login.

    `neighbours` are the keys of the other entries with this URL. The URL's own login is kept while one of them uses it.
    """
    had_login = find_login(remote, key) is not None
    is_shared = any((login := find_login(remote, other)) and login.key is None for other in neighbours)
    for owner in [key] if is_shared else [key, None]:
        if (auth := stored_auth(remote, owner)) and auth.account == owner:
            await auth.delete_tokens()
    if is_shared:
        LoginFiles(remote.url, key).save(None)
    else:
        LoginFiles(remote.url, None).delete()
        LoginFiles(remote.url, key).delete()
    return had_login


async def _ask_for_challenge(remote: Remote) -> "Challenge | None":
    """A refusal says where the authorization server is, and which scopes to ask for."""
    from mcp.client.oauth import Challenge

    ping = None if remote.sse else {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    accept = {"accept": "application/json, text/event-stream"}
    async with (
        http_client(httpx2.AsyncClient, headers=remote.headers, timeout=30) as client,
        client.stream("POST" if ping else "GET", remote.url, json=ping, headers=accept) as response,
    ):
        return Challenge.from_response(response, remote.url)


async def _stepped_up(remote: Remote, key: str | None, challenge: "Challenge | None") -> "Challenge | None":
    """Add the scopes that the server has since asked for, to those that the login already has."""
    from mcp.client.oauth import Challenge

    if not (wanted := LoginFiles(remote.url, key).wanted_scopes()):
        return challenge
    tokens = await auth.get_tokens() if (auth := stored_auth(remote, key)) else None
    if tokens:
        held = tokens.requested_scopes or tokens.scopes
    else:
        held = challenge.scopes if challenge and remote.oauth.scopes is None else ()
    params = {**(challenge.params if challenge else {}), "error": "insufficient_scope"}
    return Challenge(server_url=remote.url, params={**params, "scope": " ".join([*held, *wanted])})


def _why_not(remote: Remote, error: "OAuthError") -> RouterError:
    from mcp.client.oauth import PreRegistrationRequiredError

    if isinstance(error, PreRegistrationRequiredError):
        return InputError(
            'the server takes only clients that are registered with it; add "oauth": {"client_id": "..."} to its entry'
        )
    if error.reason == "port_unavailable":
        port = urlsplit(remote.oauth.redirect_uri or "").port
        return RouterError(f"the callback's port, {port}, is in use; close the program that has it, and try again")
    cause = error.__cause__ if isinstance(error.__cause__, httpx2.TransportError) else error.description
    said = printable(f"{error}: {cause}" if cause else str(error))
    return RouterError(f"the login failed: {said:.500}. Check that the server uses OAuth, and try again")


def _auth(remote: Remote, key: str | None, issuer: str | None, resource: str | None) -> "UserAuth":
    from mcp.client.oauth import FileOAuthStore, OAuthApp, RegisteredClient, ServerSettings

    given = remote.oauth
    try:
        client = None
        if given.client_id and issuer:
            client = RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=given.client_secret)
        settings = ServerSettings(
            client=client,
            resource=resource,
            scopes=given.scopes,
            redirect_uri=given.redirect_uri and _with_port(given.redirect_uri),
            allow_fixed_redirect_uri=given.redirect_uri is not None,
        )
        app = OAuthApp(
            NAME,
            store=FileOAuthStore(data_folder() / "tokens", encryption_key=None),
            server_settings={remote.url: settings},
            http_client_factory=partial(http_client, httpx2.AsyncClient),
        )
        return app.auth(remote.url, user_id="local", account=key)
    except ValueError as error:
        raise InputError(f'its "oauth" settings can\'t be used ({error}); correct them') from None


def _with_port(redirect_uri: str) -> str:
    """A loopback address without a port may have any (RFC 8252), which the SDK spells as port 0."""
    parts = urlsplit(redirect_uri)
    return redirect_uri if parts.port is not None else parts._replace(netloc=f"{parts.netloc}:0").geturl()
