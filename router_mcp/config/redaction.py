"""Remembers the secrets that the config holds, so that no log line or error repeats one."""

import os
import re
from collections.abc import Sequence
from urllib.parse import unquote

HIDDEN = "[hidden]"

# Shorter values would blank out ordinary words and numbers.
_MIN_CHARS = 8
_MIN_CHARS_IF_NAMED_SECRET = 4
_SECRET_NAME = re.compile(r"token|secret|passw|pwd$|key|credential|auth|cookie|header", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@|[?&][^=&\s]+=([^&\s#]{8,})")

_secrets: tuple[str, ...] = ()


def remember(value: str, name: str = "secret") -> None:
    """Hide `value` from now on, unless it is short or a path. `name` is its variable, header or option."""
    named_secret = bool(_SECRET_NAME.search(name))
    if named_secret or not os.path.isabs(value):
        parts = {value, *value.splitlines(), re.sub(r"(?i)^.*\b(bearer|basic|token) +", "", value)}
        _add(parts, _MIN_CHARS_IF_NAMED_SECRET if named_secret else _MIN_CHARS)
    remember_url(value)


def remember_url(text: str) -> None:
    found = {password or parameter for password, parameter in _IN_URL.findall(text)}
    _add(found | {unquote(each) for each in found}, _MIN_CHARS_IF_NAMED_SECRET)


def remember_arguments(arguments: Sequence[str]) -> None:
    """Hide what follows an option such as `--api-key`, and the credentials in URLs."""
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        option, _, value = argument.partition("=")
        if value and _SECRET_NAME.search(option):
            remember(value)
        elif previous.startswith("-") and "=" not in previous and _SECRET_NAME.search(previous):
            remember(argument)
        remember_url(argument)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, HIDDEN)
    return text


def printable(text: str) -> str:
    """`text` without secrets, and with the characters that could steer a terminal or forge a line spelled out."""
    text = redact(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _add(values: set[str], min_chars: int) -> None:
    global _secrets
    wanted = {value.strip() for value in values if len(value.strip()) >= min_chars} - {"true", "false"}
    # Longest first, or a secret that holds another would be left half readable.
    _secrets = tuple(sorted({*_secrets, *wanted}, key=len, reverse=True))
