"""Rewrites the entries that some clients nest or spell differently into the usual flat shape."""

import re
from collections.abc import Mapping
from typing import Any

_OPENCODE_VARIABLE = re.compile(r"\{(?:env|file):[^{}]+\}|\$\{(?!env:|file:)")


def flat_entry(entry: Mapping[str, Any], *, opencode: bool = False) -> dict[str, Any]:
    """`opencode` also rewrites that client's `{env:NAME}` and `{file:PATH}`."""
    flat = dict(entry)
    if isinstance(transport := flat.get("transport"), dict):  # Cline
        flat |= transport
    command = flat.get("command")
    if isinstance(command, dict):  # Zed
        flat |= {**command, "command": command.get("path")}
    elif isinstance(command, list) and command and flat.get("type") == "local":  # opencode
        flat |= {"command": command[0], "args": command[1:], "env": flat.pop("environment", None)}
    return _with_usual_variables(flat) if opencode else flat


def _with_usual_variables(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_usual_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_usual_variables(item) for item in value]
    # The dollar makes a variable of `{env:A}`, and plain text of `${A}`, which opencode leaves alone.
    return _OPENCODE_VARIABLE.sub(r"$\g<0>", value) if isinstance(value, str) else value
