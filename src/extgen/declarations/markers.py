"""Markers that stubs put inside `Annotated` and in defaults."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

_T = TypeVar("_T")

if TYPE_CHECKING:
    PerSample: TypeAlias = _T | Any
else:

    class PerSample(Generic[_T]):
        """`PerSample[T]`: one Python value in a sample, an object array in a batch."""

        __module__ = "extgen"


class Static:
    """In `Annotated[T, Static]`: the field holds any hashable value, never arrays."""

    __module__ = "extgen"


class Dynamic:
    """In `Annotated[T, Dynamic]`: the field holds any tree, stored as it is given."""

    __module__ = "extgen"


class Transient:
    """In `Annotated[T, Static, Transient]`: files never hold the field."""

    __module__ = "extgen"


def Factory(function: Callable[[], _T], /) -> _T:
    """In a stub, as in `info: ... = Factory(dict)`: a default made for each record."""
    return function  # type: ignore[return-value]


class Renamed:
    """In `Annotated[T, Renamed("old")]`: files may hold the field under these names."""

    __module__ = "extgen"

    def __init__(self, name: str, /, *more_names: str) -> None:
        self.names = (name, *more_names)

    def __repr__(self) -> str:
        return f"Renamed({', '.join(map(repr, self.names))})"


class Indexes:
    """In `Annotated[T, Shape("e"), Indexes("n")]`: the values index dimension `n`."""

    __module__ = "extgen"

    def __init__(self, dimension: str, /) -> None:
        self.dimension = dimension

    def __repr__(self) -> str:
        return f"Indexes({self.dimension!r})"


class Encoded:
    """In `Annotated[T, Shape("h", "w", 3), Encoded("png")]`: tables store an image."""

    __module__ = "extgen"

    def __init__(self, format: Literal["png"], /) -> None:
        self.format = format

    def __repr__(self) -> str:
        return f"Encoded({self.format!r})"
