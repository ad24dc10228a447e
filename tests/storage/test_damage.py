"""Damaged and lying files give a FormatError, never wrong data."""

import contextlib
import io
import json
import pickle
import random
import re
import tracemalloc
import warnings

import numpy as np
import pytest

from extgen import (
    AnonymousRecord,
    FieldTypeError,
    FormatError,
    ShapeError,
    dumps,
    load,
    loads,
    pack,
    save,
)
from tests.stored_samples import (
    ARRAYS,
    NEWER_CONTAINERS,
    NEWER_STATICS,
    NUMPY_SCALARS,
    STATICS,
    Layers,
    Moments,
    forged,
    framed,
    parts_of,
    tensor,
)

SMALL = dumps(AnonymousRecord(x=np.arange(3.0), t=np.array(["a"]), n=5))
BYTES = {"x": tensor("U8", [1, 8], 0, 8)}


def _flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return changed


def test_every_truncation(tmp_path):
    for length in range(len(SMALL)):
        (tmp_path / "f").write_bytes(SMALL[:length])
        for mmap in (False, True):
            with pytest.raises(FormatError, match=r"cannot read .*f: it is cut short"):
                load(tmp_path / "f", mmap=mmap)


@pytest.mark.parametrize(
    "file",
    [SMALL, dumps(None), dumps(Moments(np.ones(1)), metadata={"a": "b"})],
    ids=["arrays", "no data", "format 2"],
)
def test_every_flipped_bit(file):
    for bit in range(8 * len(file)):
        with pytest.raises(FormatError):
            loads(_flipped(file, bit))


def test_trailing_bytes():
    with pytest.raises(FormatError, match="too long"):
        loads(SMALL + b"\0")


def test_damage_anywhere_in_large_data():
    data = dumps([np.zeros(700_000), np.zeros(10, np.uint8)])
    for byte in (1000, 3_000_000, len(data) - 1):
        with pytest.raises(FormatError, match="data fails its checksum"):
            loads(_flipped(data, 8 * byte))


def test_mmap_skips_only_the_data_checksum(tmp_path):
    save(tmp_path / "f", {"x": np.zeros(1, np.uint8), "n": 4})
    data = (tmp_path / "f").read_bytes()
    (tmp_path / "f").write_bytes(_flipped(data, 8 * len(data) - 8))
    assert load(tmp_path / "f", mmap=True)["x"] == 1
    (tmp_path / "g").write_bytes(data.replace(b",4]", b",5]"))
    with pytest.raises(FormatError, match="header fails its checksum"):
        load(tmp_path / "g", mmap=True)


def test_the_forger_makes_files_that_load():
    assert loads(forged(["array", "x", "<U2"], BYTES, bytes(8))).tolist() == [""]
    assert loads(forged(7, later_key="ignored")) == 7


@pytest.mark.parametrize("key", ["format", "header_crc32", "data_crc32", "tree"])
def test_a_missing_key_is_damage(key):
    with pytest.raises(FormatError, match="damaged"):
        loads(forged(1, **{key: None}))


def test_a_newer_format_says_to_upgrade():
    with pytest.raises(FormatError, match=r"format 4, .* format 3; upgrade extgen$"):
        loads(forged(["new tag"], {"x": tensor("NEW", [], 0, 0)}, format="4"))
    with pytest.raises(FormatError, match="upgrade extgen, unless the file is damaged"):
        loads(SMALL.replace(b'format":"1"', b'format":"4"'))


def test_other_kinds_of_file_are_named():
    npy, npz = io.BytesIO(), io.BytesIO()
    np.save(npy, np.ones(1))
    np.savez(npz, a=np.ones(1))
    for data, name in [
        (npy.getvalue(), "npy"),
        (npz.getvalue(), "zip"),
        (pickle.dumps(list(range(9))), "pickle"),
    ]:
        with pytest.raises(FormatError, match=f"not a safetensors file.*{name}"):
            loads(data)


def _nested(tag, depth):
    return f'["{tag}",[' * depth + "1" + "]]" * depth


def _as_bytes(dtype, shape=(1, 8), size=8):
    entries = {"x": tensor("U8", list(shape), 0, size)}
    return forged(["array", "x", dtype], entries, bytes(size))


def _newer(tree, tensors=None, data=b""):
    return forged(tree, tensors, data, format="2")


