"""Writes one shard, whole or not at all, with a checksum of all its bytes."""

import zlib
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from extgen.storage.atomic_file import atomic_write
from extgen.tables import layout

_ROW_GROUP_BYTES = 1 << 21
"""Reading one row of a Parquet file decodes its whole group."""


class _Summed:
    """A file for pyarrow that sums its bytes, and notes where the checksum belongs."""

    closed = False

    def __init__(self, file: BinaryIO, *, is_in_footer: bool) -> None:
        self.file, self.is_in_footer = file, is_in_footer
        self.checksum = self.size = 0
        self.blank_at = -1

    def write(self, data: Any) -> None:
        # Users' text could imitate the blank, but lies on only one side of it.
        if self.is_in_footer or self.blank_at < 0:
            search = bytes.rfind if self.is_in_footer else bytes.find
            if (found := search(bytes(data), layout.checksum_text(0))) >= 0:
                self.blank_at = self.size + found
        self.checksum = zlib.crc32(data, self.checksum)
        self.size += self.file.write(data)

    def seal(self) -> None:
        self.file.seek(self.blank_at)
        self.file.write(layout.checksum_text(self.checksum))


def write_shard(path: str, format: str, table: Any) -> None:
    """Write a table."""
    # Unlike the schema's metadata, this is not passed on to tables that are made from it.
    metadata = {layout.CHECKSUM_KEY: layout.checksum_text(0)}
    with atomic_write(path) as file:
        sink = _Summed(file, is_in_footer=format == "parquet")
        if format == "parquet":
            groups = 1 + table.nbytes // _ROW_GROUP_BYTES
            with pq.ParquetWriter(
                sink, table.schema, write_page_checksum=True
            ) as writer:
                writer.write_table(table, row_group_size=-(-len(table) // groups))
                writer.add_key_value_metadata(metadata)
        else:
            (batch,) = table.combine_chunks().to_batches()
            with pa.ipc.new_file(sink, table.schema) as writer:
                writer.write_batch(batch, custom_metadata=metadata)
        sink.seal()
