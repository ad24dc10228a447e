"""Rows, slices and `assign` for the common case: one batch dimension, and plain arrays.

Like `quick_stack`, these explain nothing: in any doubt they leave the work to the general
path, having changed nothing.
"""

import sys
import weakref
from typing import Any, NamedTuple

import numpy as np

from extgen.runtime.base.memory import owner_of, separate_owners
from extgen.runtime.base.torch_tracing import is_compiling
from extgen.runtime.batch.agreement import same_static
from extgen.runtime.batch.selection import select
from extgen.runtime.fields.arrays import Array
from extgen.runtime.records.caching import drop_cached_values
from extgen.runtime.records.record import Record

_ndarray = np.ndarray
_EXACTLY_COMPARED = ({str}, {int}, {bool}, {bytes})


class _FlatFields(NamedTuple):
    """Of a class that has only static fields and arrays, perhaps optional, of known rank."""

    first_rank: int
    """That of its first leaf, in a batch with one dimension."""
    equal_is_same: bool
    """Whether `==` tells all its static values apart."""


def flat_fields(schema: Any) -> Any:
    """A class's `_FlatFields`, or False. They are worked out once."""
    if schema.flat_fields is not None:
        return schema.flat_fields
    kinds = [kind for kind in schema.fields.values() if kind.form != "static"]
    members = [each for kind in kinds for each in kind.alternatives()]
    arrays = [each for each in members if each.static_types() != {type(None)}]
    found: _FlatFields | bool = False
    is_flat = all(isinstance(each, Array) and each.has_rank for each in arrays)
    if is_flat and kinds and kinds[0].form == "leaf":
        statics = [kind for kind in schema.fields.values() if kind.form == "static"]
        exact = all(
            k.static_types() - {type(None)} in _EXACTLY_COMPARED for k in statics
        )
        found = _FlatFields(kinds[0].shape.rank + 1, exact)
    schema.flat_fields = found
    return found


def select_quickly(batch: Any, index: Any) -> Any:
    """`batch[index]`, by the shortcut if that applies."""
    part = quick_select(batch, index)
    return select(batch, index) if part is None else part


def quick_select(batch: Any, index: Any) -> Any:
    """`batch[index]` for an int or a slice, or None."""
    if (type(index) is not slice and type(index) is not int) or is_compiling():
        return None
    fields = batch._schema_.flat_fields or flat_fields(batch._schema_)
    if not fields:
        return None
    leaves, static = batch.flatten()
    first, rows = leaves[0], []
    cls = type(first)
    try:
        if cls is _ndarray:
            if first.ndim != fields[0]:
                return None
            count, key = len(first), index if type(index) is slice else (index, ...)
            for leaf in leaves:
                if type(leaf) is not cls or len(leaf) != count:
                    return None
                rows.append(leaf[key])
        elif cls is getattr(sys.modules.get("torch"), "Tensor", None):
            if not _is_plain_for_torch(index):
                return None
            shape = first.shape
            if len(shape) != fields[0]:
                return None
            count = shape[0]
            for leaf in leaves:
                if type(leaf) is not cls or leaf.size(0) != count:
                    return None
                rows.append(leaf[index])
        else:
            return None
    except (IndexError, TypeError, ValueError, RuntimeError):
        return None
    return batch.unflatten(static, rows)


def _is_plain_for_torch(index: Any) -> bool:
    return type(index) is int or all(
        bound is None or (type(bound) is int and abs(bound) < 2**30)
        for bound in (index.start, index.stop, index.step)
    )


class _Buffer(NamedTuple):
    """What was found of a batch that `assign` can write into. It holds no array."""

    reference: "weakref.ref[Any]"
    length: int
    rows: list[tuple[int, Any, tuple[int, ...]]]
    """Each leaf's position, its dtype and the shape of one row."""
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
    rows = [(position, x.dtype, x.shape[1:]) for position, x in enumerate(leaves)]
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
    for position, dtype, shape in rows:
        source = sources[position]
        if (
            type(source) is not _ndarray
            or source.shape != shape
            or (source.dtype is not dtype and source.dtype != dtype)
            or not targets[position].flags.writeable
        ):
            return False
        if source.base is not None or must_copy:  # an earlier write could change it
            sources[position] = source.copy()
    for position, _, _ in rows:
        targets[position][index] = sources[position]
    drop_cached_values(targets)
    return True
