"""What `install` keeps for each client file, so that `uninstall` can undo it."""

import hashlib
import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from router_mcp.config.documents import TextFile, read_text
from router_mcp.errors import InputError, RouterError
from router_mcp.install.clients import Client
from router_mcp.state import data_folder, write_atomically

SERVERS_FILE = "servers.json"


class Receipt(BaseModel):
    version: Literal[1] = 1
    entry_key: str
    backup: str | None
    """The client's file as it was before the last install. None if there was no file."""
    written: str | None
    """A digest of both files as they were written. While it holds, the backup can go back whole."""


@dataclass
class Plan:
    """Everything that a command will do, worked out before anything is touched."""

    path: Path
    before: bytes | None
    after: bytes | None
    writes: dict[Path, bytes] = field(default_factory=dict)
    removals: list[Path] = field(default_factory=list)
    report: list[str] = field(default_factory=list)

    def carry_out(self) -> None:
        """The router's own files come first, so that a server is never in neither place."""
        if (self.path.read_bytes() if self.path.exists() else None) != self.before:
            raise RouterError(f"{self.path} has just been changed by another program; close the client and try again")
        for path, content in self.writes.items():
            write_atomically(path, content)
        if self.after is None:
            self.path.unlink(missing_ok=True)
        elif self.after != self.before:
            mode = 0o600 if self.before is None else stat.S_IMODE(self.path.stat().st_mode)
            # A dotfile is often a link into a repository.
            write_atomically(self.path.resolve(), self.after, mode=mode)
        for path in self.removals:
            path.unlink(missing_ok=True)


class Registration:
    def __init__(self, client: Client, path: Path) -> None:
        self.client = client
        self.path = path.expanduser().absolute()
        place = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:8]
        # Not beside the client's file: that may be in a repository, and these hold secrets.
        self.folder = (data_folder() / "clients" / f"{client.name}-{place}").absolute()
        self.servers_path = self.folder / SERVERS_FILE
        self.record_path = self.folder / "record.json"

    def read_record(self) -> Receipt | None:
        try:
            return Receipt.model_validate_json(self.record_path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise InputError(
                f"{self.record_path} is damaged or from a newer router-mcp; upgrade, or use a backup beside it"
            ) from None

    def backup_path(self, of: Path) -> Path:
        stamp = time.strftime("%Y%m%d-%H%M%S")
        paths = (self.folder / "backups" / f"{stamp}-{number}-{of.name.lstrip('.')}" for number in range(10**6))
        return next(path for path in paths if not path.exists())


def read_or_empty(path: Path) -> TextFile:
    return read_text(path) if path.exists() else TextFile(path, "")


def digest(*files: TextFile) -> str:
    return hashlib.sha256(b"\0".join(file.encode() for file in files)).hexdigest()


def installed_server_files() -> list[Path]:
    return sorted((data_folder() / "clients").glob(f"*/{SERVERS_FILE}"))
