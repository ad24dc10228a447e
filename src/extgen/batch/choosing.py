"""Picks whole samples from one of two records."""

from typing import Any

import numpy as np

from extgen.batch import columns
from extgen.batch.agreement import same_static
from extgen.batch.flat import AnyRecord, Flat
from extgen.batch.index import is_mask
from extgen.batch.lifting import only_value
from extgen.runtime.interface import (
    TENSOR_CLASSES,
    Refusal,
    backend_named,
    backend_of,
    describe,
    explains_depth,
    framework_of,
    is_tracer,
    shape_of,
    shapes_compatible,
    to_numpy,
    wrong_shape,
    wrong_type,
)


@explains_depth
def where(mask: object, a: AnyRecord, b: AnyRecord) -> AnyRecord:
    """The samples of `a` where the mask is true, and those of `b` elsewhere.

    The mask has the batch shape, and either record may be one sample. A scalar mask
    suits records of any class. Static fields and dtypes must be the same in both.
    """
    flats = columns.flatten_all([a, b], "where", any_class=True)
    columns.require_same_statics(flats)
    bools = _as_mask(mask)
    _check_batch_shapes(bools, *flats)
    check_hidden_sizes(bools, flats)
    return chosen(bools, flats)  # type: ignore[no-any-return]


def chosen(mask: Any, flats: list[Flat]) -> Any:
    """`where`, for like records and bools that broadcast to their batch shape."""
    first = flats[0]
    columns.require_same_sample_shapes(flats, "where never pads or broadcasts them")
    traced = is_tracer(mask)
    leaves = []
    for position, shape in enumerate(first.shapes):
        numbers = [flat.numbers[position] for flat in flats if position in flat.numbers]
        if len(numbers) == 2 and same_static(*numbers):
            leaves.append(numbers[0])
        elif len(numbers) == 2 and not traced and not len(mask.shape):
            leaves.append(numbers[0] if mask else numbers[1])
        elif position >= first.count and traced:
            values = [flat.leaves[position] for flat in flats]
            leaves.append(only_value(values, first.path(position), "mask"))
        else:
            pair = columns.column(flats, position)
            if traced:
                pair = [beside_tracer(x, mask, first, position) for x in pair]
            backend = backend_of(pair[0])
            own = mask
            if framework_of(mask) != framework_of(pair[0]):
                own = backend.from_numpy(to_numpy(mask), pair[0])
            added = len(shape) - len(first.batch_shape)
            leaves.append(backend.where(own[(..., *[None] * added)], *pair))
    return first.rebuild(leaves)


def check_hidden_sizes(mask: Any, flats: list[Flat]) -> None:
    """Only TensorFlow traces without sizes, and it would repeat one of 1 unasked."""
    shapes = [flat.batch_shape for flat in flats]
    mask_shape = shape_of(mask) or ()
    if not any(size is None for shape in (mask_shape, *shapes) for size in shape):
        return
    arrays = [flat.leaves[0] for flat in flats if flat.batch_shape]
    rank = len(mask_shape) or max(map(len, shapes))
    backend: Any = backend_named("tensorflow")
    backend.require_same_leading(
        [*arrays, mask] if mask_shape else arrays,
        rank,
        f"{flats[0].cls.__name__}: the mask and the batches must have one batch shape; "
        "pass one bool for each sample, or a scalar",
    )


def beside_tracer(leaf: Any, tracer: Any, flat: Flat, position: int) -> Any:
    """The leaf in the framework that is tracing what will choose from it."""
    ours, theirs = framework_of(leaf), str(framework_of(tracer))
    try:
        if ours not in (None, theirs):
            raise Refusal("convert the record with extgen.to_framework")
        return leaf if ours else backend_named(theirs).to_tensor(np.array(leaf))
    except Refusal as refusal:
        raise wrong_type(
            flat.path(position),
            f"{describe(leaf)} cannot meet a traced {TENSOR_CLASSES[theirs]}",
            str(refusal),
        ) from None


def _as_mask(mask: Any) -> Any:
    array = mask if framework_of(mask) else np.asarray(mask)
    if not is_mask(array):
        raise wrong_type(
            "",
            f"where: a mask holds bools, got {describe(mask)}",
            "compare it, as in `done != 0`",
        )
    return array


def _check_batch_shapes(mask: Any, first: Flat, second: Flat) -> None:
    ours, theirs, shape = first.batch_shape, second.batch_shape, shape_of(mask)
    if ours and theirs:
        columns.require_same_batch_shapes(
            [first, second], "they must be equal, unless one record is a single sample"
        )
    if shape == ():
        return
    if not first.cls._batchable_:
        fix = f"pass a scalar, or give {first.cls.__name__} `batchable=True`"
    elif shape is None or (
        (ours or theirs) and not shapes_compatible(shape, ours or theirs)
    ):
        fix = "pass one bool for each sample, or a scalar"
    else:
        first.require_arrays("where")
        return
    raise wrong_shape(
        first.path(0) if first.leaves else first.cls.__name__,
        f"the batch shape is {ours or theirs} but the mask's shape is {shape}",
        fix,
    )
