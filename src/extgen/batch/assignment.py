"""Writes records into a batch in place: everything is checked, and only then written."""

import weakref
from typing import Any

import numpy as np

from extgen.backends import memory
from extgen.batch.caching import WATCHED, drop_cached_values
from extgen.batch.columns import Columns
from extgen.batch.flat import Flat, TracedShape
from extgen.batch.index import (
    BatchIndex,
    Index,
    is_advanced,
    is_positions,
    runs_backwards,
)
from extgen.batch.record import Batch
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.tracing import is_traced
from extgen.runtime.interface import (
    NUMBERS,
    Cell,
    DtypeRule,
    Refusal,
    backend_of,
    describe,
    dtype_of,
    exactly_equal,
    framework_of,
    has_elements,
    is_compiling,
    to_array,
    values_in,
    wrong_shape,
)

_ndarray = np.ndarray
_MOST_BYTES_COPIED = 4096  # below this, a copy costs less than looking for overlap
_PLAIN = (str, int, float, bool, bytes, type(None))
_buffers: dict[int, "_Buffer"] = {}
"""By the `id` of the batch, for as long as that lives."""


def assign(batch: Batch, index: Index, record: Batch) -> None:
    """Write `record` at `batch[index]`, in the batch's own NumPy or PyTorch arrays.

    The record's batch shape broadcasts to the selection's, so one sample can fill many
    rows. Its declared dimensions and static fields must be the batch's, and its values
    must fit the batch's dtypes. If anything is refused, nothing is written.
    """
    is_int = type(index) is int or isinstance(index, np.integer)
    is_row = is_int and not is_compiling()
    buffer = _buffers.get(id(batch)) if is_row else None
    if buffer is None or not buffer.write_row(batch, index, record):
        _assign_in_full(batch, index, record, is_row)


def _assign_in_full(batch: Any, index: Any, record: Any, is_row: bool) -> None:
    both = BatchAndRecord(batch, record, "assign")
    target, source = both.flats
    chosen = BatchIndex(index, target).checked_for(None)
    # A mask may be one of the batch's own fields, which is about to change.
    chosen.parts = tuple([p.copy() if type(p) is _ndarray else p for p in chosen.parts])
    selected = np.broadcast_to(False, target.batch_shape)[chosen.parts].shape
    both.require_to_fill(selected)
    for flat in both.flats:
        for position in flat.rowless.difference(range(flat.count)):
            values_in(flat.leaves[position], flat.path(position))  # refuses lost ones
    views, owners = _writable(target)
    values = target.each(lambda n: _value(target.leaves[n], source.leaves[n], owners))
    # Preparing a tensor's write can still fail, so that comes before any write.
    writes = target.each(lambda n: _write(views[n], chosen, selected, values[n]))
    for view, (parts, value) in zip(views, writes, strict=True):
        view[parts] = value
    if WATCHED:
        drop_cached_values(map(memory.extent_of, target.leaves))
    # With an int for an index, NumPy would store an array in an array of objects.
    if is_row and not any(dtype_of(x).hasobject for x in target.leaves[: target.count]):
        _buffers[id(batch)] = _Buffer(target, owners)


