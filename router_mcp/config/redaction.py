"""Remembers the secrets that the config holds, so that no log line or error repeats one.

A value is a secret if its name says so, or if it doesn't read like words and small numbers.
"""

import base64
import contextlib
import html
import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from router_mcp.errors import spelled_out

HIDDEN = "[hidden]"

# Shorter values would blank out ordinary words and numbers.
_MIN_CHARS = 8
_MIN_CHARS_IF_NAMED_SECRET = 4
_MIN_CHARS_IN_PATH = 20
_MAX_NESTING = 8

# These two read a name as lower-case words, joined by spaces.
_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|cookie|(token|keys?|pwd|auth|authorization)\b"
    r"|\b(pass|pw|pat|pin|jwt|sig|signature|salt|bearer|headers?|creds)\b"
)
_SETTING_NAME = re.compile(
    r"^(no|use|max|enable|disable|skip|require) |^pwd$"
    r"| (mode|type|method|scheme|provider|enabled|required|file|path|dir|sock|url|uri|endpoint|host|domain|name|user"
    r"|username|prefix|format|scopes?|limit|ttl|timeout|region)$"
)
_SWITCHES = frozenset({"true", "false", "none", "null", "auto", "basic", "bearer", "token", "oauth", "oauth2"})

_PLAIN_WORD = re.compile(
    r"[A-Z]?[a-z]{2,15}(?:[A-Z][a-z]{2,15}){0,2}\d{0,2}|[A-Z]{2,15}\d{0,2}|\d{1,4}|\w{1,3}|\w*[^ -~]\w*"
)
_KEY_PREFIX = re.compile(r"(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|ntn|pat|key|tok|token|secret)[-_]")
_URL = re.compile(r"://(?P<user>[^/\s:@]*)(?::(?P<password>[^/\s]*))?@")
_PARAMETER = re.compile(r"[?&#]([^=&\s]+)=([^&\s#]+)")
# As in a connection string, a cookie, or headers on one line.
_PAIR = re.compile(r"""(?:^|[;,\s])([\w.-]{1,64}) *[=:] *("[^"]*"|'[^']*'|(?:(?! \w{1,64}=)[^;,\n])+)""")
_SCHEME = re.compile(r"\b(bearer|basic|token) +(\S+)", re.IGNORECASE)
# Credentials that were never in the config, such as a login's token, still show by their place.
_BY_PLACE = re.compile(r"(://[^/\s:@]{0,200}:)[^/\s@]{1,500}(?=@)|(Bearer )(?=[\w.~+/-]{0,500}\d)[\w.~+/-]{16,}=*")
_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt]))"

_secrets: tuple[str, ...] = ()


def remember(value: str, name: str = "secret") -> None:
    """Hide the secrets in `value` from now on. `name` is its variable, header or option."""
    _add(_secrets_in(value, name, _MAX_NESTING))


def remember_url(text: str) -> None:
    _add(_secrets_in_url(text))


def remember_arguments(arguments: Sequence[str]) -> None:
    """Hide what follows an option such as `--api-key`, and what an argument holds under a secret's name."""
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        follows_option = previous.startswith("-") and "=" not in previous and not argument.startswith("-")
        if follows_option and _is_secret_name(previous):
            remember(argument, previous)
        option, _, value = argument.partition("=")
        if value and _is_secret_name(option):
            remember(value, option)
        _add(_secrets_inside(value if option.startswith("-") else argument, _MAX_NESTING, all_of_them=False))


def redact(text: str) -> str:
    for secret in _secrets:
        if secret not in text:
            continue
        if len(secret) < _MIN_CHARS or secret.isalpha():
            # The password "test" is no part of "latest".
            text = re.sub(rf"{_WORD_START}{re.escape(secret)}(?![A-Za-z])", HIDDEN, text)
        else:
            text = text.replace(secret, HIDDEN)
    if "@" in text or "Bearer " in text:
        return _BY_PLACE.sub(lambda match: (match[1] or match[2]) + HIDDEN, text)
    return text


