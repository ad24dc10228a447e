"""A reader that follows docs/file-format.md and uses no code of extgen's."""

import base64
import collections
import datetime as dt
import decimal
import enum
import json
import math
import pathlib
import re
import sys
import uuid
import zlib
import zoneinfo

import ml_dtypes
import numpy as np
from scipy.sparse import csr_array

import extgen
from tests.sparse_composite import register_csr
from tests.stored_samples import (
    ARRAYS,
    NEWER_CONTAINERS,
    NEWER_STATICS,
    NEWEST_STATICS,
    NUMPY_SCALARS,
    STATICS,
    Layers,
    assert_identical,
)

NAMED_TYPES = {
    "BOOL": "|b1",
    "C64": "<c8",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}


def read_dtype(node):
    match node:
        case ["struct", fields, size]:
            return np.dtype(
                {
                    "names": [name for name, _, _ in fields],
                    "formats": [read_dtype(dtype) for _, dtype, _ in fields],
                    "offsets": [offset for _, _, offset in fields],
                    "itemsize": size,
                }
            )
        case ["subarray", dtype, shape]:
            return np.dtype((read_dtype(dtype), tuple(shape)))
        case ["longdouble", name, mantissa]:
            assert np.finfo(name).nmant == mantissa
            return np.dtype(name)
    return np.dtype(node if node[0] in "<>|" else getattr(ml_dtypes, node))


def read_array(entry, data, dtype_node=None):
    kind, shape, (start, end) = entry["dtype"], entry["shape"], entry["data_offsets"]
    if dtype_node is not None and kind == "U8":
        dtype = read_dtype(dtype_node)
        assert shape.pop() == dtype.itemsize
    else:
        name = NAMED_TYPES.get(kind) or f"<{kind[0].lower()}{int(kind[1:]) // 8}"
        dtype = read_dtype(name)
    assert start % math.gcd(dtype.itemsize, 16) == 0
    array = np.ndarray(shape, dtype, data[start:end])
    return array if dtype_node is None else array.astype(read_dtype(dtype_node))


def read_enum(name, member):
    module, class_name = name.split(":")
    cls = getattr(sys.modules[module], class_name)
    if issubclass(cls, enum.Flag):
        return cls(sum(p if isinstance(p, int) else cls[p].value for p in member))
    return cls[member]


PATHS = {
    "pure posix": pathlib.PurePosixPath,
    "pure windows": pathlib.PureWindowsPath,
    "posix": pathlib.PosixPath,
}


