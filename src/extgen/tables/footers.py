"""One file as it was when its footer was read, whatever its format."""

import contextlib
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from extgen.runtime.interface import FormatError
from extgen.storage.contents import named
from extgen.storage.strict_json import parse_json
from extgen.tables import checksums, commits, layout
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
                self.contents = ArrowFile(
                    file, is_stream=start.startswith(CONTINUATION)
                )
            self.schema, own = self.contents.schema, self.contents.own
            if (text := own.get(checksums.KEY)) is not None:
                file.sums = self.sums = Checksums(text, self.size)
                # The one block of format 1 is the whole file, which waits for a row.
                for span in file.unchecked if self.sums.position else ():
                    file.between(*span)
        self.bytes = sum(stop - start for start, stop in file.unchecked)
        self.writer = own.get(commits.WRITER_KEY, b"").decode()
        self.identity = self.stamp[1] if text is None else zlib.crc32(text)
        """Tells it from another file of its size. A copy of our shard keeps it."""
        shapes = parse_json(own.get(layout.SHAPES.encode(), b"[]"), layout.SHAPES)
        self.shapes = dict(layout.checked_rows(shapes))
        """Those of format 1, which has no column for them."""

    @contextlib.contextmanager
    def _opened(self) -> Iterator[CheckedFile]:
        """The file. What is read in the block counts only if it has not changed."""
        try:
            with contextlib.closing(
                CheckedFile(self.location, self.size, self.sums)
            ) as f:
                yield f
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
        counts = self.contents.counts
        for start, count in zip(starts_of(counts), counts, strict=False):
            if count:
                self.table(
                    range(start, start + count), [[n] for n in self.schema.names]
                )


def footer_of(listed: commits.Listed) -> Footer:
    """That of a file in a folder's listing."""
    location, commit, hidden = listed
    if hidden is not None:
        with contextlib.suppress(FileNotFoundError):  # it has been renamed since
            return Footer(location.parent / hidden)
    fix = "restore it, write its part again, or give Dataset a list of the other files"
    if commit is not None:
        fix += f". To give up all that writer's shards, delete {commit.name} with them"
    try:
        footer = Footer(location)
    except FileNotFoundError:
        if commits.SHARD.fullmatch(location.name) is None:
            raise
        raise FormatError(f"it is missing from what was committed; {fix}") from None
    if commit is not None and footer.writer != commit.series.token:
        raise FormatError(
            "it is not the shard that its writer committed. If its part was being "
            f"replaced, open the dataset again; or else {fix}"
        )
    return footer


def ledger_of(folder: Location, names: Any = None) -> commits.Ledger:
    """That of these names, or of all in the folder."""
    return commits.Ledger(folder, folder.entries() if names is None else names, _writer)


def _writer(location: Location) -> str | None:
    with contextlib.suppress(FormatError, FileNotFoundError), reading(location.path):
        return Footer(location).writer
    return None
