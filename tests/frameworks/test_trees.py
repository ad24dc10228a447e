"""Every walker agrees about random trees in a `Dynamic` field."""

import collections
import copy
import dataclasses
import itertools
import pickle
import random
from typing import Any, NamedTuple

import attrs
import flax
import jax
import keras
import numpy as np
import optree
import pytest
import tensorflow as tf
import torch
from dask.base import tokenize
from torch.utils import _pytree as pytree

import extgen
from extgen import nest

STUB = """
from extgen import Dynamic, RecordStub, Shape
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Holder(RecordStub, batchable=True):
    anchor: Annotated[NDArray[np.float32], Shape()]
    tree: Annotated[Any, Dynamic]
"""


@flax.struct.dataclass
class FlaxHolder:
    anchor: Any
    tree: Any


class Pair(NamedTuple):
    second: Any
    first: Any


@attrs.define
class Layer:
    weight: Any


@flax.struct.dataclass
class JaxNode:
    value: Any
    label: str = flax.struct.field(pytree_node=False, default="j")


@dataclasses.dataclass
class TorchNode:
    value: Any


pytree.register_dataclass(TorchNode, serialized_type_name="tests.TorchNode")

PLAIN = ["dict", "list", "tuple", "record"]
KNOWN_TO_JAX = [*PLAIN, "namedtuple", "jax", "frozen"]
ALL = [*KNOWN_TO_JAX, "attrs", "torch", "ordered"]


@pytest.fixture(scope="module")
def Holder(build_once):
    for framework in ("jax", "torch", "keras", "optree"):
        extgen.enable(framework)
    return build_once(STUB).Holder


def random_record(cls, seed, sorts):
    """A record, and the number in each of its leaves, in the order that is promised."""
    rng, counter, order = random.Random(seed), itertools.count(1), []

    def array():
        order.append(next(counter))
        return np.full(rng.choice([(), (2,), (1, 3)]), order[-1], np.float32)

    def record(depth):
        order.append(next(counter))
        return cls(np.array(order[-1], np.float32), grow(depth))

    def grow(depth):
        if depth == 0 or rng.random() < 0.15:
            sort = rng.choice(["array", "array", int, float, None])
            if sort in (int, float):
                order.append(next(counter))
                return sort(order[-1])
            return sort and array()
        sort = rng.choice(sorts)
        if sort == "record":
            return record(depth - 1)
        if sort in ("attrs", "jax", "torch"):
            return {"attrs": Layer, "jax": JaxNode, "torch": TorchNode}[sort](
                grow(depth - 1)
            )
        items = [
            grow(depth - 1)
            for _ in range(2 if sort == "namedtuple" else rng.randrange(4))
        ]
        if sort in ("list", "tuple", "namedtuple"):
            return {"list": list, "tuple": tuple, "namedtuple": Pair._make}[sort](items)
        pairs = list(zip("abc", items, strict=False))
        rng.shuffle(pairs)
        return {
            "dict": dict,
            "ordered": collections.OrderedDict,
            "frozen": flax.core.FrozenDict,
        }[sort](dict(pairs))

    return record(4), order


def numbers(leaves):
    return [int(np.asarray(leaf).flat[0]) for leaf in leaves]


def arrays_in(record):
    return [x for x in record.flatten()[0] if not isinstance(x, int | float)]


FLATTENERS = {
    "flatten": lambda r: r.flatten()[0],
    "nest": nest.flatten,
    "nest with paths": lambda r: [x for _, x in nest.flatten_with_path(r)],
    "spec": lambda r: extgen.spec_of(r).to_components(r),
    "torch": pytree.tree_leaves,
    "torch with paths": lambda r: [x for _, x in pytree.tree_leaves_with_path(r)],
    "optree": lambda r: optree.tree_leaves(r, namespace="extgen"),
    "keras": keras.tree.flatten,
    "tensorflow": tf.nest.flatten,
}
REBUILDERS = {
    "nest": lambda r: nest.map_structure(copy.copy, r),
    "torch": lambda r: pytree.tree_map(copy.copy, r),
    "optree": lambda r: optree.tree_map(copy.copy, r, namespace="extgen"),
    "keras": lambda r: keras.tree.map_structure(copy.copy, r),
    "tensorflow": lambda r: tf.nest.map_structure(copy.copy, r),
    "pickle": lambda r: pickle.loads(pickle.dumps(r)),
    "pack": lambda r: extgen.unpack(extgen.pack(r)),
    "torch and back": lambda r: extgen.to_framework(
        extgen.to_framework(r, "torch"), "numpy"
    ),
}


