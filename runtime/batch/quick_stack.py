"""`stack` for the common case: like records of NumPy arrays, along axis 0.

With small arrays the time goes into per-record Python, so every check here is a loop
that runs in C. It explains nothing: in any doubt it leaves the work to the general path.
"""

from itertools import repeat
from operator import attrgetter, countOf, is_
from typing import Any

import numpy as np

from extgen.runtime.batch.agreement import same_static
from extgen.runtime.batch.flat import Flat
from extgen.runtime.field_types.arrays import Array
from extgen.runtime.schema import VALUE_SLOT

_ndarray = np.ndarray


def quick_stack(records: list[Any]) -> Any:
    """The stacked records, or None."""
    first = Flat(records[0], "stack")
    count = len(records)
    if not first.leaves or any(type(leaf) is not _ndarray for leaf in first.leaves):
        return None
    if countOf(map(type, records), first.cls) != count:
        return None
    fields = first.cls._schema_.fields
    if all(kind.form in ("leaf", "static") for kind in fields.values()):
        columns = []
        for name, kind in fields.items():
            values = list(map(attrgetter(VALUE_SLOT + name), records))
            if kind.form == "leaf":
                columns.append((values, _is_declared(kind, values[0].dtype)))
            elif not _all_same(values):
                return None
    else:
        rows, statics = zip(*map(first.cls.flatten, records), strict=True)
        if not _all_same(statics):
            return None
        columns = [(list(values), False) for values in zip(*rows, strict=True)]

    leaves = []
    for values, has_declared_dtype in columns:
        stacked = _stack_arrays(values, has_declared_dtype)
        if stacked is None:
            return None
        leaves.append(stacked)
    return first.rebuild(leaves)


def _is_declared(kind: Any, dtype: np.dtype[Any]) -> bool:
    return isinstance(kind, Array) and kind.dtype.exact is dtype


def _all_same(values: Any) -> bool:
    first = values[0]
    if type(first) is str:  # no other static value is equal to text, but a subclass's
        count = len(values)
        return bool(values.count(first) == count == countOf(map(type, values), str))
    return all(map(is_, values, repeat(first))) or all(
        map(same_static, values, repeat(first))
    )


def _stack_arrays(arrays: list[Any], has_declared_dtype: bool) -> Any:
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
        if not has_declared_dtype and [a.dtype for a in arrays].count(dtype) != count:
            return None
        stacked = np.array(arrays)
    except (TypeError, ValueError):
        return None
    return stacked if stacked.dtype == dtype else None
