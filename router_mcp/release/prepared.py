"""A prepared folder: a release merged and quantised, with a list of its files by which damage is noticed."""

import json
import zlib
from pathlib import Path

from router_mcp.errors import ModelError
from router_mcp.release.manifest import MANIFEST

CONTENTS = "contents.json"
FORMAT_VERSION = 1

_CHUNK_BYTES = 2**20


def _checksum(path: Path) -> str:
    """Size and CRC-32: enough against damage, and quick enough for every start on a small device."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"


def seal(folder: Path) -> None:
    # The manifest is checked as it is read, and a copy between systems may change its line ends.
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    checksums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    (folder / CONTENTS).write_text(json.dumps({"format_version": FORMAT_VERSION, "files": checksums}, indent=2))


def is_prepared(folder: Path) -> bool:
    return (folder / CONTENTS).is_file()


def verify(folder: Path) -> None:
    """Raise ModelError unless every file is as it was written."""
    path = folder / CONTENTS
    try:
        contents = json.loads(path.read_bytes())
        if contents["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was prepared by a newer router-mcp; upgrade router-mcp")
        for name, checksum in contents["files"].items():
            if _checksum(path := folder / name) != checksum:
                raise ValueError
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        fix = "run `router-mcp pull`, or for a folder given as --model, copy it again"
        raise ModelError(f"{path} is missing or damaged; {fix}") from error
