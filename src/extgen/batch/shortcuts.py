"""Indexing and `assign` for the common case: one batch dimension, and plain arrays.

Like `quick_stack`, these explain nothing: in any doubt they leave the work to the general
path, having changed nothing.
"""

import sys
import weakref
from typing import Any, NamedTuple

import numpy as np

from extgen.backends.memory import owner_of, separate_owners
from extgen.batch.agreement import same_static
from extgen.batch.caching import drop_cached_values
from extgen.batch.selection import numpy_rows, select
from extgen.runtime.interface import Record, field_types, is_compiling

_ndarray = np.ndarray
_EXACTLY_COMPARED = ({str}, {int}, {bool}, {bytes})


class _FlatFields:
    """Of a class that has only static fields and arrays, perhaps optional, of known rank."""

    def __init__(self, first_rank: int, equal_is_same: bool) -> None:
        self.first_rank = first_rank
        """That of its first leaf, in a batch with one dimension."""
        self.equal_is_same = equal_is_same
        """Whether `==` tells all its static values apart."""


def flat_fields(schema: Any) -> Any:
    """A class's `_FlatFields`, or False. They are worked out once."""
    if schema.flat_fields is not None:
        return schema.flat_fields
    kinds = [kind for kind in schema.fields.values() if kind.form != "static"]
    members = [each for kind in kinds for each in kind.alternatives()]
    arrays = [each for each in members if each.static_types() != {type(None)}]
    found: _FlatFields | bool = False
    is_flat = all(
        isinstance(each, field_types.Array) and each.has_rank for each in arrays
    )
    if is_flat and kinds and kinds[0].form == "leaf":
        statics = [kind for kind in schema.fields.values() if kind.form == "static"]
        exact = all(
            k.static_types() - {type(None)} in _EXACTLY_COMPARED for k in statics
        )
        found = _FlatFields(kinds[0].shape.rank + 1, exact)
    schema.flat_fields = found
    return found


def quick_select(batch: Any, index: Any) -> Any:
    """`batch[index]`, by a shortcut for an int, a slice or an array of ints."""
    is_slice = type(index) is slice
    is_basic = is_slice or type(index) is int
    if not (is_basic or type(index) is _ndarray) or is_compiling():
        return select(batch, index)
    fields = batch._schema_.flat_fields or flat_fields(batch._schema_)
    if not fields:
        return select(batch, index)
    if not is_basic:
        return _gather(batch, index, fields.first_rank)
    leaves, static = batch.flatten()
    first, rows = leaves[0], []
    cls = type(first)
    try:
        if cls is _ndarray:
            if first.ndim == fields.first_rank:
                count, key = len(first), index if is_slice else (index, ...)
                for leaf in leaves:
                    if type(leaf) is not cls or len(leaf) != count:
                        break
                    rows.append(leaf[key])
                else:
                    return batch.unflatten(static, rows)
        elif (
            cls is getattr(sys.modules.get("torch"), "Tensor", None)
            and first.ndim == fields.first_rank
            and (not is_slice or _is_plain(index))
        ):
            length = cls.__base__.__len__  # in C; `len` and `shape` cost more
            count = length(first)
            for leaf in leaves:
                if leaf is not first and (
                    type(leaf) is not cls or length(leaf) != count
                ):
                    break
            else:  # PyTorch indexes faster with nothing between the calls
                for leaf in leaves:
                    rows.append(leaf[index])
                return batch.unflatten(static, rows)
    except (AttributeError, IndexError, TypeError, ValueError, RuntimeError):
        pass
    return select(batch, index)


def _gather(batch: Any, index: Any, first_rank: int) -> Any:
    leaves, static = batch.flatten()
    first = leaves[0]
    for leaf in leaves:
        if type(leaf) is not _ndarray or not leaf.ndim or len(leaf) != len(first):
            return select(batch, index)
    rows = numpy_rows(leaves, index) if first.ndim == first_rank else None
    return select(batch, index) if rows is None else batch.unflatten(static, rows)


def _is_plain(index: slice) -> bool:
    """Whether PyTorch reads its bounds as NumPy does."""
    return all(
        bound is None or (type(bound) is int and abs(bound) < 2**30)
        for bound in (index.start, index.stop, index.step)
    )


class _Buffer(NamedTuple):
    """What was found of a batch that `assign` can write into. It holds no array."""

    reference: "weakref.ref[Any]"
    length: int
    rows: list[tuple[int, tuple[int, ...], tuple[int, ...]]]
    """Each leaf's position, its shape, which `resize` can change, and that of one row."""
    equal_is_same: bool
    must_copy: bool
    """Whether a whole leaf could pass for a row of another."""


_buffers: dict[int, _Buffer] = {}
"""By the `id` of the batch, for as long as that lives."""


def _as_buffer(batch: Any) -> _Buffer | None:
    fields = (
        isinstance(batch, Record) and batch._batchable_ and flat_fields(batch._schema_)
    )
    if not fields:
        return None
    leaves = batch.flatten()[0]
    if not all(type(x) is _ndarray and x.ndim and x.flags.carray for x in leaves):
        return None
    count = len(leaves[0])
    if leaves[0].ndim != fields.first_rank or any(len(x) != count for x in leaves):
        return None
    if separate_owners(leaves) is None:
        return None
    rows = [(position, x.shape, x.shape[1:]) for position, x in enumerate(leaves)]
    must_copy = not {owner_of(x).shape for x in leaves}.isdisjoint(
        row[2] for row in rows
    )
    key, buffers = id(batch), _buffers
    reference = weakref.ref(batch, lambda _: buffers.pop(key, None))
    buffer = buffers[key] = _Buffer(
        reference, count, rows, fields.equal_is_same, must_copy
    )
    return buffer


def quick_assign(batch: Any, index: Any, record: Any) -> bool:
    """Write one sample into one row of NumPy arrays, and say whether that was done."""
    if type(index) is not int or type(record) is not type(batch) or is_compiling():
        return False
    buffer = _buffers.get(id(batch)) or _as_buffer(batch)
    if buffer is None:
        return False
    _, count, rows, equal_is_same, must_copy = buffer
    targets, static = batch.flatten()
    sources, theirs = record.flatten()
    if static != theirs if equal_is_same else not same_static(static, theirs):
        return False
    if not -count <= index < count:
        return False
    for position, shape, row_shape in rows:
        source, target = sources[position], targets[position]
        if (
            type(source) is not _ndarray
            or source.shape != row_shape
            or (source.dtype is not target.dtype and source.dtype != target.dtype)
            or target.shape != shape
            or not target.flags.writeable
        ):
            return False
        if source.base is not None or must_copy:  # an earlier write could change it
            sources[position] = source.copy()
    for position, _, _ in rows:
        targets[position][index] = sources[position]
    drop_cached_values(targets)
    return True
