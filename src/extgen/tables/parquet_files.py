"""Reads some columns of some row groups from a Parquet file."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from extgen.runtime.interface import FormatError
from extgen.tables.checksums import CheckedFile, damaged
from extgen.tables.positions import split, starts_of

_TOO_LARGE = pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowCapacityError
"""What pyarrow's versions raise for a batch with over 2 GiB of text, among other things."""


def _opened(file: CheckedFile, footer: Any, int96_unit: str = "us") -> Any:
    """A reader for one use, in this thread: others may read too, or fork."""
    is_plain = footer is not None and file.sums is None and file.location.is_local
    return pq.ParquetFile(
        file.native if is_plain else file,
        metadata=footer,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        page_checksum_verification=file.sums is None,
    )


class ParquetFile:
    """What the footer says."""

    format = "parquet"
    has_slices = False

    def __init__(self, file: CheckedFile) -> None:
        opened = _opened(file, None)
        self.schema, self._footer = opened.schema_arrow, opened.metadata
        groups = map(self._footer.row_group, range(self._footer.num_row_groups))
        self.counts = [group.num_rows for group in groups]
        # What the schema has too was copied from another file, and is not about this one.
        keys = self._footer.metadata or {}
        copied = self.schema.metadata or {} if b"ARROW:schema" in keys else {}
        self.own = {key: text for key, text in keys.items() if key not in copied}
        """The metadata that is the file's, and not its schema's."""
        self._owners = [path[0] for path in opened.reader.column_paths]
        """The column that each of Parquet's own is a part of."""
        self._has_int96 = any(leaf.physical_type == "INT96" for leaf in opened.schema)
        self._starts = starts_of(self.counts)

    def _chunks(self, columns: list[str]) -> Iterator[list[Any]]:
        wanted = set(columns)
        leaves = [n for n, owner in enumerate(self._owners) if owner in wanted]
        for number in range(len(self.counts)):
            yield [*map(self._footer.row_group(number).column, leaves)]

    def weights(self, columns: list[str]) -> list[int]:
        """For each row group, about how many bytes these columns take in memory."""
        return [sum(map(_weight, chunks)) for chunks in self._chunks(columns)]

    def sizes(self, name: str) -> list[int]:
        """What a column takes on the disk."""
        return [c.total_compressed_size for own in self._chunks([name]) for c in own]

    def read(self, file: CheckedFile, rows: range, paths: list[list[str]]) -> Any:
        """A table with only what lies on these paths through structs."""
        groups = [number for number, _, _ in split(rows, self._starts)]
        names, count = [*map(".".join, paths)], sum(self.counts[n] for n in groups)

        def decoded(unit: str, groups: list[int], size: int) -> Any:
            reader = _opened(file, self._footer, unit)
            try:
                batches = reader.iter_batches(size, groups, names, use_threads=False)
                return pa.Table.from_batches(batches)
            except _TOO_LARGE:
                if size <= 1 + count // 512:
                    raise
            return pa.concat_tables(decoded(unit, [n], 1 + size // 8) for n in groups)

        if len(table := decoded("us", groups, count)) != count:
            raise damaged("a row group has lost or gained rows")
        if self._has_int96:
            table = _exact(table, decoded("ns", groups, count))
        # A column named "a.b" comes with the part `b` of `a`.
        tops = [*dict.fromkeys(path[0] for path in paths)]
        return table.select(tops).slice(rows.start - self._starts[groups[0]], len(rows))


def _weight(chunk: Any) -> int:
    width = 4 if chunk.physical_type in ("INT32", "FLOAT") else 8
    # A dictionary holds a long text once, however many rows have it.
    if "BYTE" in chunk.physical_type and (known := chunk.statistics) is not None:
        width += len(known.min_raw) if known.has_min_max else 0
    return int(max(chunk.total_uncompressed_size, chunk.num_values * width))


def _exact(coarse: Any, fine: Any) -> Any:
    """Of INT96 times in microseconds and in nanoseconds, the ones that lost nothing.

    The first drop digits, and the second wrap around outside the years 1677 to 2262.
    """
    for number, wrapped in enumerate(fine.columns):
        rounded, kind = coarse[number], wrapped.type
        if rounded.type == kind or rounded.cast(kind, safe=False).equals(wrapped):
            continue
        try:
            rounded.cast(kind)
        except pa.ArrowInvalid:
            raise FormatError(
                f"its column {fine.schema.names[number]!r} has both nanoseconds and "
                "years that they cannot reach; write it again in microseconds"
            ) from None
        coarse = coarse.set_column(number, fine.field(number), wrapped)
    return coarse
