"""`ArrayT`, the type variable of a class whose arrays may be any framework's."""

import sys
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

Values: TypeAlias = (
    complex | str | bytes | np.generic | list[Any] | tuple[Any, ...] | range
)
"""What becomes a NumPy array. Not `ArrayLike`, which tensors fit too."""

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import TypeVar

    class AnyArray(Protocol):
        """What a method may do with an array whose framework it does not know."""

        @property
        def shape(self) -> Any: ...
        @property
        def dtype(self) -> Any: ...
        @property
        def ndim(self) -> Any: ...
        def __len__(self) -> int: ...
        def __getitem__(self, index: Any, /) -> Any: ...
        def __add__(self, other: Any, /) -> Any: ...
        def __sub__(self, other: Any, /) -> Any: ...
        def __mul__(self, other: Any, /) -> Any: ...
        def __truediv__(self, other: Any, /) -> Any: ...
        def __matmul__(self, other: Any, /) -> Any: ...

    ArrayT = TypeVar("ArrayT", bound=AnyArray, default=NDArray[Any])
    """In a generic stub: an array field whose static type follows the framework."""
elif sys.version_info >= (3, 13):
    from typing import TypeVar

    ArrayT = TypeVar("ArrayT", default=np.ndarray)
else:
    from typing import TypeVar

    def _with_default(generic, arguments):
        is_next = generic.__parameters__.index(ArrayT) == len(arguments)
        return (*arguments, np.ndarray) if is_next else arguments

    ArrayT = TypeVar("ArrayT")
    ArrayT.__typing_prepare_subst__ = _with_default  # how `typing` fills in an argument
