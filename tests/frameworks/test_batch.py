"""The batch functions on each framework's tensors, against the same call on NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings

import extgen
from extgen import FieldTypeError, to_framework
from tests.batch_samples import (
    assert_leaves,
    boxes,
    expected_selection,
    leaves,
    shapes_and_indexes,
    step,
    tree,
    with_leaves,
)
from tests.batch_samples import m as m

TENSOR = {"jax": jax.Array, "torch": torch.Tensor, "tensorflow": tf.Tensor}
CONVERT = {"jax": jnp.asarray, "torch": torch.tensor, "tensorflow": tf.constant}
any_framework = pytest.mark.parametrize("framework", TENSOR)

OPERATIONS = {
    "row": lambda b: b[-1],
    "slices": lambda b: b[None, 1:, ::-2],
    "mixed": lambda b: b[1, None, [2, 0]],
    "iteration": lambda b: extgen.stack([row[0] for row in b]),
    "stack": lambda b: extgen.stack([b, b[::-1]], axis=-1),
    "concat": lambda b: extgen.concat([b, b[:, :1]], axis=1),
    "unstack": lambda b: extgen.unstack(b)[1],
    "reshape": lambda b: extgen.reshape(b, (-1, 2)),
}


def assert_same(actual, framework, expected):
    assert all(isinstance(leaf, TENSOR[framework]) for leaf in leaves(actual))
    assert_leaves(to_framework(actual, "numpy"), expected, leaves(expected))


def traced(framework, function):
    """The function under the framework's compiler."""
    if framework == "tensorflow":
        return tf.function(function, autograph=False)
    extgen.enable(framework)
    if framework == "jax":
        return jax.jit(function)
    torch.compiler.reset()
    return torch.compile(function, backend="eager", fullgraph=True)


@any_framework
@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize("compiled", [False, True])
def test_each_operation_agrees_with_numpy(m, framework, name, make, compiled):
    batch, operation = make(m, (2, 3)), OPERATIONS[name]
    function = traced(framework, operation) if compiled else operation
    assert_same(function(to_framework(batch, framework)), framework, operation(batch))


@any_framework
@settings(max_examples=120)
@given(case=shapes_and_indexes())
def test_any_index_follows_numpys_rules(m, framework, case):
    shape, index = case
    batch = m.Holder(m.Tagged(step(m, shape).action, "tag"))
    if framework != "jax":  # which compiles for each new shape
        batch = tree(m, shape)
    parts = index if isinstance(index, tuple) else (index,)
    tensors = [CONVERT[framework](p) if type(p) is np.ndarray else p for p in parts]
    for each in (index, tuple(tensors)):
        result = to_framework(to_framework(batch, framework)[each], "numpy")
        assert_leaves(result, batch, expected_selection(batch, index))


@any_framework
@pytest.mark.parametrize(
    "select",
    [
        lambda b, i: b[i],
        lambda b, i: b[i[0]],
        lambda b, i: b[::-1, i],
        lambda b, i: b[i, i],
    ],
)
def test_an_index_may_be_traced(m, framework, select):
    batch, index = step(m, (2, 3)), np.array([-1, 0, 1])
    result = traced(framework, select)(*to_framework((batch, index), framework))
    assert_same(result, framework, select(batch, index))


@any_framework
def test_any_frameworks_index_selects_from_any_other(m, framework):
    batch, rows = step(m, (3,)), np.array([2, 1, 0], np.uint8)
    for target in ("numpy", *TENSOR):
        index = CONVERT[framework](rows)
        if target == framework == "torch":  # whose own uint8 would be a mask
            index = index.short()
        chosen = to_framework(batch, target)[index]
        assert to_framework(chosen, "numpy") == batch[::-1]


@any_framework
@pytest.mark.parametrize("index", [3, -4, [0, 3], (0, 0), [True]])
def test_a_bad_index_is_refused_not_clamped(m, framework, index):
    with pytest.raises(IndexError, match="Step: "):
        to_framework(step(m, (3,)), framework)[index]


def test_a_jax_array_as_an_index_is_not_clamped_either(m):
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        to_framework(step(m, (3,)), "jax")[jnp.array([3])]


