"""Reads some columns of one row group from a Parquet file."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from extgen.runtime.interface import FormatError
from extgen.tables.checksums import CheckedFile
from extgen.tables.large_types import enlarged

_VALUE_BYTES = {"BOOLEAN": 1, "INT64": 8, "DOUBLE": 8, "INT96": 8}


def _opened(file: CheckedFile, footer: Any, int96_unit: str = "us") -> Any:
    """A reader for one use, in this thread: others may read too, or fork."""
    return pq.ParquetFile(
        file,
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
        self._owners = [f.name for f in self.schema for _ in range(_leaves(f.type))]
        """The column that each of Parquet's own is a part of."""
        kinds = [leaf.physical_type for leaf in opened.schema]
        self._widths = [_VALUE_BYTES.get(kind, 4) for kind in kinds]
        self._has_int96 = "INT96" in kinds

    def weights(self, columns: list[str]) -> list[int]:
        """For each row group, about how many bytes these columns take in memory."""
        wanted = set(columns)
        leaves = [n for n, owner in enumerate(self._owners) if owner in wanted]
        weights = []
        for group in map(self._footer.row_group, range(len(self.counts))):
            chunks = [(group.column(n), self._widths[n]) for n in leaves]
            sizes = [
                max(c.total_uncompressed_size, c.num_values * w) for c, w in chunks
            ]
            weights.append(sum(sizes))
        return weights

    def column_bytes(self, file: CheckedFile, number: int) -> list[int]:
        """What each column of a row group takes on the disk."""
        group, sizes = self._footer.row_group(number), dict.fromkeys(self._owners, 0)
        for leaf, owner in enumerate(self._owners):
            sizes[owner] += group.column(leaf).total_compressed_size
        return [sizes[name] for name in self.schema.names]

    def read(
        self, file: CheckedFile, number: int, rows: range, paths: list[list[str]]
    ) -> Any:
        """Rows of one group, with only what lies on these paths through structs."""
        batch = self._group(file, number, paths, "us")
        if self._has_int96:
            batch = _exact(batch, self._group(file, number, paths, "ns"))
        return batch.slice(rows.start, len(rows))

    def _group(
        self, file: CheckedFile, number: int, paths: list[list[str]], int96_unit: str
    ) -> Any:
        size = count = self.counts[number]
        while True:
            parts = _opened(file, self._footer, int96_unit).iter_batches(
                size, [number], [".".join(path) for path in paths], use_threads=False
            )
            try:
                batches = list(parts)
                break
            except pa.ArrowNotImplementedError:  # as with 2 GiB of text inside lists
                if (size := size // 8) < max(count // 512, 1):
                    raise
        if sum(map(len, batches)) != count:
            raise FormatError("it is damaged: a row group has lost or gained rows")
        if len(batches) > 1:
            whole = enlarged(pa.Table.from_batches(batches))
            batches = whole.combine_chunks().to_batches()
        # A column named "a.b" comes with the part `b` of `a`.
        tops = {path[0] for path in paths}
        return batches[0].select([n for n in batches[0].schema.names if n in tops])


def _leaves(kind: Any) -> int:
    """How many of Parquet's columns hold this type."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaves(kind.field(n).type) for n in range(kind.num_fields)) or 1


def _exact(coarse: Any, fine: Any) -> Any:
    """Of INT96 times in microseconds and in nanoseconds, the ones that lost nothing.

    The first drop digits, and the second wrap around outside the years 1677 to 2262.
    """
    for number, (rounded, wrapped) in enumerate(zip(coarse, fine, strict=True)):
        kind = wrapped.type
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
