"""The bytes of one shard, with its checksums and the token of its writer."""

import io
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from extgen.tables import checksums
from extgen.tables.commits import WRITER_KEY, Series

ROW_GROUP_BYTES = 1 << 21
"""Reading one row of a Parquet file decodes its whole group."""


def shard_of(table: Any, series: Series) -> memoryview:
    """It is made in memory, as an object store cannot go back to fill in the checksums."""
    sink, size = io.BytesIO(), table.get_total_buffer_size()
    blank = checksums.blank(size, series.token)
    # Unlike the schema's metadata, this is not passed on to tables that are made from it.
    metadata = {checksums.KEY: blank, WRITER_KEY: series.token.encode()}
    if series.format == "parquet":
        groups = 1 + size // ROW_GROUP_BYTES
        with pq.ParquetWriter(sink, table.schema, write_page_checksum=True) as writer:
            writer.write_table(table, row_group_size=-(-len(table) // groups))
            writer.add_key_value_metadata(metadata)
    else:
        (batch,) = table.combine_chunks().to_batches()
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_batch(batch, custom_metadata=metadata)
    checksums.seal(data := sink.getbuffer(), blank)
    return data
