import collections
import types

import numpy as np
import pytest
from hypothesis import given, settings

from extgen import nest
from tests.nest_containers import STRUCTURES, Pair, Point


def test_none_is_a_leaf_and_empty_containers_have_none():
    assert nest.flatten([None, [], {}, ((),), 1]) == [None, 1]


def test_paths_are_plain_indexes_keys_and_field_names():
    found = nest.flatten_with_path({"k": [Point(1, Pair(2, 3))]})
    assert found == [
        (("k", 0, "y"), 1),
        (("k", 0, "x", "second"), 2),
        (("k", 0, "x", "first"), 3),
    ]
    assert {type(step) for path, _ in found for step in path} == {str, int}
    assert nest.flatten_with_path(5) == [((), 5)]


@pytest.mark.parametrize(
    ("structure", "flat", "message"),
    [
        ([0, {"a": 0}], [1], "has 2 leaves, but flat_sequence has 1"),
        ([0, {"a": 0}], [1, 2, None], "has 2 leaves, but flat_sequence has 3"),
        (0, [], "has 1 leaf, but flat_sequence has 0"),
        (0, [1, 2], "has 1 leaf, but flat_sequence has 2"),
        ([], [1], "has 0 leaves"),
    ],
)
def test_packing_a_wrong_count(structure, flat, message):
    with pytest.raises(ValueError, match=message):
        nest.pack_sequence_as(structure, flat)


@pytest.mark.parametrize(
    "flat", ["ab", b"ab", np.zeros(2), iter([1, 2]), {0: 1, 1: 2}, {1, 2}, Pair(1, 2)]
)
def test_packing_refuses_what_is_not_a_sequence(flat):
    with pytest.raises(TypeError, match="flat_sequence must be a list or a tuple"):
        nest.pack_sequence_as([0, 0], flat)


@pytest.mark.parametrize("flat", [(0, 1), range(2), collections.deque([0, 1])])
def test_packing_takes_any_sequence(flat):
    assert nest.pack_sequence_as({"b": 9, "a": 9}, flat) == {"a": 0, "b": 1}


def test_flat_items_are_not_descended_into():
    assert nest.pack_sequence_as((0, 0), [[1, 2], {}]) == ([1, 2], {})


def test_flatten_dict_items():
    items = {("z", ("b", "c")): [1, 2, (3,)], "a": [4, 5]}
    flat = nest.flatten_dict_items(types.MappingProxyType(items))
    assert list(flat.items()) == [("z", 1), ("b", 2), ("c", 3), ("a", [4, 5])]
    with pytest.raises(ValueError, match="has 2 leaves, but its value has 1"):
        nest.flatten_dict_items({("a", "b"): 1})
    with pytest.raises(ValueError, match="'a' comes twice"):
        nest.flatten_dict_items({("a", "b"): (1, 2), "a": 3})
    with pytest.raises(TypeError, match="takes a mapping"):
        nest.flatten_dict_items([("a", 1)])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(STRUCTURES)
def test_all_walks_agree(structure):
    leaves = nest.flatten(structure)
    assert repr(nest.pack_sequence_as(structure, leaves)) == repr(structure)
    assert [leaf for _, leaf in nest.flatten_with_path(structure)] == leaves
    assert nest.flatten_up_to(structure, structure) == leaves
    seen = []
    nest.assert_same_structure(structure, nest.map_structure(seen.append, structure))
    assert seen == leaves
    paths = nest.map_structure_with_path(lambda path, _: path, structure)
    expected = [path for path, _ in nest.flatten_with_path(structure)]
    assert nest.flatten_up_to(structure, paths) == expected
