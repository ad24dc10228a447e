"""What extgen needs to know of one framework's tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from extgen.runtime.interface import (
    TENSOR_CLASSES,
    DtypeRule,
    Refusal,
    category_of,
    is_long_double,
)

Array = np.ndarray[Any, Any]
NUMERIC = ("bool", "int", "uint", "float", "complex")
PLAIN_LENGTHS: dict[type, Callable[[Any], int]] = {np.ndarray: len}
"""The classes whose own indexing is cheap and checks bounds, each with a fast `len`."""


class Backend:
    """The defaults suit arrays that behave as NumPy's. Results keep dtype and device.

    A method that cannot do its job raises a `Refusal`, for its caller to place.
    """

    name = "numpy"
    functions: Any = np
    """Its module of the array functions that all frameworks name alike."""
    abstract: Any = ()
    """Its class for an array's shape and dtype alone."""
    may_narrow = False
    """Whether it may hold a 64-bit field in 32 bits."""
    described_by = ("{}.dtype", "{}.shape")
    """The quickest code for those two."""
    checks_bounds = False
    """Whether it refuses an index out of bounds that is one of its own tensors."""
    reads_bytes_as_mask = False
    """Whether it takes such an index for a mask if that is of `uint8`."""

    # Describing

    def is_narrowing(self) -> bool:
        """Whether it holds 64-bit fields in 32 bits just now."""
        return False

    def dtype_name(self, tensor: Any) -> str:
        """A tensor's dtype as text, which compilers trace where they cannot trace dtypes."""
        return str(tensor.dtype.name)

    def name_of_dtype(self, dtype: Any) -> str | None:
        """The same for a dtype object of its own that NumPy cannot read; else None."""
        return None

    def dtype_of(self, tensor: Any) -> Any:
        """A tensor's NumPy dtype, or the framework's own if NumPy has none like it."""
        return tensor.dtype

    def has_own_dtype(self, dtype: Any) -> bool:
        """Whether it is such a dtype."""
        return False

    def canonical_name(self, dtype: np.dtype[Any]) -> str:
        """The name of the dtype that it uses in place of this one."""
        return dtype.name

    def item_size(self, tensor: Any) -> int:
        """The bytes of one element."""
        return int(tensor.dtype.itemsize)

    def is_tracer(self, tensor: Any) -> bool:
        """Whether Python cannot read its values."""
        return False

    def is_tracing(self) -> bool:
        """Whether all that the framework computes now is traced, whatever goes in."""
        return False

    def is_dense(self, tensor: Any) -> bool:
        """Whether it is an ordinary one, which all the framework's functions take."""
        return True

    def adopt(self, cls: type) -> None:
        """Make the class a composite, if it is one of the framework's compound tensors."""

    def as_spec(self, spec: Any) -> Any:
        """Our spec for the framework's own of such a tensor; anything else as it is."""
        return spec

    # Converting

    def to_numpy(self, tensor: Any) -> Array:
        """Its values, in the same memory where that is possible."""
        return np.asarray(tensor)

    def comparable(self, tensor: Any) -> Array:
        """Values that are equal just when two tensors of one dtype are."""
        return self.to_numpy(tensor)

    def from_numpy(self, array: Array, like: Any = None) -> Any:
        """An array of native numbers as a tensor beside `like`; without it, anywhere."""
        return array

    def from_plain_arrays(self, leaves: list[Any]) -> list[Any] | None:
        """A shortcut for `from_numpy` of each leaf; None if it does not apply."""
        return None

    def to_tensor(self, array: Array) -> Any:
        """As `from_numpy`, for any plain array."""
        if category_of(array.dtype) not in NUMERIC:
            raise Refusal(f"{self.name} has no dtype for {category_of(array.dtype)}")
        native = array.dtype.newbyteorder("=")
        return self.from_numpy(array if array.dtype.isnative else array.astype(native))

    def from_number(self, array: Array) -> Any:
        """As `to_tensor`, for a Python number in a field that leaves its dtype open."""
        return self.to_tensor(array)

    def while_compiling(self, value: Any, rule: DtypeRule) -> Any:
        """A field's tensor where the compiler cannot trace NumPy; None to use NumPy."""
        return None

    def from_bytes(
        self, data: Any, shape: Any, dtype: Any, is_number: bool = False
    ) -> Any:
        """A `uint8` tensor read as a leaf, or as a Python number; None if it cannot be."""
        raise NotImplementedError

    def has_dtype(self, dtype: Any) -> bool:
        """Whether it holds numbers of this dtype as they are."""
        if category_of(dtype) not in NUMERIC or not dtype.isnative:
            return False
        return not is_long_double(dtype) and self.canonical_name(dtype) == dtype.name

    def moved(
        self, tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool
    ) -> Any:
        """The tensor on a device and of a dtype, either of which may be None."""
        return tensor

    def placed(self, array: Any, like: Any) -> Any:
        """A loaded array as a tensor of the sort of `like`, and on its devices."""
        return array

    def unshared(self, tensor: Any) -> Any:
        """A copy, if the tensor can be changed in place."""
        return tensor

    def fresh(self, tensor: Any) -> Any:
        """A default's tensor as if made again: no write, step or donation reaches the first."""
        return self.unshared(tensor)

    # Batching

    def repeated(self, tensor: Any, batch_shape: tuple[Any, ...], like: Any) -> Any:
        """A new batch of one sample's tensor, placed as the batch `like` is, if any."""
        raise NotImplementedError

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        """Join arrays along a new axis."""
        return self.functions.stack(list(arrays), axis)

    def stack_alike(self, arrays: Sequence[Any]) -> Any:
        """A shortcut for unchecked arrays of one class; None if shapes or dtypes differ."""
        return None

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        """Join arrays along an axis that they have."""
        return self.functions.concat(list(arrays), axis=axis)

    def unstack(self, array: Any, count: int) -> list[Any]:
        """The `count` rows along the first axis."""
        return list(array)

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        """Replace the first `rank` dimensions."""
        return array.reshape(sizes + tuple(array.shape[rank:]))

    def broadcast(self, array: Any, shape: tuple[Any, ...]) -> Any:
        """The array as if it were repeated to this shape."""
        return self.functions.broadcast_to(array, shape)

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        """Pick elements from arrays that broadcast together."""
        return self.functions.where(mask, a, b)

    def cast(self, array: Any, like: Any) -> Any:
        """The array in the dtype of `like`."""
        return array.astype(like.dtype)

    def slice_basic(self, array: Any, parts: Sequence[Any]) -> Any:
        """Index with ints, slices and None."""
        return array[tuple(parts)] if parts else array

    def transpose(self, array: Any, order: Sequence[int]) -> Any:
        """Put the axes in this order."""
        return self.functions.transpose(array, list(order))

    def as_positions(self, index: Any, like: Any) -> Any:
        """Ints of any sort as an array of its usual integers, to go with `like`."""
        return self.functions.asarray(index, int)

    def nonzero(self, mask: Any) -> Sequence[Any]:
        """The positions of a mask's true elements, one array an axis."""
        return self.functions.where(mask)  # type: ignore[no-any-return]

    def gather(self, array: Any, positions: Sequence[Any]) -> Any:
        """Index the first axes with int arrays that broadcast together."""
        return array[tuple(positions)]

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        """A copy with `values` broadcast to `array[rows]`. A row's last write wins."""
        raise NotImplementedError

    def writable(self, array: Any) -> Any:
        """The array, or a view of it, as either side of `a[index] = b`."""
        raise Refusal(
            f"a {TENSOR_CLASSES[self.name]} cannot change in place",
            "keep the batch in NumPy or PyTorch, and convert what you select from it",
        )
