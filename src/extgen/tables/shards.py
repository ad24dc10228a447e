"""Where a dataset's rows lie: in files, ours or another tool's, or in memory."""

import contextlib
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from extgen.runtime.interface import FormatError, describe
from extgen.storage.checksum import PIECE_SIZE
from extgen.storage.contents import named
from extgen.storage.strict_json import parse_json
from extgen.tables import layout
from extgen.tables.layout import Shapes

_STREAM_END = b"\xff\xff\xff\xff\0\0\0\0"
_FEWEST_ROWS_IN_A_BATCH = 1024


class Source:
    """Rows in batches, each of which is read whole."""

    name: str
    is_file = False
    counts: list[int]
    """Each batch's rows."""

    def read(self, number: int) -> tuple[Any, list[Shapes]]:
        """A batch, and the shapes of those of its rows that have any."""
        raise NotImplementedError

    def verify(self) -> None:
        """Raise a `FormatError` if anything that can be checked is damaged."""
        raise NotImplementedError

    def release(self) -> None:
        """Let go of what reading has kept."""


class InMemory(Source):
    """A table that some library has handed over."""

    name = "the table"

    def __init__(self, table: Any) -> None:
        if not hasattr(table, "__arrow_c_stream__"):
            raise TypeError(
                "from_arrow takes a table that has `__arrow_c_stream__`, as those of "
                f"pyarrow, pandas, Polars and DuckDB do, got {describe(table)}"
                + "; for a path, use Dataset" * isinstance(table, str | os.PathLike)
            )
        if not isinstance(table, pa.Table):
            table = pa.RecordBatchReader.from_stream(table).read_all()
        self.schema = table.schema
        self.batches = table.to_batches()
        if len(table) < len(self.batches) * _FEWEST_ROWS_IN_A_BATCH:
            with contextlib.suppress(pa.ArrowException):  # it is only quicker
                self.batches = table.combine_chunks().to_batches()
        self.counts = [len(batch) for batch in self.batches]

    def read(self, number: int) -> tuple[Any, list[Shapes]]:
        return self.batches[number], _shapes_in_column(self.batches[number])

    def verify(self) -> None:
        with reading(self.name):
            for batch in self.batches:
                batch.validate(full=True)


def _shapes_in_column(batch: Any) -> list[Shapes]:
    if layout.SHAPES not in batch.schema.names:
        return []
    texts = [text for text in batch.column(layout.SHAPES).to_pylist() if text]
    return [layout.checked_shapes(parse_json(str(t), layout.SHAPES)) for t in texts]


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Make pyarrow's complaints about data a `FormatError`, and say what was read."""
    with named(name):
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            reason = str(error).strip().partition("\n")[0]
            raise FormatError(f"it is damaged or cut short ({reason})") from error


