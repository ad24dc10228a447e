"""`stack` for the common case: like records of NumPy arrays, along axis 0.

With small arrays the time goes into per-record Python, so every check here is a loop
that runs in C. It explains nothing: in any doubt it leaves the work to the general path.
"""

import functools
from itertools import repeat
from operator import attrgetter, countOf, is_
from typing import Any, NamedTuple

import numpy as np

from extgen.runtime.batch.agreement import same_static
from extgen.runtime.batch.flat import rebuild
from extgen.runtime.batch.record import BatchRecord
from extgen.runtime.field_types.arrays import Array
from extgen.runtime.field_types.values import Scalar
from extgen.runtime.schema import VALUE_SLOT

_ndarray = np.ndarray


def quick_stack(records: list[Any]) -> Any:
    """The stacked records, or None."""
    cls: Any = type(records[0])
    count = len(records)
    if not isinstance(records[0], BatchRecord):
        return None
    first, static = records[0].flatten()
    if not first or any(type(leaf) is not _ndarray for leaf in first):
        return None
    if countOf(map(type, records), cls) != count:
        return None

    if (slots := _slots_of(cls)) is not None:
        for read, equality_is_exact in slots.statics:
            values = list(map(read, records))
            if equality_is_exact and values.count(values[0]) == count:
                continue
            if not _all_same(values):
                return None
        columns = [(list(map(read, records)), dtype) for read, dtype in slots.arrays]
    else:
        rows, statics = zip(*map(cls.flatten, records), strict=True)
        if not _all_same(statics):
            return None
        columns = [(list(values), None) for values in zip(*rows, strict=True)]

    leaves = []
    for values, declared_dtype in columns:
        stacked = _stack_arrays(values, declared_dtype)
        if stacked is None:
            return None
        leaves.append(stacked)
    return rebuild(cls, static, leaves, first)


class _Slots(NamedTuple):
    arrays: list[tuple[Any, np.dtype[Any] | None]]
    """Each array's getter, and its dtype if it can have only one."""
    statics: list[tuple[Any, bool]]
    """Each static field's getter, and whether its equal values are the same."""


@functools.lru_cache(maxsize=256)
def _slots_of(cls: Any) -> _Slots | None:
    """How to read a class that has only plain arrays and static fields."""
    slots = _Slots([], [])
    for name, kind in cls._schema_.fields.items():
        read = attrgetter(VALUE_SLOT + name)
        if isinstance(kind, Array):
            slots.arrays.append((read, kind.dtype.exact))
        elif kind.form == "static":
            is_exact = isinstance(kind, Scalar) and kind.kind is not float
            slots.statics.append((read, is_exact))
        else:
            return None
    return slots


def _all_same(values: Any) -> bool:
    first = repeat(values[0])
    return all(map(is_, values, first)) or all(map(same_static, values, first))


def _stack_arrays(arrays: list[Any], declared_dtype: np.dtype[Any] | None) -> Any:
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
        # Constructors have enforced a declared dtype, so the result's is check enough.
        is_declared = declared_dtype is not None and dtype == declared_dtype
        if not is_declared and [a.dtype for a in arrays].count(dtype) != count:
            return None
        stacked = np.array(arrays)
    except (TypeError, ValueError):
        return None
    return stacked if stacked.dtype == dtype else None
