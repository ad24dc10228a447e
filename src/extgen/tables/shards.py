"""Where a dataset's rows lie: in files, ours or another tool's, or in memory."""

import bisect
import contextlib
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from extgen.runtime.interface import FormatError, describe, if_imported
from extgen.storage.contents import named
from extgen.storage.strict_json import parse_json
from extgen.tables import checksums, layout
from extgen.tables.arrow_files import CONTINUATION, ArrowFile
from extgen.tables.cache import Cache
from extgen.tables.checksums import CheckedFile, Checksums
from extgen.tables.commits import WRITER_KEY, Listed
from extgen.tables.layout import Shapes
from extgen.tables.locations import LOCAL, Location
from extgen.tables.parquet_files import ParquetFile

_FEWEST_ROWS_IN_A_BATCH = 1024
_MOST_COMBINED_BYTES = 1 << 28
_PARSED_FOOTER = 10
"""About how many times its size a footer takes in memory."""


class Source:
    """Rows in batches. A class's attributes stand for those that older pickles lack."""

    name: str
    counts: list[int]
    """Each batch's rows."""
    weights: list[int] | None = None
    """The memory that reading each batch takes; None if it is there already."""
    is_local_file = False
    has_slices = False
    """Whether reading a part of a batch costs only as much as that part."""
    columns: list[str] | None = None
    """Those that the class needs; None for all."""
    keys: Mapping[str, Any] = {}
    """Those of the folders that it lies in, as pyarrow's scalars."""

    def read(
        self, number: int, rows: range, paths: list[list[str]], cache: Cache
    ) -> Any:
        """Rows of one batch. It has at least what lies on these paths through structs."""
        raise NotImplementedError

    def schema_in(self, cache: Cache) -> Any:
        """That of all its own columns."""
        raise NotImplementedError

    def shapes(self, rows: range, cache: Cache) -> dict[int, Shapes]:
        """What a shard of format 1 keeps in its footer for these of its rows."""
        return {}

    def verify(self) -> None:
        """Raise a `FormatError` if anything that can be checked is damaged."""
        raise NotImplementedError


class InMemory(Source):
    """A table that some library has handed over."""

    name = "the table"

    def __init__(self, table: Any) -> None:
        self.schema = table.schema
        self.batches = table.to_batches()
        is_split = len(table) < len(self.batches) * _FEWEST_ROWS_IN_A_BATCH
        if is_split and table.get_total_buffer_size() < _MOST_COMBINED_BYTES:
            with contextlib.suppress(pa.ArrowException):  # it is only quicker
                self.batches = table.combine_chunks().to_batches()
        self.counts = [len(batch) for batch in self.batches]

    def read(
        self, number: int, rows: range, paths: list[list[str]], cache: Cache
    ) -> Any:
        batch = self.batches[number].select([path[0] for path in paths])
        return batch.slice(rows.start, len(rows))

    def schema_in(self, cache: Cache) -> Any:
        return self.schema

    def verify(self) -> None:
        with reading(self.name):
            for batch in self.batches:
                batch.validate(full=True)


def table_in(given: Any) -> Any:
    """The `pyarrow.Table` of what `from_arrow` was given, unless it is pyarrow's dataset."""
    if isinstance(given, if_imported("datasets", "Dataset", ())):
        return given.with_format("arrow")[:]
    if isinstance(given, pa.Table):
        return given
    if not hasattr(given, "__arrow_c_stream__"):
        raise TypeError(
            "from_arrow takes a dataset of pyarrow or Hugging Face, or a table that has "
            "`__arrow_c_stream__`, as those of pyarrow, pandas, Polars and DuckDB do, "
            f"got {describe(given)}"
            + "; for a path, use Dataset" * isinstance(given, str | os.PathLike)
        )
    stream = given.__arrow_c_stream__()
    try:
        reader = pa.RecordBatchReader._import_from_c_capsule(stream)
    except pa.ArrowException as error:
        raise FormatError(f"cannot read the table: {_unsupported(error)}") from None
    return reader.read_all()


def _unsupported(error: Exception) -> str:
    return (
        f"pyarrow {pa.__version__} cannot read it ({error}); upgrade pyarrow, or cast the "
        "column to a type that pyarrow has, as Polars' Int128 to Int64"
    )


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Make pyarrow's complaints about data a `FormatError`, and say what was read."""
    with named(name):
        try:
            yield
        except pa.ArrowNotImplementedError as error:
            raise FormatError(_unsupported(error)) from error
        except (pa.ArrowException, OSError, UnicodeDecodeError, struct.error) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            reason = str(error).strip().partition("\n")[0]
            raise FormatError(f"it is damaged or cut short ({reason})") from error


def format_of(start: bytes) -> str | None:
    """That of a file with these first bytes."""
    marks = {b"PAR1": "parquet", b"ARROW1": "arrow", CONTINUATION: "arrow stream"}
    return next((name for mark, name in marks.items() if start.startswith(mark)), None)


