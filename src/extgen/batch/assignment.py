"""Writes records into a batch in place: everything is checked, and only then written."""

from typing import Any

import numpy as np

from extgen.backends.memory import (
    first_overlap,
    overlaps_itself,
    owner_of,
    separate_owners,
)
from extgen.batch.agreement import disagreement, same_static
from extgen.batch.caching import drop_cached_values
from extgen.batch.flat import Flat, TracedShape
from extgen.batch.index import BatchIndex, Index
from extgen.batch.record import Batch
from extgen.batch.selection import readable_by
from extgen.batch.shortcuts import flat_fields, quick_assign
from extgen.convert.leaf_conversion import read_tensor
from extgen.convert.tracing import is_traced
from extgen.declarations.declared_leaves import declared_leaves
from extgen.runtime.interface import (
    TENSOR_CLASSES,
    DtypeRule,
    Refusal,
    describe,
    dtype_of,
    framework_of,
    to_array,
    wrong_shape,
    wrong_type,
)

_ndarray = np.ndarray
_MOST_BYTES_COPIED = 4096  # below this, a copy costs less than looking for overlap


def assign(batch: Batch, index: Index, record: Batch) -> None:
    """Write `record` at `batch[index]`, in the batch's own NumPy or PyTorch arrays.

    The record's batch shape broadcasts to the selection's, so one sample can fill many
    rows. Its declared dimensions and static fields must be the batch's, and its values
    must fit the batch's dtypes. If anything is refused, nothing is written.
    """
    if quick_assign(batch, index, record):
        return
    target, source = flatten_both(batch, record, "assign")
    chosen, selected = _selection(index, target)
    check_shapes(target, source, selected)
    owners = _check_writable(target)
    values = [_value(target, n, leaf, owners) for n, leaf in enumerate(source.leaves)]

    # Preparing PyTorch's writes can still fail, so that comes before any write.
    writes = []
    for leaf, value in zip(target.leaves, values, strict=True):
        if isinstance(leaf, _ndarray):
            writes.append((leaf, chosen.for_rank(leaf.ndim), value))
        else:
            from extgen.batch import torch_writes

            writes.append(torch_writes.prepare(leaf, chosen, selected, value))
    for leaf, parts, value in writes:
        leaf[parts] = value
    drop_cached_values(target.leaves)


def flatten_both(batch: Any, record: Any, action: str) -> tuple[Flat, Flat]:
    """Take apart a batch and a record, which must differ only in their leaves."""
    target, source = Flat(batch, action), Flat(record, action)
    if source.cls is not target.cls:
        raise TypeError(
            f"{action}: the batch is a {target.cls.__name__} but the record is a "
            f"{source.cls.__name__}; a batch holds one class"
        )
    if not same_static(source.static, target.static):
        raise disagreement(
            target.structure, source.structure, "the batch", "the record"
        )
    return target, source


def _selection(index: Any, target: Flat) -> tuple[BatchIndex, TracedShape]:
    """The index, and the batch shape that it selects."""
    batch_shape = target.batch_shape
    chosen = BatchIndex(index, batch_shape, target.cls.__name__)
    if type(index) is int and -batch_shape[0] <= index < batch_shape[0]:
        return chosen, batch_shape[1:]
    chosen.refuse_torch_bytes(target.leaves)
    chosen = readable_by(None, chosen)
    chosen.check_bounds()
    # A mask may be one of the batch's own fields, which is about to change.
    chosen.parts = tuple([p.copy() if type(p) is _ndarray else p for p in chosen.parts])
    return chosen, np.broadcast_to(False, batch_shape)[chosen.parts].shape


def check_shapes(target: Flat, source: Flat, selected: TracedShape) -> None:
    """Refuse a record that does not fill the selected samples."""
    given = source.batch_shape
    if given != selected and not (
        len(given) <= len(selected)
        and all(a in (1, b) for a, b in zip(given[::-1], selected[::-1], strict=False))
    ):
        raise wrong_shape(
            source.path(0),
            f"the record's batch shape is {given} but the index selects {selected}",
            "pass one sample or a batch of that shape",
        )
    ours, theirs = len(target.batch_shape), len(given)
    for position, shape in enumerate(source.shapes):
        wanted = target.shapes[position][ours:]
        if shape[theirs:] != wanted:
            raise wrong_shape(
                target.path(position),
                f"a sample's shape is {wanted} in the batch but {shape[theirs:]} in "
                "the record",
                "they must be equal, because declared dimensions never broadcast",
            )


