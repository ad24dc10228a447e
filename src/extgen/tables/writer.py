"""`Writer` and `to_arrow`."""

import operator
import os
import secrets
import threading
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from extgen.backends.optional import load_with, require_choice
from extgen.runtime.interface import Record, describe
from extgen.storage.partial_files import remove_abandoned
from extgen.tables.layout import SHARD_NAME
from extgen.tables.row_errors import in_row

if TYPE_CHECKING:
    from extgen.tables.rows import Chunk, Row

_R = TypeVar("_R", bound=Record)
# Rows wait as Python's objects, which take far more memory than Arrow's arrays.
_MOST_WAITING_ROWS = 512
_MOST_WAITING_BYTES = 1 << 20
_FEWEST_ROWS_BY_COLUMNS = 64
_process = [os.getpid()]  # asking the system for each row would cost a tenth of the row
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _process.insert(0, os.getpid()))


def to_arrow(batch_or_records: Iterable[Record]) -> Any:
    """A `pyarrow.Table` with a row for each record and a column for each field."""
    return load_with("pyarrow", "tables.rows").table_of(batch_or_records)


class Writer(Generic[_R]):
    """Adds records to the dataset in a folder, as shards of about `shard_bytes` of data.

    A shard appears whole or not at all. Any number of writers may share a folder.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        cls: type[_R],
        *,
        format: Literal["arrow", "parquet"] = "arrow",
        shard_bytes: int = 1 << 26,
    ) -> None:
        self._rows = load_with("pyarrow", "tables.rows")
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(
                f"Writer takes a folder and then a class, got {describe(folder)}"
            )
        require_choice("Writer's format", format, ("arrow", "parquet"))
        if operator.index(shard_bytes) < 1:
            raise ValueError(f"shard_bytes must be positive, got {shard_bytes}")
        self._maker = self._rows.RowMaker(cls, is_for_parquet=format == "parquet")
        self._folder = os.path.abspath(folder)
        self._format = format
        self._shard_bytes = min(shard_bytes, self._rows.MOST_BYTES)
        os.makedirs(self._folder, exist_ok=True)
        remove_abandoned(self._folder, SHARD_NAME)
        # The first number orders writers without a clock. The token tells them apart.
        earlier = filter(None, map(SHARD_NAME.fullmatch, os.listdir(self._folder)))
        number = max([int(name[1]) + 1 for name in earlier], default=0)
        self._prefix = f"part-{number:06}-{secrets.token_hex(6)}"
        self._shard_count = 0
        self._waiting: list[Row] = []
        self._chunks: list[Chunk] = []
        self._waiting_size = self._size = 0
        self._lock = threading.RLock()
        self._process = _process[0]
        self._is_closed = False

    def append(self, record: _R) -> None:
        """Add a copy of one record. If this raises, the record was not added."""
        with self._lock:
            if self._is_closed or self._process != _process[0]:
                raise self._unusable()
            _, size, _ = row = self._maker.row(record)
            if self._size + size > self._shard_bytes:
                self.flush()
            elif (
                len(self._waiting) >= _MOST_WAITING_ROWS
                or self._waiting_size >= _MOST_WAITING_BYTES
            ):
                self._join_waiting()
            self._waiting.append(row)
            self._waiting_size += size
            self._size += size

    def extend(self, batch_or_records: Iterable[_R]) -> None:
        """Add a batch's rows, or each record. Those before a refused one stay added."""
        rest: Any = batch_or_records
        done = 0
        if self._maker.is_flat(rest):
            done = self._extend_by_columns(rest)
            rest = rest[done:]
        for index, record in enumerate(self._rows.records_in(rest, "extend"), done):
            try:
                self.append(record)
            except Exception as error:
                raise in_row(error, f"record {index}") from error.__cause__

    def _extend_by_columns(self, batch: Any) -> int:
        """Add as many rows as need no record each, and return their number."""
        done = 0
        with self._lock:
            if self._is_closed or self._process != _process[0]:
                raise self._unusable()
            while len(batch) - done >= _FEWEST_ROWS_BY_COLUMNS:
                _, size, _ = row = self._maker.row(batch[done])
                if self._size + size > self._shard_bytes:
                    self.flush()
                self._join_waiting()
                room = max((self._shard_bytes - self._size) // max(size, 1), 1)
                chunk = self._maker.stacked(batch[done : done + room], row)
                if chunk is None:
                    break
                self._chunks.append(chunk)
                self._size += chunk.size
                done += chunk.batch.num_rows
        return done

    def flush(self) -> None:
        """End the shard, and put it on the disk. If this raises, it can be tried again."""
        with self._lock:
            if self._process != _process[0]:
                raise self._unusable()
            self._join_waiting()
            write_shard = load_with("pyarrow", "tables.shard_writing").write_shard
            if self._chunks:
                name = f"{self._prefix}-{self._shard_count:06}.{self._format}"
                table = self._maker.table(self._chunks)
                write_shard(os.path.join(self._folder, name), self._format, table)
                self._shard_count += 1
                self._chunks = []
            self._size = 0

    def close(self) -> None:
        """Flush, and take no more records."""
        with self._lock:
            self.flush()
            self._is_closed = True

    def _join_waiting(self) -> None:
        if self._waiting:
            self._chunks.append(self._maker.chunk(self._waiting))
            self._waiting, self._waiting_size = [], 0

    def _unusable(self) -> ValueError:
        state = "is closed" if self._is_closed else "belongs to another process"
        return ValueError(f"this Writer {state}; open a new one on the same folder")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Writer cannot be sent; open one in each process instead")

    def __del__(self) -> None:
        is_ours = getattr(self, "_process", None) == _process[0]
        if is_ours and (self._waiting or self._chunks):
            warnings.warn(
                f"a Writer on {self._folder} was not closed, so its last records are "
                "lost; use it in a `with` block",
                RuntimeWarning,
                stacklevel=1,
            )
