"""`Writer`, `recover` and `to_arrow`."""

import os
import threading
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from extgen.backends.optional import load_with, require_choice
from extgen.runtime.interface import FieldTypeError, Record, describe
from extgen.tables.dataset import Dataset
from extgen.tables.positions import at_least

if TYPE_CHECKING:
    from extgen.tables.rows import Collector
    from extgen.tables.staging import Staging

_R = TypeVar("_R", bound=Record)
_FEWEST_BY_COLUMNS = 64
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
        rows = load_with("pyarrow", "tables.rows")
        if not isinstance(folder, str | os.PathLike):
            raise TypeError(
                f"Writer takes a folder and then a class, got {describe(folder)}"
            )
        if format is not None:
            require_choice("Writer's format", format, ("arrow", "parquet"))
        shard_bytes = at_least(1, shard_bytes=shard_bytes)
        rows.Collector(cls)  # which refuses a bad class before a folder is made
        new = load_with("pyarrow", "tables.staging").Staging
        self._staging: Staging = new(folder, filesystem, part, format)
        is_parquet = self._staging.series.format == "parquet"
        self._rows: Collector = rows.Collector(cls, shard_bytes, is_parquet)
        self._rows.follow(self._staging.schema)
        self._lock = threading.RLock()
        self._process = _process[0]
        self._is_closed = self._has_failed = self._is_reported = False

    def append(self, record: _R) -> None:
        """Add a copy of one record. If this raises, the record was not added."""
        with self._lock:
            if self._is_closed or self._process != _process[0]:
                raise self._unusable()
            self._rows.append(record, self._end_shard)

    def extend(self, batch_or_records: Iterable[_R]) -> None:
        """Add a batch's rows, or each record. Those before a refused one stay added."""
        given: Any = batch_or_records
        with self._lock:
            if self._is_closed or self._process != _process[0]:
                raise self._unusable()
            done = self._rows.add_by_columns(given, _FEWEST_BY_COLUMNS, self._end_shard)
        rows = load_with("pyarrow", "tables.rows")
        records = rows.records_in(given[done:] if done else given, "extend")
        rows.append_each(records, self.append, done)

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
        if len(self._rows):
            self._staging.add(self._table())
            self._rows.clear()

    def _table(self) -> Any:
        if self._staging.schema is None:  # others may have filled the folder since
            try:
                self._rows.follow(self._staging.folders_schema())
                return self._rows.table()
            except FieldTypeError:  # the commit refuses them, once they are on the disk
                self._rows.follow(None)
        return self._rows.table()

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
                lost = f"its last {len(self._rows):,} rows"
                facts.append(f"{lost} could not be written ({failure})")
            staging.give_up()
        if staging.hidden_rows:
            facts.append(
                f"the {staging.hidden_rows:,} rows since its last commit are in hidden "
                "shards; run the job again and delete them with extgen.tables.recover("
                "folder, discard=True), or, if they fit the folder and replace no part, "
                "publish them with recover(folder)"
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
