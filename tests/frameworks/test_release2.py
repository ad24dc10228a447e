"""The datasets of release 0.2, and what frameworks stored of its records, open whole."""

import json
import pickle
import re
from fractions import Fraction
from ipaddress import ip_address

import flax.struct
import jax
import jax.numpy as jnp
import keras
import optree
import pytest
import tensorflow as tf
import torch

import extgen
from extgen import nest
from extgen.tables import Dataset
from extgen.tensorflow import from_extension_type, to_extension_type
from tests.compat import release2_values as values
from tests.compat.release2_values import FOLDER, pickles, unpickled
from tests.stored_samples import assert_identical


@pytest.fixture(scope="module")
def m(build_stored):
    for framework in ("jax", "torch", "keras", "optree"):
        extgen.enable(framework)
    return build_stored(FOLDER)


def doubled(record):
    return nest.map_structure(lambda a: a + a, record)


@pytest.mark.parametrize("format", ["arrow", "parquet"])
@pytest.mark.parametrize("name", ["photos", "scenes"])
def test_a_dataset(m, name, format):
    expected = values.rows(m)[name]
    for cls in (None, type(expected[0])):
        dataset = Dataset(FOLDER / f"{name}_{format}", cls)
        dataset.verify()
        assert [len(shard) for shard in dataset.shards] == [2, 2, 2]
        assert_identical(list(dataset), expected)


@pytest.mark.parametrize("name", pickles("datasets"))
def test_a_pickled_dataset(m, name):
    data = values.with_folder(pickles("datasets")[name], "/stored", str(FOLDER))
    photos, scenes = values.rows(m).values()
    expected = {
        "arrow": photos,
        "parquet, no class": scenes,
        "slice": photos[5:0:-2],
        "shard": scenes[2:4],
        "table": scenes,
    }[name]
    dataset = pickle.loads(data)
    assert isinstance(dataset, Dataset)
    dataset.verify()
    assert_identical(list(dataset), expected)
    assert_identical(list(pickle.loads(pickle.dumps(dataset))), expected)
    if name == "arrow":
        assert dataset.take([5, 0]) == extgen.stack([photos[5], photos[0]])


@pytest.mark.parametrize("name", pickles("jax_trees"))
def test_a_pickled_tree_definition(m, name):
    record = values.records(m)[name]
    leaves, current = jax.tree.flatten(record)
    stored = unpickled("jax_trees", name)
    assert stored.unflatten(leaves) == record
    assert stored == current


@pytest.mark.parametrize("name", pickles("optree_trees"))
def test_a_pickled_optree_spec(m, name):
    record = values.records(m)[name]
    leaves = optree.tree_leaves(record, namespace="extgen")
    assert unpickled("optree_trees", name).unflatten(leaves) == record


def test_the_trees_of_a_jax_export(m):
    exported = jax.export.deserialize(bytearray((FOLDER / "jax.export").read_bytes()))
    record = values.scene(m)
    leaves = jax.tree.leaves(record)
    assert exported.in_tree.unflatten(leaves) == ((record,), {})
    assert exported.out_tree.unflatten(leaves) == record


def test_a_saved_export(m):
    program = torch.export.load(FOLDER / "double.pt2").module()
    given = (values.scene(m), values.photo(m, 1))
    assert program(*extgen.to_framework(given, "torch")) == doubled(given)


def test_what_torch_saved(m):
    found = torch.load(FOLDER / "records.pt", weights_only=True)
    assert list(found) == ["sample", "batch", "scene", "anonymous"]
    for name, record in found.items():
        assert record == values.records(m)[name]
        assert all(isinstance(leaf, torch.Tensor) for leaf in nest.flatten(record))


def test_a_keras_config(m):
    config = json.loads((FOLDER / "keras.json").read_text())
    assert keras.saving.deserialize_keras_object(config) == values.scene(m)


def test_a_saved_model(m):
    for cls in (m.Scene, m.Point):
        to_extension_type(cls)
    loaded = tf.saved_model.load(str(FOLDER / "saved_model"))
    record = values.scene(m)
    assert from_extension_type(loaded.double(record)) == doubled(record)


def test_static_data_that_had_only_its_types_name():
    @flax.struct.dataclass
    class State:
        w: object
        rate: object = flax.struct.field(pytree_node=False)
        rules: object = flax.struct.field(pytree_node=False)

    path = FOLDER / "named_statics.safetensors"
    like = State(jnp.zeros(1), Fraction(1, 3), (re.compile("a"), ip_address("::1")))
    assert extgen.load(path, like=like).w.tolist() == [1]
    with pytest.raises(extgen.FieldTypeError, match=r"had .*<Fraction>"):
        extgen.load(path, like=like.replace(rate=0.5))