def redact_json(value: Any) -> Any:
    """`redact` for each text in a message. The fields that give it its form stay, or it would not be valid."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [redact_json(each) for each in value]
    if isinstance(value, dict):
        return {key: each if _gives_form(key, each) else redact_json(each) for key, each in value.items()}
    return value


def printable(text: str) -> str:
    """`text` without secrets, and with the characters that could steer a terminal or forge a line spelled out."""
    return spelled_out(redact(text))


def _gives_form(key: str, value: Any) -> bool:
    return key in ("type", "level", "mimeType", "resultType") and isinstance(value, str) and _is_ordinary(value)


def _is_secret_name(name: str) -> bool:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    return bool(_SECRET_NAME.search(words)) and not _SETTING_NAME.search(words)


def _is_ordinary(value: str) -> bool:
    """Such as `production`, `us-east-1` or `2022-06-28`."""
    return not _KEY_PREFIX.match(value) and all(map(_PLAIN_WORD.fullmatch, re.findall(r"[^\W_]+", value)))


def _secrets_in(value: str, name: str, nesting: int) -> set[str]:
    value, named = value.strip(), _is_secret_name(name)
    found = _secrets_inside(value, nesting, all_of_them=True)
    if named and value.lower() not in _SWITCHES:
        # The lines of a key file may be printed one at a time.
        found |= {value, *(line for line in value.splitlines() if not _is_ordinary(line))}
        found |= {credentials for _, credentials in _SCHEME.findall(value)}
    elif len(value) >= _MIN_CHARS and not (_is_ordinary(value) or _is_structure(value)):
        found.add(value)
    return found


def _is_structure(value: str) -> bool:
    """Whether only parts of it can be secret."""
    return os.path.isabs(value) or value.startswith(("{", "[", "~/", "./", "--")) or "://" in value


def _secrets_inside(value: str, nesting: int, *, all_of_them: bool) -> set[str]:
    """In URLs, JSON and NAME=VALUE pairs. Without `all_of_them`, only under names that are a secret's."""
    found = _secrets_in_url(value)
    for scheme, credentials in _SCHEME.findall(value):
        credentials = credentials.strip("\"',;}")
        if not _is_ordinary(credentials):
            found.add(credentials)
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                found.add(base64.b64decode(credentials, validate=True).decode().partition(":")[2])
    for name, part in _named_parts(value) if nesting else ():
        if all_of_them or _is_secret_name(name):
            found |= _secrets_in(part, name, nesting - 1)
        else:
            found |= _secrets_inside(part, nesting - 1, all_of_them=False)
    return found


def _named_parts(value: str) -> list[tuple[str, str]]:
    try:
        parsed = json.loads(value) if value.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        parsed = None
    if parsed is None:
        return [(name, part.strip("\"'")) for name, part in _PAIR.findall(value) if not part.startswith("//")]
    items = parsed.items() if isinstance(parsed, dict) else (("", each) for each in parsed)
    return [(name, each if isinstance(each, str) else json.dumps(each)) for name, each in items]


def _secrets_in_url(text: str) -> set[str]:
    found = set()
    for match in _URL.finditer(text):
        user, password = match["user"], match["password"]
        if password:
            found |= {password, base64.b64encode(_encoded(unquote(f"{user}:{password}"))).decode()}
        if len(user) >= _MIN_CHARS and not _is_ordinary(user):
            found.add(user)
    for name, value in _PARAMETER.findall(text):
        if _is_secret_name(name) or (len(value) >= _MIN_CHARS and not _is_ordinary(unquote(value))):
            found.add(value)
    if text.startswith(("http://", "https://")):
        # Webhooks have their key in the path.
        segments = text.partition("?")[0].split("/")[3:]
        found |= {each for each in segments if len(each) >= _MIN_CHARS_IN_PATH and not _is_ordinary(each)}
    return found | {unquote(each) for each in found}


def _spellings(secret: str) -> set[str]:
    """As programs print it: in JSON, in JSON within JSON, as Python's repr, in a URL, in HTML."""
    escaped = {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1]}
    escaped |= {json.dumps(each)[1:-1] for each in escaped} | {each.replace("/", r"\/") for each in escaped}
    quoted = {quote(_encoded(secret)), quote(_encoded(secret), safe=""), quote_plus(_encoded(secret))}
    return {secret, html.escape(secret), *escaped, *quoted}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _add(values: set[str]) -> None:
    global _secrets
    wanted = {value for each in values if len(value := each.strip()) >= _MIN_CHARS_IF_NAMED_SECRET}
    if new := {spelling for secret in wanted for spelling in _spellings(secret)}.difference(_secrets):
        # Longest first, or a secret that holds another would be left half readable.
        _secrets = tuple(sorted((*_secrets, *new), key=len, reverse=True))


def _remember_proxies() -> None:
    """They are in no config, but every server inherits them."""
    for name, value in os.environ.items():
        if name.upper().endswith("_PROXY"):
            remember_url(value if "://" in value else f"http://{value}")


_remember_proxies()
