"""What JAX and PyTorch stored about records under release 0.1 still opens."""

import pickle

import jax
import pytest
import torch

import extgen
from extgen import nest
from tests.compat.stored_paths import FOLDER, STUBS, with_every_container


@pytest.fixture(scope="module")
def record(build_stored):
    extgen.enable("jax")
    extgen.enable("torch")
    return with_every_container(build_stored(STUBS))


def test_a_pickled_tree_definition(record):
    stored = pickle.loads((FOLDER / "treedef.pickle").read_bytes())
    leaves, current = jax.tree.flatten(record)
    assert stored == current
    assert stored.unflatten(leaves) == record


def test_a_saved_export(record):
    program = torch.export.load(FOLDER / "double.pt2").module()
    result = program(extgen.to_framework(record, "torch"))
    assert result == nest.map_structure(lambda a: a + a, record)
