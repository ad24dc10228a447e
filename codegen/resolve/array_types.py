"""Reads dtypes, shapes and the ways of writing an array's type."""

import ast
import re

import numpy as np

from extgen.codegen.model import ArrayType, Dimensions, Dtype, Symbol
from extgen.codegen.resolve.bindings import arguments_of, head
from extgen.codegen.resolve.expressions import constant
from extgen.codegen.resolve.names import Place, suggestion
from extgen.runtime.base.dtypes import FAMILIES
from extgen.runtime.base.errors import FieldTypeError, ShapeError
from extgen.runtime.base.shape import Shape
from extgen.runtime.tree.array_spec import ArraySpec


def numpy_dtype(name: str) -> Dtype:
    """The dtype of one of NumPy's scalar types."""
    return Dtype(Symbol("numpy", name))


# Those who write `FloatTensor` mean any precision, since they train in several.
_TYPED_TENSORS = {
    **dict.fromkeys(("Float", "Double", "Half", "BFloat16"), "floating"),
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Bool": "bool_",
}
ARRAY_CLASSES = {
    "numpy.ndarray": ArrayType(),
    "numpy.typing.NDArray": ArrayType(),
    "jax.Array": ArrayType(framework="jax"),
    "jax.numpy.ndarray": ArrayType(framework="jax"),
    "jaxtyping.Array": ArrayType(framework="jax"),
    "torch.Tensor": ArrayType(framework="torch"),
    "tensorflow.Tensor": ArrayType(framework="tensorflow"),
    **{
        f"{module}.{name}Tensor": ArrayType(numpy_dtype(dtype), framework="torch")
        for module in ("torch", "torch.cuda")
        for name, dtype in _TYPED_TENSORS.items()
    },
}
# Listed, not looked up, so that the output does not depend on the NumPy that builds it.
_SIZED = {
    *[f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)],
    *["bool_", "float16", "float32", "float64", "complex64", "complex128"],
}
_SCALAR_TYPES = {
    *_SIZED,
    *FAMILIES,
    *["byte", "short", "intc", "int_", "intp", "long", "longlong"],
    *["ubyte", "ushort", "uintc", "uint", "uintp", "ulong", "ulonglong"],
    *["half", "single", "double", "longdouble", "csingle", "cdouble", "clongdouble"],
}
_FOR_PYTHON_TYPES = {
    "int": "int64",
    "float": "float64",
    "bool": "bool_",
    "complex": "complex128",
    "str": "str_",
    "bytes": "bytes_",
}
_WORDS_OF_PROSE = frozenset(
    {"above", "and", "at", "by", "each", "for", "from", "in", "is", "of", "per", "the"}
)
_FRAMEWORK_MODULES = ("jax.numpy", "torch", "tensorflow", "tensorflow.dtypes")
_FRAMEWORK_SYNONYMS = {
    "torch.short": "int16",
    "torch.int": "int32",
    "torch.long": "int64",
    "torch.float": "float32",
    "torch.cfloat": "complex64",
    "torch.cdouble": "complex128",
    **{f"{module}.half": "float16" for module in ("torch", "tensorflow")},
    **{f"{module}.double": "float64" for module in _FRAMEWORK_MODULES},
    **{f"jax.numpy.{family}": family for family in FAMILIES},
}


def named_dtype(dotted: str) -> Dtype | None:
    """The dtype that a library's name stands for, if it stands for one."""
    if dotted in _FRAMEWORK_SYNONYMS:
        return numpy_dtype(_FRAMEWORK_SYNONYMS[dotted])
    module, _, name = dotted.rpartition(".")
    name = "bool_" if name == "bool" else name
    if module == "numpy" and name in _SCALAR_TYPES:
        return numpy_dtype(name)
    if module in _FRAMEWORK_MODULES and name in _SIZED:
        return numpy_dtype(name)
    is_extra = name.startswith(("bfloat", "float8"))
    if module == "ml_dtypes" or (module in _FRAMEWORK_MODULES and is_extra):
        return Dtype(Symbol("ml_dtypes", name))
    return None


def scalar_type(node: ast.expr, place: Place) -> Dtype | None:
    """The `T` of `NDArray[T]`; None for any dtype."""
    if isinstance(node, ast.Subscript) and place.brief(node.slice).endswith("Any"):
        node = node.value  # np.floating[Any]
    target = place.borrow(node)
    dotted = target.external if target else ""
    if dotted in ("typing.Any", "numpy.generic"):
        return None
    if dtype := named_dtype(dotted):
        return dtype
    module, _, name = dotted.rpartition(".")
    if name in ("object", "object_"):
        message = "an array of Python objects cannot be checked or saved"
        raise place.error(node, message, "write a tuple, such as tuple[str, ...]")
    fix = suggestion(name, _SCALAR_TYPES, "write one such as np.float32")
    if module == "builtins" and name in _FOR_PYTHON_TYPES:
        fix = f"write np.{_FOR_PYTHON_TYPES[name]}"
    raise place.error(node, f"`{place.brief(node)}` is not a NumPy scalar type", fix)