class _Buffer:
    """A batch that passed every check, so that a row need only show that nothing changed.

    It explains nothing: in any doubt it writes nothing, and leaves the row to `assign`.
    """

    def __init__(self, target: Flat, owners: set[int] | None) -> None:
        self.plan, self.size, self.owners = target.plan, target.batch_shape[0], owners
        key, buffers = id(target.record), _buffers
        self.reference = weakref.ref(target.record, lambda _: buffers.pop(key, None))
        self.statics = list(self.plan.statics.values())
        # Any other static value might lead back to the batch, and keep it alive.
        is_plain = all(type(target.values[at]) in _PLAIN for at in self.statics)
        keeps = is_plain and not self.plan.can_change
        self.values = [None, *target.values[1:]] if keeps else None
        self.rows = [
            (at, target.values[at], leaf, leaf.shape, leaf.shape[1:])
            for at, leaf in zip(self.plan.arrays, target.leaves, strict=True)
        ]
        self.rules = {
            at: DtypeRule(leaf.dtype)
            for at, _, leaf, _, row_shape in self.rows
            if at in self.plan.in_trees and type(leaf) is _ndarray and not row_shape
        }
        """For the arrays whose rows may be given as Python numbers."""
        self.extents = [memory.extent_of(leaf) for leaf in target.leaves]
        self.layouts = {at: memory.layout_of(leaf) for at, _, leaf, *_ in self.rows}
        # If so, an array of the record may be one of the batch's, though it is no view.
        row_shapes = {row_shape for *_, row_shape in self.rows}
        self.must_copy = owners is None or any(
            memory.owner_of(leaf).shape in row_shapes for leaf in target.leaves
        )

    def write_row(self, batch: Any, index: Any, record: Any) -> bool:
        """Whether it wrote the record at this int."""
        targets, sources = self.values or self.plan.read(batch), self.plan.read(record)
        if targets is None or sources is None or not -self.size <= index < self.size:
            return False
        for at in self.statics:
            ours, theirs = targets[at], sources[at]
            if ours is not theirs and not exactly_equal(ours, theirs):
                return False
        writes = []
        for at, held, leaf, shape, row_shape in self.rows:
            source = sources[at]
            if targets[at] is not held or leaf.shape != shape:
                return False
            if (
                type(source) is _ndarray is type(held)
                and (source.dtype is leaf.dtype or source.dtype == leaf.dtype)
                and source.shape == row_shape
                and leaf.flags.writeable
            ):
                if source.base is not None or self.must_copy:  # a write could change it
                    source = source.copy()
                writes.append((leaf, index, source))
            elif _is_safe_number(source, self.rules.get(at), leaf):
                writes.append((leaf, index, source))
            elif write := self._other_write(at, leaf, int(index), source):
                writes.append(write)
            else:
                return False
        for leaf, key, source in writes:
            leaf[key] = source
        if WATCHED:
            drop_cached_values(self.extents)
        return True

    def _other_write(self, at: int, leaf: Any, index: int, source: Any) -> Any:
        if at in self.plan.cells:
            source = source.array if type(source) is Cell else None
        is_number = type(source) in NUMBERS and at in self.plan.in_trees
        if not (is_number or has_elements(source)):
            return None
        if (() if is_number else source.shape) != leaf.shape[1:]:
            return None
        if framework_of(leaf) and memory.layout_of(leaf) != self.layouts[at]:
            return None
        try:
            view = backend_of(leaf).writable(leaf)
            return view, (index, ...), _value(leaf, source, self.owners)
        except Refusal:
            return None


def _is_safe_number(given: Any, rule: DtypeRule | None, leaf: Any) -> bool:
    if rule is None or leaf.dtype != rule.exact or not leaf.flags.writeable:
        return False
    bounds = rule.safe_ranges.get(type(given))
    return bounds is not None and bool(bounds[0] <= given <= bounds[1])


class BatchAndRecord(Columns):
    """A batch and what is to be written into it, which differ only in their leaves."""

    def __init__(self, batch: Any, record: Any, action: str) -> None:
        super().__init__([batch, record], action)
        self.require_same_statics()

    def name(self, number: int) -> str:
        return "the record" if number else "the batch"

    def require_to_fill(self, selected: TracedShape) -> None:
        """Refuse a record that does not fill the selected samples."""
        given = self.batch_shapes[1]
        pairs = zip(given[::-1], selected[::-1], strict=False)
        if len(given) > len(selected) or not all(a in (1, b) for a, b in pairs):
            raise wrong_shape(
                self.first.path(0),
                f"the record's batch shape is {given} but the index selects {selected}",
                "pass one sample or a batch of that shape",
            )
        fix = "they must be equal, because declared dimensions never broadcast"
        self.require_same_sample_shapes(fix, exactly=True)


