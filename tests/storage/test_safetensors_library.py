"""The safetensors library reads our files, and we read its."""

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

from extgen import AnonymousRecord, FormatError, dumps, load, loads, save
from tests.stored_samples import ARRAYS, assert_identical, framed, tensor

_ITS_OWN = {code: ARRAYS[code] for code in "?bBhHiIqQefdF"}


def test_the_library_finds_equal_arrays_under_their_paths(tmp_path):
    names = ["0-d", "empty", "transposed", "strided", "big-endian", "0-d big-endian"]
    arrays = {**_ITS_OWN, **{name: ARRAYS[name] for name in names}}
    record = AnonymousRecord(inner=(AnonymousRecord(w=arrays),), t=ARRAYS["text"], n=1)
    save(tmp_path / "f", record)
    found = load_file(tmp_path / "f")
    assert found.pop("t").tobytes() == ARRAYS["text"].tobytes()
    assert len(found) == len(arrays)
    for name, array in arrays.items():
        native = array.astype(array.dtype.newbyteorder("="))
        assert_identical(found[f"inner.0.w.{name}"], native)


def test_the_library_accepts_every_header(tmp_path):
    save(tmp_path / "f", {**ARRAYS, "\ud800": np.ones(1), "text": "\udfff"})
    with safetensors.safe_open(tmp_path / "f", "np") as file:
        assert len(file.keys()) == len(ARRAYS)
        assert_identical(file.get_tensor("bfloat16"), ARRAYS["bfloat16"])


@pytest.mark.parametrize("metadata", [None, {"format": "pt"}])
@pytest.mark.parametrize("mmap", [False, True])
def test_a_plain_file_is_a_dict_of_arrays(metadata, mmap, tmp_path):
    arrays = {**_ITS_OWN, "fc.0": ARRAYS["0-d"], "é": ARRAYS["empty"]}
    arrays["half"] = ARRAYS["bfloat16"].copy(order="C")
    save_file(arrays, tmp_path / "f", metadata)
    assert_identical(load(tmp_path / "f", mmap=mmap), dict(sorted(arrays.items())))


def test_a_plain_file_fills_a_class(build, tmp_path):
    module = build("""
        class Layer(RecordStub):
            w: NDArray[np.float32]
            name: str = "fc"
        """)
    save_file({"w": np.ones(2)}, tmp_path / "f")
    assert load(tmp_path / "f", module.Layer) == module.Layer([1, 1])


def test_a_file_that_the_library_rewrote_is_not_trusted(tmp_path):
    save(tmp_path / "f", {"w": np.ones(2)})
    with safetensors.safe_open(tmp_path / "f", "np") as file:
        save_file({"w": np.zeros(2)}, tmp_path / "g", file.metadata())
    with pytest.raises(FormatError, match="checksum"):
        load(tmp_path / "g")


@pytest.mark.parametrize("mmap", [False, True])
def test_four_bit_floats_are_unpacked(mmap, tmp_path):
    entries = {"w": tensor("F4", [2, 3], 0, 3)}
    (tmp_path / "f").write_bytes(framed(entries, b"\x21\x73\x0f"))
    found = load(tmp_path / "f", mmap=mmap)["w"]
    assert found.dtype == ml_dtypes.float4_e2m1fn and found.flags.writeable != mmap
    assert found.astype(float).tolist() == [[0.5, 1, 1.5], [6, -6, 0]]
    assert_identical(loads(dumps(found)), found)
    with pytest.raises(FormatError, match=r"2 bytes, which is not F4 of shape \[3\]"):
        loads(framed({"w": tensor("F4", [3], 0, 2)}, bytes(2)))
