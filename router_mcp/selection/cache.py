"""A bounded, thread-safe cache in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """Drops what was used longest ago once the sizes add up to more than `capacity`, but keeps the newest entry."""

    def __init__(self, capacity: int, size: Callable[[Value], int]) -> None:
        self._capacity, self._size, self._used = capacity, size, 0
        self._entries: OrderedDict[Key, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if (value := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return value

    def put(self, key: Key, value: Value) -> Value:
        with self._lock:
            if key in self._entries:
                self._used -= self._size(self._entries.pop(key))
            self._entries[key] = value
            self._used += self._size(value)
            while self._used > self._capacity and len(self._entries) > 1:
                self._used -= self._size(self._entries.popitem(last=False)[1])
        return value
