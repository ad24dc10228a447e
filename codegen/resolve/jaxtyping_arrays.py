"""What jaxtyping's `Float[Array, "b n"]` and its kin mean."""

import ast
import re
from collections.abc import Collection
from dataclasses import replace

from extgen.codegen.model import ArrayType, Dtype, FieldType
from extgen.codegen.resolve.array_types import named_dtype, numpy_dtype
from extgen.codegen.resolve.bindings import arguments_of
from extgen.codegen.resolve.expressions import constant
from extgen.codegen.resolve.metadata import dtype_covers
from extgen.codegen.resolve.names import Place
from extgen.declarations.shape_strings import dimension_of as dimension_of
from extgen.runtime.base.errors import ShapeError
from extgen.runtime.base.shape import Dimension, Shape

_FAMILIES = {
    "Complex": "complexfloating",
    "Float": "floating",
    "Int": "signedinteger",
    "Num": "number",
    "Real": "number",
    "Shaped": "generic",
    "UInt": "unsignedinteger",
}


def dtype_of(family: str) -> Dtype | None:
    """The dtype for a name such as `Float32`; None if it has no counterpart."""
    if family in _FAMILIES:
        return numpy_dtype(_FAMILIES[family])
    name = re.sub(r"^float8(?=e)", "float8_", family.lower())
    return named_dtype(f"jax.numpy.{name}")


def read_jaxtyping(
    family: str, array: FieldType, node: ast.Subscript, place: Place
) -> ArrayType:
    """The type that the subscript gives to `array`, which is its first argument."""
    words = arguments_of(node)[1]
    inner = array if isinstance(array, ArrayType) else ArrayType()
    dtype = dtype_of(family)
    if dtype is None:
        message = f"jaxtyping's `{family}` has no counterpart among NumPy's dtypes"
        raise place.error(node, message, "write Shaped in its place")
    if inner.dtype and dtype_covers(dtype, inner.dtype):
        dtype = inner.dtype
    text = constant(words, place)
    if not isinstance(text, str):
        message = f"{place.brief(words)} is not a string of dimensions"
        raise place.error(words, message, 'list them in one string, such as "n 3"')
    try:
        shape = Shape(*map(dimension_of, text.split()), *inner.shape or ())
    except ShapeError as error:
        raise place.error(words, error.reason, "keep one") from None
    except ValueError as error:
        raise place.error(
            words,
            f"jaxtyping's dimension `{error}` has no counterpart in a Shape",
            f"write {'...' if '*' in str(error)[:2] else '_'} in its place, and check it in `__validate__`",
        ) from None
    is_open = dtype == numpy_dtype("generic")
    return replace(
        inner, dtype=None if is_open else dtype, shape=tuple(shape), is_jaxtyping=True
    )


def apart_from(sizes: Collection[str], kind: FieldType) -> FieldType:
    """In jaxtyping, unlike in a Shape, an int field sizes no dimension of its name."""

    def renamed(dimension: Dimension) -> Dimension:
        if not isinstance(dimension, str):
            return dimension
        return re.sub(r"\w+", lambda m: m[0] + "_" * (m[0] in sizes), dimension)

    def change(part: FieldType) -> FieldType:
        if isinstance(part, ArrayType) and part.is_jaxtyping:
            return replace(part, shape=tuple(map(renamed, part.shape or ())))
        return part

    return kind.mapped(change)