def _check_writable(target: Flat) -> set[int] | None:
    """Returns what `separate_owners` says of its leaves."""
    for position, number in target.numbers.items():
        raise ValueError(
            f"{target.path(position)}: {describe(number)} cannot change in place; "
            "make the batch with extgen.zeros or extgen.stack, which give it an array"
        )
    for position, leaf in enumerate(target.leaves):
        is_plain = isinstance(leaf, _ndarray) and leaf.flags.carray
        if not is_plain and (problem := _why_unwritable(leaf)):
            raise ValueError(f"{target.path(position)}: {problem}")
    if not all(isinstance(leaf, _ndarray) for leaf in target.leaves):
        _refuse_frozen(target)
    owners = separate_owners(target.leaves)
    if owners is None and (pair := first_overlap(target.leaves)):
        raise ValueError(
            f"{target.path(pair[0])} and {target.path(pair[1])} share memory, so writing "
            "one would change the other; make the batch with extgen.zeros"
        )
    return owners


def _refuse_frozen(target: Flat) -> None:
    """A tensor cannot be made read-only, so only its record's class can tell."""
    schema = getattr(target.cls, "_schema_", None)
    if schema is not None and not schema.deep_freeze and flat_fields(schema):
        return  # it holds no record, so the walk can be spared
    for position, declared in enumerate(declared_leaves(target.structure)):
        if declared.frozen:
            raise ValueError(
                f"{target.path(position)}: it belongs to a `deep_freeze` record, whose "
                "hash must not change; write into a batch of a class without `deep_freeze`"
            )


def _why_unwritable(leaf: Any) -> str | None:
    framework = framework_of(leaf)
    if framework == "torch":
        from extgen.batch import torch_writes

        if problem := torch_writes.why_unwritable(leaf):
            return problem
    elif framework is not None:
        return (
            f"a {TENSOR_CLASSES[framework]} cannot change in place; keep the "
            "batch in NumPy or PyTorch, and convert what you select from it"
        )
    elif not leaf.flags.writeable:
        return (
            "the array is read-only, as defaults, mapped files and `deep_freeze` records "
            "are; write into a batch from extgen.zeros, of a class without `deep_freeze`"
        )
    if overlaps_itself(leaf):
        noun, copy = ("tensor", "clone") if framework else ("array", "copy")
        return (
            f"the {noun} is expanded or a sliding window, so its elements share memory; "
            f"write into a `.{copy}()`"
        )
    return None


def _value(target: Flat, position: int, given: Any, owners: set[int] | None) -> Any:
    """What to write: in the leaf's dtype, and safe from the writes before it."""
    leaf = target.leaves[position]
    is_numpy = isinstance(leaf, _ndarray)
    if type(given) is _ndarray and is_numpy and given.dtype == leaf.dtype:
        array = given
    elif not is_numpy and type(given) is type(leaf) and given.dtype == leaf.dtype:
        return given.detach().to_dense().to(leaf.device, copy=True)
    else:
        array = converted(target, position, given)
    if array.nbytes <= _MOST_BYTES_COPIED or owners is None:
        return array.copy()
    owner = owner_of(array)
    return array if owner.base is None and id(owner) not in owners else array.copy()


def converted(target: Flat, position: int, given: Any) -> Any:
    """A value as a NumPy array of the dtype that the batch has at this position."""
    dtype = dtype_of(target.leaves[position])
    try:
        if is_traced(given):
            raise Refusal("it is traced, so it has no values yet", "cast it")
        rule, framework = DtypeRule(dtype), framework_of(given)
        if framework is None:
            return to_array(given, rule)
        return to_array(read_tensor(given, [rule]), rule)
    except Refusal as refusal:
        raise wrong_type(
            target.path(position),
            f"the batch holds {dtype}, got {describe(given)}: {refusal.reason}",
            refusal.fix,
        ) from None
