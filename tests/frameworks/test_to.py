"""`extgen.to`. PyTorch's meta device and JAX's second CPU stand in for an accelerator."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import extgen
from extgen import FieldTypeError, to_framework

STUB = """
class Tokens(RecordStub):
    ids: NDArray[np.int64]
    weights: NDArray[np.floating]
    text: NDArray[np.str_]
    extra: Annotated[Any, extgen.Dynamic] = None

class Boxes(RecordStub):
    tokens: Tokens
    corners: tuple[NDArray[np.float32], ...]
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def tokens(m, framework):
    extra = {"scale": np.array([0.5]), "step": 0.1, "phase": np.complex64([1j])}
    return to_framework(m.Tokens([50257], [1 + 2**-10], ["a"], extra), framework)


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, jnp.bfloat16, "bfloat16"])
def test_only_floats_are_cast(m, framework, dtype):
    before = tokens(m, framework)
    after = extgen.to(before, "cpu", dtype).validate()
    assert after.ids.tolist() == [50257] and after.weights.tolist() == [1]
    assert "bfloat16" in str(after.weights.dtype)
    assert after.extra["scale"].dtype == after.weights.dtype
    assert after.extra["step"] == 0.1 and after.extra["phase"].tolist() == [1j]
    assert after.text is before.text and before == tokens(m, framework)


def test_torch_moves_every_tensor_in_any_container(m):
    value = {"batch": [tokens(m, "torch")], "mask": torch.ones(1), "name": "x"}
    moved = extgen.to(value, "meta", non_blocking=True)
    found = [
        x
        for x in extgen.nest.flatten(moved, expand_composites=True)
        if torch.is_tensor(x)
    ]
    assert [x.device.type for x in found] == ["meta"] * 5
    assert moved["name"] == "x" and value["mask"].device.type == "cpu"


def test_gradients_flow_through_a_cast(m):
    x = torch.ones(2, requires_grad=True)
    cast = extgen.to(m.Tokens([1], x, ["a"]), dtype=torch.float64)
    (cast.weights * 3).sum().backward()
    assert cast.weights.dtype == torch.float64 and x.grad.tolist() == [3, 3]


def test_jax_takes_a_device_a_name_or_a_sharding(m):
    record, second = tokens(m, "jax"), jax.devices()[1]
    for device in (second, "cpu:1", jax.sharding.SingleDeviceSharding(second)):
        moved = extgen.to(record, device)
        assert moved == record
        assert moved.ids.devices() == moved.extra["scale"].devices() == {second}


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_cast_that_a_field_forbids(m, framework):
    boxes = to_framework(m.Boxes(tokens(m, "numpy"), ([1],)), framework)
    with pytest.raises(FieldTypeError, match=r"np\.floating") as caught:
        extgen.to(boxes, dtype="float16")
    assert caught.value.path == "Boxes.corners[0]"
    assert extgen.to(boxes, dtype=np.float32).corners[0].tolist() == [1]


@pytest.mark.parametrize(
    ("framework", "arguments", "message"),
    [
        ("torch", (torch.float16,), "pass it as dtype="),
        ("torch", (None, torch.int8), "casts only floats"),
        ("torch", (object(),), r"Tokens\.ids: .* no PyTorch device"),
        ("jax", (torch.device("cpu"),), r"Tokens\.ids: .* no JAX device"),
        ("jax", ("cpu:7",), "cpu:0 to cpu:1"),
        ("jax", (None, np.float64), r"Tokens\.weights: .*jax_enable_x64"),
        ("numpy", ("cpu",), "only NumPy arrays; call extgen.to_framework"),
    ],
)
def test_bad_arguments(m, framework, arguments, message):
    with pytest.raises(TypeError, match=message):
        extgen.to(tokens(m, framework), *arguments)


def test_a_record_without_tensors_refuses_a_dtype_for_a_device_too(m):
    record = extgen.to_framework(tokens(m, "torch"), "numpy")
    assert record.to("meta") is record
    with pytest.raises(TypeError, match="is no device; pass it as dtype="):
        record.to(torch.float16)


def test_a_mixins_own_to_wins_wherever_it_stands(m):
    class Units:
        def to(self, unit, exactly):
            return unit, exactly

    for bases in [(m.Tokens, Units), (Units, m.Tokens)]:
        record = type("Measured", bases, {})([1], [1.0], ["a"])
        assert record.to("mm", exactly=True) == ("mm", True)
    plain = type("Plain", (m.Tokens,), {})([1], torch.ones(1), ["a"])
    assert plain.to("meta").weights.is_meta
