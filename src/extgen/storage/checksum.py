"""A CRC-32 that is computed beside the reading or writing of its data."""

import contextlib
import queue
import threading
import zlib
from typing import Any, Self

PIECE_SIZE = 1 << 20
"""Data moves in pieces that fit a processor's cache, so each is fetched only once."""
_LEAST_FOR_A_THREAD = 4 * PIECE_SIZE


class Checksum:
    """Sums the pieces added inside its `with` block; `value` is ready after it.

    A piece must not change once it is added. At most `backlog` batches wait for their
    turn, which bounds the memory that they keep alive; 0 is no bound.
    """

    def __init__(self, size: int, backlog: int = 0) -> None:
        self.value = 0
        self._batch: list[Any] = []
        self._batch_size = 0
        self._thread: threading.Thread | None = None
        if size >= _LEAST_FOR_A_THREAD:
            self._batches: queue.Queue[list[Any] | None] = queue.Queue(backlog)
            with contextlib.suppress(RuntimeError):  # as in an `atexit` handler
                (thread := threading.Thread(target=self._work, daemon=True)).start()
                self._thread = thread

    def __enter__(self) -> Self:
        return self

    def add(self, piece: Any) -> None:
        """Add the next bytes."""
        if self._thread is None:
            self.value = zlib.crc32(piece, self.value)
            return
        self._batch.append(piece)
        self._batch_size += len(piece)
        # Handing over costs more than a small sum.
        if self._batch_size >= PIECE_SIZE // 2:
            self._batches.put(self._batch)
            self._batch, self._batch_size = [], 0

    def __exit__(self, *error: object) -> None:
        if self._thread is not None:
            self._batches.put(self._batch)
            self._batches.put(None)
            self._thread.join()

    def _work(self) -> None:
        while (batch := self._batches.get()) is not None:
            for piece in batch:
                self.value = zlib.crc32(piece, self.value)