@pytest.mark.parametrize("seed", range(60))
def test_every_walker_finds_the_same_leaves(Holder, seed):
    record, order = random_record(Holder, seed, ALL)
    for name, flatten in FLATTENERS.items():
        assert numbers(flatten(record)) == order, name
    for name, rebuild in REBUILDERS.items():
        again = rebuild(record)
        assert again == record and numbers(again.flatten()[0]) == order, name
    assert extgen.spec_of(pickle.loads(pickle.dumps(record))) == pickle.loads(
        pickle.dumps(extgen.spec_of(record))
    )
    assert tokenize(record) == tokenize(copy.deepcopy(record))

    batch = extgen.stack([record, nest.map_structure(lambda x: x + 1, record)])
    assert numbers(batch[1].flatten()[0]) == [number + 1 for number in order]

    converted = extgen.to_framework([record.tree], "jax")[0]
    assert all(isinstance(x, jax.Array) for x in arrays_in(Holder(0, converted))[1:])


@pytest.mark.parametrize("seed", range(20))
def test_each_leaf_counts(Holder, seed):
    record, order = random_record(Holder, seed, ALL)
    leaves, static = record.flatten()
    assert not extgen.is_traced(record)
    for position in range(len(order)):
        for other in (leaves[position] + 1, torch.empty(1, device="meta")):
            changed = Holder.unflatten(
                static, [*leaves[:position], other, *leaves[position + 1 :]]
            )
            if isinstance(other, torch.Tensor):
                assert extgen.is_traced(changed)
                assert extgen.is_traced(changed.tree) == (position > 0)
            else:
                assert changed != record and tokenize(changed) != tokenize(record)


@pytest.mark.parametrize("seed", range(40))
def test_jax_sees_what_it_sees_in_a_flax_class(Holder, seed):
    for sorts in (ALL, KNOWN_TO_JAX):
        record, order = random_record(Holder, seed, sorts)
        twin, _ = random_record(FlaxHolder, seed, sorts)
        ours, theirs = (jax.tree.leaves_with_path(each) for each in (record, twin))
        assert [path for path, _ in ours] == [path for path, _ in theirs]
        assert [type(x) for _, x in ours] == [type(x) for _, x in theirs]
    assert numbers([x for _, x in ours]) == numbers([x for _, x in theirs]) == order
    assert jax.tree.map(copy.copy, record) == record


@pytest.mark.parametrize("seed", range(40))
def test_files(Holder, seed):
    record, _ = random_record(Holder, seed, [*PLAIN, "ordered"])
    assert repr(extgen.loads(extgen.dumps(record))) == repr(record)
    spec = extgen.spec_of(record)
    assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec


def test_an_attrs_object_outside_a_record():
    converted = extgen.to_framework(Layer(jax.numpy.ones(2)), "numpy")
    assert type(converted.weight) is np.ndarray
    seen = []
    jax.jit(lambda x: seen.append(extgen.is_traced(Layer(x))))(1.0)
    assert seen == [True]


def test_a_class_that_is_registered_after_it_was_a_leaf(Holder):
    late = dataclasses.make_dataclass("Late", ["value"])
    record = Holder(0, late(1))
    assert record.flatten()[0][1] is record.tree
    jax.tree_util.register_dataclass(late, ["value"], [])
    assert record.flatten()[0][1] == 1


def torch_record(Holder):
    tree = {"z": [torch.ones(2), None], "a": Pair(torch.ones(2), {"k": torch.ones(2)})}
    return Holder(torch.ones(2), tree)


class Double(torch.nn.Module):
    def forward(self, record):
        tree = {**record.tree, "z": [2 * record.tree["z"][0], None]}
        return record.replace(tree=tree)


def test_torch_transforms(Holder, tmp_path):
    record = torch_record(Holder)
    expected = Double()(record)
    assert torch.vmap(Double())(record) == expected
    assert torch.compile(Double(), fullgraph=True, backend="eager")(record) == expected
    for strict in (True, False):
        program = torch.export.export(Double(), (record,), strict=strict)
        assert program.module()(record) == expected
    program.example_inputs = None
    torch.export.save(program, tmp_path / "double.pt2")
    assert torch.export.load(tmp_path / "double.pt2").module()(record) == expected


def test_flattening_and_indexing_under_torch_compile(Holder):
    def function(record):
        assert extgen.is_traced(record)
        leaves, static = record.flatten()
        return Holder.unflatten(static, [2 * leaf for leaf in leaves])[0]

    record = Holder(torch.ones(2), {"z": [torch.ones(2), None], "a": torch.ones(2, 3)})
    result = torch.compile(function, fullgraph=True, backend="eager")(record)
    assert result == nest.map_structure(lambda x: 2 * x, record)[0]


def test_tensorflow_functions_and_data(Holder):
    record = extgen.to_framework(
        Holder([1, 2], {"a": [np.ones((2, 3)), None]}), "tensorflow"
    )
    doubled = tf.function(lambda r: tf.nest.map_structure(lambda x: 2 * x, r))(record)
    assert doubled == nest.map_structure(lambda x: 2 * x, record)
    assert next(iter(tf.data.Dataset.from_tensor_slices(record).batch(2))) == record
