"""The manual's limits: each is an error, or what the framework does to a dict too."""

import jax
import jax.numpy as jnp
import keras
import numpy as np
import pytest
import tensorflow as tf
import torch
from flax import serialization
from torch.nn.parallel.distributed import _find_tensors

import extgen
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

for name in ("jax", "torch", "keras"):
    extgen.enable(name)


@pytest.fixture(scope="module")
def holder(build_once):
    return build_once("""
        class Holder(RecordStub):
            held: Annotated[Any, extgen.Dynamic]
    """).Holder


@pytest.fixture(params=["record", "dict"])
def either(request, holder):
    return holder if request.param == "record" else dict


def test_jit_refuses_text(either):
    with pytest.raises(TypeError, match="held"):
        jax.jit(lambda value: value)(either(held=np.array(["a"])))


def test_a_float_that_overflows_in_jit_is_not_silent(either):
    with pytest.warns(RuntimeWarning, match="overflow"):
        jax.jit(lambda value: value)(either(held=np.array([1e300])))


def test_the_order_of_keys_is_no_part_of_a_trace(zoo):
    table, identity = samples.tree(zoo).table, jax.jit(lambda value: value)
    for cls in (type(table), dict):
        results = [identity(cls(order(table.items()))) for order in (list, reversed)]
        assert list(results[0]) == list(results[1])


def test_flax_restores_an_array_of_another_shape(either):
    data = serialization.to_bytes(either(held=np.ones(3)))
    restored = serialization.from_bytes(either(held=np.ones(2)), data)
    assert jax.tree.leaves(restored)[0].shape == (3,)


def test_ddp_finds_no_tensor_in_an_object_that_is_no_container(either):
    x = torch.ones(1)
    assert list(_find_tensors(either(held=[x]))) == [x]
    assert not list(_find_tensors(either(held=torch.distributions.Normal(x, x))))


def test_a_batch_is_no_array(zoo):
    for use in (lambda batch: batch * 2, jnp.sum):
        with pytest.raises(TypeError, match="Step"):
            use(samples.steps(zoo))


def test_tracers_are_not_packed(zoo):
    with pytest.raises(extgen.FieldTypeError, match=r"Dense\.w"):
        jax.jit(extgen.pack)(zoo.Dense([[1]], [2]))


def test_an_export_refuses_what_it_could_not_read_back(zoo):
    exported = jax.export.export(jax.jit(lambda r: r))(zoo.Tagged(vector(), object()))
    with pytest.raises(extgen.FieldTypeError, match="a static value of Tagged"):
        exported.serialize()


def test_none_in_a_dynamic_field_is_no_dimension(holder):
    x = torch.ones(2)
    with pytest.raises(ValueError, match="in_dims"):
        torch.vmap(lambda x, r: x + r.held, (0, holder(None)))(x, holder(x))


def test_tensorflows_own_types_are_needed(zoo):
    steps = samples.steps(zoo)
    rows = tf.data.Dataset.from_tensor_slices(steps)
    with pytest.raises(TypeError):
        rows.padded_batch(2)
    spec = rows.element_spec
    with pytest.raises((TypeError, tf.errors.InvalidArgumentError)):
        list(tf.data.Dataset.from_generator(lambda: steps, output_signature=spec))


def test_a_constructor_refuses_symbolic_tensors(zoo):
    with pytest.raises(extgen.FieldTypeError, match=r"Logged\.x"):
        zoo.Logged(keras.Input(()))
