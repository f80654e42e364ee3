"""Rows of a .npy file, read when they are asked for."""

import threading
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from router_mcp.selection.models.interface import Floats


class Table:
    """Mapping the file would be simpler, but the system maps megabytes around each row, and soon all of it."""

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self._start, self._dtype, self._row_bytes = mapped.offset, mapped.dtype, mapped.strides[0]
        self._file, self._lock = path.open("rb", buffering=0), threading.Lock()
        weakref.finalize(self, self._file.close)

    def rows(self, places: Iterable[int]) -> Floats:
        parts = []
        with self._lock:
            for place in places:
                self._file.seek(self._start + int(place) * self._row_bytes)
                parts.append(self._file.read(self._row_bytes))
        rows = np.frombuffer(b"".join(parts), self._dtype).reshape(-1, self._row_bytes // self._dtype.itemsize)
        return rows.astype(np.float32)
