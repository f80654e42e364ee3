"""Notices when a tool's definition changes. What a server lists the first time is trusted."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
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
# A server's start waits for this, if a router that holds the lock has been suspended.
_LOCK_SECONDS = 2
_UNRECORDED = ".unrecorded"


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


def all_records() -> list[tuple[Path, Approvals]]:
    records = ((path, read_record(path)) for path in sorted(approvals_folder().glob("*.json")))
    return [(path, record) for path, record in records if record]


def find_changes(entry: ServerEntry, tools: Listing) -> frozenset[str]:
    record = read_record(record_path(entry)) or _inherited(entry, tools)
    return record.unapproved(tools) if record else frozenset()


class Unrecorded(OSError):
    """A review could not be saved. `record` is its outcome, which holds all the same."""

    def __init__(self, cause: OSError, record: Approvals) -> None:
        super().__init__(str(cause))
        self.record = record


def review(entry: ServerEntry, tools: Listing, *, trust_new: bool, unsaved: Approvals | None = None) -> frozenset[str]:
    """Record a fresh list, and return the tools that wait for approval. `unsaved` is from an earlier `Unrecorded`."""
    path = record_path(entry)
    stored = read_record(path, entry.key)
    earlier = stored or unsaved or _inherited(entry, tools)
    record = _reviewed(earlier, entry.key, tools, trust_new)
    if record != stored:
        try:
            with _locked(path):
                # Another router may have written meanwhile.
                record = _reviewed(read_record(path, entry.key) or earlier, entry.key, tools, trust_new)
                write_atomically(path, record.model_dump_json())
        except OSError as error:
            if record.unapproved(tools):
                # A full disk usually has room for an empty file.
                with contextlib.suppress(OSError):
                    path.with_suffix(_UNRECORDED).touch()
            raise Unrecorded(error, record) from error
    with contextlib.suppress(OSError):
        path.with_suffix(_UNRECORDED).unlink()
    return record.unapproved(tools)


def unrecorded_marks() -> list[Path]:
    """One beside the record of each server in which a router saw a change that it could not save."""
    return sorted(approvals_folder().glob(f"*{_UNRECORDED}"))


def approve(path: Path, name: str, shown: Waiting) -> None:
    """Approve exactly the definition that the user was shown."""
    with _locked(path):
        if record := read_record(path):
            record.approve(name, shown.fingerprint, shown.definition)
            write_atomically(path, record.model_dump_json())


def _reviewed(earlier: Approvals | None, server: str, tools: Listing, trust_new: bool) -> Approvals:
    record = Approvals(server=server)
    if earlier:
        record.approved = dict(earlier.approved)
        record.waiting = {name: each for name, each in earlier.waiting.items() if name not in tools.items}
    for name in sorted(record.unapproved(tools)):
        if earlier is None or (trust_new and name not in record.approved):
            record.approve(name, tools.fingerprints[name], tools.items[name])
        else:
            record.waiting[name] = Waiting(fingerprint=tools.fingerprints[name], definition=tools.items[name])
    return record


def _inherited(entry: ServerEntry, tools: Listing) -> Approvals | None:
    """What was approved for this server before its entry was edited, as by a new version or key in its arguments.

    It is the same server if it has kept its key or its command, or lists a definition that is waiting elsewhere.
    """
    relatives = [
        record
        for path, record in all_records()
        if record.server == entry.key
        or path == record_path(replace(entry, key=record.server))
        or any(tools.fingerprints.get(name) == each.fingerprint for name, each in record.waiting.items())
    ]
    if not relatives:
        return None
    merged = Approvals(server=entry.key)
    for record in relatives:
        for name, each in record.approved.items():
            if tools.fingerprints.get(name) in each.fingerprints or name not in merged.approved:
                merged.approved[name] = each
    return merged


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
        yield
