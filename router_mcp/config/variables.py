"""Expands variables in every client's syntax. An unset one is an error, never passed on as text."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from router_mcp.config import redaction
from router_mcp.config.dialect import Dialect
from router_mcp.config.documents import read_text
from router_mcp.config.entries import matches
from router_mcp.config.shapes import flat_entry
from router_mcp.errors import InputError

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_ANY = re.compile(rf"\$(?P<escaped>\$\{{)|\$\{{(?P<braced>[^{{}}]+)\}}|\$(?P<bare>{_NAME})|%(?P<percent>{_NAME})%")
_ENVIRONMENT = re.compile(rf"(?:env:|process\.env\.)?(?P<name>{_NAME})(?::-(?P<default>.*))?", re.DOTALL)
_WHOLE_VALUE = re.compile(r"(?:Bearer )?(?:\$[A-Z][A-Z0-9_]*|%[A-Z][A-Z0-9_]*%)")
_EDITOR_VARIABLES = ("userHome", "workspaceFolder", "workspaceRoot", "workspaceFolderBasename", "pathSeparator")
_NEVER_PASSED_ON = re.compile(r"PATH|ROUTER_MCP_.*", re.IGNORECASE)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|KEY|CRED|COOKIE|AUTH(?!_SOCK)", re.IGNORECASE)
# The router sets variables for its own libraries later, and a reload must not take those for a change.
_AT_START = dict(os.environ)


class Variables:
    def __init__(self, dialect: Dialect, environ: Mapping[str, str]) -> None:
        self.dialect = dialect
        self.environ = environ
        self.files: list[Path] = []
        """The files that were asked for, so that a change to one can be noticed."""
        self.passed_on: dict[str, str] = {}
        """What every program inherits, by the file's "env_vars"."""
        self.reserved: set[str] = set()
        """Of those, the secrets that are meant for the servers whose entries name them."""

    def pass_on(self, entries: dict[str, Any]) -> None:
        environ = _AT_START if self.environ is os.environ else self.environ
        for name, value in environ.items():
            if matches(self.dialect.env_vars, name) and not _NEVER_PASSED_ON.fullmatch(name):
                self.passed_on[name] = value
                if _SECRET_NAME.search(name):
                    redaction.remember(value, name)
                redaction.remember_url(value)
        # Gemini CLI gives the router these only because `install` asked for them on behalf of one server.
        named = needed_variables(entries, self.dialect) if self.passed_on else []
        self.reserved = {name for name in named if self.dialect.bare_variables or _SECRET_NAME.search(name)}

    def expand(self, text: str, *, is_value: bool = False, extra: Mapping[str, str] | None = None) -> str:
        """`is_value` marks an `env` or header value. Elsewhere, a bare `$NAME` may be meant for a shell."""
        environ = {**self.environ, **extra} if extra else self.environ
        bare = self.dialect.bare_variables or (is_value and bool(_WHOLE_VALUE.fullmatch(text)))

        def replace(match: re.Match[str]) -> str:
            if match["escaped"]:
                return match["escaped"]
            if match["braced"]:
                return self._braced(match["braced"], environ)
            name = match["bare"] or match["percent"]
            required = is_value and bool(match["bare"])
            return self.require(name, environ) if bare and (required or name in environ) else match[0]

        return _ANY.sub(replace, text)

    def require(self, name: str, environ: Mapping[str, str] | None = None) -> str:
        value = (self.environ if environ is None else environ).get(name)
        if value is None:
            raise InputError(f"the variable {name} is not set; set it where the router starts, or in an envFile")
        redaction.remember(value, name)
        return value

    def path(self, text: str) -> Path:
        return self.dialect.folder / os.path.expanduser(self.expand(text))

    def read(self, path_text: str) -> str:
        self.files.append(path := self.path(path_text))
        return read_text(path).text

    def _braced(self, body: str, environ: Mapping[str, str]) -> str:
        if body == "/" or body in _EDITOR_VARIABLES or (body == "CLAUDE_PROJECT_DIR" and body not in environ):
            workspace = self.dialect.workspace or Path.cwd()
            others = {"userHome": Path.home(), "workspaceFolderBasename": workspace.name}
            return os.sep if body in ("/", "pathSeparator") else str(others.get(body, workspace))
        if match := _ENVIRONMENT.fullmatch(body):
            if match["default"] is not None and not environ.get(match["name"]):
                return match["default"]
            return self.require(match["name"], environ)
        kind, _, argument = body.partition(":")
        if kind == "file":
            redaction.remember(content := self.read(argument).strip())
            return content
        if kind == "input":
            name = "ROUTER_MCP_INPUT_" + re.sub(r"\W", "_", argument).upper()
            if name not in environ:
                raise InputError(f"only VS Code knows ${{{body}}}; set the variable {name} to its value")
            redaction.remember(environ[name])
            return environ[name]
        if kind in ("command", "config", "workspaceFolder"):
            raise InputError(f"only the editor knows ${{{body}}}; write the value in its place")
        return f"${{{body}}}"


def variable_names(text: str, dialect: Dialect) -> set[str]:
    """The environment variables that `text` may ask for."""
    names = set()
    for match in _ANY.finditer(text):
        if braced := _ENVIRONMENT.fullmatch(match["braced"] or ""):
            names.add(braced["name"])
        elif match["bare"] and (dialect.bare_variables or _WHOLE_VALUE.fullmatch(text)):
            names.add(match["bare"])
    return names - set(_EDITOR_VARIABLES)


def needed_variables(entries: dict[str, Any], dialect: Dialect) -> list[str]:
    """The environment variables that the router needs to start these servers."""
    names: set[str] = set()
    for entry in entries.values():
        if isinstance(entry, dict):
            flat = flat_entry(entry, opencode=dialect.is_opencode)
            names.update(name for text in _texts(flat) for name in variable_names(text, dialect))
            names.update(
                _texts([forwarded_names(flat), flat.get("env_http_headers"), flat.get("bearer_token_env_var")])
            )
    return sorted(names - {"PATH", "HOME"})


def forwarded_names(entry: Mapping[str, Any]) -> Any:
    """An entry's "env_vars", where Codex also takes {name = "..."} for a name."""
    names = entry.get("env_vars")
    return (
        [each.get("name") if isinstance(each, dict) else each for each in names] if isinstance(names, list) else names
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
