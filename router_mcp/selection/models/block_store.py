"""Tools' keys and values, a file for each. They would be the largest thing in memory, and reading one is quick.

Every router of this user shares the files, so a tool is read once, and not at each start in each window.
"""

import hashlib
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from router_mcp.selection.models.interface import Memory
from router_mcp.selection.models.prompt import Block
from router_mcp.state import cache_folder

FOLDER = "blocks-v1"
# A block takes about 1 MB.
MOST_BLOCKS = 512
# Reading ahead fills only a part, or each start with a large catalog would push out the blocks that were really used.
MOST_READ_AHEAD = 320

# A file holds a CRC-32 of its name and all that follows, the four sizes of the memory, and its numbers.
_CRC_BYTES, _HEADER_BYTES = 4, 20


def _crc(file: Path, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(file.name.encode())).to_bytes(_CRC_BYTES, "little")


def _mark_used(file: Path) -> None:
    # The file system's own clock is too coarse to tell the blocks of one selection from the last one's.
    with suppress(OSError):
        os.utime(file, ns=(time.time_ns(),) * 2)


class BlockStore:
    """Drops the block that was used longest ago. It is only a cache: a full or read-only disk costs time alone.

    Stores share their blocks if they have the same `identity`, which must differ whenever the model does.
    """

    def __init__(self, identity: bytes | None = None) -> None:
        self._folder = cache_folder() / FOLDER
        self._identity = hashlib.sha256(os.urandom(16) if identity is None else identity).hexdigest()
        self._used: set[str] = set()
        self._writable = True

    @property
    def has_room(self) -> bool:
        """Whether another block may be read ahead of need."""
        return self._writable and len(self._used) < MOST_READ_AHEAD

    def _file(self, block: Block) -> Path:
        name = hashlib.sha256(f"{self._identity}{block.tokens}".encode()).hexdigest()[:32]
        if self.has_room:
            self._used.add(name)
        return self._folder / name

    def get(self, block: Block) -> Memory | None:
        file = self._file(block)
        try:
            content = memoryview(file.read_bytes())
        except OSError:
            return None
        # This also turns down a file that another router is still writing.
        if len(content) < _HEADER_BYTES or content[:_CRC_BYTES] != _crc(file, content[_CRC_BYTES:]):
            return None
        _mark_used(file)
        shape = np.frombuffer(content[_CRC_BYTES:_HEADER_BYTES], "<u4")
        return np.frombuffer(content[_HEADER_BYTES:], "<f2").reshape(shape)

    def put(self, block: Block, memory: Memory) -> None:
        file, content = self._file(block), np.array(memory.shape, "<u4").tobytes() + memory.astype("<f2").tobytes()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._make_room()
            file.write_bytes(_crc(file, content) + content)
            _mark_used(file)
            self._writable = True
        except OSError:
            self._writable = False

    def _make_room(self) -> None:
        files = os.listdir(self._folder)
        if len(files) >= MOST_BLOCKS:
            # Another router may be removing the same files.
            with suppress(FileNotFoundError):
                newest_first = sorted((self._folder / name for name in files), key=os.path.getmtime, reverse=True)
                for file in newest_first[MOST_BLOCKS - 1 :]:
                    file.unlink()
