import operator

import numpy as np
import pytest

from extgen import nest
from tests.nest_containers import Point


def test_reduce(state):
    assert nest.reduce(operator.add, state) == 36
    assert nest.reduce(operator.add, {"b": "c", "a": ["b"]}, "a") == "abc"
    assert nest.reduce(operator.add, [], None) is None
    assert nest.reduce(max, ([1], [0, 5]), is_leaf=lambda p: type(p) is list) == [1]
    with pytest.raises(TypeError, match="no leaves to reduce; pass `initial`"):
        nest.reduce(operator.add, [])


def test_broadcast_over_a_record(states, state):
    assert nest.flatten(nest.broadcast("x", state)) == ["x"] * 8
    prefix = nest.pack_sequence_as(state, [*"isptd"], is_leaf=lambda p: p is not state)
    whole = nest.broadcast(prefix, state)
    assert "".join(nest.flatten(whole)) == "ispttddd"
    assert whole.pair == ("p", 7) and whole.tree["w"] == Point("d", ["d", None])
    nest.assert_same_structure(whole, state)
    assert nest.broadcast(states.Box(1), states.Box(None)).tree is None


def test_broadcast_repeats_a_whole_part_and_names_a_mismatch(states):
    axes = nest.broadcast([(0, 1)], [{"a": 1}], is_leaf=lambda p: type(p) is tuple)
    assert axes == [{"a": (0, 1)}]
    with pytest.raises(ValueError, match=r"\[0\]\.tree: the prefix has a list of 1, "):
        nest.broadcast([states.Box([0])], [states.Box([1, 2])])


def test_transpose_between_a_list_of_records_and_a_record_of_lists(state):
    records = [state, nest.map_structure(np.negative, state)]
    columns = nest.transpose([0, 0], state, records)
    assert columns.inner.x == [1, -1] and columns.tree["w"].y == [7, -7]
    assert nest.transpose(state, [0, 0], columns) == records


def test_transpose_moves_parts_whole_and_takes_empty_examples():
    assert nest.transpose({"a": 0}, (0, 0), {"a": ([1], 2)}) == ({"a": [1]}, {"a": 2})
    assert nest.transpose([], (0, 0), []) == ([], [])
    assert nest.transpose([0], (), [()]) == ()


def test_transpose_names_a_mismatch():
    with pytest.raises(ValueError, match=r"structure\[1\]\['k'\]: `inner` has a tuple"):
        nest.transpose([0, 0], {"k": (0,)}, [{"k": (1,)}, {"k": (1, 2)}])
    with pytest.raises(ValueError, match="at structure: `outer` has a list of 2"):
        nest.transpose([0, 0], (0,), [(1,)])
