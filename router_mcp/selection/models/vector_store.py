"""Tools' vectors on disk, shared by every router of this user. It is only a cache: no failure here is an error."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from router_mcp.state import cache_folder

FILE = "vectors-v1.sqlite"
MAX_ENTRIES = 40_000
BUSY_SECONDS = 2.0

logger = logging.getLogger(__name__)


class VectorStore:
    def __init__(self, path: Path | None = None) -> None:
        self._path = path or cache_folder() / FILE

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=BUSY_SECONDS)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, value BLOB, crc INTEGER)")
            yield database

    def _failed(self, error: Exception) -> None:
        logger.debug("can't use %s: %s", self._path, error)
        # Its subclasses stand for a busy or read-only file; the class itself for a damaged one.
        if type(error) is sqlite3.DatabaseError:
            with suppress(OSError):
                self._path.unlink()

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        try:
            with self._open() as database:
                query = "SELECT key, value, crc FROM vectors WHERE key = ?"
                rows = (row for key in keys for row in database.execute(query, (key,)))
                return {key: value for key, value, crc in rows if zlib.crc32(value) == crc}
        except (sqlite3.Error, OSError) as error:
            self._failed(error)
            return {}

    def write(self, entries: Mapping[bytes, bytes]) -> None:
        try:
            with self._open() as database:
                rows = [(key, value, zlib.crc32(value)) for key, value in entries.items()]
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                database.execute("DELETE FROM vectors WHERE rowid <= last_insert_rowid() - ?", (MAX_ENTRIES,))
        except (sqlite3.Error, OSError) as error:
            self._failed(error)
