"""What `install` keeps for each client file, so that `uninstall` can undo it."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from router_mcp.config.documents import TextFile
from router_mcp.config.recursion import runs_router
from router_mcp.config.shapes import flat_entry
from router_mcp.errors import InputError, RouterError
from router_mcp.install.clients import Client, config_paths
from router_mcp.install.draft import Addition, Draft, as_texts
from router_mcp.install.draft import read_or_empty as read_or_empty
from router_mcp.state import data_folder, write_atomically

SERVERS_FILE = "servers.json"
# Marks the folder of a project's file that has been replaced. The project may live on under another path.
REPLACED_FILE = "replaced"


class RuleFile(BaseModel):
    """Another file of the client's that `install` has added rules to."""

    backup: str | None
    written: str | None
    """A digest of the file as it was written. While it holds, the backup can go back whole."""


class Receipt(BaseModel):
    """Release 0.2.0 wrote the first four fields."""

    version: Literal[1] = 1
    entry_key: str
    backup: str | None
    """The client's file as it was before the last install. None if there was no file."""
    written: str | None
    """A digest of both files as they were written. While it holds, the backup can go back whole."""
    path: Path | None = None
    """The client's file."""
    servers: list[str] | None = None
    """Those whose rules have been carried over."""
    additions: list[Addition] = []
    rule_files: dict[Path, RuleFile] = {}

    def additions_at(self, path: Path) -> list[Addition]:
        """With those to the client's own file at `path`, where it is now."""
        return [replace(each, file=path) if each.file == self.path else each for each in self.additions]


@dataclass
class Plan:
    """Everything that a command will do, worked out before anything is touched."""

    path: Path
    before: bytes | None
    after: bytes | None
    writes: dict[Path, bytes] = field(default_factory=dict)
    removals: list[Path] = field(default_factory=list)
    report: list[str] = field(default_factory=list)
    rule_files: dict[Path, tuple[bytes | None, bytes | None]] = field(default_factory=dict)
    """The client's other files that change, before and after."""

    def carry_out(self) -> None:
        """The client's own file comes last, so that a server is never in neither place, or without its rules."""
        changes = {**self.rule_files, self.path: (self.before, self.after)}
        for path, (before, _) in changes.items():
            if content_of(path) != before:
                raise RouterError(f"{path} has just been changed by another program; close the client and try again")
        for path, content in self.writes.items():
            write_atomically(path, content)
        for path, (before, after) in changes.items():
            if after is None:
                path.unlink(missing_ok=True)
            elif after != before:
                mode = 0o600 if before is None else stat.S_IMODE(path.stat().st_mode)
                # A dotfile is often a link into a repository.
                write_atomically(path.resolve(), after, mode=mode)
        for path in self.removals:
            path.unlink(missing_ok=True)


class Registration:
    """The router's entry in a client's file says where its servers are, wherever that file has been moved."""

    def __init__(self, client: Client, path: Path, folder: Path | None = None) -> None:
        self.client = client
        self.path = path.expanduser().absolute()
        # Not beside the client's file: that may be in a repository, and these hold secrets.
        self.folder = folder or next(iter(routers_in(client, self.path).values()), None) or next(self.own_folders())
        self.servers_path = self.folder / SERVERS_FILE
        self.record_path = self.folder / "record.json"

    def own_folders(self) -> Iterator[Path]:
        """Those that are named after the file's path, and that no other file is known to use."""
        place = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:8]
        for number in count(1):
            name = f"{self.client.name}-{place}" + (f"-{number}" if number > 1 else "")
            folder = (data_folder() / "clients" / name).absolute()
            if not (folder / REPLACED_FILE).exists() and not Registration(self.client, self.path, folder).other_user():
                yield folder

    def entry_key(self) -> str | None:
        """None if the client's file doesn't start this router."""
        return next((key for key, folder in routers_in(self.client, self.path).items() if folder == self.folder), None)

    def other_user(self) -> Path | None:
        """The file that was installed, if this one is a copy of it."""
        record = self.readable_record()
        original = record and (record.path or self._in_first_workspace())
        # Cline copies its old file to the new place, and never reads it again.
        if not original or original.resolve() == self.path.resolve() or self._are_user_wide(original, self.path):
            return None
        return original if self.folder in routers_in(self.client, original).values() else None

    def is_user_wide(self) -> bool:
        return self._are_user_wide(self.path)

    def _are_user_wide(self, *paths: Path) -> bool:
        return {path.resolve() for path in paths} <= {path.resolve() for path in config_paths(self.client)}

    def _in_first_workspace(self) -> Path | None:
        """Release 0.2.0 didn't keep the file's path, but its project's."""
        with suppress(InputError):
            for workspace in Draft().texts(self.servers_path, "router", "workspace"):
                return Path(workspace) / (self.client.project_file or self.path.name)
        return None

    def read_record(self) -> Receipt | None:
        try:
            return Receipt.model_validate_json(self.record_path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise InputError(
                f"{self.record_path} is damaged or from a newer router-mcp; upgrade, or run `router-mcp uninstall`"
            ) from None

    def readable_record(self) -> Receipt | None:
        with suppress(InputError):
            return self.read_record()
        return None

    def backup_path(self, of: Path) -> Path:
        stamp = time.strftime("%Y%m%d-%H%M%S")
        paths = (self.folder / "backups" / f"{stamp}-{number}-{of.name.lstrip('.')}" for number in count())
        return next(path for path in paths if not path.exists())

    def back_up(self, plan: Plan, path: Path) -> str | None:
        """Add a copy of the file to the plan, and return that copy's name. None if there is no file."""
        if (content := content_of(path)) is None:
            return None
        backup = self.backup_path(path)
        while backup in plan.writes:
            backup = backup.with_stem(f"{backup.stem}-other")
        plan.writes[backup] = content
        return backup.name


def routers_in(client: Client, path: Path) -> dict[str, Path]:
    """By the key of each entry that `install` has put into this file, the folder of its servers."""
    try:
        entries = Draft().table(path, client.servers_key)
    except InputError:
        # Whoever goes on to edit the file reports it.
        return {}
    ours = re.compile(rf".*[/\\]clients[/\\]{client.name}-[-0-9a-f]+[/\\]{re.escape(SERVERS_FILE)}")
    return {
        key: _where_now(Path(argument)).parent
        for key, entry in entries.items()
        if isinstance(entry, dict) and runs_router(entry)
        for argument in as_texts(flat_entry(entry).get("args"))
        if ours.fullmatch(argument)
    }


def _where_now(servers: Path) -> Path:
    """The state folder may have been moved since the entry was written, as with a new home folder."""
    moved = (data_folder() / "clients" / servers.parent.name / SERVERS_FILE).absolute()
    return moved if moved.exists() and not servers.exists() else servers


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def digest(*files: TextFile) -> str:
    return hashlib.sha256(b"\0".join(file.encode() for file in files)).hexdigest()


def installed_server_files() -> list[Path]:
    files = (data_folder() / "clients").glob(f"*/{SERVERS_FILE}")
    return sorted(file for file in files if not file.with_name(REPLACED_FILE).exists())
