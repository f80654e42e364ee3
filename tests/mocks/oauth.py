"""An authorization server beside the mock. Its refresh tokens work once, as strict servers' do."""

import base64
import hashlib
import json
import os
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from http_transport import Handler

_lock = threading.Lock()
# Each maps a token or a code to the query of the authorization that it came from, with its "account".
_access, _refresh, _codes = {}, {}, {}
_counts = {"authorizations": 0, "refreshes": 0, "reused": 0}


class OAuthHandler(Handler):
    @property
    def base(self):
        return f"{'https' if self.options.get('certificate') else 'http'}://{self.headers['Host']}"

    def authorized(self):
        """`about` shows the grant among the headers. The option "needs" maps a tool to its scope."""
        challenge = f'Bearer resource_metadata="{self.base}/.well-known/oauth-protected-resource"'
        if (grant := _access.get(self.headers.get("Authorization", "").removeprefix("Bearer "))) is None:
            if self.options.get("open") and "Authorization" not in self.headers:
                return True
            self.reply(401, **{"WWW-Authenticate": f'{challenge}, scope="read"'})
            return False
        needed = self.options.get("needs", {}).get((self.message or {}).get("params", {}).get("name"))
        if needed and needed not in grant.get("scope", "").split():
            self.reply(403, **{"WWW-Authenticate": f'{challenge}, error="insufficient_scope", scope="{needed}"'})
            return False
        self.headers["grant"] = json.dumps(grant)
        return True

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": f"{self.base}/mcp", "authorization_servers": [self.base]})
        elif url.path == "/.well-known/oauth-authorization-server":
            names = ("authorization", "token", *(() if self.options.get("client") else ("registration",)))
            endpoints = {f"{name}_endpoint": f"{self.base}/{name}" for name in names}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": self.base, **endpoints, **supported})
        elif url.path == "/authorization":
            _counts["authorizations"] += 1
            _codes[code := os.urandom(8).hex()] = {**query, "account": _counts["authorizations"]}
            self.reply(302, Location=f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}")
        elif url.path in ("/expire", "/revoke", "/counts"):
            for tokens in {"/expire": [_access], "/revoke": [_access, _refresh]}.get(url.path, ()):
                tokens.clear()
            self.reply(200, _counts)
        else:
            super().do_GET()

    def do_POST(self):
        if self.path == "/registration":
            self.reply(
                201, {**json.loads(self.body()), "client_id": "registered", "token_endpoint_auth_method": "none"}
            )
        elif self.path == "/token":
            self._token(dict(parse_qsl(self.body().decode())))
        else:
            super().do_POST()

    def _token(self, form):
        client = self.options.get("client")
        if client and self.headers.get("Authorization") != f"Basic {base64.b64encode(client.encode()).decode()}":
            return self.reply(401, {"error": "invalid_client"})
        if form["grant_type"] == "refresh_token":
            # Slow enough for two routers to collide, if nothing keeps them apart.
            time.sleep(0.3)
            with _lock:
                grant = _refresh.pop(form["refresh_token"], None)
                _counts["refreshes" if grant else "reused"] += 1
        else:
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            grant = _codes.pop(form["code"], None)
            grant = grant if grant and grant["code_challenge"] == proof.decode() else None
        if not grant:
            return self.reply(400, {"error": "invalid_grant"})
        access, refresh = f"access-{os.urandom(8).hex()}", f"refresh-{os.urandom(8).hex()}"
        _access[access] = _refresh[refresh] = grant
        self.reply(200, {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600})
