"""The backend for PyTorch."""

import copy
from collections.abc import Sequence
from operator import attrgetter, countOf
from typing import Any

import numpy as np
import torch

from extgen.backends.backend import PLAIN_LENGTHS, Array, Backend
from extgen.backends.rare_dtypes import cast_first, dtype_named
from extgen.runtime.interface import (
    DtypeRule,
    Refusal,
    category_of,
    if_imported,
    is_compiling,
)

_NATURAL = {bool: "bool", int: "int64", float: "float64"}
_SIGNED = {
    getattr(torch, f"uint{bits}"): getattr(torch, f"int{bits}")
    for bits in (16, 32, 64)
    if hasattr(torch, f"uint{bits}")
}
"""PyTorch cannot scatter these dtypes, but it can their views."""
PLAIN_LENGTHS[torch.Tensor] = torch.Tensor.__mro__[1].__len__


class Torch(Backend):
    """On the CPU it shares memory with NumPy, where it safely can."""

    name = "torch"
    functions = torch
    checks_bounds = reads_bytes_as_mask = True

    def dtype_name(self, tensor: Any) -> str:
        return str(tensor.dtype).removeprefix("torch.")

    def name_of_dtype(self, dtype: Any) -> str | None:
        is_own = isinstance(dtype, torch.dtype)
        return str(dtype).removeprefix("torch.") if is_own else None

    def dtype_of(self, tensor: Any) -> Any:
        return dtype_named(self.dtype_name(tensor))

    def is_tracer(self, tensor: Any) -> bool:
        return bool(
            self.is_tracing()
            or tensor.is_meta
            or isinstance(tensor, if_imported("torch", "_subclasses.FakeTensor", ()))
            or _says_so("_C._functorch.is_functorch_wrapped_tensor", tensor)
        )

    def is_tracing(self) -> bool:
        return _says_so("compiler.is_compiling")  # which covers `torch.export`

    def is_dense(self, tensor: Any) -> bool:
        return tensor.layout == torch.strided and not tensor.is_nested

    def to_numpy(self, tensor: Any) -> Array:
        if _is_sharded(tensor):  # gathering it here would hang unless all ranks came
            fix = "call its `full_tensor()` on every rank, and use that"
            raise Refusal("it is a DTensor, so this rank has only a shard", fix)
        tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
        dtype = self.dtype_of(tensor)
        if dtype.type.__module__ == "numpy":
            return np.asarray(tensor.numpy())
        bits = getattr(torch, f"int{8 * dtype.itemsize}")
        return np.asarray(tensor.view(bits).numpy().view(dtype))

    def comparable(self, tensor: Any) -> Array:
        return self.to_numpy(tensor.to_dense())

    def from_numpy(self, array: Array, like: Any = None) -> Any:
        if like is not None:
            return self.from_numpy(array).to(like.device)
        if plain := self.from_plain_arrays([array]):
            return plain[0]
        dtype = getattr(torch, array.dtype.name, None)
        is_numpys = array.dtype.type.__module__ == "numpy"
        # It has names for integers of a few bits, but can neither read nor use them.
        is_name_only = not is_numpys and category_of(array.dtype) in ("int", "uint")
        if not isinstance(dtype, torch.dtype) or is_name_only:
            raise Refusal(f"PyTorch has no {array.dtype}", cast_first(array.dtype))
        strides_fit = all(s >= 0 and s % array.itemsize == 0 for s in array.strides)
        if not (array.flags.writeable and array.flags.aligned and strides_fit):
            array = array.copy()
        if array.dtype.type is np.ulonglong:  # PyTorch knows uint64 by one C name only
            array = array.view(np.uint64)
        if is_numpys:
            return torch.from_numpy(array)
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)

    def from_plain_arrays(self, leaves: list[Any]) -> list[Any] | None:
        if is_compiling():
            return None
        tensors = []
        for leaf in leaves:
            if type(leaf) is not np.ndarray or not leaf.flags.carray:
                return None
            try:
                tensors.append(torch.from_numpy(leaf))
            except (TypeError, ValueError):  # a dtype or a stride that it refuses
                return None
        return tensors

    def to_tensor(self, array: Array) -> Any:
        return torch.from_numpy(array) if is_compiling() else super().to_tensor(array)

    def while_compiling(self, value: Any, rule: DtypeRule) -> Any:
        if type(value) is np.ndarray:  # a default is shared, so it must stay unwritten
            return torch.from_numpy(value).clone()
        name = rule.name if rule.exact is not None else _NATURAL.get(type(value))
        if name is not None and _is_safe(value, rule):
            return torch.tensor(value, dtype=getattr(torch, name))
        return None

    def from_bytes(
        self, data: Any, shape: Any, dtype: Any, is_number: bool = False
    ) -> Any:
        if not self.has_dtype(dtype):
            return None
        return data.view(getattr(torch, dtype.name)).reshape(shape)

    def moved(
        self, tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool
    ) -> Any:
        dtype = None if dtype_name is None else getattr(torch, dtype_name, None)
        if dtype_name is not None and not isinstance(dtype, torch.dtype):
            raise Refusal(f"PyTorch has no {dtype_name}")
        if not (device is None or isinstance(device, (str, int, torch.device))):
            fix = 'pass one, or a name like "cpu"'
            raise Refusal(f"{device!r} is no PyTorch device", fix)
        return tensor.to(device=device, dtype=dtype, non_blocking=non_blocking)

    def placed(self, array: Any, like: Any) -> Any:
        tensor = self.to_tensor(array)
        if _is_sharded(like):
            from torch.distributed.tensor import distribute_tensor

            # Each rank has read the file, so it cuts its own shard where PyTorch can.
            local: Any = {"src_data_rank": None} if torch.__version__ >= "2.7" else {}
            tensor = distribute_tensor(
                tensor, like.device_mesh, like.placements, **local
            )
        elif not like.is_meta:
            tensor = tensor.to(like.device)
        if isinstance(like, torch.nn.Parameter):
            return torch.nn.Parameter(tensor, like.requires_grad)
        return tensor.requires_grad_(like.requires_grad and like.is_leaf)

    def unshared(self, tensor: Any) -> Any:
        return tensor.clone()

    def fresh(self, tensor: Any) -> Any:
        is_trainable = tensor.requires_grad and tensor.is_leaf  # which no clone is
        return copy.deepcopy(tensor) if is_trainable else tensor.clone()

    def repeated(self, tensor: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
        if isinstance(like, torch.Tensor):
            tensor = tensor.to(like.device)
        batch = tensor.expand((*batch_shape, *tensor.shape))
        return batch.clone(memory_format=torch.contiguous_format)

    def stack_alike(self, arrays: Sequence[Any]) -> Any:
        dtypes = map(attrgetter("dtype"), arrays)  # which `stack` would promote
        try:
            is_alike = countOf(dtypes, arrays[0].dtype) == len(arrays)
            return torch.stack(arrays) if is_alike else None
        except RuntimeError:
            return None

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        return torch.cat(list(arrays), axis)

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        return torch.where(mask.to(a.device), a, b.to(a.device))

    def cast(self, array: Any, like: Any) -> Any:
        return array.to(like.dtype)

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        if signed := _SIGNED.get(array.dtype):
            copy = self.put_rows(
                array.view(signed), rows, values.view(signed), may_repeat
            )
            return copy.view(array.dtype)
        rows, row_shape = self.as_positions(rows, array), array.shape[1:]
        values = values.to(array.device).expand((*rows.shape, *row_shape))
        rows = rows.reshape(-1)
        values = values.reshape(rows.shape[0], *row_shape)
        if may_repeat:  # a scatter may keep any write, so all bring the last's value
            wrapped = torch.where(rows < 0, rows + array.shape[0], rows)
            ordered, order = torch.sort(wrapped, stable=True)
            last = order[torch.searchsorted(ordered, wrapped, right=True) - 1]
            wins = last == torch.arange(rows.shape[0], device=array.device)
            wins = wins.reshape(-1, *[1] * len(row_shape))
            values = torch.where(wins, values, values[last].detach())
        return array.index_put((rows,), values)

    def writable(self, array: Any) -> Any:
        if array.requires_grad:
            fix = "write into a `.detach()`ed batch"
            raise Refusal("the tensor requires a gradient", fix)
        if array.is_inference() and not torch.is_inference_mode_enabled():
            fix = "write into a `.clone()`"
            raise Refusal("the tensor was made in inference mode", fix)
        if not self.is_dense(array):
            raise Refusal(
                "the tensor is sparse or nested", "write into a `.to_dense()`"
            )
        return array.view(_SIGNED[array.dtype]) if array.dtype in _SIGNED else array

    def slice_basic(self, array: Any, parts: Sequence[Any]) -> Any:
        forwards = []  # PyTorch itself refuses a negative step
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

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        return array.permute(tuple(order))

    def as_positions(self, index: Any, like: Any) -> Any:
        if isinstance(index, torch.Tensor):
            return index.to(like.device, torch.int64)
        if type(index) is np.ndarray:  # a third of the time
            own = index if is_compiling() else index.astype(np.int64, "C")
            return torch.from_numpy(own).to(like.device, torch.int64)
        return torch.tensor(index, dtype=torch.int64, device=like.device)

    def gather(self, array: Any, positions: Sequence[Any]) -> Any:
        # PyTorch would call the `.item()` of one that has no dimensions.
        rows = array[tuple([each if each.ndim else each[None] for each in positions])]
        return rows if any(each.ndim for each in positions) else rows[0]


def _is_sharded(tensor: Any) -> bool:
    return type(tensor) is not torch.Tensor and hasattr(tensor, "device_mesh")


def _says_so(function: str, *args: Any) -> bool:
    ask = if_imported("torch", function)
    return ask is not None and bool(ask(*args))


def _is_safe(value: Any, rule: DtypeRule) -> bool:
    if rule.exact is None:
        return type(value) is not int or -(2**63) <= value < 2**63
    if type(value) in (list, tuple):
        return len(value) > 0 and all(_is_safe(item, rule) for item in value)
    bounds = rule.safe_ranges.get(type(value))
    return bounds is not None and bounds[0] <= value <= bounds[1]


BACKEND = Torch()
