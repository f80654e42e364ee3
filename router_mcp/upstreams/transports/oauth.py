"""OAuth logins. Only `log_in` ever opens a browser; a serving router uses and refreshes what is stored.

The SDK keeps the tokens, and takes a lock across processes to refresh them. Our own small file for each server
records that there is a login, and with which issuer: a configured client secret goes to that issuer alone.
"""

import hashlib
import json
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2

from router_mcp.config.entries import Remote
from router_mcp.errors import InputError, RouterError
from router_mcp.state import data_folder, write_atomically
from router_mcp.version import NAME

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

FORMAT_VERSION = 1


def logins_folder() -> Path:
    return data_folder() / "logins"


def login_advice(key: str) -> str:
    return f"run `router-mcp login {shlex.quote(key)}`"


def has_own_authorization(remote: Remote) -> bool:
    return any(name.lower() == "authorization" for name in remote.headers)


def stored_auth(remote: Remote) -> "UserAuth | None":
    try:
        record = json.loads(_record_path(remote).read_bytes())
        issuer = record["issuer"] if record["version"] == FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return _auth(remote, issuer) if isinstance(issuer, str) and not has_own_authorization(remote) else None


async def log_in(remote: Remote, open_url: Callable[[str], Awaitable[object]] | None) -> str:
    """Run the browser flow, and return the issuer."""
    from mcp.client.oauth import Challenge, OAuthError, PreRegistrationRequiredError, authorize_in_browser

    try:
        # The refusal says where the authorization server is, and which scopes to ask for.
        async with httpx2.AsyncClient(headers=remote.headers, timeout=30) as client:
            ping = None if remote.sse else {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            accept = {"accept": "application/json, text/event-stream"}
            async with client.stream("POST" if ping else "GET", remote.url, json=ping, headers=accept) as response:
                challenge = Challenge.from_response(response, remote.url)
        issuer = None
        if remote.oauth.client_id:
            issuer = (await _auth(remote, None).discover()).authorization_server.issuer
        auth = _auth(remote, issuer)
        await authorize_in_browser(auth, challenge, open_url=open_url)
        tokens = await auth.get_tokens()
    except httpx2.HTTPError as error:
        raise RouterError(f"{remote.origin} can't be reached ({error}); check the URL and the network") from None
    except PreRegistrationRequiredError:
        raise InputError(
            'the server takes only clients that are registered with it; add "oauth": {"client_id": "..."} to its entry'
        ) from None
    except OAuthError as error:
        raise RouterError(f"the login failed: {error}. Check that the server uses OAuth, and try again") from None
    if tokens is None:
        raise RouterError("the login gave no token; try again")
    issuer = tokens.authorization_server.issuer
    write_atomically(_record_path(remote), json.dumps({"version": FORMAT_VERSION, "issuer": issuer}))
    return issuer


async def log_out(remote: Remote) -> bool:
    """Delete the tokens, revoking them where the server can. Returns whether there was a login."""
    if auth := stored_auth(remote):
        await auth.delete_tokens()
        _record_path(remote).unlink(missing_ok=True)
    return auth is not None


def _record_path(remote: Remote) -> Path:
    return logins_folder() / f"{hashlib.sha256(remote.url.encode()).hexdigest()[:32]}.json"


def _auth(remote: Remote, issuer: str | None) -> "UserAuth":
    from mcp.client.oauth import FileOAuthStore, OAuthApp, RegisteredClient, ServerSettings

    given = remote.oauth
    try:
        client = None
        if given.client_id and issuer:
            client = RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=given.client_secret)
        settings = ServerSettings(
            client=client,
            scopes=given.scopes,
            redirect_uri=given.redirect_uri,
            allow_fixed_redirect_uri=given.redirect_uri is not None,
        )
    except ValueError as error:
        raise InputError(f'its "oauth" settings can\'t be used ({error}); correct them') from None
    store = FileOAuthStore(data_folder() / "tokens", encryption_key=None)
    return OAuthApp(NAME, store=store, server_settings={remote.url: settings}).auth(remote.url, user_id="local")