class Footer:
    """What a file says of itself, at one time."""

    def __init__(self, location: Location) -> None:
        self.location, self.stamp = location, _stamp(location)
        self.size = self.stamp[0]
        self.sums: Checksums | None = None
        self.contents: ArrowFile | ParquetFile
        with self.opened() as file:
            format = format_of(file.read(8))
            if format is None:
                raise FormatError(
                    "it is neither an Arrow nor a Parquet file; move it out of the dataset"
                )
            if format == "parquet":
                self.contents = ParquetFile(file)
            else:
                self.contents = ArrowFile(file, is_stream=format == "arrow stream")
            if (text := self.contents.own.get(checksums.KEY)) is not None:
                file.sums = self.sums = Checksums(text, self.size)
                # The one block of format 1 is the whole file, which waits for a row.
                for span in file.unchecked if self.sums.position else ():
                    file.between(*span)
        self.bytes = sum(stop - start for start, stop in file.unchecked)
        self.schema, own = self.contents.schema, self.contents.own
        self.writer = own.get(WRITER_KEY, b"").decode() or None
        self.identity = self.stamp[1] if text is None else zlib.crc32(text)
        """Tells it from another file of its size. A copy of our shard keeps it."""
        shapes = parse_json(own.get(layout.SHAPES.encode(), b"[]"), layout.SHAPES)
        self.shapes = layout.checked_rows(shapes)

    @contextlib.contextmanager
    def opened(self) -> Iterator[CheckedFile]:
        """The file. What is read in the block counts only if it has not changed."""
        file = CheckedFile(self.location, self.size, self.sums)
        try:
            yield file
        finally:
            file.close()
            if _stamp(self.location) != self.stamp:
                raise _changed()


def _stamp(location: Location) -> tuple[int, int | None]:
    if (info := location.info()).type == pafs.FileType.NotFound:
        location.open()  # for its error
    return info.size, info.mtime_ns


def _changed() -> FormatError:
    return FormatError("it has changed since the dataset was opened; open it again")


def footer_of(location: Location, listed: Listed) -> Footer:
    """That of a file in a folder's listing."""
    if listed.hidden is not None:
        with contextlib.suppress(FileNotFoundError):  # it has been renamed since
            return Footer(location.parent / listed.hidden)
    commit = listed.commit
    try:
        footer = Footer(location)
    except FileNotFoundError:
        if listed.is_ours:
            raise FormatError(
                "it is missing from what its writer committed; restore it, write its part "
                "again, or give Dataset a list of the other files"
                + (
                    f". To give up all of them, delete {commit.name} too"
                    if commit
                    else ""
                )
            ) from None
        raise
    if commit is not None and footer.writer != commit.series.token:
        raise FormatError(
            "it is not the shard that its writer committed; restore that, write its part "
            "again, or give Dataset a list of the files. If the part was being replaced, "
            "open the dataset again"
        )
    return footer


def writer_of(location: Location) -> str | None:
    """The token of a shard's writer; None if it cannot be read."""
    with contextlib.suppress(FormatError, FileNotFoundError), reading(location.path):
        return Footer(location).writer
    return None


class File(Source):
    """One shard. It pickles as its place, and what is needed to find a row in it."""

    filesystem: Any = LOCAL
    hidden: str | None = None
    identity: object = None

    def __init__(self, path: str, counts: list[int], size: int) -> None:
        self.name, self.counts, self.size = path, counts, size
        rows = max(sum(counts), 1)
        self.weights = [size * count // rows for count in counts]  # for an old pickle
        self._kept: dict[int, Footer] = {}
        self._sums: tuple[object, Checksums | None] = (None, None)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {k: v for k, v in vars(self).items() if not k.startswith("_")}
        return File, (self.name, self.counts, self.size), state

    @property
    def location(self) -> Location:
        """Where it is."""
        return Location(self.filesystem, self.name)

    @property
    def is_local_file(self) -> bool:  # type: ignore[override]
        """Whether its name is a path for `open`."""
        return self.location.is_local

    def _footer(self, cache: Cache) -> Footer:
        if (footer := self._kept.get(0)) is not None:
            return footer
        footer = footer_of(self.location, Listed(hidden=self.hidden))
        is_same = (footer.contents.counts, footer.size) == (self.counts, self.size)
        if not is_same or self.identity not in (None, footer.identity):
            raise _changed()
        # The cache may drop a footer, but no block needs checking twice.
        if self._sums[0] == footer.stamp:
            footer.sums = self._sums[1]
        self._sums = footer.stamp, footer.sums
        if footer.location.path == self.name:  # a hidden name may go at any time
            cache.keep(self._kept, 0, footer, footer.bytes * _PARSED_FOOTER)
        return footer

    def read(
        self, number: int, rows: range, paths: list[list[str]], cache: Cache
    ) -> Any:
        footer = self._footer(cache)
        with footer.opened() as file:
            batch = footer.contents.read(file, number, rows, paths)
        batch.validate(full=footer.sums is None)
        return batch

    def schema_in(self, cache: Cache) -> Any:
        return self._footer(cache).schema

    def shapes(self, rows: range, cache: Cache) -> dict[int, Shapes]:
        pairs = self._footer(cache).shapes
        start, stop = (
            bisect.bisect_left(pairs, end, key=lambda pair: pair[0])
            for end in (rows.start, rows.stop)
        )
        return {row - rows.start: shapes for row, shapes in pairs[start:stop]}

    def verify(self) -> None:
        with reading(self.name):
            self._kept.clear()
            self._sums = (None, None)
            verify(self._footer(Cache(0)))


def verify(footer: Footer) -> None:
    """Check a file's checksums, or without those, that each batch is well formed."""
    contents, paths = footer.contents, [[name] for name in footer.schema.names]
    with footer.opened() as file:
        if footer.sums is not None:
            for start in range(0, footer.size, step := footer.sums.step * 64):
                file.between(start, min(start + step, footer.size))
            return
        for number, count in enumerate(contents.counts):
            if count:
                contents.read(file, number, range(count), paths).validate(full=True)
