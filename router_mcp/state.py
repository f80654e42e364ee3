"""Where the router keeps its files, and how it writes them without ever leaving half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from router_mcp.errors import InputError

APP = "router-mcp"


def data_folder() -> Path:
    """For what can't be had again offline: models, tokens, approvals."""
    home = os.environ.get("ROUTER_MCP_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path(APP, appauthor=False)


def cache_folder() -> Path:
    """For what may be deleted at any time."""
    home = os.environ.get("ROUTER_MCP_HOME")
    return Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path(APP, appauthor=False)


def write_atomically(path: Path, content: bytes | str, *, mode: int = 0o600) -> None:
    """Replace `path` whole, so that a reader or a crash sees the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(temporary, mode)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def check_new(out: Path) -> None:
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists, and is never overwritten; give a new --out")


@contextmanager
def partial_folder(folder: Path) -> Iterator[Path]:
    """A free path beside `folder`, which takes its name only if the block ends without an error."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    partial.rename(folder)
