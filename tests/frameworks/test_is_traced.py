import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch

import extgen
from extgen import is_traced
from tests.frameworks import zoo_samples as samples

MAKERS = {"jax": jnp.ones, "torch": torch.ones, "tensorflow": tf.ones}


def export(function):
    class Module(torch.nn.Module):
        def forward(self, x):
            return function(x)

    return lambda x: torch.export.export(Module(), (x,))


def torch_compile(function):
    return torch.compile(function, fullgraph=True, backend="eager")


COMPILERS = [
    ("jax", jax.jit),
    ("torch", torch_compile),
    ("torch", export),
    ("tensorflow", tf.function),
]
TRANSFORMS = [
    ("jax", jax.vmap),
    ("jax", jax.grad),
    ("torch", torch.vmap),
    ("torch", torch.func.grad),
]


@pytest.mark.parametrize("framework", MAKERS)
def test_an_eager_tensor_is_not_traced_and_gets_validated(zoo, framework):
    x = MAKERS[framework](3)
    assert is_traced(x) is False
    with pytest.raises(ValueError, match="x must be positive"):
        zoo.Positive(-x)


@pytest.mark.parametrize(("framework", "transform"), COMPILERS + TRANSFORMS)
def test_inside_a_transform(zoo, framework, transform):
    def function(x):
        record = zoo.Positive(-x)
        assert is_traced(x) is True
        assert extgen.is_traced({"k": [1, record]}) is True
        assert is_traced(("text", 1, None)) is False
        return x[0] if x.shape else x

    transform(function)(MAKERS[framework](3))


@pytest.mark.parametrize(("framework", "compiler"), COMPILERS)
def test_a_tensor_that_a_compiled_function_closes_over(framework, compiler):
    outside = MAKERS[framework](3)

    def function(x):
        assert is_traced(outside)
        return x + outside

    compiler(function)(outside + 1)


def test_numpy_arrays_are_traced_only_by_torch_compile(zoo):
    assert not is_traced(samples.tree(zoo))
    assert not jax.jit(lambda: is_traced(np.ones(3)))()
    assert torch_compile(lambda x: (x + 1, is_traced(x)))(np.ones(3))[1]


def test_a_meta_tensor_has_no_values():
    assert is_traced(torch.ones(3, device="meta"))
