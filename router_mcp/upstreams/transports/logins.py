"""Our own small files about logins, beside the SDK's store of tokens.

A login belongs to an entry: its key together with its URL. Release 0.2.0 kept one for each URL, and that one serves
every entry with the URL that has not been signed in, or out, since.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from router_mcp.state import data_folder, write_atomically

FORMAT_VERSION = 1
MAX_WANTED_SCOPES = 100

# RFC 6749's scope-token.
_SCOPE = re.compile(r"[!#-\[\]-~]{1,256}")


def logins_folder() -> Path:
    return data_folder() / "logins"


@dataclass(frozen=True)
class Login:
    issuer: str
    """A configured client secret goes to this authorization server alone."""
    key: str | None
    """None for a login that belongs to the URL."""
    serial: str = ""
    """New each time that the user signs in."""


@dataclass(frozen=True)
class LoginFiles:
    """Those of one entry, or without a `key`, those of the URL."""

    url: str
    key: str | None

    def find(self) -> Login | None:
        """The login in force: the entry's own, or else the URL's."""
        if self.key is not None and not os.path.exists(self._path("json")):
            return LoginFiles(self.url, None).find()
        record = self._read("json")
        issuer = record.get("issuer")
        return Login(issuer, self.key, str(record.get("serial", ""))) if isinstance(issuer, str) else None

    def save(self, issuer: str | None) -> None:
        """An `issuer` of None records that the entry is signed out, so that the URL's login does not step in."""
        self._write("json", issuer=issuer, serial=secrets.token_hex(8))
        self._path("scopes").unlink(missing_ok=True)

    def delete(self) -> None:
        for suffix in ("json", "scopes"):
            self._path(suffix).unlink(missing_ok=True)

    def wanted_scopes(self) -> list[str]:
        """Those that the server has refused a request for, since the last login."""
        scopes = self._read("scopes").get("scopes")
        return _valid(scopes) if isinstance(scopes, list) else []

    def want_scopes(self, scopes: Iterable[str]) -> None:
        # Any write to the folder makes running routers try their servers again.
        if (wanted := _valid([*(known := self.wanted_scopes()), *scopes])) != known:
            self._write("scopes", scopes=wanted)

    def _path(self, suffix: str) -> Path:
        owner = self.url if self.key is None else json.dumps([self.key, self.url])
        return logins_folder() / f"{hashlib.sha256(owner.encode()).hexdigest()[:32]}.{suffix}"

    def _read(self, suffix: str) -> dict[str, Any]:
        try:
            record = json.loads(self._path(suffix).read_bytes())
            return record if record["version"] == FORMAT_VERSION else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _write(self, suffix: str, **fields: object) -> None:
        write_atomically(self._path(suffix), json.dumps({"version": FORMAT_VERSION, **fields}))


def _valid(scopes: list[Any]) -> list[str]:
    valid = (scope for scope in scopes if isinstance(scope, str) and _SCOPE.fullmatch(scope))
    return list(dict.fromkeys(valid))[:MAX_WANTED_SCOPES]
