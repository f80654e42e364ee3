"""Requests whose right tool the router has been told, kept on this machine alone, and only if the user has asked."""

import time
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE
from router_mcp.state import data_folder, write_atomically

MAX_CORRECTIONS, MAX_FOR_A_TOOL = 5_000, 20
MAX_REQUEST_CHARS, MAX_DESCRIPTION_CHARS = 500, 500
MAX_FILE_BYTES = 64 * 2**20
LOCK_SECONDS = 10


class ShownTool(BaseModel):
    name: str
    description: str = ""


class Correction(BaseModel):
    """`source` is who knew better: the assistant, by calling another tool, or the user on the page.

    `tool` is a routed name, or "none".
    """

    format_version: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:8])
    time: float = Field(default_factory=time.time, ge=0, lt=2**35)
    source: Literal["call", "page"]
    request: str
    selected: str
    tool: str
    # The candidates and the right tool, for training.
    offered: list[ShownTool] = []

    @property
    def overrules(self) -> bool:
        """Whether it settles its request. The start of a long request may be the start of many."""
        is_cut_short = len(self.request) >= MAX_REQUEST_CHARS - 1 and self.request.endswith("…")
        return self.source == "page" and not is_cut_short


def wording(request: str) -> str:
    """The same for two requests that differ only in capitals, spacing or closing punctuation."""
    return " ".join(request.casefold().split()).rstrip(" .?!。？！")


def corrections_file() -> Path:
    return data_folder() / "corrections.jsonl"


def _lines() -> list[tuple[str, Correction | None]]:
    """A line that can't be read, such as one from a newer version, is kept as it is."""
    try:
        if (path := corrections_file()).stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; run `router-mcp corrections --erase`"
            )
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return []
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")

    def parsed(line: str) -> Correction | None:
        try:
            return Correction.model_validate_json(line)
        except ValidationError:
            return None

    return [(line, parsed(line)) for each in text.replace("\r", "\n").split("\n") if (line := each.strip())]


def read_corrections() -> list[Correction]:
    """Oldest first."""
    return [correction for _, correction in _lines() if correction]


def unreadable_lines() -> int:
    return sum(not correction and not line.startswith(("#", "//")) for line, correction in _lines())


def _rewrite(change: Callable[[list[Correction]], list[Correction]]) -> None:
    (path := corrections_file()).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock", timeout=LOCK_SECONDS):
        lines = _lines()
        kept = change([correction for _, correction in lines if correction])
        others = [line for line, correction in lines if not correction]
        write_atomically(path, "".join(f"{line}\n" for line in (*others, *(each.model_dump_json() for each in kept))))


def add_correction(new: Correction) -> None:
    """It replaces an earlier one for the same request, but the assistant never overrules the user."""

    def change(old: list[Correction]) -> list[Correction]:
        same = wording(new.request)
        if new.source == "call" and any(wording(each.request) == same and each.source == "page" for each in old):
            return old
        return [*(each for each in old if wording(each.request) != same), new][-MAX_CORRECTIONS:]

    _rewrite(change)


def erase_corrections(ids: list[str]) -> None:
    """With no ids, the whole file."""
    if not ids:
        return corrections_file().unlink(missing_ok=True)
    if unknown := set(ids) - {each.id for each in read_corrections()}:
        raise InputError(f"there is no correction {min(unknown)!r}; `router-mcp corrections` lists them")
    _rewrite(lambda old: [each for each in old if each.id not in ids])


def learnt_examples() -> dict[str, tuple[str, ...]]:
    """By routed name, its latest corrected requests. The selector treats them as it does a config's examples."""
    examples: dict[str, tuple[str, ...]] = {}
    for each in read_corrections():
        if each.tool != NONE:
            examples[each.tool] = (*examples.get(each.tool, ()), each.request)[-MAX_FOR_A_TOOL:]
    return examples


def corrections_version() -> tuple[int, ...]:
    """It changes whenever the file does."""
    try:
        status = corrections_file().stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def users_answers() -> dict[str, str]:
    """By `wording`, the answers that the user has laid down. They don't wait for a config to be read again."""
    return _users_answers(corrections_version())


@lru_cache(maxsize=1)
def _users_answers(version: tuple[int, ...]) -> dict[str, str]:
    try:
        return {wording(each.request): each.tool for each in read_corrections() if each.overrules}
    except (InputError, OSError):
        # Reading the config meets the same trouble and reports it. It must not cost a selection.
        return {}
