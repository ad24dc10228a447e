"""Declared shapes, and the relations between partly known ones."""

import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Self, TypeAlias

from extgen.runtime.base.errors import wrong_shape, wrong_type
from extgen.runtime.base.names import as_identifier
from extgen.runtime.base.size_expressions import SizeExpression

Dimension: TypeAlias = int | str | EllipsisType | None
PartialShape: TypeAlias = tuple[int | None, ...] | None
"""None stands for an unknown size or, in place of the tuple, an unknown rank."""


class Shape(tuple[Dimension, ...]):
    """The dimensions of an array field, as in `Shape("n", 3)`.

    A dimension is an int, None (any size), a name (the same size wherever the class
    uses it), a sum or product of those such as `"2*n+1"`, `...` (any number of
    dimensions) or `"*name"` (any number, the same wherever used). `Shape()` is a scalar.
    """

    __slots__ = ()
    __module__ = "extgen"

    def __new__(cls, *dimensions: Dimension) -> Self:
        checked = [_checked(dimension) for dimension in dimensions]
        if sum(map(is_variadic, checked)) > 1:
            raise wrong_shape("", 'a shape can have only one `...` or "*name"')
        return super().__new__(cls, checked)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"Shape({', '.join('...' if d is ... else repr(d) for d in self)})"


def is_variadic(dimension: Dimension) -> bool:
    """Whether the dimension stands for any number of dimensions."""
    return dimension is ... or (isinstance(dimension, str) and dimension[0] == "*")


def is_expression(dimension: Dimension) -> bool:
    """Whether the dimension is a sum or a product."""
    return isinstance(dimension, str) and not dimension.lstrip("*").isidentifier()


def names_in(dimension: Dimension) -> tuple[str, ...]:
    """The names that a dimension uses, each once."""
    if not isinstance(dimension, str):
        return ()
    return SizeExpression(dimension).names if is_expression(dimension) else (dimension,)


def _checked(dimension: Any) -> Dimension:
    if dimension is None or dimension is ...:
        return dimension
    if isinstance(dimension, str):
        text = as_identifier(str.__str__(dimension))
        if text.removeprefix("*").isidentifier():
            return text
        return SizeExpression(text).text
    return checked_size(dimension, "an int, None, a name or ...")


def checked_size(size: Any, expected: str) -> int:
    """The size as a non-negative Python int."""
    try:
        if isinstance(size, bool) or getattr(size, "dtype", None) == "bool":
            raise TypeError
        checked = operator.index(size)
    except TypeError:
        raise wrong_type("", f"a dimension must be {expected}, not {size!r}") from None
    if checked < 0:
        raise wrong_shape(
            "",
            f"a dimension cannot be negative, got {checked}",
            "write None for any size",
        )
    return checked


def to_shape(value: Any) -> Shape:
    """A sequence of dimensions, a lone size, or None for an unknown rank."""
    if value is None:
        return Shape(...)
    if isinstance(value, str | bytes | bytearray):
        raise wrong_type("", f"a shape is a sequence of dimensions, not {value!r}")
    if isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1:
        return Shape(*value)
    return Shape(checked_size(value, "an int"))


def shapes_compatible(a: Sequence[Any] | None, b: Sequence[Any] | None) -> bool:
    """Whether some array could have both shapes."""
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(
        x is None or y is None or x == y for x, y in zip(a, b, strict=True)
    )


def common_shape(a: Sequence[Any] | None, b: Sequence[Any] | None) -> PartialShape:
    """The most specific shape of which both are subtypes."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple([x if x == y else None for x, y in zip(a, b, strict=True)])
