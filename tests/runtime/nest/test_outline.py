"""`is_leaf`, and records as shallow structures."""

from collections.abc import Mapping

import numpy as np
import pytest
from hypothesis import given, settings

from extgen import AnonymousRecord, ArraySpec, nest, pack, register_composite, spec_of
from tests.nest_containers import STRUCTURES, Point


def never(part):
    return False


def is_a(*classes):
    return lambda part: isinstance(part, classes)


def show(*values):
    return repr(values)


def assert_never_changes_nothing(value):
    leaves = range(len(nest.flatten(value)))
    for function, args in [
        (nest.flatten, [value]),
        (nest.flatten_with_path, [value]),
        (nest.flatten_up_to, [value, value]),
        (nest.pack_sequence_as, [value, leaves]),
        (nest.map_structure, [show, value, value]),
        (nest.map_structure, [lambda leaf: leaf, value]),
        (nest.map_structure_with_path, [show, value, value]),
        (nest.map_structure_up_to, [value, show, value]),
    ]:
        assert repr(function(*args, is_leaf=never)) == repr(function(*args))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(STRUCTURES)
def test_a_test_that_takes_nothing_changes_nothing_in_containers(structure):
    assert_never_changes_nothing(structure)


def test_nor_in_records_specs_and_composites(states, state):
    class Scaled:
        def __init__(self, unit, leaves):
            self.unit, self.leaves = unit, leaves

        def __repr__(self):
            return f"Scaled{vars(self)}"

    register_composite(Scaled, lambda s: (s.leaves, s.unit), Scaled, name="outline.S")
    scaled = Scaled("m", [np.ones(1)])
    anonymous = AnonymousRecord(z=np.ones(1), tag="t", a=(state.inner, 2))
    for value in (state, state.replace(spare=None), anonymous, pack(anonymous), scaled):
        assert_never_changes_nothing([value, states.Box(value)])
        assert_never_changes_nothing(spec_of(value))


def test_every_part_is_asked_about_once_and_static_values_never(state):
    asked, tree = [], state.tree
    nest.map_structure(show, state, state, is_leaf=asked.append)
    expected = [state, state.inner, state.inner.x, state.spare, state.spare.x]
    expected += [state.pair, state.pair[0], state.table, *map(state.table.get, "az")]
    expected += [tree, tree["b"], tree["b"].x, tree["w"], 7, tree["w"].x, 8, None]
    assert list(map(id, asked)) == list(map(id, expected))


def test_it_stops_at_any_part_of_a_record(states, state):
    def stops(*classes):
        found = nest.flatten_with_path(state, is_leaf=is_a(*classes))
        return [path for path, part in found if isinstance(part, classes)]

    assert stops(states.State) == [()]
    assert stops(states.Inner) == [("inner",), ("spare",), ("tree", "b")]
    assert stops(tuple) == [("pair",), ("tree", "w")]
    assert stops(Mapping) == [("table",), ("tree",)]
    assert stops(type(None)) == [("tree", "w", "x", 1)]
    specs = nest.flatten(spec_of(state), is_leaf=is_a(states.Inner.Spec))
    assert specs[:3] == [spec_of(state.inner), spec_of(state.spare), ArraySpec([], int)]


def test_parts_are_put_back_as_they_are_and_placeholders_are_leaves(states, state):
    is_part = is_a(states.Inner, tuple, Mapping)
    same = nest.map_structure(lambda part: part, state, is_leaf=is_part)
    assert same.validate() == state and same.tree is state.tree
    assert same.spare is state.spare
    for leaves in ("abcde", [None] * 4 + [0], [[1], [2], (3, 4, 5), {"k": 6}, 7]):
        marked = nest.pack_sequence_as(state, list(leaves), is_leaf=is_part)
        assert nest.flatten(marked) == nest.flatten(list(leaves))
        assert nest.flatten(marked, is_leaf=never) == nest.flatten(marked)
        with pytest.raises(TypeError, match=r"State\.inner"):
            marked.validate()
    with pytest.raises(ValueError, match="has 5 leaves, but flat_sequence has 1"):
        nest.pack_sequence_as(state, [1], is_leaf=is_part)


