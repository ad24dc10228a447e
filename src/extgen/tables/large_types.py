"""One type for all of Arrow's kinds of text, of bytes and of list, with room for any size."""

import contextlib
from typing import Any

import pyarrow as pa

from extgen.tables import buffers


def one_batch(table: Any) -> Any:
    """The table's rows, of which there is one at least."""
    with contextlib.suppress(pa.ArrowException, ValueError):
        (batch,) = table.combine_chunks().to_batches()
        return batch
    return enlarged(table).combine_chunks().to_batches()[0]  # it has over 2 GiB of text


def enlarged(table: Any) -> Any:
    """The same values, with 64-bit offsets and no dictionary."""
    return table.cast(pa.schema(map(_enlarged, table.schema), table.schema.metadata))


def _enlarged(field: Any) -> Any:
    kind = field.type
    if pa.types.is_dictionary(kind):
        return _enlarged(field.with_type(kind.value_type))
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_enlarged, kind))
    elif hasattr(kind, "value_field") and not pa.types.is_map(kind):
        kind = pa.large_list(_enlarged(kind.value_field))
    elif buffers.is_text(kind):
        kind = pa.large_string()
    elif kind in (pa.binary(), pa.binary_view()):
        kind = pa.large_binary()
    return field.with_type(kind)
