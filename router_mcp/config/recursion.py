"""Keeps the router from starting itself, directly or through a wrapper script."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from router_mcp.config.shapes import flat_entry
from router_mcp.errors import InputError

OWN_ENTRY = "it is the router itself"
LOOP_MESSAGE = "a router that serves this file has started this one"
SERVED_VARIABLE = "ROUTER_MCP_SERVED_FILES"

_ROUTER = re.compile(r"(.*[/\\])?router[-_]mcp(\.exe|@[\w.]+|==[\w.]+)?", re.IGNORECASE)
_LAUNCHER = re.compile(r"(.*[/\\])?(uvx?|pipx|py|pythonw?[\d.]*)(\.exe)?", re.IGNORECASE)


def runs_router(entry: Mapping[str, Any]) -> bool:
    flat = flat_entry(entry)
    command, args = flat.get("command"), flat.get("args")
    words = [str(word) for word in args] if isinstance(args, list) else []
    if _ROUTER.fullmatch(str(command)):
        return True
    # A folder that is called router-mcp may well be the argument of some other server.
    return bool(_LAUNCHER.fullmatch(str(command))) and any(
        _ROUTER.fullmatch(word) and not re.search(r"[/\\]", word) and not previous.startswith("--")
        for previous, word in zip(["", *words], words, strict=False)
    )


@contextmanager
def mark_as_served(paths: Sequence[Path]) -> Iterator[None]:
    """Tell this process's children which files it serves. Raises if one of its ancestors serves one of them."""
    above = os.environ.get(SERVED_VARIABLE, "").split()
    marks = [hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16] for path in paths]
    if set(above) & set(marks):
        raise InputError(f"{LOOP_MESSAGE}; remove the entry that starts the router from the file")
    os.environ[SERVED_VARIABLE] = " ".join([*above, *marks])
    try:
        yield
    finally:
        os.environ[SERVED_VARIABLE] = " ".join(above)
