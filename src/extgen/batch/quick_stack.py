"""`stack` for the common case: like records of NumPy arrays or of PyTorch tensors, along axis 0.

With small arrays the time goes into per-record Python, so the checks here are loops
that run in C. It explains nothing: in any doubt it leaves the work to the general path.
"""

import sys
from itertools import repeat
from operator import attrgetter, countOf, is_
from typing import Any

import numpy as np

from extgen.batch.agreement import same_static
from extgen.batch.flat import Flat
from extgen.batch.record import BatchRecord
from extgen.batch.shortcuts import flat_fields
from extgen.runtime.interface import field_types, is_compiling

_ndarray = np.ndarray
_DTYPE = attrgetter("dtype")


def quick_stack(records: list[Any]) -> Any:
    """The stacked records, or None."""
    cls: Any = type(records[0])
    count = len(records)
    if not isinstance(records[0], BatchRecord):
        return None
    first, static = records[0].flatten()
    array = type(first[0]) if first else None
    if array is _ndarray:
        join = _stack_arrays
    elif (
        array is getattr(sys.modules.get("torch"), "Tensor", ()) and not is_compiling()
    ):
        join = _stack_tensors
    else:
        return None
    if countOf(map(type, first), array) != len(first):
        return None
    if countOf(map(type, records), cls) != count:
        return None

    schema = cls._schema_
    # Classes of only plain arrays and static fields have one; a parent's lacks fields.
    if "_columns_" in vars(schema.cls):
        columns = []
        fields = zip(schema.fields.values(), cls._columns_(records), strict=True)
        for kind, values in fields:
            if type(kind) is field_types.Array:
                columns.append(values)
            elif (
                type(kind) is field_types.Scalar and kind.kind is not float
            ):  # `==` is exact
                if values.count(values[0]) != count:
                    return None
            elif not _all_same(values):
                return None
    else:
        # No constructor checks a `Dynamic` field's shapes.
        if not flat_fields(schema) and Flat(records[0], "stack").cells:
            return None
        rows, statics = zip(*map(cls.flatten, records), strict=True)
        if not _all_same(statics):
            return None
        columns = list(zip(*rows, strict=True))

    leaves = []
    for values in columns:
        stacked = join(values)
        if stacked is None:
            return None
        leaves.append(stacked)
    return cls.unflatten(static, leaves)


def _all_same(values: Any) -> bool:
    first = repeat(values[0])
    return all(map(is_, values, first)) or all(map(same_static, values, first))


def _stack_arrays(arrays: Any) -> Any:
    count = len(arrays)
    if countOf(map(type, arrays), _ndarray) != count:
        return None
    shape, dtype = arrays[0].shape, arrays[0].dtype
    try:
        if shape:  # `concatenate` compares the dtypes, the ranks and all other sizes
            if countOf(map(len, arrays), shape[0]) != count:
                return None
            joined = np.concatenate(arrays, dtype=dtype, casting="no")
            return joined.reshape(count, *shape)
        if [a.dtype for a in arrays].count(dtype) != count:  # `array` would promote
            return None
        return np.array(arrays, dtype)
    except (TypeError, ValueError):
        return None


def _stack_tensors(arrays: Any) -> Any:
    count, first = len(arrays), arrays[0]
    if countOf(map(type, arrays), type(first)) != count:
        return None
    if countOf(map(_DTYPE, arrays), first.dtype) != count:  # `stack` would promote
        return None
    try:
        return sys.modules["torch"].stack(arrays)
    except RuntimeError:
        return None
