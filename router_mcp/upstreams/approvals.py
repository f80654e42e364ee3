"""Notices when a tool's definition changes. What a server lists the first time is trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel

from router_mcp.config.entries import ServerEntry
from router_mcp.protocol.messages import Json
from router_mcp.state import data_folder, write_atomically
from router_mcp.upstreams.catalog.definitions import Listing

# A server may word a tool differently for different clients, so several versions can be approved at once.
_KEPT_FINGERPRINTS = 8
_LOCK_SECONDS = 10


class Approved(BaseModel):
    fingerprints: list[str] = []
    description: str = ""


class Waiting(BaseModel):
    fingerprint: str
    definition: Json


class Approvals(BaseModel):
    version: Literal[1] = 1
    server: str
    approved: dict[str, Approved] = {}
    waiting: dict[str, Waiting] = {}

    def approve(self, name: str, fingerprint: str, definition: Json) -> None:
        earlier = self.approved.get(name, Approved()).fingerprints[1 - _KEPT_FINGERPRINTS :]
        self.approved[name] = Approved(
            fingerprints=[*earlier, fingerprint], description=definition.get("description", "")
        )
        self.waiting.pop(name, None)

    def unapproved(self, tools: Listing) -> frozenset[str]:
        return frozenset(
            name
            for name, fingerprint in tools.fingerprints.items()
            if name not in self.approved or fingerprint not in self.approved[name].fingerprints
        )


def approvals_folder() -> Path:
    return data_folder() / "approvals"


def record_path(entry: ServerEntry) -> Path:
    return approvals_folder() / f"{entry.digest(with_credentials=False)}.json"


def read_record(path: Path, server: str = "") -> Approvals | None:
    """None for a server that was never seen. A damaged record approves nothing."""
    try:
        return Approvals.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return Approvals(server=server)


def find_changes(entry: ServerEntry, tools: Listing) -> frozenset[str]:
    record = read_record(record_path(entry))
    return record.unapproved(tools) if record else frozenset()


def review(entry: ServerEntry, tools: Listing, *, trust_new: bool) -> frozenset[str]:
    """Approvals a fresh list, and return the tools that wait for approval."""
    path = record_path(entry)
    with _locked(path):
        stored = read_record(path, entry.key)
        record = stored or Approvals(server=entry.key)
        before = (len(record.approved), record.waiting)
        for name in record.unapproved(tools):
            if stored is None or (trust_new and name not in record.approved):
                record.approve(name, tools.fingerprints[name], tools.items[name])
        changed = record.unapproved(tools)
        record.waiting = {name: each for name, each in record.waiting.items() if name not in tools.items} | {
            name: Waiting(fingerprint=tools.fingerprints[name], definition=tools.items[name]) for name in changed
        }
        if stored is None or before != (len(record.approved), record.waiting):
            write_atomically(path, record.model_dump_json())
    return changed


def approve(path: Path, name: str, shown: Waiting) -> None:
    """Approve exactly the definition that the user was shown."""
    with _locked(path):
        if record := read_record(path):
            record.approve(name, shown.fingerprint, shown.definition)
            write_atomically(path, record.model_dump_json())


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
        yield
