"""Plain data, the test helpers and the notebook table, on each framework's tensors."""

import json

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings

import extgen
from extgen import FieldTypeError, from_dict, to_dict
from extgen.testing import assert_close, example, records
from tests.html_rows import rows

STUB = """
    import jax
    import tensorflow as tf
    import torch

    class Pair(RecordStub, batchable=True):
        x: Annotated[NDArray[np.float32], Shape("n")]
        count: Annotated[NDArray[np.int64], Shape()]

    class Tensors(RecordStub):
        a: Annotated[torch.Tensor, np.float32, Shape("n", 3)]
        b: Annotated[jax.Array, np.int64, Shape("n")]
        c: Annotated[tf.Tensor, np.str_]
        d: torch.Tensor | None

    class Uneven(RecordStub):
        ragged: tf.RaggedTensor
        sparse: tf.SparseTensor

    class State(RecordStub):
        tree: Annotated[Any, extgen.Dynamic]
        key: jax.Array | None = None
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def through_json(record):
    text = json.dumps(to_dict(record), allow_nan=False)
    return from_dict(type(record), json.loads(text))


@pytest.mark.parametrize("framework", ["jax", "torch", "tensorflow"])
def test_tensors_count_as_their_values(m, framework):
    pair = example(m.Pair, 2)
    tensors = extgen.to_framework(pair, framework)
    assert to_dict(tensors) == to_dict(pair)
    assert_close(tensors, pair)
    with pytest.raises(AssertionError, match=r"Pair\.x: 6 of 6 differ"):
        assert_close(tensors.replace(x=tensors.x + 1), pair)
    for ours, plain in zip(rows(tensors), rows(pair), strict=True):
        assert ours[3].lower().startswith(f"{framework} cpu") and ours[4] == plain[4]


def test_tensor_fields_are_made_and_come_back_in_their_framework(m):
    def check(record):
        restored = through_json(record)
        assert restored == record.validate()
        assert [*map(type, restored.flatten()[0])] == [*map(type, record.flatten()[0])]

    made = example(m.Tensors)
    assert isinstance(made.a, torch.Tensor) and isinstance(made.b, jax.Array)
    check(made)
    check(made.replace(c=tf.constant(["é"]), d=torch.ones(2, dtype=torch.bfloat16)))
    settings(max_examples=15)(given(records(m.Tensors))(check))()


def test_ragged_and_sparse_fields_are_made_and_come_back(m):
    @settings(max_examples=10)
    @given(records(m.Uneven))
    def check(record):
        assert through_json(record) == record

    check()
    with pytest.raises(AssertionError, match=r"Uneven\.ragged\[0\]: "):
        assert_close(example(m.Uneven), example(m.Uneven, seed=1))


def test_a_training_state_comes_back(m):
    params = {"w": jnp.ones((2, 2))}
    tree = [params, optax.adam(0.1).init(params), jax.random.key(1)]
    state = m.State(tree, jax.random.split(jax.random.key(0)))
    assert through_json(state) == state
    assert_close(through_json(state), state)
    with pytest.raises(AssertionError, match=r"State\.key: "):
        assert_close(state.replace(key=state.key[::-1]), state)
    assert "cannot be read" not in [row[-1] for row in rows(state)]

    @flax.struct.dataclass
    class Foreign:
        x: jax.Array

    with pytest.raises(FieldTypeError, match=r"State\.tree\[0\]: .* no JSON form"):
        to_dict(m.State([Foreign(jnp.ones(1))]))


def test_tensors_without_values_are_shown_and_not_written(m):
    pair, seen = example(m.Pair), []

    def look(record):
        seen.append(rows(record)[0][1:])
        with pytest.raises(FieldTypeError, match=r"Pair\.x: "):
            to_dict(record)
        with pytest.raises(FieldTypeError, match=r"Pair\.x: "):
            assert_close(record, pair)

    jax.jit(lambda x: look(pair.replace(x=x)))(pair.x)
    tf.function(look, autograph=False)(extgen.to_framework(pair, "tensorflow"))
    look(pair.replace(x=torch.ones(3, device="meta")))
    deleted = jnp.ones(3)
    record = pair.replace(x=deleted)
    deleted.delete()
    look(record)
    assert seen == [
        ["float32", "(3,)", "jax", "traced"],
        ["float32", "(3,)", "tensorflow", "traced"],
        ["float32", "(3,)", "torch meta", "no values"],
        ["float32", "(3,)", "jax cpu:0", "cannot be read"],
    ]
    abstract = extgen.unchecked(pair, x=jax.ShapeDtypeStruct((3,), np.float32))
    assert rows(abstract)[0][1:] == ["float32", "(3,)", "", "no values"]
    needs_gradient = pair.replace(x=torch.ones(1, requires_grad=True))
    assert rows(needs_gradient)[0][-1] == "1"
