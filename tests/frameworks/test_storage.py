"""Saving and packing with each framework's tensors."""

import subprocess
import sys

import jax
import numpy as np
import pytest
import tensorflow as tf
import torch
from safetensors.torch import load_file

import extgen
from extgen import AnonymousRecord, FieldTypeError, dumps, loads, pack, unpack
from tests.stored_samples import ARRAYS, assert_identical

TENSORS = {"jax": jax.Array, "torch": torch.Tensor, "tensorflow": tf.Tensor}
WIDE = """
    class Wide(RecordStub):
        n: NDArray[np.int64]
        x: NDArray[np.float64] | None
        text: NDArray[np.str_]
    """
DECLARED = """
    import jax
    import tensorflow as tf
    import torch

    class Declared(RecordStub):
        j: Annotated[jax.Array, np.int64]
        p: tuple[torch.Tensor, ...]
        t: tf.Tensor | None
    """


@pytest.mark.parametrize("framework", TENSORS)
def test_tensors_give_the_bytes_of_their_arrays(build, framework):
    record = build(WIDE).Wide([1, 2], 0.5, ["é"])
    moved = extgen.to_framework(record, framework)
    assert dumps(moved) == dumps(record)
    assert_identical(unpack(pack(moved)), record)
    spec = extgen.spec_of(moved)
    assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec


def test_tensorflows_text(build):
    record = build(WIDE).Wide(1, None, ["é"])
    assert loads(dumps(record.replace(text=tf.constant(["é"])))) == record


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mmap", [False, True])
def test_a_declared_tensor_loads_as_one(build, mmap, tmp_path):
    half = torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True).T
    record = build(DECLARED).Declared(jax.numpy.arange(3), [half], tf.constant(["a"]))
    extgen.save(tmp_path / "f", record)
    loaded = extgen.load(tmp_path / "f", mmap=mmap)
    assert loaded == record and loaded.p[0].dtype == torch.bfloat16
    assert list(map(isinstance, loaded.flatten()[0], TENSORS.values())) == [True] * 3
    assert torch.equal(load_file(tmp_path / "f")["p.0"], half)


def test_a_number_that_jax_would_wrap_is_refused(build):
    data = dumps(AnonymousRecord(j=np.array(2**40), p=(), t=None))
    with pytest.raises(FieldTypeError, match=r"^Declared\.j: .*1099511627776"):
        loads(data, build(DECLARED).Declared)


def test_loading_imports_no_framework(build, tmp_path):
    module = build("""
        from typing import TYPE_CHECKING

        if TYPE_CHECKING:
            import torch

        class Lazy(RecordStub):
            w: "torch.Tensor"
        """)
    extgen.save(tmp_path / "f", module.Lazy(torch.ones(1)))
    script = "import extgen, runpy, sys; extgen.load('f', runpy.run_path(sys.argv[1])['Lazy'])"
    command = [sys.executable, "-c", script, module.__file__]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Lazy.w: a torch.Tensor needs its framework" in result.stderr


def test_tracers_are_refused_with_their_path():
    with pytest.raises(FieldTypeError, match=r"AnonymousRecord\.x"):
        jax.jit(lambda x: dumps(AnonymousRecord(x=x)))(1.0)
    with pytest.raises(FieldTypeError, match=r"value\['key'\] cannot be saved"):
        jax.jit(lambda key: dumps({"key": key}))(jax.random.key(0))


@pytest.mark.parametrize("framework", TENSORS)
def test_unpacking_a_buffer_that_moved_to_a_framework(framework):
    names = [*"?bBhiefF", "0-d", "empty", "bfloat16"]
    record = AnonymousRecord(arrays={name: ARRAYS[name] for name in names})
    found = unpack(extgen.to_framework(pack(record), framework))
    assert all(isinstance(x, TENSORS[framework]) for x in found.arrays.values())
    assert found == record
    text = extgen.to_framework(pack(AnonymousRecord(t=np.array("a"))), framework)
    with pytest.raises(FieldTypeError, match=r"AnonymousRecord\.t: .* cannot read"):
        unpack(text)


def test_anonymous_and_packed_records_under_jit():
    extgen.enable("jax")
    record = AnonymousRecord(x=np.arange(3, dtype=np.float32), n=2)
    scale = jax.jit(lambda r: unpack(r).replace(x=r.x * r.n))
    assert scale(record).x.tolist() == scale(pack(record)).x.tolist() == [0, 2, 4]
    with pytest.raises(FieldTypeError, match="jax cannot read the buffer as int64"):
        scale(pack(record.replace(x=np.arange(3))))


def test_a_dtype_that_only_a_fields_spec_declares_is_restored(build):
    m = build("""
        class Open(RecordStub):
            x: np.ndarray

        class Pinned(RecordStub):
            parts: Mapping[str, Annotated[Open, Open.Spec(ArraySpec([None], np.int64))]]
        """)
    record = m.Pinned({"a": m.Open(np.arange(3))})
    in_jax = extgen.to_framework(record, "jax")
    assert extgen.to_framework(in_jax, "numpy") == loads(dumps(in_jax)) == record
    spec = extgen.spec_of(in_jax)
    assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec


def test_unpacking_gives_tensors_to_fields_that_declare_them(build):
    j, p, t = jax.numpy.arange(2), (torch.ones(2),), tf.constant(["text"])
    record = build(DECLARED).Declared(j, p, t)
    for packed in (pack(record), loads(dumps(pack(record)))):
        assert unpack(packed).validate() == record
        assert packed.replace(t=None) == pack(record.replace(t=None))
    assert dumps(loads(dumps(pack(record)), type(record))) == dumps(record)


@pytest.mark.parametrize("framework", TENSORS)
def test_packed_records_compare_whatever_their_framework_can_unpack(build, framework):
    record = build(WIDE).Wide([1, 2], 0.5, ["é"])
    moved = extgen.to_framework(pack(record), framework)
    assert moved == pack(record) and moved != pack(record.replace(n=[1, 3]))


def test_a_bare_string_tensor_does_not_lose_its_last_byte():
    assert loads(dumps([tf.constant([b"a\0b"])]))[0].tolist() == [b"a\0b"]
    with pytest.raises(FieldTypeError, match=r"value\[0\] cannot be saved: .* NUL"):
        dumps([tf.constant([b"a\0"])])


def test_four_bit_floats_that_pytorch_wrote():
    from safetensors.torch import save

    if not hasattr(torch, "float4_e2m1fn_x2"):
        pytest.skip("this PyTorch has no 4-bit floats")
    pairs = torch.tensor([[0x21, 0x73]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    found = extgen.loads(save({"w": pairs}))["w"]
    assert found.astype(float).tolist() == [[0.5, 1, 1.5, 6]]
