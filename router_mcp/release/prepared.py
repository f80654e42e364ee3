"""A prepared folder: a release merged and quantised, with a list of its files by which damage is noticed."""

import json
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from router_mcp.engines.checksum import checksum
from router_mcp.errors import ModelError
from router_mcp.release.manifest import MANIFEST
from router_mcp.state import write_atomically

CONTENTS = "contents.json"
# Since 2, the multilingual encoder may be missing, and an encoder's graph may take several texts.
FORMAT_VERSION = 2


class Contents(BaseModel):
    format_version: int = FORMAT_VERSION
    # Each file's checksum. A part that is not listed has not been prepared yet.
    files: dict[str, str]
    # Whether the release came with router-mcp, and not as `--model`.
    bundled: bool = False

    @property
    def parts(self) -> set[str]:
        return {_part_of(name) for name in self.files}

    def write(self, folder: Path) -> None:
        write_atomically(folder / CONTENTS, self.model_dump_json(indent=2), mode=0o644)


def _part_of(name: str) -> str:
    return name.partition("/")[0]


def _damaged(path: Path) -> ModelError:
    fix = "run `router-mcp pull`, or for a folder given as --model, copy it again"
    return ModelError(f"{path} is missing or damaged; {fix}")


def _checksums(folder: Path, pattern: str) -> dict[str, str]:
    # The manifest is checked as it is read, and a copy between systems may change its line ends.
    files = sorted(path for path in folder.glob(pattern) if path.is_file() and path.name not in (MANIFEST, CONTENTS))
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def seal(folder: Path, *, bundled: bool = False) -> None:
    Contents(files=_checksums(folder, "**/*"), bundled=bundled).write(folder)


def seal_part(folder: Path, part: str) -> None:
    """Add a part to a folder that is sealed already."""
    contents = read_contents(folder)
    others = {name: each for name, each in contents.files.items() if _part_of(name) != part}
    Contents(files=others | _checksums(folder, f"{part}/**/*"), bundled=contents.bundled).write(folder)


def is_prepared(folder: Path) -> bool:
    return (folder / CONTENTS).is_file()


def read_contents(folder: Path) -> Contents:
    try:
        content = json.loads((folder / CONTENTS).read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was prepared by a newer router-mcp; upgrade router-mcp")
        return Contents.model_validate(content)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise _damaged(folder / CONTENTS) from error


def verify(folder: Path, parts: Collection[str] | None = None) -> None:
    """Raise ModelError unless every file, or every file of `parts`, is as it was written."""
    contents = read_contents(folder)
    for part in parts or ():
        if part not in contents.parts:
            raise _damaged(folder / part)
    for name, expected in contents.files.items():
        try:
            if (parts is None or _part_of(name) in parts) and checksum(folder / name) != expected:
                raise _damaged(folder / name)
        except (OSError, ValueError) as error:
            raise _damaged(folder / name) from error


def is_whole(folder: Path, parts: Collection[str]) -> bool:
    try:
        verify(folder, parts)
    except ModelError:
        return False
    return True
