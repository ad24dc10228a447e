"""`take` for rows of one size: one gather for each array, and no record for each row.

It explains nothing: in any doubt it raises, and leaves the work to `stack`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import PER_SAMPLE, field_types, schema_of
from extgen.tables.reading import Reader

Gather = Callable[[Any], Any]
"""Gives the batch of some rows, or one field of it."""


class Uneven(Exception):
    """The rows may differ in more than their elements."""


def gather_of(reader: Reader) -> Gather:
    """For the records of one reader."""
    cls = reader.cls
    if reader.fields is None or not cls._batchable_:
        raise Uneven
    schema = schema_of(cls)
    fields = [(n, _field(own, schema.fields[n])) for n, own in reader.fields.items()]
    return lambda rows: schema.construct(cls, {n: take(rows) for n, take in fields})


def _field(reader: Reader, kind: Any) -> Gather:
    get, block, array = reader.get, reader.block, reader.array
    if kind.form == PER_SAMPLE:
        return lambda rows: np.fromiter(map(get, rows.tolist()), object, len(rows))
    if reader.fields is not None:
        return gather_of(reader)
    if block is not None:
        return lambda rows: block.take(rows, 0)
    if type(kind) is field_types.Array:  # text, or sizes that the rows may yet share
        return lambda rows: _stacked([*map(get, rows.tolist())])
    if array is None or not _is_constant(array, kind.form == "static"):
        raise Uneven
    value = get(0)
    return lambda rows: value


def _stacked(arrays: list[Any]) -> Any:
    # Text widens when it is joined. No other dtype may change.
    kinds = {
        (a.shape, a.dtype.str[:2] if a.dtype.kind in "US" else a.dtype) for a in arrays
    }
    if len(kinds) > 1:
        raise Uneven
    return np.array(arrays, kinds.pop()[1])


def _is_constant(array: Any, is_static: bool) -> bool:
    is_simple = is_static and not pa.types.is_nested(array.type)
    return array.null_count == len(array) or (is_simple and len(pc.unique(array)) == 1)
