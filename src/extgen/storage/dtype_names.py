"""How a dtype is written in JSON, and which safetensors type holds its elements."""

import contextlib
import re
import reprlib
from typing import Any

import numpy as np

from extgen.backends.rare_dtypes import dtype_named
from extgen.runtime.interface import FormatError, Refusal, is_long_double

DType = np.dtype[Any]
_MOST_LEVELS = 32
_LONG_MANTISSA = int(np.finfo(np.longdouble).nmant)

# Each safetensors type's dtype, and its size in bits.
TENSOR_TYPES = {
    "BOOL": ("|b1", 8),
    "U8": ("|u1", 8),
    "I8": ("|i1", 8),
    **{f"{k}{n}": (f"<{k.lower()}{n // 8}", n) for k in "UIF" for n in (16, 32, 64)},
    "C64": ("<c8", 64),
    "BF16": ("bfloat16", 16),
    "F8_E4M3": ("float8_e4m3fn", 8),
    "F8_E5M2": ("float8_e5m2", 8),
}
_TYPE_OF_DTYPE = {dtype: name for name, (dtype, _) in TENSOR_TYPES.items()}
# Other writers use these too. Ours holds them as bytes, which older readers can open.
TENSOR_TYPES |= {
    "F8_E8M0": ("float8_e8m0fnu", 8),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 8),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 8),
    "F4": ("float4_e2m1fn", 4),
}

# np.dtype parses much more than this, partly with `literal_eval`.
_NUMPY_NAME = re.compile(
    r"\|(b1|[iu]1|O|[SV]\d{1,10})"
    r"|[<>]([iuf][248]|c8|c16|U\d{1,9}|[Mm]8(\[(?!0)\d{0,9}[A-Za-z]{1,2}\])?)",
    re.ASCII,
)
_EXTENSION_NAME = re.compile(
    r"bfloat16|float[468]_e\dm\d[a-z0-9]*|u?int[124]|b?complex32", re.ASCII
)


def encode_dtype(dtype: DType, depth: int = 0) -> Any:
    """The dtype as JSON. Raises a `Refusal` if that would lose anything."""
    if depth > _MOST_LEVELS:
        raise Refusal(f"its dtype is nested more than {_MOST_LEVELS} levels deep")
    if dtype.metadata:
        raise Refusal(f"its dtype's metadata, {dict(dtype.metadata)}, would be lost")
    if dtype.subdtype is not None:
        return ["subarray", encode_dtype(dtype.base, depth + 1), list(dtype.shape)]
    if dtype.names is not None:
        fields: Any = dtype.fields
        if any(len(fields[name]) > 2 for name in dtype.names):
            raise Refusal("the titles in its dtype would be lost")
        parts = [
            [n, encode_dtype(fields[n][0], depth + 1), fields[n][1]]
            for n in dtype.names
        ]
        return ["struct", parts, dtype.itemsize]
    if dtype.type.__module__ == "ml_dtypes":
        if dtype.isnative and _EXTENSION_NAME.fullmatch(dtype.name):
            return dtype.name
    elif dtype.type.__module__ == "numpy" and _NUMPY_NAME.fullmatch(dtype.str):
        return dtype.str
    elif is_long_double(dtype):
        return ["longdouble", dtype.str, _LONG_MANTISSA]
    raise Refusal(f"the format has no dtype {dtype}")


def decode_dtype(written: Any) -> DType:
    """The inverse of `encode_dtype`."""
    try:
        return _decoded(written, 0)
    except FormatError:
        raise
    except (TypeError, ValueError, OverflowError):  # NumPy's refusals too
        raise FormatError(f"{reprlib.repr(written)} is not a dtype") from None


def _decoded(written: Any, depth: int) -> DType:
    if depth > _MOST_LEVELS:
        raise FormatError(f"a dtype is nested more than {_MOST_LEVELS} levels deep")
    match written:
        case str() if _NUMPY_NAME.fullmatch(written):
            return np.dtype(written)
        case str() if _EXTENSION_NAME.fullmatch(written):
            with contextlib.suppress(TypeError):
                return dtype_named(written)
            fix = "`pip install -U ml_dtypes` adds it"
            raise FormatError(f"it holds {written}, which NumPy lacks; {fix}")
        case ["subarray", base, [*shape]] if all(type(size) is int for size in shape):
            return np.dtype((_decoded(base, depth + 1), tuple(shape)))
        case ["struct", [*parts], int(size)]:
            layout: Any = {
                "names": [name for name, _, _ in parts],
                "formats": [_decoded(inner, depth + 1) for _, inner, _ in parts],
                "offsets": [offset for _, _, offset in parts],
            }
            if all(type(offset) is int for offset in layout["offsets"]):
                return np.dtype(layout | {"itemsize": size})  # type: ignore[no-any-return]
        case ["longdouble", str(name), int(mantissa)]:
            for char in ("<g", ">g", "<G", ">G"):
                if (np.dtype(char).str, _LONG_MANTISSA) == (name, mantissa):
                    return np.dtype(char)
            raise FormatError(
                "it holds another platform's long doubles, which this one cannot read; "
                "save them there as float64"
            )
    raise ValueError


def tensor_type(written: Any) -> str | None:
    """The safetensors type for the elements of an encoded dtype, in either byte order."""
    return _TYPE_OF_DTYPE.get(str(written).replace(">", "<"))


def is_swapped(dtype: DType) -> bool:
    """Whether a file has these elements' bytes in the reverse order."""
    return dtype.str[0] == ">" and tensor_type(dtype.str) is not None
