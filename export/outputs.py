"""An export never replaces what is already at its --out."""

from pathlib import Path

from router_mcp.errors import InputError


def check_new(out: Path) -> None:
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists, and is never overwritten; give a new --out")
