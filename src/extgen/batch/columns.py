"""Lines several records up, so that each leaf's place gives one column of like arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from extgen.batch.agreement import disagreement, same_static
from extgen.batch.flat import Flat
from extgen.runtime.interface import (
    DtypeRule,
    Refusal,
    backend_named,
    backend_of,
    describe,
    dtype_of,
    framework_of,
    plain_array,
    shapes_compatible,
    to_array,
    wrong_shape,
    wrong_type,
)

_ndarray = np.ndarray


def listed(records: Iterable[Any], action: str) -> list[Any]:
    """The records as a list that is not empty."""
    if type(records) is not list:
        if not isinstance(records, Iterable):
            raise TypeError(
                f"{action} takes a list of records, got {describe(records)}"
            )
        records = list(records)
    if not records:
        raise ValueError(
            f"{action} needs at least one record; for an empty batch, "
            "write extgen.zeros(cls, (0,))"
        )
    return records


def flatten_all(records: list[Any], action: str, any_class: bool = False) -> list[Flat]:
    """Take apart records that must all be of one class, as a rule a batchable one."""
    flats = [Flat(records[0], action, any_class)]
    if not any_class:
        flats[0].require_arrays(action)
    cls = flats[0].cls
    for number, record in enumerate(records[1:], 1):
        if type(record) is not cls:
            raise TypeError(
                f"{action}: record 0 is a {cls.__name__} but record {number} is "
                f"{describe(record)}; a batch holds one class"
            )
        flats.append(Flat(record, action, any_class))
    return flats


def require_same_statics(flats: list[Flat]) -> None:
    """Refuse records that differ in more than their leaves."""
    first = flats[0]
    for number, flat in enumerate(flats):
        if not same_static(flat.static, first.static):
            raise disagreement(
                first.structure, flat.structure, "record 0", f"record {number}"
            )


def require_same_batch_shapes(
    flats: list[Flat], fix: str, free_axis: int | None = None
) -> None:
    """Refuse records whose batch shapes differ, other than along `free_axis`."""
    wanted = list(flats[0].batch_shape)
    if free_axis is not None:
        wanted[free_axis] = None
    for number, flat in enumerate(flats):
        if not shapes_compatible(flat.batch_shape, wanted):
            raise wrong_shape(
                flat.path(0),
                f"the batch shape is {flats[0].batch_shape} in record 0 but "
                f"{flat.batch_shape} in record {number}",
                fix,
            )


def require_same_sample_shapes(flats: list[Flat], fix: str) -> None:
    """Refuse records whose declared dimensions differ."""
    first = flats[0]
    for number, flat in enumerate(flats):
        if flat.shapes == first.shapes and flat.batch_shape == first.batch_shape:
            continue
        for position, shape in enumerate(first.shapes):
            ours = shape[len(first.batch_shape) :]
            theirs = flat.shapes[position][len(flat.batch_shape) :]
            if not shapes_compatible(ours, theirs):
                raise wrong_shape(
                    first.path(position),
                    f"a sample's shape is {ours} in record 0 but {theirs} "
                    f"in record {number}",
                    fix,
                )


def column(flats: list[Flat], position: int) -> list[Any]:
    """Each record's leaf at this position, all of one framework and one dtype.

    Text may differ in width. NumPy arrays among a framework's tensors, such as a field's
    default, become tensors, and Python numbers arrays.
    """
    leaves = [flat.leaves[position] for flat in flats]
    if any(position in flat.numbers for flat in flats):
        leaves = _with_one_dtype_for_numbers(flats, position)
    frameworks = [
        None if type(leaf) is _ndarray else framework_of(leaf) for leaf in leaves
    ]
    lead = next((n for n, name in enumerate(frameworks) if name is not None), 0)
    like, framework = leaves[lead], frameworks[lead]
    for number, leaf in enumerate(leaves):
        if type(leaf) is not _ndarray and isinstance(leaf, _ndarray):
            _require_nothing_lost(leaf, flats[0].path(position), framework is None)
        if frameworks[number] == framework:
            if leaf.dtype == like.dtype or _differ_in_width(leaf.dtype, like.dtype):
                continue
            fix = "batching never changes a dtype, so cast one of them"
        elif frameworks[number] is None:
            try:
                leaves[number] = _as_tensor(leaf, like, str(framework))
                continue
            except Refusal as refusal:
                fix = str(refusal)
        else:
            fix = "convert the records to one framework with extgen.to_framework"
        raise wrong_type(
            flats[0].path(position),
            f"is {describe(like)} in record {lead} "
            f"but {describe(leaf)} in record {number}",
            fix,
            joint=" ",
        )
    return leaves


def _require_nothing_lost(subclass: Any, path: str, numpy_joins: bool) -> None:
    # One that answers NumPy's functions itself keeps its unit through them.
    if (
        numpy_joins
        and type(subclass).__array_function__ is not _ndarray.__array_function__
    ):
        return
    try:
        plain_array(subclass)
    except Refusal as refusal:
        raise wrong_type(path, refusal.reason, refusal.fix) from None


def _with_one_dtype_for_numbers(flats: list[Flat], position: int) -> list[Any]:
    """Python numbers take the dtype of the arrays beside them, or else a common one."""
    arrays = [flat.leaves[position] for flat in flats if position not in flat.numbers]
    numbers = [flat.numbers[position] for flat in flats if position in flat.numbers]
    dtype = dtype_of(arrays[0]) if arrays else None
    try:
        rule = DtypeRule(dtype if isinstance(dtype, np.dtype) else None)
        converted = iter(to_array(numbers, rule))
    except Refusal as refusal:
        wanted = describe(arrays[0]) if arrays else "each other"
        reason = f"its Python numbers do not go with {wanted}: {refusal.reason}"
        fix = "give all records arrays of one dtype there"
        raise wrong_type(flats[0].path(position), reason, fix) from None
    return [
        (
            np.broadcast_to(next(converted), flat.batch_shape)
            if position in flat.numbers
            else flat.leaves[position]
        )
        for flat in flats
    ]


def _differ_in_width(a: Any, b: Any) -> bool:
    return isinstance(a, np.dtype) and a.kind in "US" and a.kind == b.kind


def _as_tensor(array: Any, like: Any, framework: str) -> Any:
    dtype = dtype_of(like)
    name = backend_of(like).dtype_name(like)
    if name == "string" and array.dtype.kind in "US":
        return backend_named(framework).from_numpy(array, like)
    if name not in (
        array.dtype.name,
        backend_named(framework).canonical_name(array.dtype),
    ):
        raise Refusal("batching never changes a dtype, so cast one of them")
    return backend_named(framework).from_numpy(to_array(array, DtypeRule(dtype)), like)
