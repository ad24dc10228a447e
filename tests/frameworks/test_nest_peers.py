"""nest against the real `tf.nest` and dm-tree, on random structures."""

import collections
import typing

import jax
import numpy as np
import tensorflow as tf
import torch
import tree
from flax.core import FrozenDict
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorflow.python.util import nest as tf_private

from extgen import nest
from tests.nest_containers import STRUCTURES, Pair, Point, Row

seeded = settings(derandomize=True, max_examples=400, deadline=None)


def outcome(function, *args, **kwargs):
    try:
        return repr(function(*args, **kwargs))
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError


def show(*values):
    return repr(values)


@st.composite
def near_pairs(draw):
    """A structure, and a copy of it in which a few parts may have changed."""

    def vary(node):
        roll = draw(st.integers(0, 11))
        if roll == 11:
            return draw(STRUCTURES)
        if isinstance(node, dict):
            items = {key: vary(node[key]) for key in reversed(node)}
            return {**items, "e": 0} if roll == 10 else items
        if isinstance(node, Point):
            return Point(vary(node.y), vary(node.x))
        if isinstance(node, Pair):
            return Pair(vary(node.second), vary(node.first))
        if isinstance(node, list | tuple | collections.deque):
            items = [vary(item) for item in node] + [0] * (roll == 10)
            return {9: tuple, 8: Row}.get(roll, type(node))(items)
        return "other"

    first = draw(STRUCTURES)
    return first, vary(first)


@seeded
@given(STRUCTURES)
def test_one_structure(structure):
    leaves = nest.flatten(structure)
    assert repr(leaves) == repr(tf.nest.flatten(structure))
    assert repr(leaves) == repr(tree.flatten(structure))
    assert nest.flatten_with_path(structure) == tree.flatten_with_path(structure)
    assert nest.is_nested(structure) == tf.nest.is_nested(structure)
    assert outcome(nest.map_structure_with_path, show, structure) == outcome(
        tree.map_structure_with_path, show, structure
    )
    for count in (len(leaves) - 1, len(leaves), len(leaves) + 1):
        args = structure, list(range(count))
        ours = outcome(nest.pack_sequence_as, *args)
        assert ours == outcome(tf.nest.pack_sequence_as, *args)
        assert ours == outcome(tree.unflatten_as, *args)


@seeded
@given(near_pairs())
def test_two_structures(pair):
    ours = outcome(nest.assert_same_structure, *pair)
    assert ours == outcome(tf.nest.assert_same_structure, *pair)
    assert ours == outcome(tree.assert_same_structure, *pair)
    mapped = outcome(nest.map_structure, show, *pair)
    assert mapped == outcome(tf.nest.map_structure, show, *pair)


@seeded
@given(near_pairs())
def test_without_check_types_we_differ_only_by_comparing_keys(pair):
    try:
        nest.assert_same_structure(*pair, check_types=False)
    except ValueError as error:
        theirs = outcome(tf.nest.assert_same_structure, *pair, check_types=False)
        assert theirs is ValueError or " key" in str(error)
    else:
        tf.nest.assert_same_structure(*pair, check_types=False)


@seeded
@given(near_pairs())
def test_up_to(pair):
    shallow, deep = pair
    ours = outcome(nest.flatten_up_to, shallow, deep)
    if "Pair" in repr(shallow):  # TensorFlow fails on attrs templates
        if isinstance(ours, str):
            assert ours == outcome(tree.flatten_up_to, shallow, deep, check_types=False)
        return
    try:
        assert ours == outcome(tf_private.flatten_up_to, shallow, deep)
        assert outcome(nest.map_structure_up_to, shallow, show, deep) == outcome(
            tf_private.map_structure_up_to, shallow, show, deep
        )
    except KeyError:  # TensorFlow's answer to a tuple over a named tuple
        assert ours is TypeError


def test_tensors_are_leaves():
    tensors = [np.ones(2), jax.numpy.ones(2), torch.ones(2), tf.ones(2)]
    assert list(map(id, nest.flatten(tensors))) == list(map(id, tensors))


def test_the_frameworks_own_containers_keep_their_class():
    frozen = nest.map_structure(lambda x: x + 1, FrozenDict({"a": {"b": 1}}))
    assert frozen == FrozenDict({"a": {"b": 2}})
    largest = torch.tensor([1.0, 3.0]).max(0)
    result = nest.map_structure(lambda x: x + 1, largest)
    assert type(result) is type(largest) and result.values == 4


def test_nest_runs_inside_torch_compile():
    @torch.compile(fullgraph=True, backend="eager")
    def step(params):
        return nest.map_structure(lambda a, b: a + b, params, params)

    result = step({"w": torch.ones(2), "rest": [torch.zeros(1)]})
    assert result["w"].tolist() == [2, 2] and result["rest"][0].tolist() == [0]


def test_a_record_flattens_as_an_extension_type_does(build):
    class Theirs(tf.experimental.ExtensionType):
        second: tf.Tensor
        name: str
        parts: typing.Mapping[str, tf.Tensor]
        absent: typing.Optional[tf.Tensor]  # noqa: UP045 - TensorFlow refuses `|`
        first: tuple[tf.Tensor, ...]

    module = build("""
        class Ours(RecordStub):
            second: np.ndarray
            name: str
            parts: Mapping[str, np.ndarray]
            absent: np.ndarray | None
            first: tuple[np.ndarray, ...]
        """)
    values = 1, "name", {"z": 2, "a": 3}, None, (4, 5)
    theirs = tf.nest.flatten(Theirs(*values), expand_composites=True)
    assert list(map(int, nest.flatten(module.Ours(*values)))) == list(map(int, theirs))
