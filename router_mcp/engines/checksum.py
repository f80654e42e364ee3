"""How damage to a model's file is noticed."""

import zlib
from pathlib import Path

_CHUNK_BYTES = 2**18


def checksum(path: Path) -> str:
    """Size and CRC-32: enough against damage, and quick enough for every start on a small device."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"