def _keys(kind, shape):
    words = ["keys", "threefry2x32", ["array", "x"]]
    return _newer(words, {"x": tensor(kind, shape, 0, 4)}, bytes(4))


NO_CHARACTER = ["scalar", "<U1", "/////w=="]
LIES = {
    "header length": (2**62).to_bytes(8, "little") + b"{}",
    "size": framed({"x": tensor("F64", [2**40], 0, 2**43)}),
    "shape": framed({"x": tensor("U8", [2**40], 0, 8)}, bytes(8)),
    "empty but vast": framed({"x": tensor("U8", [0, 2**62, 2**62], 0, 0)}),
    "rank": framed({"x": tensor("U8", [1] * 65, 0, 1)}, b"\0"),
    "negative": framed({"x": tensor("U8", [-1, -1], 0, 1)}, b"\0"),
    "bool size": framed({"x": tensor("U8", [True], 0, 1)}, b"\0"),
    "float size": framed({"x": tensor("U8", [1.0], 0, 1)}, b"\0"),
    "overlap": framed({k: tensor("U8", [1], 0, 1) for k in "ab"}, b"\0"),
    "gap": framed({"x": tensor("U8", [1], 1, 2)}, bytes(2)),
    "tensor type": framed({"x": tensor("O", [1], 0, 8)}, bytes(8)),
    "metadata": framed({"__metadata__": {"a": 1}}),
    "repeated key": framed(b'{"__metadata__":{},"__metadata__":{}}'),
    "not UTF-8": framed(b'{"\xff":1}'),
    "long number": framed(b'{"x":' + b"9" * 100_000 + b"}"),
    "deep header": framed(b'{"x":' + b"[" * 200_000),
    "deep tree": forged(None, tree=_nested("list", 129)),
    "deeper tree": forged(None, tree=_nested("tuple", 20_000)),
    "absent tensor": forged(["array", "x"]),
    "unused tensor": forged(1, BYTES, bytes(8)),
    "tensor used twice": forged(["list", [["array", "x"]] * 2], BYTES, bytes(8)),
    "array as a key": forged(["dict", [[["array", "x"], 1]]], BYTES, bytes(8)),
    "pointers": _as_bytes("|O"),
    "pointers in a field": _as_bytes(["struct", [["a", "|O", 0]], 8]),
    "pointer as a scalar": forged(["scalar", "|O", "AAAAAAAAAAA="]),
    "wider elements": _as_bytes("<U100"),
    "text of no width": _as_bytes("<U0", (2**40, 0), 0),
    "subarray": _as_bytes(["subarray", "<f4", [2]]),
    "field outside": _as_bytes(["struct", [["a", "<f8", 100]], 8]),
    "other long double": _as_bytes(["longdouble", "<f16", 7], (1, 16), 16),
    "dtype as code": forged(["dtype", "(2,)f4,O"]),
    "other dtype": forged(
        ["array", "x", ">f8"], {"x": tensor("I64", [], 0, 8)}, bytes(8)
    ),
    "unknown tag": forged(["pickle", "abc"]),
    "bare float": forged(1.5),
    "list in a record": forged(["record", None, [], [["a", ["list", []]]]]),
    "repeated field": forged(["record", None, [], [["a", 1], ["a", 2]]]),
    "static as a leaf": forged(["composite", "c", None, [1]]),
    "base64": forged(["bytes", "*"]),
    "dimension": forged(["shape", [-1]]),
    "no character": forged(NO_CHARACTER),
    "no character in a field": forged(
        ["scalar", ["struct", [["a", ">U1", 0]], 4], "ABEAAA=="]
    ),
    "no character in an array": forged(["array", "x", "<U2"], BYTES, b"\xff" * 8),
    "date without a unit": forged(["scalar", "<M8", "AQAAAAAAAAA="]),
    "unit of nothing": forged(["dtype", "<M8[0s]"]),
    "newer tag in format 1": forged(["namedtuple", "m:P", []]),
    "newer value in format 1": forged(["date", "2020-01-01"]),
    "format 0": forged(1, format="0"),
    "field as code": _newer(["namedtuple", "m:P", [["a=print()", 1]]]),
    "special field": _newer(["namedtuple", "m:P", [["__class__", 1]]]),
    "repeated tuple field": _newer(["namedtuple", "m:P", [["a", 1], ["a", 2]]]),
    "keys of floats": _keys("F32", [1]),
    "keys without words": _keys("U32", []),
    "deque too long": _newer(["deque", 1, [1, 2]]),
    "vast deque": _newer(["deque", 2**70, []]),
    "other factory": _newer(["defaultdict", "exit", []]),
    "counter as a key": _newer(["dict", [[["counter", []], 1]]]),
    "array as static data": _newer(
        ["node", "m:N", ["array", "x"], []], BYTES, bytes(8)
    ),
    "deep named tuples": forged(
        None, format="2", tree='["namedtuple","m:P",[["a",' * 129 + "1" + "]]]" * 129
    ),
    "path of a number": _newer(["path", "posix", ["int", "0x1"]]),
    "signalling decimal": _newer(["decimal", "sNaN"]),
    "vast decimal": _newer(["decimal", "1E" + "9" * 30]),
    "no such day": _newer(["date", "2023-02-29"]),
    "two zones": _newer(["time", "01:00+01:00", 0, None]),
    "fold": _newer(["time", "01:00", 2, None]),
    "vast timedelta": _newer(["timedelta", 10**30, 0, 0]),
    "offset of days": _newer(["timezone", 10**12, None]),
    "zone as a path": _newer(["zone", "../UTC"]),
    "unknown zone": _newer(["zone", "Nowhere/Town"]),
    "folder as a zone": _newer(["zone", "Europe"]),
}