def test_a_traced_mask_in_jax_says_what_to_do(m):
    with pytest.raises(IndexError, match=r"jnp\.nonzero\(mask, size=n\)"):
        traced("jax", lambda b: b[b.done])(to_framework(step(m, (3,)), "jax"))


def test_a_traced_index_into_numpy_says_what_to_do(m):
    with pytest.raises(TypeError, match=r'to_framework\(record, "jax"\)'):
        jax.jit(lambda i: step(m, (3,))[i].obs)(0)


@pytest.mark.parametrize(
    ("framework", "compiled"),
    [*[(name, False) for name in TENSOR], ("jax", True), ("tensorflow", True)],
)
def test_padding_agrees_with_numpy(m, framework, compiled):
    def pad(samples):
        return extgen.pad_stack(samples, {"target.labels": -1, "pixels": 255})[0]

    samples = [
        m.Picture(np.ones(shape, np.uint8), boxes(m, count))
        for shape, count in [((1, 3), 2), ((2, 1), 0), ((1, 1), 5)]
    ]
    function = traced(framework, pad) if compiled else pad
    assert_same(function(to_framework(samples, framework)), framework, pad(samples))


@any_framework
@pytest.mark.parametrize("order", [1, -1])
def test_numpy_records_among_tensors_become_tensors(m, framework, order):
    a, b = step(m), step(m, start=9)
    mixed = extgen.stack([a, to_framework(b, framework)][::order])
    assert_same(mixed, framework, extgen.stack([a, b][::order]))


def test_a_numpy_integer_never_wraps_to_join_jax(m):
    records = [to_framework(step(m), "jax"), step(m, action=2**40)]
    with pytest.raises(FieldTypeError, match=r"Step\.action .* would become 0"):
        extgen.stack(records)


@any_framework
def test_dtypes_are_never_promoted(m, framework):
    narrow, wide = (m.Open(np.ones((), t), [1]) for t in (np.int8, np.float32))
    for first in (narrow, to_framework(narrow, framework)):
        with pytest.raises(FieldTypeError, match=r"Open\.value is .*int8.*cast"):
            extgen.stack([first, to_framework(wide, framework)])


def test_two_frameworks_do_not_mix(m):
    records = [to_framework(step(m), name) for name in ("jax", "torch")]
    with pytest.raises(FieldTypeError, match=r"Step\.obs .*extgen\.to_framework"):
        extgen.stack(records)


@any_framework
def test_text_stays_in_numpy_beside_tensors(m, framework):
    samples = [to_framework(m.Open(t, [1, 2]), framework) for t in ("a", "bcd")]
    batch = extgen.stack(samples)[CONVERT[framework]([1, 0])]
    assert batch.value.tolist() == ["bcd", "a"]
    assert isinstance(batch.row, TENSOR[framework])


@pytest.mark.parametrize("name", [*OPERATIONS, "pad"])
def test_tensors_stay_on_their_device(m, name):
    def pad(batch):
        short = batch.replace(obs=batch.obs[..., :1], next_obs=batch.next_obs[..., :1])
        return extgen.pad_stack([short, batch, step(m, (2, 3))])[0]

    operation, batch, second = (
        OPERATIONS.get(name, pad),
        step(m, (2, 3)),
        jax.devices()[1],
    )
    on_second = with_leaves(batch, lambda leaf: jax.device_put(leaf, second))
    assert {leaf.device for leaf in leaves(operation(on_second))} == {second}
    on_meta = with_leaves(batch, lambda leaf: torch.tensor(leaf, device="meta"))
    assert {leaf.device.type for leaf in leaves(operation(on_meta))} == {"meta"}


def test_gradients_pass_through(m):
    def loss(values):
        samples = [m.Counted(values[:1], 1), m.Counted(values, 2)]
        chosen = extgen.pad_stack(samples, fill=5)[0][[0, 1, 1]].values
        return sum(chosen[row, column] for row in range(3) for column in range(2))

    tensor, variable = torch.ones(2, requires_grad=True), tf.Variable([1.0, 1.0])
    with tf.GradientTape() as tape:
        total = loss(variable)
    gradients = [
        jax.grad(loss)(jnp.ones(2)),
        torch.autograd.grad(loss(tensor), tensor)[0],
        tf.convert_to_tensor(tape.gradient(total, variable)),
    ]
    assert [np.asarray(each).tolist() for each in gradients] == [[3, 2]] * 3