def read(file, number="1"):
    length = int.from_bytes(file[:8], "little")
    assert (8 + length) % 64 == 0
    assert file[8:48] == b'{"__metadata__":{"extgen.header_crc32":"'
    header, data = json.loads(file[8 : 8 + length].decode("ascii")), file[8 + length :]
    metadata = header.pop("__metadata__")
    assert metadata["extgen.format"] == number
    assert metadata["extgen.header_crc32"] == f"{zlib.crc32(file[56 : 8 + length]):08x}"
    assert metadata["extgen.data_crc32"] == f"{zlib.crc32(data):08x}"

    def value(node):
        match node:
            case ["array", name, *dtype]:
                return read_array(header.pop(name), data, *dtype)
            case ["record", name, bases, pairs]:
                return name, bases, {field: value(item) for field, item in pairs}
            case ["composite", name, static, arrays]:
                return name, value(static), [value(item) for item in arrays]
            case ["packed", record]:
                return "packed", value(record)
            case ["tuple" | "list" | "frozenset" as tag, items]:
                containers = {"tuple": tuple, "list": list, "frozenset": frozenset}
                return containers[tag](map(value, items))
            case ["dict" | "mapping" | "ordereddict", pairs]:
                return {value(key): value(item) for key, item in pairs}
            case ["int", digits]:
                return int(digits, 16)
            case ["float", text]:
                return float(text)
            case ["complex", real, imaginary]:
                return complex(float(real), float(imaginary))
            case ["bytes", text]:
                return base64.b64decode(text)
            case ["str", text]:
                return base64.b64decode(text).decode("utf-8", "surrogatepass")
            case ["enum", name, member]:
                return read_enum(name, member)
            case ["shape", sizes]:
                return extgen.Shape(*[... if size == "..." else size for size in sizes])
            case ["dtype", dtype]:
                return read_dtype(dtype)
            case ["scalar", dtype, text]:
                return np.frombuffer(base64.b64decode(text), read_dtype(dtype))[0]
            case ["namedtuple", name, pairs]:
                module, class_name = name.split(":")
                cls = getattr(sys.modules[module], class_name)
                return cls(**{field: value(item) for field, item in pairs})
            case ["text", name, text]:
                module, class_name = name.split(".")
                return getattr(sys.modules[module], class_name)(text)
            case ["pattern", source, flags]:
                return re.compile(value(source), flags)
            case ["keys", implementation, words]:
                return implementation, value(words)
            case ["counter", pairs]:
                return collections.Counter(value(["dict", pairs]))
            case ["defaultdict", factory, pairs]:
                return factory, value(["dict", pairs])
            case ["deque", maxlen, items]:
                return collections.deque(map(value, items), maxlen)
            case ["node", name, static, pairs]:
                return name, value(static), value(["dict", pairs])
            case ["opaque", name]:
                return f"<{name}>"
            case ["path", flavour, text]:
                return PATHS[flavour](value(text))
            case ["uuid", text]:
                return uuid.UUID(text)
            case ["decimal", text]:
                return decimal.Decimal(text)
            case ["date", text]:
                return dt.date.fromisoformat(text)
            case ["time" | "datetime" as tag, text, fold, zone]:
                clock = getattr(dt, tag).fromisoformat(text)
                return clock.replace(fold=fold, tzinfo=value(zone))
            case ["timedelta", days, seconds, microseconds]:
                return dt.timedelta(days, seconds, microseconds)
            case ["timezone", microseconds, name]:
                offset = dt.timedelta(microseconds=microseconds)
                return dt.timezone(offset, name) if name else dt.timezone(offset)
            case ["zone", key]:
                return zoneinfo.ZoneInfo(key)
        assert node is None or isinstance(node, str) or abs(node) < 2**53
        return node

    root = value(json.loads(metadata["extgen.tree"]))
    assert not header
    return root


def test_arrays_and_static_values():
    value = {"arrays": ARRAYS, "statics": STATICS, "scalars": NUMPY_SCALARS}
    assert_identical(read(extgen.dumps(value)), value)


def test_what_format_2_adds():
    value = [NEWER_STATICS, NEWER_CONTAINERS]
    assert_identical(read(extgen.dumps(value), "2"), value)
    layers = Layers(act=math.tanh, counts=collections.defaultdict(int, a=1))
    record = extgen.AnonymousRecord._of_({"f": layers}, None)
    children = {"act": "<tanh>", "counts": ("int", {"a": 1})}
    name = "tests.stored_samples:Layers"
    assert read(extgen.dumps(layers), "2") == (name, None, children)
    assert read(extgen.dumps(record), "2")[2]["f"][2]["counts"] == ("int", {"a": 1})


def test_format_3():
    assert_identical(read(extgen.dumps(NEWEST_STATICS), "3"), NEWEST_STATICS)


def test_records_and_composites(build):
    register_csr()
    module = build("""
        class Animal(RecordStub, name="doc.Animal"):
            weight: NDArray[np.float32]

        class Dog(Animal, name="doc.Dog"):
            tricks: Mapping[str, int]
        """)
    dog = module.Dog(3, {"sit": 1, "beg": 2})
    matrix = csr_array(np.eye(2))
    fields = {"weight": np.array(3, np.float32), "tricks": {"sit": 1, "beg": 2}}
    assert_identical(
        read(extgen.dumps([extgen.pack(dog), extgen.AnonymousRecord(m=matrix)])),
        [
            ("packed", ("doc.Dog", ["doc.Animal"], fields)),
            (
                None,
                [],
                {
                    "m": (
                        "scipy.csr_array",
                        (2, 2),
                        [matrix.data, matrix.indices, matrix.indptr],
                    )
                },
            ),
        ],
    )