def test_the_first_structure_decides(states):
    def pair(*structures):
        return nest.map_structure(lambda *p: p, *structures, is_leaf=is_a(list))

    assert pair({"a": [1]}, {"a": {"b": 2}}) == {"a": ([1], {"b": 2})}
    assert pair({"a": 1}, {"a": [2]}) == {"a": (1, [2])}
    assert pair(states.Box([1]), states.Box(None)).tree == ([1], None)
    with pytest.raises(ValueError, match=r"\.tree\['a'\]: .* leaf .* number 3 has a t"):
        pair(*[states.Box({"a": part}) for part in (1, 2, (3,))])
    nest.assert_same_structure([(1, 2)], [(1,)], is_leaf=is_a(tuple))


def test_the_other_functions():
    is_list = is_a(list)
    assert nest.is_nested((), is_leaf=is_list)
    assert not nest.is_sequence([], is_leaf=is_list)
    flat = nest.flatten_dict_items({("a", "b"): ([1, 2], 3)}, is_leaf=is_list)
    assert flat == {"a": [1, 2], "b": 3}
    assert nest.flatten_up_to(([0],), (5,), is_leaf=is_list) == [5]
    assert nest.map_structure_up_to(([0],), str, (5,), is_leaf=is_list) == ("5",)
    with pytest.raises(TypeError, match="is_leaf must be a function"):
        nest.flatten([], is_leaf=True)


def test_a_cycle_below_a_leaf_is_not_met(states):
    cycle = []
    cycle.append(cycle)
    assert nest.flatten(states.Box((cycle,)), is_leaf=is_a(list))[0] is cycle


def test_a_record_as_the_shallow_structure(states, state):
    is_part = is_a(states.Inner, Point, tuple)
    shallow = nest.map_structure(lambda _: 0, state, is_leaf=is_part)
    parts = [state.inner, state.spare, state.pair, 4, 5, *map(state.tree.get, "bw")]
    assert nest.flatten_up_to(shallow, state) == parts
    assert nest.flatten_with_path_up_to([shallow], [state])[-1] == (
        (0, "tree", "w"),
        parts[-1],
    )
    assert nest.map_structure_up_to(shallow, type, state).inner is states.Inner
    assert nest.flatten_up_to(shallow, spec_of(state))[0] == spec_of(state.inner)
    assert nest.flatten_up_to(states.Box(0), states.Box(None)) == [None]
    with pytest.raises(ValueError, match=r"structure\.inner: the first has a leaf"):
        nest.assert_same_structure(shallow, state)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spare": None}, r"\.spare: the shallow one has a Inner, but .* None"),
        ({"pair": (3, 8)}, r"\.pair\[1\]: the shallow one has 7, but the input has 8"),
        ({"table": {}}, r"\.table: .* keys \[\]"),
        ({"tree": {"b": 0}}, r"\.tree: .* has a dict with keys \['b'\]"),
        ({"tree": 1}, r"\.tree: .* the input has a leaf \(int 1\)"),
    ],
)
def test_all_else_in_a_shallow_record_must_agree(state, changes, message):
    for is_leaf in (None, never):
        with pytest.raises(ValueError, match=message):
            nest.flatten_up_to(state, state.replace(**changes), is_leaf=is_leaf)


def test_a_path_map_up_to_needs_only_the_shallow_paths():
    shallow, deep = {"a": [0]}, {"a": ([1], 2), "b": 3}
    mapped = nest.map_structure_with_path_up_to(shallow, lambda *args: args, deep)
    assert mapped == {"a": [(("a", 0), [1])]}
    with pytest.raises(ValueError, match="the input has the key 'b'"):
        nest.map_structure_with_path_up_to(shallow, show, deep, check_types=True)
    with pytest.raises(ValueError, match=r"\['a'\]: .* the key 0, but input 2"):
        nest.map_structure_with_path_up_to(shallow, pytest.fail, deep, {"a": []})