@pytest.mark.parametrize(
    ("framework", "vmap"), [("jax", jax.vmap), ("torch", torch.vmap)]
)
def test_vmap_hides_the_first_batch_dimension(m, framework, vmap):
    def pick(row, index):
        assert row.batch_shape == (3,)
        return extgen.stack([row[index], row[0]])

    extgen.enable(framework)
    batch, index = step(m, (2, 3)), np.array([2, 1])
    result = vmap(pick)(*to_framework((batch, index), framework))
    assert_same(result, framework, batch[[[0], [1]], [[2, 0], [1, 0]]])


def test_jax_keys_batch_like_any_array(m):
    keys = jax.random.split(jax.random.key(0), 3)
    batch = extgen.stack([m.Open(key, jnp.ones(1)) for key in keys])
    assert (batch[::-1].value == keys[::-1]).all()


@pytest.mark.parametrize(
    "name", ["row", "slices", "mixed", "stack", "concat", "reshape"]
)
def test_tensorflow_may_not_know_the_sizes(m, name):
    batch = step(m, (2, 3))
    tensors = to_framework(batch, "tensorflow")
    unknown = [tf.TensorSpec([None] * x.shape.rank, x.dtype) for x in leaves(tensors)]

    @tf.function(input_signature=[unknown], autograph=False)
    def function(found):
        record = m.Step.unflatten(batch.flatten()[1], found)
        assert record.batch_shape == (None, None)
        with pytest.raises(TypeError, match="needs a known size"):
            len(record)
        return OPERATIONS[name](record)

    assert_same(function(leaves(tensors)), "tensorflow", OPERATIONS[name](batch))


def test_tensorflow_takes_a_traced_mask(m):
    batch = step(m, (2, 3))
    result = traced("tensorflow", lambda b: b[b.done])(
        to_framework(batch, "tensorflow")
    )
    assert_same(result, "tensorflow", batch[batch.done])


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_stack_is_a_collate_fn(m, framework):
    batch = tree(m, (5,))
    dataset = to_framework(batch, framework)  # a batch has `len` and rows
    loader = torch.utils.data.DataLoader(dataset, 2, collate_fn=extgen.stack)
    batches = [to_framework(each, "numpy") for each in loader]
    assert batches == [batch[:2], batch[2:4], batch[4:]]


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_an_index_that_a_compiled_function_closes_over_is_checked(m, framework):
    batch = step(m, (3,))
    tensors = to_framework(batch, framework)
    for index in ([2, 0], [True, False, True]):
        closed_over = CONVERT[framework](index)
        selected = traced(framework, lambda b, i=closed_over: b[i])(tensors)
        assert_same(selected, framework, batch[index])
    beyond = CONVERT[framework]([3])
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        traced(framework, lambda b: b[beyond])(tensors)


def test_a_variable_as_an_index_is_read_on_each_call(m):
    batch, row = to_framework(step(m, (3,)), "tensorflow"), tf.Variable(1)
    select = traced("tensorflow", lambda b: b[row].action)
    assert int(select(batch)) == 1
    row.assign(2)
    assert int(select(batch)) == 2


def test_tensorflows_text_is_assigned_as_text(m):
    buffer = extgen.stack([m.Open("abc", [1])] * 2)
    extgen.assign(buffer, 1, m.Open(tf.constant("é"), [2]))
    assert buffer.value.tolist() == ["abc", "é"]


def test_random_keys_are_stacked_beside_padding_but_never_made_up(m):
    keys = jax.random.split(jax.random.key(0), 2)
    samples = [m.Open(key, jnp.ones(n + 1)) for n, key in enumerate(keys)]
    batch, lengths = extgen.pad_stack(samples)
    assert batch == m.Open(keys, jnp.array([[1.0, 0.0], [1.0, 1.0]]))
    assert lengths["n"].tolist() == [1, 2]
    with pytest.raises(FieldTypeError, match=r"Open.row: .* cannot be padded"):
        extgen.pad_stack([m.Open(0, keys), m.Open(0, keys[:1])])
    with pytest.raises(TypeError, match=r"Open.value: .*key_data"):
        extgen.zeros(extgen.spec_of(samples[0]), 2)
