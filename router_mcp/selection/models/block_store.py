"""Tools' keys and values, in a temporary file. They would be the largest thing in memory, and reading one is quick."""

import tempfile
import threading
import weakref
from collections import OrderedDict
from contextlib import suppress
from typing import IO, Any

import numpy as np

from router_mcp.selection.models.interface import Memory
from router_mcp.selection.models.prompt import BLOCK_TOKENS, Block
from router_mcp.state import cache_folder

# A block takes about 1 MB.
MOST_BLOCKS = 256


def _temporary_file() -> IO[bytes] | None:
    # The cache folder comes first, since the system's temporary folder is often in memory.
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_folder())
    with suppress(OSError):
        return tempfile.TemporaryFile()
    return None


class BlockStore:
    """Drops the block that was used longest ago. It is only a cache: a full or read-only disk costs time alone."""

    def __init__(self) -> None:
        self._file: Any = _temporary_file()
        self._slots: OrderedDict[Block, tuple[int, tuple[int, ...]]] = OrderedDict()
        self._lock = threading.Lock()
        if self._file:
            weakref.finalize(self, self._file.close)

    @property
    def has_room(self) -> bool:
        return bool(self._file) and len(self._slots) < MOST_BLOCKS

    def get(self, block: Block) -> Memory | None:
        with self._lock, suppress(OSError):
            if found := self._slots.get(block):
                self._slots.move_to_end(block)
                self._file.seek(found[0])
                memory = np.empty(found[1], np.float16)
                return memory if self._file.readinto(memory) == memory.nbytes else None
        return None

    def put(self, block: Block, memory: Memory) -> None:
        with self._lock:
            if not self._file or block in self._slots:
                return
            slot_bytes = memory.nbytes // len(block.tokens) * BLOCK_TOKENS
            start = len(self._slots) * slot_bytes if self.has_room else self._slots.popitem(last=False)[1][0]
            try:
                self._file.seek(start)
                self._file.write(memory.data)
                self._file.flush()
                self._slots[block] = start, memory.shape
            except OSError:
                self._slots.clear()
                with suppress(OSError):
                    self._file.close()
                self._file = None
