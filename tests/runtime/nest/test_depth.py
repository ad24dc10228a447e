import itertools
from collections.abc import Sequence

import pytest

from extgen import nest

WALKS = [
    nest.flatten,
    nest.flatten_with_path,
    lambda s: nest.pack_sequence_as(s, range(10**5)),
    lambda s: nest.map_structure(id, s),
    lambda s: nest.map_structure(max, s, s),
    lambda s: nest.map_structure_with_path(lambda *_: 0, s),
    lambda s: nest.map_structure_up_to(s, id, s),
    lambda s: nest.assert_same_structure(s, s),
    lambda s: nest.flatten_up_to(s, s),
    lambda s: nest.flatten(s, is_leaf=callable),
    lambda s: nest.map_structure(max, s, s, is_leaf=callable),
    lambda s: nest.flatten_with_path_up_to(s, s),
    lambda s: nest.map_structure_with_path_up_to(s, max, s),
    lambda s: nest.traverse(lambda _: None, s),
    lambda s: nest.traverse_with_path(lambda *_: None, s, top_down=False),
    lambda s: nest.reduce(max, s),
    lambda s: nest.broadcast(0, s),
    lambda s: nest.transpose(s, 0, s),
    lambda s: nest.transpose(0, s, s),
]


def nested(depth):
    structure = 0
    for wrap in itertools.islice(itertools.cycle("ld"), depth):
        structure = [structure] if wrap == "l" else {"k": structure}
    return structure


@pytest.mark.parametrize("walk", WALKS)
def test_a_cycle_is_named(walk):
    inner = [1]
    inner.append({"back": inner})
    with pytest.raises(ValueError) as caught:
        walk({"a": 0, "b": inner})
    assert str(caught.value) == (
        "the structure has a cycle: structure['b'][1]['back'] is structure['b']"
    )


@pytest.mark.parametrize("walk", WALKS)
def test_a_cycle_through_a_record_is_named(walk, states):
    box = states.Box([])
    box.tree.append(box)
    with pytest.raises(ValueError, match=r"has a cycle: .*\.tree"):
        walk(box)


@pytest.mark.parametrize("walk", WALKS)
def test_excessive_depth(walk):
    with pytest.raises(ValueError, match="nested too deeply"):
        walk(nested(5000))


def test_a_sequence_that_makes_new_levels_for_ever():
    class Endless(Sequence):
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return [Endless()][index]

    with pytest.raises(ValueError, match="nested too deeply"):
        nest.flatten(Endless())


def test_hundreds_of_levels_and_shared_parts_are_fine():
    assert nest.flatten(nest.map_structure(max, nested(500), nested(500))) == [0]
    shared = [1]
    assert nest.flatten([shared, shared]) == [1, 1]


def test_a_runaway_function_is_not_blamed_on_the_structure():
    def runaway(leaf):
        return runaway(leaf)

    shared = [1]
    with pytest.raises(RecursionError):
        nest.map_structure(runaway, [shared, shared])
