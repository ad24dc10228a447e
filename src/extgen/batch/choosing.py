"""Picks whole samples from one of two records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from extgen.batch.columns import Columns
from extgen.batch.flat import AnyRecord, TracedShape, shared_cell
from extgen.batch.index import is_mask
from extgen.runtime.interface import (
    NUMBERS,
    TENSOR_CLASSES,
    Refusal,
    backend_of,
    describe,
    exactly_equal,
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
    columns = Columns([a, b], "where", any_class=True)
    columns.require_same_statics()
    first, traced = columns.first, is_tracer(mask)
    bools: Any = mask if framework_of(mask) else np.asarray(mask)
    if not is_mask(bools):
        reason = f"where: a mask holds bools, got {describe(mask)}"
        raise wrong_type("", reason, "compare it, as in `done != 0`")
    _check_batch_shapes(bools, columns)
    columns.require_same_sample_shapes("where never pads or broadcasts them")
    if first.count:
        check_hidden_sizes(bools, columns.leaves[0], columns.batch_shapes, first.name)

    def chosen(position: int) -> Any:
        ours, theirs = columns.leaves[position]
        if type(ours) in NUMBERS and type(theirs) in NUMBERS:
            if exactly_equal(ours, theirs):
                return ours
            if not traced and not len(bools.shape):
                return ours if bools else theirs
        if position >= first.count and traced:
            return shared_cell([ours, theirs], first.path(position), "mask")
        added = len(first.shapes[position]) - len(first.batch_shape)
        return columns.join(position, lambda _, pair: pick(bools, added, *pair))

    return first.rebuilt(first.each(chosen))  # type: ignore[no-any-return]


def pick(mask: Any, added: int, a: Any, b: Any) -> Any:
    """From like arrays, which have `added` dimensions after those of the mask."""
    if is_tracer(mask):
        a, b = beside_tracer(a, mask), beside_tracer(b, mask)
    if framework_of(mask) != framework_of(a):
        mask = backend_of(a).from_numpy(to_numpy(mask), a)
    return backend_of(a).where(mask[(..., *[None] * added)], a, b)


def check_hidden_sizes(
    mask: Any, leaves: Sequence[Any], batch_shapes: Sequence[TracedShape], owner: str
) -> None:
    """A framework that traces without sizes would repeat one of 1 unasked."""
    pairs = zip([mask, *leaves], [shape_of(mask), *batch_shapes], strict=True)
    sized = [(array, shape) for array, shape in pairs if shape]
    for array, shape in sized:
        if any(size is None for size in shape):
            backend: Any = backend_of(array)
            backend.require_same_leading(
                [each for each, _ in sized],
                len(sized[0][1]),
                f"{owner}: the mask and the batches must have one batch shape; "
                "pass one bool for each sample, or a scalar",
            )
            return


def beside_tracer(leaf: Any, tracer: Any) -> Any:
    """The leaf in the framework that is tracing what will choose from it."""
    ours, backend = framework_of(leaf), backend_of(tracer)
    try:
        if ours not in (None, backend.name):
            raise Refusal("convert the record with extgen.to_framework")
        return leaf if ours else backend.to_tensor(np.array(leaf))
    except Refusal as refusal:
        reason = f"{describe(leaf)} cannot meet a traced {TENSOR_CLASSES[backend.name]}"
        raise Refusal(reason, str(refusal)) from None


def _check_batch_shapes(mask: Any, columns: Columns) -> None:
    first, (ours, theirs), shape = columns.first, columns.batch_shapes, shape_of(mask)
    if ours and theirs:
        fix = "they must be equal, unless one record is a single sample"
        columns.require_same_batch_shapes(fix)
    if shape == ():
        return
    if not first.record._batchable_:
        fix = f"pass a scalar, or give {first.name} `batchable=True`"
    elif shape is None or not shapes_compatible(shape, ours or theirs or shape):
        fix = "pass one bool for each sample, or a scalar"
    else:
        first.require_arrays()
        return
    raise wrong_shape(
        first.path(0) if first.leaves else first.name,
        f"the batch shape is {ours or theirs} but the mask's shape is {shape}",
        fix,
    )
