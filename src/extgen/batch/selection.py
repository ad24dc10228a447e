"""Indexes the batch dimensions of any framework's leaves, always by NumPy's rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from extgen.backends.backend import PLAIN_LENGTHS
from extgen.batch.flat import Flat, TracedShape, shared_cell
from extgen.batch.index import WHOLE, BatchIndex, is_advanced, is_mask, runs_backwards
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
_INTS = frozenset([int, np.int64, np.int32])
_BASIC = _INTS | {slice}
_SELECT = """
def function(v0, index, key, used):
    READ
    cls, rank = type(v{anchor}), v{anchor}.ndim - {anchor_rank}
    if rank < used or (length := PLAIN_LENGTHS.get(cls)) is None: return
    {cells}
    are_new = key is None
    if rank != 1: head = slice(rank)
    if cls is {classes} and ({lengths} if rank == 1 else {shapes}):
        if cls is not ndarray: key = for_tensors(index)
        if key is None: {gathers}
        else: {rows}
    else: shape = v{anchor}.shape[:rank]; {others}
    BUILD
    return v0
"""


def select(record: Any, index: Any) -> Any:
    """Index the batch dimensions of every array, by NumPy's rules."""
    # The common case: a known plan, and an index that the arrays take as it is.
    if not is_compiling():
        kind, key, used = type(index), index, 1
        if kind in _INTS:
            key = index, ...
        elif kind is tuple and _BASIC.issuperset(map(type, index)):
            key, used = index + (...,), len(index)  # noqa: RUF005 (quicker)
        elif kind is _ndarray and index.dtype.kind == "i" and index.ndim:
            key = None
        elif kind is not slice:
            used = 0
        for plan in PLANS.get(type(record), ()) if used else ():
            try:
                rows = (plan.select or _select_by(plan))(record, index, key, used)
            except Exception:  # to be explained below
                continue
            if rows is not None:
                return rows
    flat = Flat(record, "indexing")
    if flat.plan.cells and is_compiling():  # Python values take no traced index
        return backend_named(COMPILER).functions.compiler.disable(select)(record, index)
    chosen = BatchIndex(index, flat)
    flat.require_arrays()
    return flat.moved(selector(chosen))


def _select_by(plan: Plan) -> Any:
    """Write out the common case for one structure. In any doubt it raises, or gives None."""

    def each(code: str, joint: str = "; ") -> str:
        leaves = [code.format(f"v{at}", at in plan.in_trees) for at in plan.leaves]
        return joint.join(leaves)

    def cell(at: int, owner: int) -> str:
        shape = f"v{owner}.batch_shape" if owner else f"v{plan.anchor}.shape[:rank]"
        return f"v{at} = cell_rows(v{at}, {shape}, index, key)"

    code = _SELECT.format(
        anchor=plan.anchor,
        anchor_rank=plan.anchor_rank,
        cells="; ".join([cell(*pair) for pair in plan.cells.items()]),
        classes=each("type({0})", " is "),
        lengths=each("length({0})", " == "),
        shapes=each("{0}.shape[head]", " == "),
        # `take` is faster, but it would first copy all of any other array.
        gathers=each(
            "f = {0}.flags; "
            "{0} = {0}.take(index, 0) if f.c_contiguous and f.aligned else {0}[index]"
        ),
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
    if type(index) is int:
        return index
    for part in index if type(index) is tuple else [index]:
        if type(part) is _ndarray:
            raise LookupError
        for bound in (part.start, part.stop, part.step) if type(part) is slice else ():
            is_small = type(bound) is int and abs(bound) < _LARGEST_BOUND
            if not (is_small or bound is None):
                raise LookupError
    return index


def selector(index: BatchIndex) -> Callable[[int, Any], Any]:
    """A function that applies the index to the leaf at a position."""
    flat, ready = index.flat, {}
    # PyTorch copies for a negative step, and `assign` must reach all fields or none.
    is_reversed = any(map(runs_backwards, index.parts))
    copies = is_reversed and any(map(framework_of, flat.leaves))

    def selected(position: int, leaf: Any) -> Any:
        if position >= flat.count and any(map(is_tracer, index.parts)):
            return shared_cell([leaf], flat.path(position), "index")
        framework = framework_of(leaf)
        if framework not in ready:
            ready[framework] = index.checked_for(framework)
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
        order[:end] = order[gathered:end] + order[:gathered]
        leaf = steps.transpose(leaf, order)
    return leaf


def _within_int32(part: slice, batch_shape: TracedShape) -> slice:
    """The same slice without huge bounds, such as `sys.maxsize`, which overflow."""
    bounds: list[Any] = [part.start, part.stop, part.step]
    for number, bound in enumerate(bounds):
        is_int = isinstance(bound, (int, np.integer))
        is_huge = is_int and abs(int(bound)) > _LARGEST_BOUND
        if is_huge and all(n is None or n <= _LARGEST_BOUND for n in batch_shape):
            bounds[number] = _LARGEST_BOUND if bound > 0 else -_LARGEST_BOUND - 1
    return slice(*bounds)


def _positions(part: Any, steps: Any) -> Any:
    if isinstance(part, np.ndarray):
        found = part.nonzero() if is_mask(part) else [part]
        return [np.array(each, np.int64, order="C") for each in found]
    return steps.nonzero(part) if is_mask(part) else [part]