def _writable(target: Flat) -> tuple[list[Any], set[int] | None]:
    """Each leaf as it is to be written into, and what `separate_owners` says of them."""
    views = []
    for position, leaf in enumerate(target.leaves):
        try:
            if position in target.rowless:
                fix = "make the batch with extgen.zeros or extgen.stack, which give it an array"
                raise Refusal(f"{describe(leaf)} cannot change in place", fix)
            views.append(backend_of(leaf).writable(leaf))
            if memory.overlaps_itself(leaf):
                raise Refusal(
                    "it is expanded or a sliding window, so its elements share memory",
                    f"write into a `.{'clone' if framework_of(leaf) else 'copy'}()`",
                )
            # A tensor cannot be made read-only, so only its record's class can tell.
            if (
                framework_of(leaf)
                and target.plan.arrays[position] in target.plan.frozen
            ):
                raise Refusal(
                    "it belongs to a `deep_freeze` record, whose hash must not change",
                    "write into a batch of a class without `deep_freeze`",
                )
        except Refusal as refusal:
            raise ValueError(f"{target.path(position)}: {refusal}") from None
    owners = memory.separate_owners(target.leaves)
    if owners is None and (pair := memory.first_overlap(target.leaves)):
        raise ValueError(
            f"{target.path(pair[0])} and {target.path(pair[1])} share memory, so writing "
            "one would change the other; make the batch with extgen.zeros"
        )
    return views, owners


def _value(leaf: Any, given: Any, owners: set[int] | None) -> Any:
    """What to write: in the leaf's framework and dtype, and safe from the other writes."""
    is_like = type(given) is type(leaf) and given.dtype == leaf.dtype
    if not isinstance(leaf, _ndarray):
        backend = backend_of(leaf)
        if is_like:
            copy = given.detach().to_dense().to(leaf.device, copy=True)
        else:
            copy = backend.from_numpy(converted(leaf, given).copy(), leaf)
        return backend.writable(copy)
    array = given if is_like and type(given) is _ndarray else converted(leaf, given)
    if array.nbytes <= _MOST_BYTES_COPIED or owners is None:
        return array.copy()
    owner = memory.owner_of(array)
    return array if owner.base is None and id(owner) not in owners else array.copy()


def converted(leaf: Any, given: Any) -> Any:
    """A value as a NumPy array of the leaf's dtype."""
    rule = DtypeRule(dtype := dtype_of(leaf))
    try:
        if is_traced(given):
            raise Refusal("it is traced, so it has no values yet", "cast it")
        values = read_tensor(given, [rule]) if framework_of(given) else given
        return to_array(values, rule)
    except Refusal as refusal:
        reason = f"the batch holds {dtype}, got {describe(given)}: {refusal.reason}"
        raise Refusal(reason, refusal.fix) from None


def _write(leaf: Any, index: BatchIndex, selected: TracedShape, value: Any) -> Any:
    """A key and a value for which `leaf[key] = value` follows NumPy's rules."""
    shape, parts = index.batch_shape, index.parts
    is_basic = not any(is_advanced(part) or runs_backwards(part) for part in parts)
    if is_basic or isinstance(leaf, _ndarray):
        return index.for_rank(leaf.ndim), value
    backend, declared = backend_of(leaf), tuple(leaf.shape[len(shape) :])
    if not shape:  # a bool selects one sample, or none
        return ..., value.reshape(declared) if all(selected) else leaf
    if len(shape) == 1 == len(parts) - 1 and is_positions(parts[0]):
        # A long buffer should not pay for a grid of its own length.
        places = [parts[0].ravel().astype(np.int64) % max(shape[0], 1)]
    else:
        grids: Any = np.indices(shape, sparse=True)
        places = [np.broadcast_to(grid, shape)[parts].ravel() for grid in grids]
    # Of several writes to one row a tensor keeps any, perhaps another for each field.
    rows = np.ravel_multi_index(places, shape)
    last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
    values = backend.broadcast(value, selected + declared).reshape(len(rows), *declared)
    key = tuple([backend.from_numpy(each[last], leaf) for each in places])
    return key, values[backend.from_numpy(last, leaf)]
