"""A guard or a rule that holds for NumPy holds for every framework."""

import functools

import jax
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch

import extgen
from extgen import ArraySpec, FieldTypeError, ShapeError, nest, to_framework

STUB = """
class Pair(RecordStub, batchable=True):
    a: Annotated[NDArray[np.float32], Shape()]
    b: Annotated[NDArray[np.float32], Shape()]
    rate: float | None = None

    @functools.cached_property
    def total(self):
        return self.a.sum() + self.b.sum()

    @functools.cached_property
    def hidden(self):
        import jax
        scaled = jax.numpy.exp(self.a)
        return lambda: scaled

class FrozenPair(RecordStub, batchable=True, deep_freeze=True):
    pair: Pair

class Thawed(RecordStub, batchable=True):
    inner: FrozenPair

class Frozen(RecordStub, deep_freeze=True):
    pair: Pair
    rest: tuple[str, NDArray[np.float32]]
"""
every_framework = pytest.mark.parametrize(
    "framework", ["numpy", "jax", "torch", "tensorflow"]
)


@pytest.fixture(scope="module")
def m(build_once):
    for framework in ("jax", "torch"):
        extgen.enable(framework)
    return build_once(STUB)


def four(m, framework="numpy"):
    return to_framework(m.Pair([0, 1, 2, 3], [4, 5, 6, 7]), framework)


@pytest.mark.parametrize(
    "fields",
    [
        lambda t: (t[:-1], t[1:]),
        lambda t: (t[::2], t[2:5]),
        lambda t: (t[:-1].numpy(), t[1:]),
        lambda t: (t[:1].expand(3), t[2:]),
    ],
)
def test_assign_refuses_tensors_that_overlap(m, fields):
    whole = torch.arange(5.0)
    with pytest.raises(ValueError, match=r"Pair\.a.* share memory"):
        extgen.assign(m.Pair(*fields(whole)), 0, m.Pair(9, 9))
    assert whole.tolist() == [0, 1, 2, 3, 4]


def test_assign_takes_columns_of_one_tensor(m):
    whole = torch.zeros(2, 2)
    batch = m.Pair(whole[:, 0], whole[:, 1])
    viewer = m.Pair(*whole.numpy())
    assert batch.total == viewer.total == 0
    extgen.assign(batch, 1, m.Pair(1, 2))
    assert whole.tolist() == [[0, 0], [1, 2]] and batch.total == viewer.total == 3


def test_assign_refuses_the_tensors_of_a_frozen_record(m):
    frozen = m.FrozenPair(four(m, "torch"))
    for batch in (frozen, m.Thawed(frozen)):
        with pytest.raises(ValueError, match=r"pair\.a: .*`deep_freeze`"):
            extgen.assign(batch, 0, batch[1])
    assert frozen.pair == four(m)


@pytest.mark.parametrize(
    "array",
    [
        np.ones(1, np.float32)[::-1],
        np.ones((3, 1), np.float32)[:, ::-1],
        np.ones(1, "f4,u1")["f0"],
        np.ones(2, np.ulonglong),
    ],
)
def test_an_array_that_only_looks_plain_becomes_a_tensor(array):
    record = to_framework(extgen.AnonymousRecord(x=array), "torch")
    assert type(record.x) is torch.Tensor and record.x.tolist() == array.tolist()


def test_sparse_tensors(m):
    dense = four(m, "torch")
    sparse = dense.replace(b=dense.b.to_sparse())
    with pytest.raises(ValueError, match=r"Pair\.b: .* sparse"):
        extgen.assign(sparse, 0, m.Pair(9, 9))
    assert sparse == four(m)
    buffer = to_framework(extgen.zeros(m.Pair, 4), "torch")
    extgen.assign(buffer, slice(None), sparse)
    assert buffer == dense


def test_a_uint8_tensor_is_no_index_of_tensors(m):
    batch, index = four(m, "torch"), torch.tensor([1, 0, 1, 0], dtype=torch.uint8)
    for use in (lambda: batch[index], lambda: extgen.assign(batch, index, batch[0])):
        with pytest.raises(
            IndexError, match=r"ambiguous.*`\.bool\(\)` or its `\.long\(\)`"
        ):
            use()
    assert batch[index.bool()].a.tolist() == [0, 2]
    assert batch[index.long()].a.tolist() == [1, 0, 1, 0]


