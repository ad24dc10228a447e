"""The `Backend` for PyTorch, and the steps from which its indexing is built."""

from collections.abc import Sequence
from typing import Any

import torch

from extgen.runtime.base import to_torch

SIGNED = {
    getattr(torch, f"uint{bits}"): getattr(torch, f"int{bits}")
    for bits in (16, 32, 64)
    if hasattr(torch, f"uint{bits}")
}
"""PyTorch cannot scatter these dtypes, but it can their views."""


def stack(arrays: Sequence[Any], axis: int) -> Any:
    return torch.stack(list(arrays), axis)


def concat(arrays: Sequence[Any], axis: int) -> Any:
    return torch.cat(list(arrays), axis)


def unstack(array: Any, count: int) -> list[Any]:
    return list(array.unbind())


def reshape_leading(array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
    return array.reshape(sizes + tuple(array.shape[rank:]))


def broadcast(array: Any, shape: tuple[Any, ...]) -> Any:
    return array.expand(shape)


def where(mask: Any, a: Any, b: Any) -> Any:
    return torch.where(mask.to(a.device), a, b.to(a.device))


def cast(array: Any, like: Any) -> Any:
    return array.to(like.dtype)


def put_rows(array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
    if array.dtype in SIGNED:
        array, values, dtype = (
            array.view(SIGNED[array.dtype]),
            values.view(SIGNED[array.dtype]),
            array.dtype,
        )
        return put_rows(array, rows, values, may_repeat).view(dtype)
    rows, row_shape = as_positions(rows, array), array.shape[1:]
    values = values.to(array.device).expand((*rows.shape, *row_shape))
    rows = rows.reshape(-1)
    values = values.reshape(rows.shape[0], *row_shape)
    if may_repeat:  # a scatter may keep any write, so all bring the last one's value
        wrapped = torch.where(rows < 0, rows + array.shape[0], rows)
        ordered, order = torch.sort(wrapped, stable=True)
        last = order[torch.searchsorted(ordered, wrapped, right=True) - 1]
        wins = last == torch.arange(rows.shape[0], device=array.device)
        wins = wins.reshape(-1, *[1] * len(row_shape))
        values = torch.where(wins, values, values[last].detach())
    return array.index_put((rows,), values)


def from_numpy(array: Any, like: Any) -> Any:
    tensor = to_torch.from_numpy(array)
    return tensor if like is None else tensor.to(like.device)


def slice_basic(array: Any, parts: Sequence[Any]) -> Any:
    """Index with ints, slices and None. PyTorch itself refuses a negative step."""
    forwards = []
    axis = 0
    for part in parts:
        if isinstance(part, slice) and part.step is not None and part.step < 0:
            size = array.shape[axis]
            positions = range(*part.indices(size))
            stop = positions[0] + 1 if positions else 0
            start = positions[-1] if positions else 0
            window = (*[slice(None)] * axis, slice(start, stop, -part.step))
            array = array[window].flip(axis)
            part = slice(None)
        forwards.append(part)
        axis += part is not None
    return array[tuple(forwards)]


def transpose(array: Any, order: Sequence[int]) -> Any:
    """Put the axes in this order."""
    return array.permute(tuple(order))


def as_positions(index: Any, like: Any) -> Any:
    """Ints of any sort as an int64 tensor, since uint8 would be read as a mask."""
    if isinstance(index, torch.Tensor):
        return index.to(like.device, torch.int64)
    return torch.tensor(index, dtype=torch.int64, device=like.device)


def nonzero(mask: Any) -> Sequence[Any]:
    """The positions of a mask's true elements, one tensor an axis."""
    return mask.nonzero(as_tuple=True)  # type: ignore[no-any-return]


def gather(array: Any, positions: Sequence[Any]) -> Any:
    """Index the first axes with int tensors that broadcast together."""
    if all(each.ndim == 0 for each in positions):  # PyTorch would call their `.item()`
        return array[tuple([each[None] for each in positions])][0]
    return array[tuple([each[None] if each.ndim == 0 else each for each in positions])]
