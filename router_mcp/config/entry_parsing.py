"""Turns one raw entry, in any client's spelling, into a ServerEntry. A mistake in it fails that entry alone."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from router_mcp.config import redaction
from router_mcp.config.dialect import Dialect
from router_mcp.config.entries import (
    CALL_TIMEOUT_SECONDS,
    STARTUP_TIMEOUT_SECONDS,
    Program,
    Remote,
    ServerEntry,
    ToolFilter,
)
from router_mcp.config.fields import Fields, check_characters
from router_mcp.config.oauth_settings import parse_oauth
from router_mcp.config.recursion import OWN_ENTRY, runs_router
from router_mcp.config.rules import entry_rules, is_disabled
from router_mcp.config.shapes import flat_entry
from router_mcp.config.variables import Variables, forwarded_names
from router_mcp.errors import InputError

URL_FIELDS = ("httpUrl", "serverUrl", "url")
DISABLED = "it is disabled in the config"

_HTTP_TYPES = ("", "http", "streamablehttp", "remote", "sse")
_CLIENTS_OWN_OAUTH = (
    *("authorizationUrl", "tokenUrl", "audiences", "tokenParamName"),
    *("authServerMetadataUrl", "authorization_server_issuer"),
)
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
# Cline's longest `timeout`, in seconds. Claude Code and Gemini CLI count milliseconds under the same name.
_LONGEST_TIMEOUT_IN_SECONDS = 3600


def parse_entry(key: str, raw: object, variables: Variables) -> ServerEntry:
    try:
        if not isinstance(raw, dict):
            raise InputError('expected an object such as {"command": "...", "args": []} or {"url": "..."}')
        check_characters(raw)
        return _parse(key, Fields(flat_entry(raw, opencode=variables.dialect.is_opencode)), variables)
    except InputError as error:
        return ServerEntry(key=key, problem=str(error))


def parse_examples(fields: Fields) -> dict[str, tuple[str, ...]]:
    examples = Fields(fields.table("examples"))
    return {name: examples.texts(name) or () for name in examples.values}


def _parse(key: str, fields: Fields, variables: Variables) -> ServerEntry:
    if is_disabled(fields.values):
        return ServerEntry(key=key, skipped=DISABLED)
    if runs_router(fields.values):
        return ServerEntry(key=key, skipped=OWN_ENTRY)
    if "settings" in fields.values and not fields.values.get("command") and not fields.text(*URL_FIELDS):
        return ServerEntry(key=key, skipped="it is an extension that only Zed can start")
    rules = entry_rules(fields.values)
    startup_seconds = fields.number("startup_timeout_seconds", "startup_timeout_sec")
    startup_seconds = startup_seconds or (fields.number("startup_timeout_ms") or 0) / 1000
    entry = ServerEntry(
        key=key,
        warnings=tuple(_without_effect(fields)),
        prefix=fields.text("prefix"),
        description=fields.text("description") or "",
        aliases=fields.texts("aliases") or (),
        filter=ToolFilter(rules.allow, rules.deny),
        ask=rules.ask,
        read_only=rules.read_only,
        examples=parse_examples(fields),
        startup_timeout_seconds=startup_seconds or STARTUP_TIMEOUT_SECONDS,
        call_timeout_seconds=_call_timeout(fields, variables.dialect) or CALL_TIMEOUT_SECONDS,
    )
    read_before = len(variables.files)
    try:
        entry = replace(entry, target=_target(fields, variables))
    except InputError as error:
        # With its rules, which must apply if a reload keeps the server running.
        entry = replace(entry, problem=str(error))
    return replace(entry, files=tuple(variables.files[read_before:]))


def _target(fields: Fields, variables: Variables) -> Program | Remote:
    kind = re.sub(r"[-_]", "", fields.text("type", "transportType") or "").lower()
    if fields.values.get("command") and (kind in ("", "stdio", "local") or not fields.text(*URL_FIELDS)):
        return _as_its_client_starts(_program(fields, variables), variables)
    if not (url := fields.text(*URL_FIELDS)):
        raise InputError('it has neither "command" nor "url"; add one')
    if kind not in _HTTP_TYPES:
        raise InputError(f'a "url" can\'t be reached by the type {kind!r}; use "http" or "sse"')
    return _remote(url.strip(), kind == "sse", fields, variables)


def _without_effect(fields: Fields) -> Iterator[str]:
    """What only the entry's own client can do."""
    entry = fields.values
    if fields.flag("sandboxEnabled"):
        yield "the router can't give it the editor's sandbox"
    oauth = table if isinstance(table := entry.get("oauth"), dict) else {}
    settings = {
        "authProviderType": entry.get("authProviderType") not in (None, "dynamic_discovery"),
        "http_headers_helper": "http_headers_helper" in entry,
        "auth": entry.get("auth") in ("chatgpt", "ema_auth"),
        "remote": entry.get("remote") is True,
        **{name: entry.get(name) not in (None, "local") for name in ("environment_id", "experimental_environment")},
        **{f"oauth.{name}": bool(oauth.get(name)) for name in _CLIENTS_OWN_OAUTH},
    }
    yield from (f'the router can\'t do what its "{name}" asks for' for name, is_set in settings.items() if is_set)


