"""Conversion of array fields never changes a value silently."""

import enum
import math
import struct
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extgen import FieldTypeError

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = {"float16": "e", "float32": "f", "float64": "d"}
ANNOTATIONS = {
    **{name: f"NDArray[np.{name}]" for name in [*INTEGERS, *FLOATS]},
    **{
        name: f"NDArray[np.{name}]"
        for name in [
            "bool_",
            "complex64",
            "str_",
            "bytes_",
            "floating",
            "integer",
            "datetime64",
        ]
    },
    "any": "np.ndarray",
    "bfloat16": "NDArray[ml_dtypes.bfloat16]",
    "float8": "NDArray[ml_dtypes.float8_e4m3fn]",
    "U3": "ArraySpec(None, 'U3')",
    "seconds": "ArraySpec(None, 'datetime64[s]')",
}


class Color(str, enum.Enum):  # noqa: UP042 - its str() is not its value
    RED = "red"


class Raw(bytes):
    pass


@pytest.fixture(scope="module")
def convert(build_once):
    classes = "".join(
        f"class Of_{name}(RecordStub):\n    x: {annotation}\n"
        for name, annotation in ANNOTATIONS.items()
    )
    module = build_once("import ml_dtypes\n" + classes)
    return lambda name, value: getattr(module, f"Of_{name}")(value).x


@pytest.mark.parametrize(
    ("name", "value", "dtype", "expected"),
    [
        ("float32", [1, 2], "float32", [1.0, 2.0]),
        ("float32", [0.5, 2], "float32", [0.5, 2.0]),
        ("float32", np.array([0.1]), "float32", [float(np.float32(0.1))]),
        ("float32", np.array([1.5], ">f4"), "float32", [1.5]),
        ("float32", [math.inf], "float32", [math.inf]),
        ("float32", np.float64(2), "float32", 2.0),
        ("float32", range(2), "float32", [0.0, 1.0]),
        ("float64", 2**70, "float64", 2.0**70),
        ("int8", [], "int8", []),
        ("int8", [[], []], "int8", [[], []]),
        ("int64", [True, 2], "int64", [1, 2]),
        ("int64", [np.uint64(1), -1], "int64", [1, -1]),
        ("uint64", [2**64 - 1, 0], "uint64", [2**64 - 1, 0]),
        ("uint8", [np.array([1]), np.array([255])], "uint8", [[1], [255]]),
        ("complex64", [1, 2.5], "complex64", [1, 2.5]),
        ("bool_", [True], "bool", [True]),
        ("str_", ["a", "bc"], "<U2", ["a", "bc"]),
        ("str_", [Color.RED], "<U3", ["red"]),
        ("any", Color.RED, "<U3", "red"),
        ("bytes_", [Raw(b"12")], "S2", [b"12"]),
        ("float8", [0.3, 448], ml_dtypes.float8_e4m3fn, [0.3125, 448]),
        ("U3", "ab", "<U3", "ab"),
        ("bytes_", b"ab", "S2", b"ab"),
        ("floating", [1, 2], "float64", [1.0, 2.0]),
        ("integer", [], "int64", []),
        ("any", [1, 2], "int64", [1, 2]),
        ("bfloat16", [1, 0.5], ml_dtypes.bfloat16, [1.0, 0.5]),
        ("float32", np.ones(1, ml_dtypes.bfloat16), "float32", [1.0]),
    ],
)
def test_converts(convert, name, value, dtype, expected):
    array = convert(name, value)
    assert type(array) is np.ndarray
    assert array.dtype == dtype
    assert array.tolist() == expected


