"""A few things kept under names that cannot be guessed."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from .errors import Gone
from .store import new_id

T = TypeVar("T")


class LruStore(Generic[T]):
    """When it is full, what has gone unused the longest is discarded."""

    def __init__(self, what: str, capacity: int, discard: Callable[[T], None] = lambda _: None) -> None:
        self._what, self._capacity, self._discard = what, capacity, discard
        self._items: dict[str, T] = {}
        self._lock = threading.RLock()

    def put(self, item: T, key: str | None = None) -> str:
        key = key or new_id()
        with self._lock:
            self._items.pop(key, None)
            self._items[key] = item
            if len(self._items) > self._capacity:
                self._discard(self._items.pop(next(iter(self._items))))
        return key

    def get(self, key: str) -> T:
        with self._lock:
            self._items[key] = item = self.take(key)
            return item

    def take(self, key: str) -> T:
        """Removes it, without discarding it."""
        with self._lock:
            if key not in self._items:
                raise Gone(self._what)
            return self._items.pop(key)

    def remove(self, key: str) -> None:
        with self._lock:
            if key in self._items:
                self._discard(self._items.pop(key))

    def clear(self) -> None:
        for key in list(self._items):
            self.remove(key)