@pytest.mark.parametrize("name", LIES)
def test_a_lie_is_refused_before_memory_is_allocated_for_it(name):
    tracemalloc.start()
    try:
        with pytest.raises(FormatError):
            loads(LIES[name])
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_bad_tree_is_refused_before_any_data_is_read():
    with pytest.raises(FormatError, match="tree is damaged"):
        loads(forged(["array", "y"], BYTES, bytes(8), data_crc32="0" * 8))


def _places(tree):
    """Each container in some JSON, with each of its indexes or keys."""
    if isinstance(tree, list | dict):
        for key in range(len(tree)) if isinstance(tree, list) else tree:
            yield tree, key
            yield from _places(tree[key])


def fuzz(seed, rounds, number="1"):
    """Load files whose checksums are right but whose JSON is mutated."""
    chance = random.Random(seed)
    values = [*ARRAYS.values(), *STATICS, *NUMPY_SCALARS]
    odd = [None, True, -1, 0, 2, 2**31, 2**64, 0.5, "", "x", "|O", "|V0", "U8", [], {}]
    loaded = 0
    for _ in range(rounds):
        a, b, c = chance.sample(values, 3)
        record = AnonymousRecord(a=a, m={1: (b,)})
        value = [pack(record), {"c": c}]
        if number == "2":
            key, item = chance.sample(NEWER_STATICS, 2)
            parts = [Layers({key: c, 0: len}), chance.choice(NEWER_CONTAINERS), item]
            value = AnonymousRecord._of_({"parts": parts}, None)
        tensors, metadata, data = parts_of(dumps(value))
        document = [json.loads(metadata["extgen.tree"]), tensors]
        for _ in range(chance.randint(1, 2)):
            places = [place for part in document for place in _places(part)]
            (target, key), (source, other) = chance.choices(places, k=2)
            new = chance.choice([source[other], chance.choice(odd), [target[key]]])
            target[key] = json.loads(json.dumps(new))
        with contextlib.suppress(FormatError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                file = forged(*document, data, format=number)
                dumps(loads(file) if number == "1" else _load_newer(file, value))
                loaded += 1
            except ValueError as error:  # well-formed, but it fits no imported enum
                if "has no member" not in str(error):
                    raise
    return loaded


def _load_newer(file, like):
    """A file that is well-formed may still differ from `like`, or from a class."""
    try:
        return loads(file, like=like)
    except (FieldTypeError, ShapeError) as error:
        assert error.path and error.fix
    except ValueError as error:
        if not re.search("no field|no value for the field", str(error)):
            raise
    with contextlib.suppress(FieldTypeError):  # its root may be no record
        return loads(file, AnonymousRecord)


def test_fuzzing_format_2():
    assert 20 < fuzz(seed=0, rounds=700, number="2") < 600


def test_fuzzing_finds_no_other_error():
    assert 20 < fuzz(seed=0, rounds=1500) < 1000
