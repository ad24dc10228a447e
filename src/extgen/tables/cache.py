"""The bound on what a dataset keeps of what it has read."""

import collections
import os
import threading
from typing import Any

CACHE_BYTES = 1 << 28


class Cache:
    """Entries in any number of dicts, of which the oldest go when they are too large."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self.has_overflowed = False
        self._entries = collections.deque[tuple[dict[int, Any], int, int]]()
        self._locks: dict[int, threading.RLock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.limit,)

    @property
    def lock(self) -> threading.RLock:
        """Held while loading, so that threads load one thing at a time, and each once.

        A forked process has a new one, as it lacks the thread that may hold the old.
        """
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def keep(self, home: dict[int, Any], key: int, value: object, size: int) -> None:
        """Put the value in its dict. It stays until there is a newer one, at least."""
        with self.lock:
            if key in home:
                return
            while self._entries and self.size + size > self.limit:
                old_home, old_key, old_size = self._entries.popleft()
                old_home.pop(old_key, None)
                self.size -= old_size
                self.has_overflowed = True
            self._entries.append((home, key, size))
            self.size += size
            home[key] = value
