"""An entry's OAuth settings, in any client's spelling."""

import base64
import hashlib
from typing import Any
from urllib.parse import urlsplit

from router_mcp.config import redaction
from router_mcp.config.entries import OAuthClient
from router_mcp.config.fields import Fields
from router_mcp.config.variables import Variables
from router_mcp.errors import InputError


def parse_oauth(fields: Fields, url: str, variables: Variables) -> OAuthClient:
    tables: list[Any] = [fields.values.get(name) for name in ("oauthClient", "oauth", "auth")]
    oauth = Fields(next((table for table in tables if isinstance(table, dict)), {}))

    def expanded(*names: str) -> str | None:
        return variables.expand(value, is_value=True) if (value := oauth.text(*names)) else None

    if secret := expanded("client_secret", "clientSecret", "CLIENT_SECRET"):
        redaction.remember(secret)
    scopes = oauth.values.get("scopes", oauth.values.get("scope"))
    return OAuthClient(
        expanded("client_id", "clientId", "CLIENT_ID"),
        secret,
        tuple(scopes.split()) if isinstance(scopes, str) else oauth.texts("scopes") or fields.texts("scopes"),
        expanded("redirect_uri", "redirectUri") or _callback(fields, oauth, url),
        fields.text("oauth_resource") or expanded("resource"),
    )


def _callback(fields: Fields, oauth: Fields, url: str) -> str | None:
    """The very address that the client would use, since that is the one registered with the authorization server."""
    if port := _port(oauth, "callbackPort"):
        is_opencode = fields.values.get("type") == "remote"
        return f"http://127.0.0.1:{port}/mcp/oauth/callback" if is_opencode else f"http://localhost:{port}/callback"
    port = _port(oauth, "callback_port")
    if given := oauth.text("callback_url"):
        try:
            parts = urlsplit(given)
            lacks_port = parts.hostname == "127.0.0.1" and parts.port is None
        except ValueError:
            raise InputError('"callback_url" must look like http://127.0.0.1:8080/callback') from None
        # Codex then listens on any free port, which is what port 0 asks for.
        return parts._replace(netloc=f"127.0.0.1:{port or 0}").geturl() if lacks_port else given
    return f"http://127.0.0.1:{port}/callback/{_codex_callback_id(url)}" if port else None


def _port(oauth: Fields, name: str) -> int | None:
    port = oauth.number(name)
    if port is not None and not (port.is_integer() and port <= 65535):
        raise InputError(f'"{name}" must be a port, from 1 to 65535')
    return int(port) if port else None


def _codex_callback_id(url: str) -> str:
    parts = urlsplit(url)
    normal = parts._replace(netloc=parts.netloc.lower(), path=parts.path or "/", fragment="").geturl()
    return base64.urlsafe_b64encode(hashlib.sha256(normal.encode()).digest()[:9]).decode()