def _program(fields: Fields, variables: Variables) -> Program:
    if not (command := fields.text("command")):
        raise InputError('"command" names no program; add one')
    names = Fields({"env_vars": forwarded_names(fields.values)}).texts("env_vars") or ()
    forwarded = {name: variables.environ[name] for name in names if name in variables.environ}
    env: dict[str, str | None] = {**forwarded, **(from_file := _env_file(fields, variables))}
    for name, value in fields.text_table("env").items():
        env[name] = value and variables.expand(value, is_value=True, extra=from_file)
    known = {name: value for name, value in env.items() if value is not None}
    args = tuple(variables.expand(argument, extra=known) for argument in fields.texts("args") or ())
    command = os.path.expanduser(variables.expand(command.strip(), extra=known))
    for name, value in known.items():
        redaction.remember(value, name)
    redaction.remember_arguments(args)
    if any("\0" in text for text in (command, *args, *known, *known.values())) or any("=" in name for name in env):
        raise InputError('a NUL character, or "=" in the name of a variable, can\'t be passed to a program; remove it')
    cwd = variables.path(given) if (given := fields.text("cwd")) else variables.dialect.workspace
    return Program(command, args, env, str(cwd) if cwd else None)


def _as_its_client_starts(program: Program, variables: Variables) -> Program:
    # `docker run -e NAME` names a variable too.
    withheld = variables.reserved - set(program.args)
    env = {name: value for name, value in variables.passed_on.items() if name not in withheld} | program.env
    args = program.args
    if variables.dialect.is_vs_code:
        args = tuple(os.path.expanduser(each) if re.match(r"~($|[/\\])", each) else each for each in args)
        for name, value in program.env.items():
            if name.upper() == "PATH" and value is not None and (inherited := variables.environ.get("PATH")):
                env[name] = inherited + os.pathsep + value
    return replace(program, args=args, env=env, as_written=program)


def _env_file(fields: Fields, variables: Variables) -> dict[str, str]:
    if not (path := fields.text("envFile", "env_file")):
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(variables.read(path), newline=None), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _remote(url: str, sse: bool, fields: Fields, variables: Variables) -> Remote:
    if "headersHelper" in fields.values:
        raise InputError('the router runs no "headersHelper"; put the header in "headers", with a variable')
    extra = _env_file(fields, variables)
    url = variables.expand(url, extra=extra)
    redaction.remember_url(url)
    _check_url(url)
    given = fields.text_table("headers", "http_headers")
    headers = {name: variables.expand(value, is_value=True, extra=extra) for name, value in given.items() if value}
    environ = {**variables.environ, **extra}
    for name, variable in fields.text_table("env_http_headers").items():
        headers[name] = variables.require(variable or "", environ)
    if variable := fields.text("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer {variables.require(variable, environ)}"
    headers = {name: value.strip() for name, value in headers.items()}
    for name, value in headers.items():
        redaction.remember(value, name)
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise InputError(f"the header {name!r} has a line break or a character that HTTP forbids; remove it")
    return Remote(url, sse, headers, parse_oauth(fields, url, variables))


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        usable = False
    if not usable:
        raise InputError('"url" must look like https://example.com/mcp')
    for segment in parts.path.split("/"):
        # Some services put the key in the path.
        if len(segment) >= 20:
            redaction.remember(segment)


def _call_timeout(fields: Fields, dialect: Dialect) -> float | None:
    if seconds := fields.number("call_timeout_seconds", "tool_timeout_sec"):
        return seconds
    timeout = fields.number("timeout") or 0
    if dialect.is_opencode:
        return timeout / 1000
    # Where both units are possible the longer reading is harmless, since the client keeps a clock of its own.
    return timeout if dialect.timeout_in_seconds or timeout <= _LONGEST_TIMEOUT_IN_SECONDS else timeout / 1000