class OpenFile:
    """A file's footer, read through a map, which needs no descriptor to stay open."""

    def __init__(self, path: str) -> None:
        with pa.memory_map(path) as file:
            self.data = file.read_buffer()
        self.own: dict[bytes, bytes] = {}
        """The metadata that is the file's, and not its schema's."""
        self._shapes: list[tuple[int, Shapes]] | None = None
        start = self.data[:8].to_pybytes()
        if start.startswith(b"PAR1"):
            self.format = "parquet"
            self._open_parquet()
        elif start.startswith(b"ARROW1"):
            self.format = "arrow"
            self._open_arrow()
        elif start.startswith(_STREAM_END[:4]):
            self.format = "arrow stream"
            self._open_stream()
        else:
            raise FormatError(
                "it is neither an Arrow nor a Parquet file; move it out of the dataset"
            )

    def _open_parquet(self) -> None:
        self.file = pq.ParquetFile(self.data, page_checksum_verification=True)
        self.schema, footer = self.file.schema_arrow, self.file.metadata
        self.counts = [
            footer.row_group(n).num_rows for n in range(footer.num_row_groups)
        ]
        # What the schema has too was copied from another file, and is not about this one.
        keys = footer.metadata or {}
        copied = self.schema.metadata or {} if b"ARROW:schema" in keys else {}
        self.own = {key: text for key, text in keys.items() if key not in copied}

    def _open_arrow(self) -> None:
        self.file = pa.ipc.open_file(self.data)
        self.schema, self.counts = self.file.schema, []
        options = pa.ipc.IpcReadOptions(included_fields=[0][: len(self.schema)])
        narrow = pa.ipc.open_file(self.data, options=options)  # it may be compressed
        for number in range(narrow.num_record_batches):
            batch, own = narrow.get_batch_with_custom_metadata(number)
            self.counts.append(len(batch))
            self.own = dict(own or {}) if narrow.num_record_batches == 1 else {}

    def _open_stream(self) -> None:
        if self.data[max(self.data.size - 8, 0) :].to_pybytes() != _STREAM_END:
            raise FormatError("it is cut short: the stream has no end")
        stream = pa.ipc.open_stream(self.data)
        self.schema, self.batches = stream.schema, list(stream)
        self.counts = [len(batch) for batch in self.batches]

    def batch(self, number: int) -> Any:
        """One batch or row group."""
        if self.format == "arrow stream":
            return self.batches[number]
        if self.format == "arrow":
            return self.file.get_batch(number)
        # Rows may be read from several threads, and in forked processes.
        file = pq.ParquetFile(
            self.data, metadata=self.file.metadata, page_checksum_verification=True
        )
        table = file.read_row_group(number, use_threads=False).combine_chunks()
        if len(table) != self.counts[number]:
            raise FormatError("it is damaged: a row group has lost or gained rows")
        if len(batches := table.to_batches()) > 1:
            raise FormatError("a row group has over 2 GiB of text; write smaller ones")
        return batches[0].replace_schema_metadata(self.schema.metadata)

    def shapes(self, number: int) -> list[Shapes]:
        """Those that the file's own metadata has for the rows of one batch."""
        if self._shapes is None:
            text = self.own.get(layout.SHAPES.encode(), b"[]")
            self._shapes = layout.checked_rows(parse_json(text, layout.SHAPES))
        start = sum(self.counts[:number]) if self._shapes else 0
        span = range(start, start + self.counts[number])
        return [shapes for row, shapes in self._shapes if row in span]

    def verify(self) -> None:
        """Check the checksum, if there is one, and that each batch is well formed."""
        if (stored := self.own.get(layout.CHECKSUM_KEY)) is not None:
            data = memoryview(self.data)
            found = re.search(re.escape(stored), data)
            assert found is not None
            checksum = 0
            for part in (
                data[: found.start()],
                layout.checksum_text(0),
                data[found.end() :],
            ):
                for start in range(0, len(part), PIECE_SIZE):
                    checksum = zlib.crc32(part[start : start + PIECE_SIZE], checksum)
            if layout.checksum_text(checksum) != stored:
                raise FormatError("it fails its checksum, so it is damaged")
        for number, count in enumerate(self.counts):
            if count:
                self.batch(number).validate(full=True)


class File(Source):
    """One shard. It pickles as its path and its numbers of rows."""

    is_file = True

    def __init__(self, path: str, counts: list[int], size: int) -> None:
        self.name, self.counts, self.size = path, counts, size
        self._open: OpenFile | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.name, self.counts, self.size)

    def _opened(self) -> OpenFile:
        file = OpenFile(self.name)
        if (file.counts, file.data.size) != (self.counts, self.size):
            raise FormatError(
                "it has changed since the dataset was opened; open it again"
            )
        return file

    def read(self, number: int) -> tuple[Any, list[Shapes]]:
        file = self._open = self._open or self._opened()
        batch = file.batch(number)
        # Our own columns are read by `buffers`, which checks what it relies on.
        batch.validate(full=layout.CHECKSUM_KEY not in file.own)
        return batch, file.shapes(number) or _shapes_in_column(batch)

    def verify(self) -> None:
        with reading(self.name):
            self._opened().verify()

    def release(self) -> None:
        self._open = None


def opened_files(path: str | os.PathLike[str]) -> Iterator[tuple[File, OpenFile]]:
    """The file, or each shard of the folder, in order."""
    for name in _paths(os.path.abspath(path)):
        with reading(name):
            file = OpenFile(name)
        yield File(name, file.counts, file.data.size), file


def _paths(path: str) -> list[str]:
    try:
        entries = [name for name in os.listdir(path) if not name.startswith((".", "_"))]
    except NotADirectoryError:
        return [path]
    names = [name for name in entries if name.lower().endswith(layout.SUFFIXES)]
    for name in names:
        if os.path.isdir(os.path.join(path, name)):  # as Spark and Dask write a table
            raise FormatError(
                f"cannot read {path}: {name!r} is a folder, whose rows would be left "
                "out; name that folder itself, or move its files up"
            )
    if "dataset_info.json" in entries:  # Hugging Face's `map` puts its results here too
        names = [name for name in names if not name.startswith("cache-")]
    if entries and not names:
        raise FormatError(
            f"cannot read {path}: it has no .arrow or .parquet file, only others such as "
            f"{min(entries)!r}; name the folder that holds the shards themselves"
        )
    return [os.path.join(path, name) for name in sorted(names, key=_in_order)]


def _in_order(name: str) -> tuple[bool, list[Any], str]:
    """Puts part-2 before part-10, and what a `Writer` added after other tools' files."""
    parts: list[Any] = re.split(r"([0-9]+)", name)
    parts[1::2] = map(int, parts[1::2])
    return bool(layout.SHARD_NAME.fullmatch(name)), parts, name
