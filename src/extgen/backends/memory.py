"""Which memory NumPy arrays and PyTorch tensors use. Nothing here reads it."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from extgen.runtime.interface import backend_of, framework_of, is_tracer

_ndarray = np.ndarray
Extent = tuple[str, int, int]
"""A device, and a range of its addresses."""


def owner_of(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The array of which this is a view, at any remove; or itself."""
    while isinstance(array.base, _ndarray):
        array = array.base
    return array


def separate_owners(leaves: Sequence[Any]) -> set[int] | None:
    """The `id` of each leaf's owner, if each is a NumPy allocation that no other uses."""
    owners = set()
    for leaf in leaves:
        if not isinstance(leaf, _ndarray):
            return None
        owner = leaf if leaf.base is None else owner_of(leaf)
        if owner.base is not None:
            return None
        owners.add(id(owner))
    return owners if len(owners) == len(leaves) else None


def first_overlap(leaves: Sequence[Any]) -> tuple[int, int] | None:
    """The positions of two leaves that share an element."""
    extents = sorted(
        (*extent, position)
        for position, leaf in enumerate(leaves)
        if (extent := extent_of(leaf)) is not None
    )
    # In order of address, a leaf need only be compared with those that reach it.
    reaching: list[tuple[str, int, int]] = []
    for device, start, end, position in extents:
        reaching = [each for each in reaching if each[0] == device and each[1] > start]
        for *_, other in reaching:
            if np.shares_memory(_stand_in(leaves[other]), _stand_in(leaves[position])):
                return min(other, position), max(other, position)
        reaching.append((device, end, position))
    return None


def overlaps_itself(leaf: Any) -> bool:
    """Whether two of its elements may be one, as in a broadcast or a sliding window."""
    if leaf.flags.forc if isinstance(leaf, _ndarray) else leaf.is_contiguous():
        return False
    _, shape, strides, span = layout_of(leaf)
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and stride < span:
            return True
        span += stride * (size - 1)
    return False


def layout_of(leaf: Any) -> tuple[int, tuple[int, ...], tuple[int, ...], int]:
    """The address of its first element, its shape, and its strides and item size in bytes."""
    if isinstance(leaf, _ndarray):
        address = leaf.__array_interface__["data"][0]
        return address, leaf.shape, leaf.strides, leaf.itemsize
    size = leaf.element_size()
    strides = tuple([size * each for each in leaf.stride()])
    return leaf.data_ptr(), tuple(leaf.shape), strides, size


def extent_of(leaf: Any) -> Extent | None:
    """The memory that it spans; None if no write could change it."""
    is_tensor = framework_of(leaf) == "torch" and not is_tracer(leaf)
    if not (
        isinstance(leaf, _ndarray) or (is_tensor and backend_of(leaf).is_dense(leaf))
    ):
        return None
    device = "cpu" if isinstance(leaf, _ndarray) else str(leaf.device)
    address, shape, strides, size = layout_of(leaf)
    if 0 in shape:
        return None
    reaches = [step * (count - 1) for step, count in zip(strides, shape, strict=True)]
    start = address + sum([each for each in reaches if each < 0])
    return device, start, start + sum(map(abs, reaches)) + size


def _stand_in(leaf: Any) -> np.ndarray[Any, Any]:
    """An array at the same addresses, which may be another device's."""
    address, shape, strides, size = layout_of(leaf)
    interface = {
        "data": (address, True),
        "shape": shape,
        "strides": strides,
        "typestr": f"|V{size}",
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))
