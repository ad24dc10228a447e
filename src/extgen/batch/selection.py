"""Indexes the batch dimensions of any framework's leaves, always by NumPy's rules."""

from typing import Any

import numpy as np

from extgen.batch.flat import Flat, TracedShape
from extgen.batch.index import (
    WHOLE,
    BatchIndex,
    is_advanced,
    is_mask,
    runs_backwards,
)
from extgen.batch.lifting import only_value
from extgen.runtime.interface import backend_named, framework_of, is_tracer, to_numpy

_ndarray = np.ndarray
_LARGEST_BOUND = 2**30  # leaves room for the sums that frameworks make of a bound


def select(record: Any, index: Any) -> Any:
    """`record[index]`."""
    flat = Flat(record, "indexing")
    if flat.batch_shape and (rows := numpy_rows(flat.leaves, index)) is not None:
        return flat.rebuild(flat.with_numbers(rows))
    chosen = BatchIndex(index, flat.batch_shape, flat.cls.__name__)
    if not flat.leaves:
        flat.require_arrays("indexing")
    chosen.refuse_torch_bytes(flat.leaves)
    ready: dict[str | None, BatchIndex] = {}
    leaves: list[Any] = []
    for leaf, shape in zip(flat.leaves, flat.shapes, strict=True):
        if len(leaves) in flat.numbers:
            leaves.append(leaf)
            continue
        if flat.cells and len(leaves) >= flat.count:
            leaves.append(_selected_values(flat, len(leaves), chosen))
            continue
        framework = None if type(leaf) is _ndarray else framework_of(leaf)
        if framework not in ready:
            ready[framework] = readable_by(framework, chosen)
        own = ready[framework]
        if framework is None:
            try:
                leaves.append(leaf[own.for_rank(len(shape))])
            except IndexError:
                own.check_bounds()  # for the better message
                raise
        else:
            leaves.append(select_in_steps(leaf, own, backend_named(framework)))
    return flat.rebuild(flat.with_numbers(leaves))


def _selected_values(flat: Flat, position: int, index: BatchIndex) -> Any:
    """The values of a `PerSample` field in the samples that the index takes."""
    values = flat.leaves[position]
    if index.is_traced:
        return only_value([values], flat.path(position), "index")
    index = readable_by(None, index)
    index.check_bounds()
    selected = values[index.for_rank(values.ndim)]
    # PyTorch copies for a negative step, and `assign` must reach all fields or none.
    copies = any(map(runs_backwards, index.parts)) and any(
        framework_of(leaf) == "torch" for leaf in flat.leaves
    )
    return selected.copy() if copies else selected


def numpy_rows(leaves: list[Any], index: Any) -> list[Any] | None:
    """The common case, a plain index into NumPy arrays; None in any doubt."""
    for leaf in leaves:
        if type(leaf) is not _ndarray:
            return None
    try:
        if type(index) is _ndarray and index.dtype.kind == "i" and index.ndim:
            # `take` is faster, but it would first copy all of any other array.
            return [
                (
                    x.take(index, 0)
                    if x.flags.c_contiguous and x.flags.aligned
                    else x[index]
                )
                for x in leaves
            ]
        if type(index) in (int, slice) or isinstance(index, np.integer):
            return [leaf[index, ...] for leaf in leaves]
    except IndexError:
        pass
    return None


def readable_by(framework: str | None, index: BatchIndex) -> BatchIndex:
    """The index with other frameworks' tensors as NumPy arrays."""
    for part in index.parts:
        if is_advanced(part) and not isinstance(part, np.ndarray):
            parts = [_readable(framework, each, index.owner) for each in index.parts]
            index = BatchIndex(tuple(parts), index.batch_shape, index.owner)
            break
    if framework is not None:
        index.check_bounds()
    return index


def _readable(framework: str | None, part: Any, owner: str) -> Any:
    source = framework_of(part)
    if source is None or source == framework == "torch":  # which checks bounds itself
        return part
    if not is_tracer(part):  # a framework's own too, so that bounds are checked
        return to_numpy(part)
    if source == framework:
        return part
    raise TypeError(
        f"{owner}: a traced index cannot select from {framework or 'NumPy'} arrays; "
        f'convert the record with extgen.to_framework(record, "{source}")'
    )


def select_in_steps(leaf: Any, index: BatchIndex, steps: Any) -> Any:
    """NumPy's advanced indexing as a slice, a transpose, a gather and a transpose.

    TensorFlow has none of its own, PyTorch's orders the result's axes differently, and
    JAX's fails on some mixes of None and bools.
    """
    gathers = any(is_advanced(part) for part in index.parts)
    basic: list[Any] = []  # with `gathers`, each entry makes one axis
    axes: list[int] = []
    positions: list[Any] = []
    places: list[int] = []
    for place, part in enumerate(index.parts):
        if part is ...:
            basic += [WHOLE] * index.spare
        elif isinstance(part, slice):
            basic.append(_within_int32(part, index.batch_shape))
        elif part is None or not gathers:
            basic.append(part)
        else:
            places.append(place)
            adds_axis = is_mask(part) and len(part.shape) == 0
            for each in _positions(part[None] if adds_axis else part, steps):
                axes.append(len(basic))
                basic.append(None if adds_axis else WHOLE)
                positions.append(steps.as_positions(each, leaf))
    leaf = steps.slice_basic(leaf, basic)
    if not gathers:
        return leaf

    others = [axis for axis in range(len(leaf.shape)) if axis not in axes]
    if axes[-1] >= len(axes):
        leaf = steps.transpose(leaf, axes + others)
    leaf = steps.gather(leaf, positions)
    adjacent = places[-1] - places[0] == len(places) - 1
    if adjacent and axes[0] > 0:  # the gathered axes go where the arrays stood
        order = list(range(len(leaf.shape)))
        gathered = len(order) - len(others)
        end = gathered + axes[0]
        leaf = steps.transpose(
            leaf, order[gathered:end] + order[:gathered] + order[end:]
        )
    return leaf


def _within_int32(part: slice, batch_shape: TracedShape) -> slice:
    """The same slice without huge bounds, such as `sys.maxsize`, which overflow."""
    bounds: list[Any] = [part.start, part.stop, part.step]
    for number, bound in enumerate(bounds):
        is_huge = (
            isinstance(bound, (int, np.integer)) and abs(int(bound)) > _LARGEST_BOUND
        )
        if is_huge and all(
            size is None or size <= _LARGEST_BOUND for size in batch_shape
        ):
            bounds[number] = _LARGEST_BOUND if bound > 0 else -_LARGEST_BOUND - 1
    return slice(*bounds)


def _positions(part: Any, steps: Any) -> Any:
    if isinstance(part, np.ndarray):
        found = part.nonzero() if is_mask(part) else [part]
        return [np.array(each, np.int64, order="C") for each in found]
    return steps.nonzero(part) if is_mask(part) else [part]