def _endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("int64", 1.9, r"\.astype\(np.int64\)"),
        ("int64", np.array([1.0]), "float is never converted to int"),
        ("int64", [1, 2.0], "float is never converted to int"),
        ("uint8", [np.int64(300)], "300 would become 44"),
        ("uint64", -1, "-1 would become"),
        ("int64", np.array([2**63], np.uint64), "would become -"),
        ("int64", 2**70, "out of range"),
        ("any", [2**63, -1], "out of range"),
        ("any", [2**53 + 1, 0.5], "9007199254740993 would become"),
        ("float32", [2**24 + 1, 0.5], "16777217 would become"),
        ("float32", np.array([2**24 + 1]), "16777217 would become"),
        ("float64", np.array([2**63 - 1]), "would become"),
        ("float64", 10**400, "out of range"),
        ("float32", 1e300, "would become inf"),
        ("complex64", complex(math.inf, 1e300), "would become"),
        ("bfloat16", 257, "257 would become"),
        ("bool_", [1], r"\.astype\(bool\)"),
        ("bool_", "False", "str is never converted to bool"),
        ("float32", 1j, "complex is never converted to float"),
        ("float32", "1", "str is never converted to float"),
        ("str_", 1, "int is never converted to str"),
        ("str_", b"a", "bytes is never converted to str"),
        ("str_", [1, "a"], "mixes int and str"),
        ("str_", ["a\0"], "NUL"),
        ("str_", np.str_("a\0"), "NUL"),
        ("uint8", [Raw(b"12")], "bytes is never converted"),
        ("float8", [math.inf], "inf would become nan"),
        ("float8", [1e4], "would become"),
        (
            "datetime64",
            [np.datetime64("2300-01-01"), np.datetime64(0, "ns")],
            "(would become|in common)",
        ),
        ("any", [np.void(b"ab"), np.void(b"abc")], "(in common|never converted)"),
        ("U3", "hello", "'hello' would become 'hel'"),
        ("float32", None, "got None"),
        ("float32", [1, None], "it holds None"),
        ("any", [[1], [1, 2]], "rows differ in length"),
        ("any", np.array([1], object), "Python objects"),
        ("any", {"a": 1}, "got dict"),
        ("any", {1}, "got set"),
        ("any", _endless(), "contains itself"),
        ("float64", np.ma.array([1.0], mask=[True]), "mask would be lost"),
        ("float64", [np.ma.array([1.0], mask=[True])], "mask would be lost"),
        ("floating", [1j], "complex is never converted"),
        ("integer", np.array([1], "m8[s]"), "timedelta is never converted"),
        ("datetime64", 5, "int is never converted to datetime"),
        ("seconds", np.datetime64(1500, "ms"), "would become"),
        ("seconds", np.datetime64(2**62, "D"), "would become"),
    ],
)
def test_refuses(convert, name, value, reason):
    with pytest.raises(
        FieldTypeError, match=rf"(?s)^Of_{name}\.x: expected .*{reason}"
    ):
        convert(name, value)


def test_an_array_of_the_declared_dtype_is_not_copied(convert, tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=(2,))
    for array in (np.zeros((2, 3), np.float32).T, mapped):
        for name in ("float32", "floating", "any"):
            assert convert(name, array) is array


def test_times_convert_when_nothing_is_lost(convert):
    times = np.array([2000, "NaT"], "datetime64[ms]")
    assert convert("datetime64", times) is times
    assert convert("seconds", times).astype(str).tolist() == [
        "1970-01-01T00:00:02",
        "NaT",
    ]


def exact_answer(number, name):
    """What the field must store, by Python's own arithmetic; None if it must refuse."""
    if name in INTEGERS:
        bits = int(name.lstrip("uint"))
        low = 0 if name.startswith("u") else -(2 ** (bits - 1))
        return (
            number
            if isinstance(number, int) and low <= number < low + 2**bits
            else None
        )
    code = "<" + FLOATS[name]
    try:
        (nearest,) = struct.unpack(code, struct.pack(code, float(number)))
    except OverflowError:
        return None
    return nearest if isinstance(number, float) or Fraction(nearest) == number else None


EDGES = st.builds(
    lambda power, step, sign: sign * (2**power + step),
    st.sampled_from([0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64, 70]),
    st.integers(-2, 2),
    st.sampled_from([1, -1]),
)
NUMBERS = EDGES | st.integers() | st.floats(allow_nan=False)


@settings(max_examples=1500)
@given(
    numbers=st.lists(NUMBERS, min_size=1, max_size=3),
    name=st.sampled_from([*INTEGERS, *FLOATS]),
    source=st.sampled_from([None, None, "int64", "uint64", "int8", "float64"]),
)
def test_agrees_with_exact_arithmetic(convert, numbers, name, source):
    value = numbers
    if source is not None and None not in [exact_answer(n, source) for n in numbers]:
        value = np.array(numbers, source)
        numbers = value.tolist()
    expected = [exact_answer(number, name) for number in numbers]
    if None in expected:
        with pytest.raises(FieldTypeError):
            convert(name, value)
    else:
        assert convert(name, value).tolist() == expected
