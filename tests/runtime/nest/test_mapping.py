import collections
import functools

import pytest

from extgen import nest

MAPS = [
    nest.map_structure,
    nest.map_structure_with_path,
    functools.partial(nest.map_structure_up_to, [0]),
]


def gather(*values):
    return values


def test_values_pair_by_key_and_the_result_follows_the_first():
    first = collections.OrderedDict(b=1, a=2)
    result = nest.map_structure(gather, first, {"a": 20, "b": 10}, {"b": 0, "a": 0})
    assert repr(result) == repr(collections.OrderedDict(b=(1, 10, 0), a=(2, 20, 0)))


def test_check_types_is_passed_on():
    assert nest.map_structure(gather, [1], (2,), check_types=False) == [(1, 2)]
    with_path = nest.map_structure_with_path(gather, [1], (2,), check_types=False)
    assert with_path == [((0,), 1, 2)]
    assert nest.map_structure_up_to([0], gather, (2,), check_types=False) == [(2,)]


def test_nothing_is_called_unless_all_structures_match():
    calls = []
    with pytest.raises(ValueError, match="number 3 has a list of 2"):
        nest.map_structure(calls.append, [1, [2]], [1, [2]], [1, [2, 3]])
    assert calls == []


def test_map_up_to_hands_over_whole_subtrees():
    result = nest.map_structure_up_to(
        {"a": 0, "b": 0}, gather, {"a": [1, 2], "b": 3}, {"b": {}, "a": 4}
    )
    assert result == {"a": ([1, 2], 4), "b": (3, {})}


@pytest.mark.parametrize("function", MAPS)
def test_bad_calls(function):
    with pytest.raises(TypeError, match="func must be callable, got int 3"):
        function(3, [1])
    with pytest.raises(ValueError, match="at least one structure"):
        function(gather)
    with pytest.raises(ValueError, match="no keyword 'check_type'"):
        function(gather, [1], check_type=False)


@pytest.mark.parametrize("function", MAPS)
@pytest.mark.parametrize("error", [TypeError, StopIteration, RecursionError])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_functions_own_errors_pass_through(function, error, count):
    def fail(*_):
        raise error("mine")

    with pytest.raises(error, match=r"^mine$"):
        function(fail, *[[{"a": 1}]] * count)
