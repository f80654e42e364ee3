"""One upstream, as the router needs to know it."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

# Long enough for npx or uvx to download a server. Nobody else waits meanwhile.
STARTUP_TIMEOUT_SECONDS = 120.0
# Of silence. No client waits longer, so by default it is the client that gives up first.
CALL_TIMEOUT_SECONDS = 1800.0


@dataclass(frozen=True)
class ToolFilter:
    """Names, or patterns with `*`. Deny wins. No allow list allows everything, and an empty one nothing."""

    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] = ()

    def permits(self, *names: str) -> bool:
        """Judge one tool, given every name that it goes by."""
        # A client's rule knows the tool `files.delete` as `files_delete`.
        denied = self.deny and matches(self.deny, *names, *map(legal_name, names))
        return not denied and (self.allow is None or matches(self.allow, *names))


def legal_name(name: str) -> str:
    """A tool's or server's name as clients show it to a model."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def matches(patterns: tuple[str, ...], *names: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


@dataclass(frozen=True)
class Program:
    """A server that the router starts. An `env` value of None removes an inherited variable."""

    command: str
    args: tuple[str, ...] = field(default=(), repr=False)
    env: dict[str, str | None] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    as_written: "Program | None" = field(default=None, repr=False, compare=False)
    """Without what its client would add, such as inherited variables, which differ from one start to the next."""


@dataclass(frozen=True)
class OAuthClient:
    """Set only for authorization servers that don't register clients by themselves."""

    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    scopes: tuple[str, ...] | None = None
    redirect_uri: str | None = None
    resource: str | None = None
    """What to ask a token for (RFC 8707), if not the server's own URL."""


@dataclass(frozen=True)
class Remote:
    """A server at a URL. Unless `sse` is set, Streamable HTTP is tried first."""

    url: str = field(repr=False)
    sse: bool = False
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    oauth: OAuthClient = OAuthClient()

    @property
    def origin(self) -> str:
        """The part of the URL that is safe to show: some services put the key in the path."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@dataclass(frozen=True, kw_only=True)
class ServerEntry:
    """Without a `target`, either `problem` says what to correct or `skipped` says why it is left out."""

    key: str
    target: Program | Remote | None = None
    problem: str | None = None
    skipped: str | None = None
    warnings: tuple[str, ...] = ()
    prefix: str | None = None
    description: str = ""
    aliases: tuple[str, ...] = ()
    filter: ToolFilter = field(default_factory=ToolFilter)
    ask: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    startup_timeout_seconds: float = STARTUP_TIMEOUT_SECONDS
    call_timeout_seconds: float = CALL_TIMEOUT_SECONDS
    files: tuple[Path, ...] = field(default=(), compare=False)
    """Those that its target is read from, such as its envFile."""

    def digest(self, *, with_credentials: bool) -> str:
        """Names this server's files. Credentials may change what it lists, but not which server it is."""
        target = asdict(self.target) if self.target else {}
        # Release 0.2.0 had neither of these fields, and the files that it named must still be found.
        if isinstance(self.target, Program):
            target = asdict(self.target.as_written or self.target)
            del target["as_written"]
        elif self.target and self.target.oauth.resource is None:
            del target["oauth"]["resource"]
        if not with_credentials:
            target = {name: value for name, value in target.items() if name in ("command", "args", "url")}
        return hashlib.sha256(json.dumps([self.key, target], sort_keys=True).encode()).hexdigest()[:32]
