"""nest against the real `tf.nest`, dm-tree and JAX, on random structures."""

import collections
import typing

import jax
import numpy as np
import pytest
import tensorflow as tf
import torch
import tree
import wrapt
from flax import struct
from flax.core import FrozenDict
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorflow.python.trackable.data_structures import wrap_or_unwrap
from tensorflow.python.util import nest as tf_private

from extgen import nest, spec_of
from tests.nest_containers import STATE_STUB, STRUCTURES, Pair, Point, Row

seeded = settings(derandomize=True, max_examples=400, deadline=None)
brief = settings(seeded, max_examples=50)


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


@brief
@given(near_pairs())
def test_paths_up_to_and_traverse_as_in_dm_tree(pair):
    shallow, deep = pair
    if isinstance(ours := outcome(nest.flatten_with_path_up_to, *pair), str):
        assert ours == outcome(tree.flatten_with_path_up_to, *pair, check_types=False)
    args = shallow, show, deep
    if isinstance(ours := outcome(nest.map_structure_with_path_up_to, *args), str):
        assert ours == outcome(tree.map_structure_with_path_up_to, *args)

    def traversed(module, top_down):
        seen = []

        def visit(path, part):
            seen.append(show(path, part))
            return {str: module.MAP_TO_NONE, Row: 0}.get(type(part))

        return repr(module.traverse_with_path(visit, deep, top_down)), seen

    for top_down in (True, False):
        assert traversed(nest, top_down) == traversed(tree, top_down)


JAX_TREES = st.recursive(
    st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=3)
    | st.dictionaries(st.sampled_from("abc"), inner)
    | st.builds(Point, inner, inner),
    max_leaves=6,
)


def is_point(part):
    return isinstance(part, Point)


@brief
@given(JAX_TREES, JAX_TREES)
def test_reduce_broadcast_and_transpose_as_in_jax(outer, inner):
    whole = jax.tree.map(lambda a: jax.tree.map(lambda b: 10 * a + b, inner), outer)
    if nest.flatten(outer):  # otherwise JAX fails
        theirs = jax.tree.transpose(*map(jax.tree.structure, (outer, inner)), whole)
        assert nest.transpose(outer, inner, whole) == theirs
    for is_leaf in (None, is_point):
        for name, args in ("reduce", (show, outer, "")), ("broadcast", (outer, whole)):
            ours = getattr(nest, name)(*args, is_leaf=is_leaf)
            assert ours == getattr(jax.tree, name)(*args, is_leaf=is_leaf)


@struct.dataclass
class FlaxBox:
    tree: typing.Any
    label: str = struct.field(pytree_node=False, default="")


def test_is_leaf_and_prefixes_in_a_dynamic_field_as_in_jax(build):
    box = build(STATE_STUB).Box
    value = box({"a": FlaxBox([1, None, Point(2, 3)]), "b": FrozenDict(c=box(4))})
    assert nest.flatten(value.tree["a"]) == [value.tree["a"]]
    twin = FlaxBox({**value.tree, "b": FrozenDict(c=FlaxBox(4))})
    for is_leaf in (is_point, lambda p: p is None, lambda p: type(p) is list):
        assert nest.flatten(value, is_leaf=is_leaf) == jax.tree.leaves(twin, is_leaf)
    prefix = {"a": FlaxBox("x"), "b": "y"}
    theirs = jax.tree.broadcast(FlaxBox(prefix), twin)
    assert nest.flatten(nest.broadcast(box(prefix), value)) == jax.tree.leaves(theirs)
    with pytest.raises(ValueError, match=r"\.tree\['a'\]: the prefix has a FlaxBox"):
        nest.broadcast(box({**prefix, "a": FlaxBox("x", "other")}), value)


PROXIED = [{"b": 1, "a": (2, [3])}, (1, {"k": 2}), Point(1, (2, 3)), [1, (2, 3)]]


def wrapped(value):
    # TensorFlow decides once for each class whether it is a mapping.
    return type("Proxy", (wrapt.ObjectProxy,), {})(value)


def twice_wrapped(value):
    return wrapped(wrapped(value))


@pytest.mark.parametrize("wrap", [wrapped, twice_wrapped, wrap_or_unwrap])
@pytest.mark.parametrize("plain", PROXIED, ids=repr)
def test_a_proxy_is_its_container(wrap, plain):
    proxy, leaves = wrap(plain), nest.flatten(plain)
    assert nest.is_nested(proxy) and tf.nest.is_nested(proxy)
    assert nest.flatten(proxy) == leaves == tf.nest.flatten(proxy)
    seen = plain if wrap is twice_wrapped else proxy  # TensorFlow opens only one
    paths = tf_private.flatten_with_tuple_paths(seen)
    assert nest.flatten_with_path(proxy) == paths == nest.flatten_with_path(plain)
    assert nest.reduce(max, proxy) == max(leaves)
    for copy in (
        nest.pack_sequence_as(proxy, leaves),
        nest.map_structure(int, proxy),
        nest.map_structure(int, proxy, is_leaf=lambda _: False),
        nest.traverse(lambda _: None, proxy),
        nest.broadcast(plain, proxy),
        nest.transpose(0, proxy, plain),
    ):
        assert copy == plain and type(copy) is type(proxy)
    if wrap is wrap_or_unwrap:  # TensorFlow cannot rebuild all of the others
        assert tf.nest.map_structure(int, proxy) == plain
    for a, b in ((proxy, plain), (plain, proxy), (proxy, proxy)):
        nest.assert_same_structure(a, b)
        if seen is proxy:
            tf.nest.assert_same_structure(a, b)
        assert nest.flatten_up_to(a, b) == leaves
        assert nest.flatten_with_path_up_to(a, b) == paths
        assert nest.map_structure(max, a, b) == plain
        assert nest.map_structure_up_to(a, int, b) == plain
        assert nest.map_structure_with_path(lambda _, x, y: y, a, b) == plain
        assert nest.map_structure_with_path_up_to(a, lambda _, x: x, b) == plain
    for other in [*PROXIED, 0, [1]]:
        expected = outcome(tf.nest.assert_same_structure, plain, other)
        for second in (other, wrap(other)):
            assert outcome(nest.assert_same_structure, proxy, second) == expected


def test_other_proxies_are_leaves(build):
    record = build(STATE_STUB).Inner(1)
    for value in (1, "text", np.ones(2), record, spec_of(record)):
        proxy = wrapt.ObjectProxy(value)
        assert nest.flatten([wrapt.ObjectProxy([proxy])])[0] is proxy


def test_a_proxy_that_needs_more_than_its_container_is_not_rebuilt():
    class Labelled(wrapt.ObjectProxy):
        def __init__(self, wrapped, label):
            super().__init__(wrapped)

    with pytest.raises(TypeError, match="cannot rebuild a Labelled"):
        nest.map_structure(int, Labelled([1], "a"))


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
