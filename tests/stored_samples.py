"""Awkward values to save, an exact comparison, and forged files."""

import collections
import datetime as dt
import enum
import json
import math
import pathlib
import re
import uuid
import zlib
import zoneinfo
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from extgen import Record, Shape, as_dict


class Color(enum.Enum):
    RED = 1
    GREEN = 2


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


_GRID = np.arange(24).reshape(2, 3, 4)
_PADDED = np.dtype([("a", "u1"), ("b", ">f8", (2,)), ("c", [("d", "U2")])], align=True)

ARRAYS = {
    **{code: _GRID.astype(code) for code in "?bBhHiIqQefdFDgG"},
    "0-d": np.array(1.5, np.float32),
    "0-d text": np.array("née"),
    "0-d big-endian": np.array(7, ">i2"),
    "empty": np.zeros((3, 0, 2), np.int16),
    "empty text": np.zeros((0,), "U3"),
    "transposed": _GRID.T,
    "strided": _GRID[::-1, :, ::2],
    "broadcast": np.broadcast_to(np.float32(3), (4, 5)),
    "big-endian": _GRID.astype(">f4").T,
    "big-endian complex64": np.array([1 + 2j], ">c8"),
    "big-endian complex128": np.array([1 + 2j], ">c16"),
    "big-endian text": np.array(["ab", "c"], ">U2"),
    "odd floats": np.array([np.nan, -0.0, np.inf, 5e-324]),
    "text": np.array([["", "日本語"], ["a\0b", "🙂"]]),
    "bytes": np.array([b"\xff\0x", b""]),
    "void": np.array([b"abc"], "V3"),
    "datetime": np.array(["2024-02-29T12:00", "NaT"], "M8[ns]"),
    "timedelta": np.array([3, -4], "m8[15s]"),
    "bfloat16": _GRID.astype(ml_dtypes.bfloat16).T,
    "float8": _GRID.astype(ml_dtypes.float8_e4m3fn),
    "int4": np.array([-3, 7], ml_dtypes.int4),
    "structured": np.array([(1, (2, 3), ("xy",)), (4, (5, 6), ("z",))], _PADDED),
    "no fields": np.zeros(3, []),
}

STATICS = [
    *(None, True, False, 0, -1, 2**53 - 1, 2**53, -(2**64), 7**9000),
    *(0.0, -0.0, 1.0, 0.1, 1e300, 5e-324, math.nan, math.inf, -math.inf),
    *(complex(-0.0, math.inf), 1.5j, b"", b"\0\xff"),
    *("", "nan", 'a"\\\n\0', "日本語🙂", "\udcff", "\ud83d" + "\ude42"),
    *((), ("array", "x"), (1, (True, (1.0,))), frozenset(), frozenset({1, "a", (2,)})),
    *(Color.RED, Access.READ, Access.READ | Access.WRITE, Access(0), Access(9)),
    *(Shape(), Shape(2, None, "n", ...), Shape("*batch", 3)),
    *(np.dtype(">i4"), np.dtype("U"), np.dtype("M8"), np.dtype(object), _PADDED),
    *(np.dtype(ml_dtypes.bfloat16), np.dtype(("f4", (2, 3)))),
]
NUMPY_SCALARS = [np.float32(0.1), np.int8(-3), np.True_, np.str_(""), np.str_("ab")]
NUMPY_SCALARS += [np.datetime64("2020-01-01"), np.float64(-0.0), np.longdouble(1) / 3]


class Moments(NamedTuple):
    count: Any
    mu: Any = None


class Layers(collections.UserDict):
    """A container that the format does not know."""


_BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
_ODD_ZONE = dt.timezone(-dt.timedelta(hours=3, seconds=1, microseconds=2), "odd")
NEWER_STATICS = [
    *(pathlib.PurePosixPath("a/b c"), pathlib.PureWindowsPath("C:/x/y")),
    *(pathlib.Path("/data/\udcff"), pathlib.Path(), uuid.UUID(int=2**127 + 5)),
    *map(Decimal, ["1.10", "-0", "1E+400", "-Infinity", "NaN", "0." + "3" * 60]),
    *(dt.date(1, 2, 3), dt.time(4, 5, 6, 7), dt.time(1, fold=1, tzinfo=_BERLIN)),
    *(dt.datetime.max, dt.datetime(2024, 1, 1, tzinfo=dt.UTC)),
    *[dt.datetime(2023, 10, 29, 2, 30, fold=n, tzinfo=_BERLIN) for n in (0, 1)],
    *(
        dt.datetime(2024, 1, 1, tzinfo=_ODD_ZONE),
        dt.timedelta.min,
        dt.timedelta(0, 1, 2),
    ),
    *(dt.UTC, dt.timezone(dt.timedelta(hours=2)), _ODD_ZONE, _BERLIN),
    *(Moments(1), Moments((Moments("a"),), Color.RED)),
]
NEWEST_STATICS = [
    *(Fraction(-1, 3), re.compile("a+\udcff"), re.compile(b"\xff", re.IGNORECASE)),
    *map(ip_address, ["192.0.2.1", "2001:db8::1%eth0"]),
    *map(ip_network, ["192.0.2.1/32", "2001:db8::/32"]),
]
NEWER_CONTAINERS = [
    Moments(np.array(3), {"w": np.ones(2), "more": [Moments(0)]}),
    collections.Counter({30: 1, 10: 2, "x": -1}),
    collections.deque([np.ones(1), "a"], maxlen=5),
    collections.deque(),
]


def assert_identical(found, expected):
    """Stricter than `==`: types, order, the sign of zero and NaN all count."""
    assert type(found) is type(expected)
    if isinstance(expected, np.ndarray | np.generic):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype.names is not None or expected.dtype.type in (
            np.longdouble,
            np.clongdouble,
        ):
            assert np.array_equal(found, expected)  # their padding is arbitrary
        else:
            assert found.tobytes() == expected.tobytes()
    elif isinstance(expected, Record):
        assert_identical(as_dict(found), as_dict(expected))
    elif isinstance(expected, Mapping):
        assert_identical(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple | collections.deque):
        assert getattr(found, "maxlen", None) == getattr(expected, "maxlen", None)
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(
        expected, float | complex | Decimal | dt.date | dt.time | dt.tzinfo
    ):
        assert repr(found) == repr(expected)
    else:
        assert found == expected


def parts_of(file):
    """A file's header, without its metadata; its metadata; and its data."""
    end = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:end])
    return header, header.pop("__metadata__"), file[end:]


def framed(header, data=b""):
    """A file with this header, which is JSON or its bytes."""
    raw = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(raw).to_bytes(8, "little") + raw + data


def forged(tree, tensors=None, data=b"", /, **changes):
    """A file with right checksums and any content. A change to None drops that key."""
    metadata = {
        "extgen.header_crc32": "0" * 8,
        "extgen.format": "1",
        "extgen.data_crc32": f"{zlib.crc32(data):08x}",
        "extgen.tree": json.dumps(tree),
        **{f"extgen.{key}": text for key, text in changes.items()},
    }
    kept = {key: text for key, text in metadata.items() if text is not None}
    header = {"__metadata__": kept, **(tensors or {})}
    file = framed(json.dumps(header, separators=(",", ":")).encode())
    if "header_crc32" not in changes:
        file = file[:48] + b"%08x" % zlib.crc32(file[56:]) + file[56:]
    return file + data


def tensor(kind, shape, start, end):
    return {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
