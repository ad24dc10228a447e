"""`Writer`, `recover` and `to_arrow`."""

import operator
import os
import threading
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from extgen.backends.optional import load_with, require_choice
from extgen.runtime.interface import FieldTypeError, Record, describe
from extgen.tables.dataset import Dataset
from extgen.tables.row_errors import in_row

if TYPE_CHECKING:
    from extgen.tables.rows import Chunk, Row
    from extgen.tables.staging import Staging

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
    rows = load_with("pyarrow", "tables.rows")
    if isinstance(batch_or_records, Dataset) and not batch_or_records:
        return load_with("pyarrow", "tables.exporting").empty(batch_or_records._pieces)
    return rows.table_of(batch_or_records)


def recover(
    folder: str | os.PathLike[str], *, discard: bool = False, filesystem: object = None
) -> int:
    """Publish the hidden shards of writers that failed, or delete them; return their rows.

    Those of a living writer are left alone.
    """
    staging = load_with("pyarrow", "tables.staging")
    return staging.recover(folder, filesystem, discard)  # type: ignore[no-any-return]


class Writer(Generic[_R]):
    """Adds records to the dataset in a folder, as shards of about `shard_bytes` of data.

    Rows appear at `flush` or a clean `close`. Any number of writers may share a folder.
    One that names its `part` replaces the rows that were written under that name.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        cls: type[_R],
        *,
        part: str | None = None,
        format: Literal["arrow", "parquet"] | None = None,
        shard_bytes: int = 1 << 26,
        filesystem: object = None,
    ) -> None:
        self._rows = load_with("pyarrow", "tables.rows")
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(
                f"Writer takes a folder and then a class, got {describe(folder)}"
            )
        if format is not None:
            require_choice("Writer's format", format, ("arrow", "parquet"))
        if operator.index(shard_bytes) < 1:
            raise ValueError(f"shard_bytes must be positive, got {shard_bytes}")
        self._rows.RowMaker(cls)  # which refuses a bad class before a folder is made
        new = load_with("pyarrow", "tables.staging").Staging
        self._staging: Staging = new(folder, filesystem, part, format)
        is_for_parquet = self._staging.series.format == "parquet"
        self._maker = self._rows.RowMaker(cls, is_for_parquet=is_for_parquet)
        self._maker.follow(self._staging.schema)
        self._shard_bytes = min(shard_bytes, self._rows.MOST_BYTES)
        self._waiting: list[Row] = []
        self._chunks: list[Chunk] = []
        self._waiting_size = self._size = 0
        self._lock = threading.RLock()
        self._process = _process[0]
        self._is_closed = self._has_failed = self._is_reported = False

    def append(self, record: _R) -> None:
        """Add a copy of one record. If this raises, the record was not added."""
        with self._lock:
            if self._is_closed or self._process != _process[0]:
                raise self._unusable()
            _, size, _ = row = self._maker.row(record)
            if self._size + size > self._shard_bytes:
                self._end_shard()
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
                    self._end_shard()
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
        """Commit the rows so far. If this raises, it can be tried again."""
        with self._lock:
            if self._has_failed or self._process != _process[0]:
                raise self._unusable()
            self._end_shard()
            self._staging.commit()

    def close(self) -> None:
        """Commit, and take no more records."""
        with self._lock:
            if not self._is_closed:
                self.flush()
                self._is_closed = True

    def _end_shard(self) -> None:
        self._join_waiting()
        if self._chunks:
            self._staging.add(self._table())
        self._chunks, self._size = [], 0

    def _table(self) -> Any:
        if self._staging.schema is None:  # others may have filled the folder since
            try:
                self._maker.follow(self._staging.folders_schema())
                return self._maker.table(self._chunks)
            except FieldTypeError:  # the commit refuses them, once they are on the disk
                self._maker.follow(None)
        return self._maker.table(self._chunks)

    def _join_waiting(self) -> None:
        if self._waiting:
            self._chunks.append(self._maker.chunk(self._waiting))
            self._waiting, self._waiting_size = [], 0

    def _unusable(self) -> ValueError:
        state = "is closed" if self._is_closed else "belongs to another process"
        return ValueError(f"this Writer {state}; open a new one on the same folder")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: object
    ) -> None:
        if error is None:
            try:
                self.close()
            except BaseException as failure:
                self._fail(failure)  # it stays open, so that `close` can be tried again
                raise
        elif not self._is_closed:
            self._is_closed = self._has_failed = True
            self._fail(error)

    def _fail(self, error: BaseException | None) -> None:
        """Keep what is not committed as hidden shards, and say what became of it."""
        if self._process != _process[0]:
            return
        staging, facts, self._is_reported = self._staging, [], True
        with self._lock:
            try:
                self._end_shard()
            except Exception as failure:
                count = len(self._waiting) + sum(len(c.batch) for c in self._chunks)
                facts.append(
                    f"its last {count:,} rows could not be written ({failure})"
                )
            staging.give_up()
        if staging.hidden_rows:
            facts.append(
                f"the {staging.hidden_rows:,} rows since its last commit are in hidden "
                "shards; run the job again and delete them with extgen.tables.recover("
                "folder, discard=True), or, unless they were to replace a part, publish "
                "them with recover(folder)"
            )
        text = f"a Writer on {staging.folder.path} did not close: {'; '.join(facts)}"
        if facts and isinstance(error, Exception | KeyboardInterrupt):
            error.add_note(text)
        elif facts:  # no note would be shown
            warnings.warn(text, RuntimeWarning, stacklevel=1)

    def __reduce__(self) -> Any:
        raise TypeError("a Writer cannot be sent; open one in each process instead")

    def __del__(self) -> None:
        if not getattr(self, "_is_closed", True) and not self._is_reported:
            self._fail(None)
