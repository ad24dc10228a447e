"""What an array field says about its dtype."""

from typing import Any

import numpy as np

_CATEGORY_OF_KIND = {
    "b": "bool",
    "i": "int",
    "u": "uint",
    "f": "float",
    "c": "complex",
    "U": "str",
    "S": "bytes",
    "M": "datetime",
    "m": "timedelta",
}
_NUMBERS = ("int", "uint", "float", "complex")

# Each family's categories, and the dtype that a value outside them is converted to.
FAMILIES: dict[str, tuple[tuple[str, ...], str | None]] = {
    "generic": ((*_CATEGORY_OF_KIND.values(), "void"), None),
    "number": (_NUMBERS, "int64"),
    "integer": (("int", "uint"), "int64"),
    "signedinteger": (("int",), "int64"),
    "unsignedinteger": (("uint",), "uint64"),
    "inexact": (("float", "complex"), "float64"),
    "floating": (("float",), "float64"),
    "complexfloating": (("complex",), "complex128"),
    "character": (("str", "bytes"), "U"),
    "flexible": (("str", "bytes", "void"), "U"),
    "str_": (("str",), "U"),
    "bytes_": (("bytes",), "S"),
    "datetime64": (("datetime",), "M8"),
    "timedelta64": (("timedelta",), "m8"),
    "void": (("void",), "V"),
}
_WIDER = {"int": "int8", "uint": "uint8", "float": "float32", "complex": "complex64"}
_OPEN_DTYPES = {"U": "str_", "S": "bytes_", "M": "datetime64", "m": "timedelta64"}


def category_of(dtype: Any) -> str:
    """The sort of thing a dtype holds: "int", "float", "str" and so on."""
    if not isinstance(dtype, np.dtype):  # JAX's typed keys
        return "void"
    if dtype.hasobject:
        return "object"
    if dtype.kind in _CATEGORY_OF_KIND:
        return _CATEGORY_OF_KIND[dtype.kind]
    return category_named(dtype.name)  # bfloat16 and its kin have kind "V"


def category_named(name: str) -> str:
    """As `category_of`, for the name of any framework's dtype."""
    if name == "string":
        return "bytes"
    if name.startswith(("float", "bfloat")):
        return "float"
    if name.startswith("bcomplex"):
        return "complex"
    for category in ("bool", "int", "uint", "complex"):
        if name.startswith(category):
            return category
    return "void"


def widened(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The same numbers in one of NumPy's own dtypes, if theirs is one of `ml_dtypes`."""
    wide = _WIDER.get(category_of(array.dtype)) if array.dtype.isbuiltin == 2 else None
    return array if wide is None else array.astype(wide)


def is_long_double(dtype: np.dtype[Any]) -> bool:
    """Whether it is one, real or complex. `ml_dtypes` uses their `char` for others."""
    return dtype.type in (np.longdouble, np.clongdouble)


def open_family(dtype: np.dtype[Any]) -> str | None:
    """The family that a dtype without a width or a unit stands for."""
    if dtype.kind in "US" and dtype.itemsize == 0:
        return _OPEN_DTYPES[dtype.kind]
    if dtype.kind in "Mm" and np.datetime_data(dtype)[0] == "generic":
        return _OPEN_DTYPES[dtype.kind]
    return None


def kinds_in(family: str) -> str:
    """The `dtype.kind` letters of NumPy's own dtypes in a family."""
    categories = FAMILIES[family][0]
    return "".join(k for k, c in _CATEGORY_OF_KIND.items() if c in categories)


class DtypeRule:
    """One dtype, or a family of them such as `np.floating`."""

    def __init__(self, declared: Any) -> None:
        family = "generic" if declared is None else _family_of(declared)
        self.exact: np.dtype[Any] | None = None if family else np.dtype(declared)
        self.fallback = self.exact
        """What a value that the rule does not admit is converted to."""
        if self.exact is None:
            self.name = str(family)
            self.categories, fallback = FAMILIES[self.name]
            self.fallback = None if fallback is None else np.dtype(fallback)
        else:
            self.name = str(self.exact)
            self.categories = (category_of(self.exact),)
        self.safe_ranges = {} if self.exact is None else _safe_ranges(self.exact)
        """For a Python number's type, bounds within which it converts unharmed."""

    def admits(self, dtype: np.dtype[Any]) -> bool:
        """Whether an array of this dtype can be stored as it is."""
        if self.exact is not None:
            return dtype == self.exact
        return category_of(dtype) in self.categories


def _safe_ranges(dtype: np.dtype[Any]) -> dict[type, tuple[float, float]]:
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return {int: (limits.min, limits.max)}
    if dtype in (np.float32, np.float64):
        floats = np.finfo(dtype)
        whole, largest = 2 ** (floats.nmant + 1), float(floats.max)
        return {int: (-whole, whole), float: (-largest, largest)}
    return {bool: (False, True)} if dtype.kind == "b" else {}


def _family_of(declared: Any) -> str | None:
    if isinstance(declared, type) and declared.__module__ == "numpy":
        return declared.__name__ if declared.__name__ in FAMILIES else None
    return open_family(np.dtype(declared))