def dtype_value(node: ast.expr, place: Place) -> Dtype:
    """A dtype given as a value: a scalar type, a string, or `np.dtype` of either."""
    match node:
        case ast.Call(_, [inner], []) if place.called(node) == "numpy.dtype":
            return dtype_value(inner, place)
    target = place.borrow(node)
    if target is not None and isinstance(target.value, ast.Call):
        return dtype_value(target.value, target.place)
    if target is not None and target.value is None:
        python_type = _FOR_PYTHON_TYPES.get(target.external.removeprefix("builtins."))
        found = numpy_dtype(python_type) if python_type else scalar_type(node, place)
        return found or numpy_dtype("generic")
    text = constant(node, place)
    if text == "bfloat16":
        return Dtype(Symbol("ml_dtypes", text))
    try:
        dtype = np.dtype(text) if isinstance(text, str) else None
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.hasobject:
        message = f"{place.brief(node)} is not a dtype of numbers, text or times"
        raise place.error(node, message, "write one such as np.float32")
    plain = named_dtype(f"numpy.{dtype.name}")
    if plain is not None and dtype.isnative:
        return plain
    scalar = named_dtype(f"numpy.{dtype.type.__name__}") or numpy_dtype("generic")
    return Dtype(scalar.scalar, text)


def shape_call(node: ast.Call, place: Place) -> Dimensions:
    """The dimensions of `Shape(...)`."""
    if node.keywords:
        fix = 'write them in order, as in Shape("n", 3)'
        raise place.error(node, "Shape takes no keyword arguments", fix)
    dimensions = constant(node, place)
    try:
        return tuple(Shape(*dimensions))
    except (FieldTypeError, ShapeError) as error:
        fix = error.fix or 'write it as in Shape("n", 3, None)'
        raise place.error(node, error.reason, fix) from None


def array_spec_call(node: ast.Call, place: Place) -> ArrayType:
    """The type that `ArraySpec(...)` describes."""
    given: dict[str | None, ast.expr] = dict(
        zip(("shape", "dtype"), node.args, strict=False)
    )
    given |= {each.arg: each.value for each in node.keywords}
    count = len(node.args) + len(node.keywords)
    if count != len(given) or given.keys() - {"dtype"} != {"shape"}:
        fix = "write ArraySpec(shape=[8, None], dtype=np.float32)"
        raise place.error(node, "ArraySpec takes a shape and a dtype", fix)
    try:
        shape = ArraySpec(constant(given["shape"], place)).shape
    except (FieldTypeError, ShapeError) as error:
        fix = 'for named dimensions, write Annotated[NDArray[np.float32], Shape("n")]'
        raise place.error(given["shape"], error.reason, error.fix or fix) from None
    if "dtype" in given:
        return ArrayType(dtype_value(given["dtype"], place), shape)
    return ArrayType(numpy_dtype("float32"), shape)


def shape_parameter(node: ast.expr, place: Place) -> Dimensions | None:
    """The `S` of `np.ndarray[S, ...]`: `Any`, or a tuple of `int` and `Literal[n]`."""
    target = place.borrow(node)
    if target is not None and target.external == "typing.Any":
        return None
    node, place = place.followed(node)
    items = arguments_of(node)
    if len(items) == 2 and getattr(items[1], "value", None) is ...:
        return None
    sizes: list[int | None] = []
    for item in items:
        match item:
            case ast.Subscript(_, ast.Constant(int(size))):
                sizes.append(size)
            case _ if place.external(item) == "builtins.int":
                sizes.append(None)
    is_tuple = place.external(head(node)).lower().endswith(".tuple")
    if is_tuple and isinstance(node, ast.Subscript) and len(sizes) == len(items):
        return tuple(sizes)
    message = f"`{place.brief(node)}` is not a shape that extgen can check"
    raise place.error(
        node, message, 'write Annotated[NDArray[np.float32], Shape("n", 3)]'
    )


def reads_as_shape(text: str) -> bool:
    """Whether a string lists dimensions, as "batch 3" does and a sentence does not."""
    words = text.replace(",", " ").strip("()[] ").split()
    if not all(re.fullmatch(r"\.\.\.|[*#?]*\w+([-+*/]\w+)*|[*?]", w) for w in words):
        return False
    is_capitalized = bool(re.match(r"[A-Z][a-z]+ [a-z]{2}", text))
    return not is_capitalized and not _WORDS_OF_PROSE.intersection(words)


def as_shape_call(shape_string: str) -> str:
    """How to write a shape string such as "n m" with `Shape`, for a fix."""
    dimensions = []
    for word in shape_string.replace(",", " ").strip("()[] ").split():
        if word.isdigit() or word == "...":
            dimensions.append(word)
        else:
            named = word.lstrip("*").isidentifier() and word not in ("_", "None")
            dimensions.append(f'"{word}"' if named else "None")
    return f"Shape({', '.join(dimensions)})"
