"""The record on disk. Each router has a folder that it alone writes to, so no router ever waits for another."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from router_mcp.protocol.messages import Json
from router_mcp.state import data_folder, write_atomically

FORMAT_VERSION = 1
# Past this, the older half of a router's events is dropped.
MOST_EVENT_BYTES = 128 * 2**10
MOST_ENDED_ROUTERS = 20
KEPT_SECONDS = 7 * 24 * 3600
# A router that runs touches its report far more often than this.
SILENT_SECONDS = 15.0

_REPORT, _EVENTS, _LOCK = "router.json", "events.jsonl", "running.lock"
_LOCK_SECONDS = 1.0


class Server(BaseModel, extra="allow"):
    name: str
    state: str
    tools: int
    warnings: list[str] = []


class Model(BaseModel):
    state: str
    problem: str | None = None
    progress: tuple[int, int] | None = None


class Report(BaseModel):
    """What a router says of itself."""

    format_version: Literal[1] = 1
    pid: int
    files: list[str]
    mode: str
    model: Model
    config_problem: str | None = None
    servers: list[Server]


class _Event(BaseModel):
    format_version: Literal[1]
    time: float = Field(ge=0, lt=2**35)
    milliseconds: int


class Selected(_Event):
    kind: Literal["selection"]
    request: str | None = None
    selected_tool: str
    status: str
    confidence: float = Field(ge=0, le=1)
    decided_by: str
    corrected: bool = False
    steps: list[str] = []


class Called(_Event):
    kind: Literal["call"]
    tool: str | None
    outcome: str


_EVENT: TypeAdapter[Selected | Called] = TypeAdapter(Annotated[Selected | Called, Field(discriminator="kind")])


def record_folder() -> Path:
    return data_folder() / "activity"


class Writer:
    """One router's part of the record. Anything in it may be erased at any moment."""

    def __init__(self) -> None:
        self._folder = record_folder() / uuid.uuid4().hex[:12]
        # The system frees it however the process ends. That tells a router that has gone from one that is frozen.
        self._running = FileLock(self._folder / _LOCK, timeout=_LOCK_SECONDS, mode=0o600, thread_local=False)
        self._written: Json | None = None

    def write(self, report: Json, events: Sequence[Json]) -> None:
        if not (self._running.is_locked and (self._folder / _REPORT).exists()):
            self._begin()
        if events:
            self._append(events)
        if report == self._written:
            os.utime(self._folder / _REPORT)
        else:
            write_atomically(self._folder / _REPORT, Report(**report).model_dump_json())
            self._written = report

    def withdraw(self) -> None:
        if self._running.is_locked:
            self._running.release()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _begin(self) -> None:
        self._running.release(force=True)
        self._written = None
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._running.acquire()
        tidy()

    def _append(self, events: Sequence[Json]) -> None:
        path = self._folder / _EVENTS
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(b"".join(to_json({"format_version": FORMAT_VERSION, **event}) + b"\n" for event in events))
            is_full = file.tell() > MOST_EVENT_BYTES
        if is_full:
            write_atomically(path, _tail(path, MOST_EVENT_BYTES // 2).partition(b"\n")[2])


@dataclass(frozen=True)
class RecordedRouter:
    report: Report
    state: Literal["running", "frozen", "ended"]
    last_heard: float
    folder: Path

    def events(self, most: int) -> list[Selected | Called]:
        """The latest. A line that is cut short, or in a later format, is passed over."""
        events = []
        with contextlib.suppress(OSError):
            for line in _tail(self.folder / _EVENTS, MOST_EVENT_BYTES).splitlines()[-most:]:
                with contextlib.suppress(ValidationError):
                    events.append(_EVENT.validate_json(line))
        return events


def read_routers() -> Iterator[RecordedRouter]:
    for folder in _folders():
        try:
            report = Report.model_validate_json((folder / _REPORT).read_bytes())
        except (OSError, ValidationError):
            continue
        last_heard = _last_change(folder)
        if not _is_running(folder):
            yield RecordedRouter(report, "ended", last_heard, folder)
        elif time.time() - last_heard > SILENT_SECONDS:
            yield RecordedRouter(report, "frozen", last_heard, folder)
        else:
            yield RecordedRouter(report, "running", last_heard, folder)


def tidy() -> None:
    """Of the routers that have ended, keep only the latest that did something."""
    # A folder that is newer may be one whose router is about to lock it.
    settled = [each for each in _folders() if time.time() - _last_change(each) > SILENT_SECONDS]
    ended = sorted((each for each in settled if not _is_running(each)), key=_last_change, reverse=True)
    wanted = [each for each in ended if (each / _EVENTS).exists() and time.time() - _last_change(each) < KEPT_SECONDS]
    for folder in set(ended) - set(wanted[:MOST_ENDED_ROUTERS]):
        shutil.rmtree(folder, ignore_errors=True)


def erase() -> None:
    """Of a router that is running, only the present state of its servers stays."""
    for folder in _folders():
        if _is_running(folder):
            (folder / _EVENTS).unlink(missing_ok=True)
        else:
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(folder)


def _folders() -> list[Path]:
    return sorted(each for each in record_folder().glob("*") if each.is_dir())


def _is_running(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    try:
        # Long enough to outlast another reader, which holds the lock of an ended router for an instant.
        with FileLock(folder / _LOCK, timeout=0.01, poll_interval=0.005, mode=0o600):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def _last_change(folder: Path) -> float:
    for path in (folder / _REPORT, folder):
        with contextlib.suppress(OSError):
            return path.stat().st_mtime
    return 0.0


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
        return file.read(size)
