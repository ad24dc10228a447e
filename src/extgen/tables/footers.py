"""One file as it was when its footer was read, whatever its format."""

import contextlib
import itertools
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from extgen.runtime.interface import FormatError
from extgen.storage.contents import named
from extgen.tables import checksums, layout
from extgen.tables.arrow_files import CONTINUATION, ArrowFile
from extgen.tables.checksums import CheckedFile, Checksums
from extgen.tables.locations import Location
from extgen.tables.parquet_files import ParquetFile
from extgen.tables.positions import starts_of

MARKS = (b"PAR1", b"ARROW1", CONTINUATION)
"""What a data file starts with."""


def unsupported(error: Exception) -> FormatError:
    """The error for sound data that pyarrow cannot read."""
    return FormatError(
        f"pyarrow {pa.__version__} cannot read it ({error}); upgrade pyarrow, or cast the "
        "column to a type that pyarrow has, as Polars' Int128 to Int64"
    )


def changed() -> FormatError:
    """The error for a file that is no longer the one that was opened."""
    return FormatError("it has changed since the dataset was opened; open it again")


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Make pyarrow's complaints about data a `FormatError`, and say what was read."""
    with named(name):
        try:
            yield
        except pa.ArrowNotImplementedError as error:
            raise unsupported(error) from error
        except (pa.ArrowException, OSError, UnicodeDecodeError, struct.error) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise checksums.damaged(str(error).strip().partition("\n")[0]) from error


class Footer:
    """What a file says of itself."""

    def __init__(self, location: Location) -> None:
        self.location, self.stamp = location, location.stamp()
        self.size, self.sums = self.stamp[0], None
        self.contents: ArrowFile | ParquetFile
        with self._opened() as file:
            if not (start := file.read(8)).startswith(MARKS):
                raise FormatError(
                    "it is neither an Arrow nor a Parquet file; move it out of the dataset"
                )
            if start.startswith(b"PAR1"):
                self.contents = ParquetFile(file)
            else:
                is_stream = start.startswith(CONTINUATION)
                self.contents = ArrowFile(file, is_stream=is_stream)
            self.schema, own = self.contents.schema, self.contents.own
            if (text := own.get(checksums.KEY)) is not None:
                file.sums = self.sums = Checksums(text, self.size)
                # The one block of format 1 is the whole file, which waits for a row.
                for span in file.unchecked if self.sums.position else ():
                    file.between(*span)
        self.bytes = sum(stop - start for start, stop in file.unchecked)
        self.writer = own.get(layout.WRITER_KEY, b"").decode()
        self.identity = self.stamp[1] if text is None else zlib.crc32(text)
        """Tells it from another file of its size. A copy of our shard keeps it."""
        self.shapes = layout.shapes_in_footer(own.get(layout.SHAPES.encode(), b"[]"))
        """Those of format 1, which has no column for them."""

    @contextlib.contextmanager
    def _opened(self) -> Iterator[CheckedFile]:
        """The file. What is read in the block counts only if it has not changed."""
        try:
            file = CheckedFile(self.location, self.size, self.sums)
            with file.native:
                yield file
        finally:
            if self.location.stamp() != self.stamp:
                raise changed()

    def table(self, rows: range, paths: list[list[str]]) -> Any:
        """These rows, with at least what lies on these paths through structs."""
        with self._opened() as file:
            table = self.contents.read(file, rows, paths)
        table.validate(full=self.sums is None)
        return table

    def check(self) -> None:
        """Check all its checksums again, or without those, that it is well formed."""
        if self.sums is not None:
            self.sums.passed[:] = bytes(len(self.sums.passed))
            with self._opened() as file:
                return file.check_all()
        paths = [[name] for name in self.schema.names]
        for start, stop in itertools.pairwise(starts_of(self.contents.counts)):
            if stop > start:
                self.table(range(start, stop), paths)
