"""Choosing, updating and joining on each framework's tensors, against NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch

import extgen
from extgen import FieldTypeError, to_framework
from tests.batch_samples import m as m
from tests.batch_samples import step
from tests.frameworks.test_batch import CONVERT, any_framework, assert_same, traced
from tests.ragged_samples import g as g
from tests.ragged_samples import graphs

ROWS = np.array([1, -2, 0])
OPERATIONS = {
    "where": lambda b, rows: [
        extgen.where(b.done, b[::-1], b),
        extgen.where(b.done, b[0, 0], b),
    ],
    "row": lambda b, rows: [
        extgen.set_at(b, -1, b[0]),
        extgen.set_at(b, rows[0], b[0, 1]),
    ],
    "repeats": lambda b, rows: [
        extgen.set_at(b, rows, b),
        extgen.set_at(b, (rows, rows), b[0]),
    ],
    "mixed": lambda b, rows: [extgen.set_at(b, (slice(None), rows[1]), b[0])],
    "mask": lambda b, rows: [
        extgen.set_at(b, b.done, b[0, 0]),
        extgen.set_at(b, rows > 0, b[0, 0]),
    ],
    "backwards": lambda b, rows: [extgen.set_at(b, slice(None, None, -1), b)],
    "split": lambda b, rows: extgen.split(b, 2, axis=1),
}


@any_framework
@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("compiled", [False, True])
def test_each_operation_agrees_with_numpy(m, framework, name, compiled):
    batch, operation = step(m, (3, 3)), OPERATIONS[name]
    function = traced(framework, operation) if compiled else operation
    results = function(to_framework(batch, framework), CONVERT[framework](ROWS))
    for result, expected in zip(results, operation(batch, ROWS), strict=True):
        assert_same(result, framework, expected)


@any_framework
def test_only_the_last_write_gets_a_gradient(m, framework):
    def loss(old, new):
        result = extgen.set_at(m.Point(old), [1, -2, 0], m.Point(new))
        return result.xy[0, 0] + 2 * result.xy[1, 0] + 3 * result.xy[2, 0]

    inputs = [CONVERT[framework](np.ones((3, 2), np.float32)) for _ in range(2)]
    if framework == "jax":
        gradients = jax.grad(loss, (0, 1))(*inputs)
    elif framework == "torch":
        gradients = torch.autograd.grad(
            loss(*[x.requires_grad_() for x in inputs]), inputs
        )
    else:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            value = loss(*inputs)
        gradients = map(tf.convert_to_tensor, tape.gradient(value, inputs))
    assert [np.asarray(x)[:, 0].tolist() for x in gradients] == [[0, 0, 3], [0, 2, 1]]


@any_framework
def test_set_at_converts_and_checks_bounds(m, framework):
    batch = to_framework(step(m, (3,)), framework)
    expected = extgen.set_at(step(m, (3,)), 1, step(m, (), 9))
    assert_same(extgen.set_at(batch, 1, step(m, (), 9)), framework, expected)
    with pytest.raises(IndexError, match=r"index 3 is out of bounds.*from -3 to 2"):
        extgen.set_at(batch, CONVERT[framework]([3]), batch[0])


@any_framework
@pytest.mark.parametrize("stray", [4, -4])
@pytest.mark.parametrize("first", [1, slice(None), ..., [0, 1]], ids=str)
def test_a_traced_index_out_of_bounds_reaches_no_other_sample(
    m, framework, first, stray
):
    batch = step(m, (3, 3))
    write = traced(framework, lambda b, i: extgen.set_at(b, (first, i), b[0, 0]))
    given = to_framework(batch, framework), CONVERT[framework](np.array(stray))
    if framework == "jax":  # which drops such a write to an array too
        assert not jnp.zeros((3, 3)).at[first, stray].set(1).any()
        assert_same(write(*given), framework, batch)
    else:
        with pytest.raises((IndexError, tf.errors.InvalidArgumentError)):
            write(*given)


def test_jax_clamps_a_traced_index_into_a_batch_as_into_a_dict(m):
    batch = to_framework(step(m, (3,)), "jax")
    leaves = dict(enumerate(batch.flatten()[0]))
    in_dict = jax.jit(lambda i: jax.tree.map(lambda x: x[i], leaves))(7)
    in_batch = jax.jit(lambda i: batch[i].flatten()[0])(7)
    for ours, theirs, leaf in zip(
        in_batch, in_dict.values(), leaves.values(), strict=True
    ):
        np.testing.assert_array_equal(theirs, leaf[-1])
        np.testing.assert_array_equal(ours, theirs)


def test_a_size_that_tensorflow_hides_is_checked_when_it_runs(m):
    a, b = step(m, (3,)), step(m, (3,), 9)
    spec = extgen.spec_of(a[0]).batch(None)
    signature = [tf.TensorSpec([None], tf.bool), spec, spec]
    where = extgen.tensorflow.function(lambda *given: extgen.where(*given), signature)
    mask = np.array([True, False, True])
    chosen = extgen.tensorflow.from_extension_type(where(mask, a, b))
    assert to_framework(chosen, "numpy") == extgen.where(mask, a, b)
    for wrong in [(mask[:1], a, b), (mask, a, b[:1])]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="one batch shape"):
            where(*wrong)

    grid = step(m, (3, 2))
    set_rows = extgen.tensorflow.function(
        lambda rows, batch: extgen.set_at(batch, rows, b[0]),
        [signature[0], spec.batch(None)],
    )
    changed = extgen.tensorflow.from_extension_type(set_rows(mask, grid))
    assert to_framework(changed, "numpy") == extgen.set_at(grid, mask, b[0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="one batch shape"):
        set_rows(mask[:1], grid)


def test_a_traced_scalar_chooses_a_train_state(g):
    extgen.enable("jax")
    new, old = [
        g.State({"w": jnp.full(2, n), "key": jax.random.key(n)}, n) for n in (1, 2)
    ]
    for choose in (
        jax.jit(extgen.where),
        lambda c, a, b: jax.jit(lambda c: extgen.where(c, a, b))(c),
    ):
        result = choose(False, new, old)
        assert result.step == 2 and result.replace(step=2) == old
    with pytest.raises(FieldTypeError, match=r"Frame.file: a traced mask"):
        jax.jit(extgen.where)(True, g.Frame(1, "a"), g.Frame(2, "b"))


@any_framework
@pytest.mark.parametrize("compiled", [False, True])
def test_graphs_join_split_and_pad(g, framework, compiled):
    def operation(parts):
        joined, _ = extgen.concat_along(parts, "n", "e")
        pieces = extgen.split_along(joined, {"n": [2, 0, 3], "e": [1, 0, 2]})
        return [joined, *pieces, extgen.pad_stack(parts, side="left", multiple_of=2)[0]]

    function = operation
    if compiled:
        function = (
            torch.compile(operation, backend="eager")
            if framework == "torch"
            else traced(framework, operation)
        )
    results = function(to_framework(graphs(g), framework))
    for result, expected in zip(results, operation(graphs(g)), strict=True):
        assert_same(result, framework, expected)
