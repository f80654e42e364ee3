"""A bounded, thread-safe cache in memory."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """Drops what was used longest ago once the sizes add up to more than `capacity`, but keeps the newest entry."""

    def __init__(self, capacity: int, size: Callable[[Value], int]) -> None:
        # LRUCache refuses an entry that is larger than itself, so such an entry counts as just filling it.
        room = max(capacity, 1)
        self._entries: LRUCache[Key, Value] = LRUCache(room, lambda value: min(size(value), room))
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Key, value: Value) -> Value:
        with self._lock:
            self._entries[key] = value
        return value
