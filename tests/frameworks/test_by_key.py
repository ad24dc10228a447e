"""Frameworks that know mappings still give a `by_key` record back whole."""

import jax
import numpy as np
import pytest
import torch
import tree
from torch.utils import _pytree as torch_trees
from torch.utils.data import DataLoader, default_convert


@pytest.fixture(scope="module")
def step(build_once):
    stub = """
        class Step(RecordStub, by_key=True):
            reward: np.ndarray
            info: Annotated[Any, extgen.Dynamic]
            action: np.ndarray
    """
    module = build_once(stub, frameworks=("jax", "torch"))
    return module.Step(np.array([0.5]), {"k": np.array([7])}, np.array([3]))


def test_leaves_go_as_a_dicts_do(step):
    expected = jax.tree.leaves(dict(step))
    assert jax.tree.leaves(step) == torch_trees.tree_leaves(step) == expected
    paths = [jax.tree_util.keystr(p) for p, _ in jax.tree.leaves_with_path(step)]
    assert paths == [".action", ".info['k']", ".reward"]


@pytest.mark.parametrize(
    "through",
    [
        jax.jit(lambda step: step),
        lambda step: torch_trees.tree_map(torch.as_tensor, step),
        lambda step: tree.map_structure(np.copy, step),
        default_convert,
    ],
)
def test_it_comes_back_as_a_record(step, through):
    result = through(step)
    assert type(result) is type(step)
    assert [leaf.item() for leaf in result.flatten()[0]] == [3, 7, 0.5]


def test_a_loader_neither_nests_it_in_its_one_field_nor_makes_it_a_dict(build):
    module = build("""
        class Obs(RecordStub, by_key=True):
            x: np.ndarray

        class State(RecordStub, by_key=True):
            params: Annotated[Any, extgen.Dynamic]
    """)
    (loaded,) = DataLoader([module.Obs(np.ones(2))], batch_size=None)
    assert type(loaded) is module.Obs and torch.is_tensor(loaded.x)
    with pytest.raises(ValueError, match="kw_only"):
        default_convert(module.State(np.ones(2)))
