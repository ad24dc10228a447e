"""What a field makes of a framework's numbers, placeholders and hidden tensors."""

import dataclasses
import pickle

import attrs
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax.sharding import PartitionSpec

import extgen
from extgen import FieldTypeError, ShapeError

STUB = """
import jax
import torch

class Discounted(RecordStub):
    x: jax.Array
    discount: jax.Array
    bonus: jax.Array = 1.0
    count: Annotated[jax.Array, np.integer] | None = None
    exact: Annotated[jax.Array, np.float32] = 0.5

class Rows(RecordStub, batchable=True):
    x: Annotated[jax.Array, Shape()]
    scale: Annotated[jax.Array, Shape()] = 0.5

class Scaled(RecordStub):
    x: torch.Tensor
    scale: torch.Tensor

class Axes(RecordStub):
    x: Annotated[NDArray[np.float32], Shape("n")]
    discount: NDArray[np.float32]

class Configured(RecordStub):
    config: Annotated[object, Static]
"""
HALF = jnp.ones(2, jnp.bfloat16)


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB, frameworks=("jax", "torch"))


@pytest.mark.parametrize(
    "again",
    [
        lambda r: r,
        lambda r: r.replace(x=HALF),
        lambda r: r.replace(discount=0.5),
        jax.jit(lambda r: r),
        jax.jit(lambda r: type(r)(r.x, 0.5, count=3)),
    ],
)
def test_a_python_number_stays_weakly_typed(m, again):
    for _ in range(3):  # the later ones take a remembered verdict
        r = again(m.Discounted(HALF, 0.99, count=3))
        assert (r.x * r.discount + r.bonus).dtype == jnp.bfloat16
        assert (r.count * jnp.int8(1)).dtype == jnp.int8
        assert (r.x * r.exact).dtype == jnp.float32


def test_a_scan_keeps_its_carry_in_half_precision(m):
    def step(r, _):
        return r.replace(x=r.x * r.discount), None

    last, _ = jax.lax.scan(step, m.Discounted(HALF, 0.5), length=2)
    assert last.x.dtype == jnp.bfloat16 and last.x.tolist() == [0.25, 0.25]


def test_a_repeated_default_stays_weakly_typed(m):
    rows = m.Rows(HALF)
    assert rows.scale.shape == (2,) and (rows.x * rows.scale).dtype == jnp.bfloat16


def test_a_weak_number_is_still_checked_for_range(m):
    with pytest.raises(FieldTypeError, match=r"Discounted\.count"):
        m.Discounted(HALF, 0.5, count=2**40)


def test_a_number_beside_half_precision_tensors_does_not_widen_them(m):
    r = m.Scaled(torch.ones(2, dtype=torch.bfloat16), 0.99)
    assert (r.x * r.scale).dtype == torch.bfloat16


@pytest.mark.parametrize(
    "placeholder", [0, None, PartitionSpec("d"), jax.ShapeDtypeStruct((2,), np.float32)]
)
def test_a_placeholder_is_sent_to_unchecked(m, placeholder):
    with pytest.raises((FieldTypeError, ShapeError), match=r"use extgen\.unchecked"):
        m.Axes(x=placeholder, discount=0.5)
    assert extgen.unchecked(m.Axes, x=placeholder, discount=None).x is placeholder


def test_in_axes_from_unchecked_drive_vmap(m):
    rows = extgen.unchecked(m.Axes, x=jnp.ones((3, 2)), discount=jnp.float32(2))
    axes = extgen.unchecked(m.Axes, x=0, discount=None)
    sums = jax.vmap(lambda r: r.x.sum() * r.discount, in_axes=(axes,))(rows)
    assert sums.tolist() == [4, 4, 4]


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


@attrs.frozen
class FrozenAttrs:
    value: object


@pytest.mark.parametrize(
    "hide",
    [
        Frozen,
        FrozenAttrs,
        lambda x: (Frozen(Frozen((1, x))),),
        lambda x: frozenset([x]),
    ],
)
def test_a_tensor_inside_a_static_value_is_refused(m, hide):
    with pytest.raises(FieldTypeError, match=r"Configured\.config.*array fields"):
        m.Configured(hide(torch.ones(2)))
    record = m.Configured(hide(2))
    assert pickle.loads(pickle.dumps(record)) == record
