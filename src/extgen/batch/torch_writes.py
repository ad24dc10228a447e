"""Writing into PyTorch tensors by NumPy's rules, so that no write can fail halfway."""

from typing import Any

import numpy as np
import torch

from extgen.backends.for_torch import BACKEND, SIGNED
from extgen.batch.flat import TracedShape
from extgen.batch.index import BatchIndex, is_advanced, is_mask, runs_backwards


def why_unwritable(tensor: Any) -> str | None:
    """Why PyTorch would refuse to write into the tensor, with the fix."""
    if tensor.requires_grad:
        return "the tensor requires a gradient; write into a `.detach()`ed batch"
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        return "the tensor was made in inference mode; write into a `.clone()`"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "the tensor is sparse or nested; write into a `.to_dense()`"
    return None


def prepare(
    tensor: Any, index: BatchIndex, selected: TracedShape, value: Any
) -> tuple[Any, Any, Any]:
    """A view, an index and a value, for which `view[index] = value` does the write."""
    if isinstance(value, np.ndarray):
        value = BACKEND.from_numpy(value, tensor)
    if tensor.dtype in SIGNED:
        tensor, value = (x.view(SIGNED[tensor.dtype]) for x in (tensor, value))
    if not any(is_advanced(part) or runs_backwards(part) for part in index.parts):
        return tensor, index.for_rank(tensor.ndim), value

    declared = tuple(tensor.shape[len(index.batch_shape) :])
    if not index.batch_shape:  # a bool selects one sample, or none
        return tensor, ..., value.reshape(declared) if all(selected) else tensor
    coordinates = _coordinates(index)
    # Of several writes to one row PyTorch keeps any, perhaps another for each field.
    rows = np.ravel_multi_index(coordinates, index.batch_shape)
    last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
    values = value.expand(selected + declared).reshape(len(rows), *declared)
    positions = tuple([BACKEND.from_numpy(each[last], tensor) for each in coordinates])
    return tensor, positions, values[BACKEND.from_numpy(last, tensor)]


def _coordinates(index: BatchIndex) -> list[Any]:
    """For each batch axis, the position along it of each selected sample."""
    batch_shape, parts = index.batch_shape, index.parts
    rows = parts[0]
    only_rows = len(batch_shape) == 1 and len(parts) == 2
    if only_rows and is_advanced(rows) and not is_mask(rows):
        # A long buffer should not pay for a grid of its own length.
        return [rows.ravel().astype(np.int64) % max(batch_shape[0], 1)]
    grids: Any = np.indices(batch_shape, sparse=True)
    return [np.broadcast_to(grid, batch_shape)[parts].ravel() for grid in grids]