@every_framework
def test_each_guard(m, framework):
    batch = four(m, framework)
    wide = batch.unflatten(
        batch.flatten()[1], [to_framework(np.ones(4, np.int32), framework)] * 2
    )
    uneven = batch.unflatten(batch.flatten()[1], [batch.a, batch.b[:2]])
    buffer = extgen.zeros(m.Pair, 4)
    for error, call in [
        (IndexError, lambda: batch[[4]]),
        (IndexError, lambda: batch[np.ones(3, bool)]),
        (IndexError, lambda: batch[0, 0]),
        (IndexError, lambda: extgen.assign(buffer, 4, batch[0])),
        (ShapeError, lambda: uneven[:1]),
        (ShapeError, lambda: extgen.stack([batch, batch[:2]])),
        (ShapeError, lambda: extgen.reshape(batch, 3)),
        (ShapeError, lambda: extgen.assign(buffer, slice(3), batch)),
        (FieldTypeError, lambda: extgen.concat([batch, wide])),
        (ValueError, lambda: extgen.stack([batch, batch.replace(rate=0.5)])),
        (TypeError, lambda: np.concatenate([batch, batch])),
    ]:
        with pytest.raises(error, match="Pair"):
            call()
    assert buffer == extgen.zeros(m.Pair, 4)


def test_records_of_shapes_alone(m):
    in_jax = jax.eval_shape(lambda r: r, four(m))
    in_tensorflow = nest.map_structure(tf.TensorSpec.from_tensor, four(m, "tensorflow"))
    on_meta = nest.map_structure(lambda t: t.to("meta"), four(m, "torch"))
    for batch in (in_jax, in_tensorflow, on_meta):
        assert (batch.batch_shape, len(batch)) == ((4,), 4)
        assert extgen.spec_of(batch) == extgen.spec_of(four(m))
    assert extgen.spec_of(in_jax.a) == ArraySpec([4], np.float32)


TRANSFORMS = {"jax": jax.jit, "torch": torch.vmap, "tensorflow": tf.function}


@pytest.mark.parametrize("framework", TRANSFORMS)
def test_traced_records_cannot_be_compared(m, framework):
    with pytest.raises(TypeError, match=r"Pair\.a: traced values cannot be compared"):
        TRANSFORMS[framework](lambda a, b: a == b)(
            four(m, framework), four(m, framework)
        )


@pytest.mark.parametrize("framework", TRANSFORMS)
def test_a_tracer_for_a_static_field(m, framework):
    with pytest.raises(TypeError, match=r"Pair\.rate: .* declare it Dynamic"):
        TRANSFORMS[framework](lambda r: r.replace(rate=r.a))(four(m, framework))


def test_a_traced_value_is_not_cached(m):
    batch = four(m, "jax")
    assert jax.jit(lambda: batch.total + batch.hidden()[0])() == 29
    assert (batch.total, batch.hidden()[0]) == (28, 1)
    assert batch.total is batch.total and batch.hidden is batch.hidden

    in_torch = four(m, "torch")
    assert (
        torch.compile(lambda: in_torch.total, fullgraph=True, backend="eager")() == 28
    )
    assert in_torch.total == 28


def test_nor_does_a_users_own_descriptor_keep_a_traced_value(m):
    class once(functools.cached_property):
        pass

    class Own(m.Pair):
        doubled = once(lambda self: self.a * 2)

    batch = Own(**extgen.as_dict(four(m, "jax")))
    assert jax.jit(lambda: batch.doubled[1])() == 2
    assert batch.doubled[1] == 2 and batch.doubled is batch.doubled


def test_a_framework_rebuilds_a_frozen_record_frozen(m):
    record = m.Frozen(four(m), ("label", [1]))
    for tree_map in (jax.tree.map, torch.utils._pytree.tree_map, tf.nest.map_structure):
        again = tree_map(lambda a: a + 0, record)
        assert again == record
        assert not any(leaf.flags.writeable for leaf in nest.flatten(again))
    assert (
        jax.tree.map(lambda _: 0, record, is_leaf=lambda x: type(x) is m.Pair).pair == 0
    )


def test_a_data_frame_of_a_batch(m):
    with pytest.raises(TypeError, match=r"extgen\.as_dict\(batch\)"):
        pd.DataFrame(four(m))
    assert pd.DataFrame(extgen.as_dict(four(m)))["b"].tolist() == [4, 5, 6, 7]
