"""Indexes the batch dimensions of any framework's leaves, always by NumPy's rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.batch.flat import Flat, TracedShape, shared_cell
from extgen.batch.index import (
    WHOLE,
    BatchIndex,
    Index,
    is_advanced,
    is_mask,
    runs_backwards,
)
from extgen.batch.plan import PLANS, Plan
from extgen.runtime.interface import (
    COMPILER,
    NUMBERS,
    Cell,
    backend_named,
    framework_of,
    is_compiling,
    is_tracer,
)

_ndarray = np.ndarray
_LARGEST_BOUND = 2**30  # leaves room for the sums that frameworks make of a bound
_BASIC = frozenset([int, slice, np.int64, np.int32])
_SELECT = """
def function(v0, index, key, used):
    READ
    cls, rank = type(v{anchor}), v{anchor}.ndim - {anchor_rank}
    if rank < used or (length := PLAIN_LENGTHS.get(cls)) is None: return
    shape = (length(v{anchor}),) if rank == 1 else v{anchor}.shape[:rank]
    {cells}
    if cls is {classes} and (shape[0] == {lengths} if rank == 1 else shape == {shapes}):
        if cls is not ndarray: key = for_tensors(index)
        if key is None: {gathers}
        else: {rows}
    else: {others}
    BUILD
    return v0
"""


def select(record: Any, index: Index) -> Any:
    """Index the batch dimensions of every array, by NumPy's rules."""
    given: Any = index
    key: Any = None
    kind, used = type(index), 1
    if kind in _BASIC:
        key = index, ...
    elif kind is tuple and _BASIC.issuperset(map(type, given)):
        key, used = (*given, ...), len(given)
    elif not (
        kind is _ndarray
        and not is_compiling()
        and given.dtype.kind == "i"
        and given.ndim
    ):
        used = 0
    # The common case: a known plan, and an index that the arrays take as it is.
    for plan in PLANS.get(type(record), ()) if used and not is_compiling() else ():
        try:
            rows = (plan.select or _select_by(plan))(record, index, key, used)
        except Exception:  # to be explained below
            continue
        if rows is not None:
            return rows
    flat = Flat(record, "indexing")
    if (
        flat.plan.cells and is_compiling()
    ):  # Python values need an index that is not traced
        return backend_named(COMPILER).functions.compiler.disable(select)(record, index)
    chosen = BatchIndex(index, flat)
    flat.require_arrays()
    return flat.moved(selector(chosen))


def _select_by(plan: Plan) -> Any:
    """Write out the common case for one structure. In any doubt it raises, or gives None."""

    def each(code: str, joint: str = "; ") -> str:
        return joint.join(
            [code.format(f"v{at}", at in plan.in_trees) for at in plan.leaves]
        )

    owners = {at: f"v{n}.batch_shape" if n else "shape" for at, n in plan.cells.items()}
    code = _SELECT.format(
        anchor=plan.anchor,
        anchor_rank=plan.anchor_rank,
        cells="; ".join(
            [f"v{at} = cell_rows(v{at}, {s}, index, key)" for at, s in owners.items()]
        ),
        classes=each("type({0})", " is "),
        lengths=each("length({0})", " == "),
        shapes=each("{0}.shape[:rank]", " == "),
        # `take` is faster, but it would first copy all of any other array.
        gathers=each("{0} = {0}.take(index, 0) if {0}.flags.carray else {0}[index]"),
        rows=each("{0} = {0}[key]"),
        others=each("{0} = leaf_rows({0}, {1}, shape, index, key)"),
    )
    plan.select = plan.function(
        code if plan.anchor else "def function(*_): pass",
        PLAIN_LENGTHS=PLAIN_LENGTHS,
        ndarray=_ndarray,
        for_tensors=_for_tensors,
        cell_rows=_cell_rows,
        leaf_rows=_leaf_rows,
    )
    return plan.select


def _cell_rows(cell: Any, shape: TracedShape, index: Any, key: Any) -> Cell:
    if type(cell) is not Cell or cell.array.shape != shape:
        raise LookupError
    return Cell(cell.array[key or index])


def _leaf_rows(
    leaf: Any, in_tree: bool, shape: TracedShape, index: Any, key: Any
) -> Any:
    if in_tree and type(leaf) in NUMBERS:
        return leaf
    if type(leaf) not in PLAIN_LENGTHS or leaf.shape[: len(shape)] != shape:
        raise LookupError
    return leaf[key or index] if type(leaf) is _ndarray else leaf[_for_tensors(index)]


def _for_tensors(index: Any) -> Any:
    """The index, if they read it as NumPy does or else refuse it."""
    if type(index) is _ndarray:
        raise LookupError
    for part in (
        () if type(index) is int else index if type(index) is tuple else [index]
    ):
        for bound in (part.start, part.stop, part.step) if type(part) is slice else ():
            if not (
                bound is None or (type(bound) is int and abs(bound) < _LARGEST_BOUND)
            ):
                raise LookupError
    return index


def selector(index: BatchIndex) -> Callable[[int, Any], Any]:
    """A function that applies the index to the leaf at a position."""
    flat, ready = index.flat, {}
    # PyTorch copies for a negative step, and `assign` must reach all fields or none.
    copies = any(map(runs_backwards, index.parts)) and any(
        map(framework_of, flat.leaves)
    )

    def selected(position: int, leaf: Any) -> Any:
        if position >= flat.count and any(map(is_tracer, index.parts)):
            return shared_cell([leaf], flat.path(position), "index")
        framework = framework_of(leaf)
        if framework not in ready:
            ready[framework] = index.readable_by(framework)
            ready[framework].check_bounds()
        if framework is not None:
            return select_in_steps(leaf, ready[framework], backend_named(framework))
        rows = leaf[ready[None].for_rank(leaf.ndim)]
        return rows.copy() if copies else rows

    return selected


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
