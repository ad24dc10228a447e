"""The bound on what a dataset keeps of what it has read."""

import collections
import os
import threading
from typing import Any

CACHE_BYTES = 1 << 28
_RELEASE_BYTES = 1 << 21


class Cache:
    """Entries in any number of dicts, of which the oldest go when they are too large."""

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self.limit, self.size, self.freed = limit, 0, 0
        self._entries = collections.deque[tuple[dict[Any, Any], object, int]]()
        self._locks: dict[int, threading.RLock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.limit,)

    @property
    def lock(self) -> threading.RLock:
        """Held while loading, so that threads load one thing at a time, and each once."""
        # A forked process has a new one, as it lacks the thread that may hold the old.
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def make_room(self, size: int) -> None:
        """Drop entries until one of this size fits, or none is left. It needs the lock."""
        before = self.freed
        while self._entries and self.size + size > self.limit:
            home, key, freed = self._entries.popleft()
            home.pop(key, None)
            self.size, self.freed = self.size - freed, self.freed + freed
        if self.freed // _RELEASE_BYTES > before // _RELEASE_BYTES:
            import pyarrow as pa

            pa.default_memory_pool().release_unused()  # it keeps some for each thread

    def keep(self, home: dict[Any, Any], key: object, value: object, size: int) -> None:
        """Put the value in its dict. It stays until there is a newer one, at least."""
        with self.lock:
            if key not in home:
                self.make_room(size)
                self._entries.append((home, key, size))
                self.size, home[key] = self.size + size, value
