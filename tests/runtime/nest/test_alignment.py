import collections

import attrs
import pytest

from extgen import nest
from tests.nest_containers import Pair, Point, Row

SamePoint = collections.namedtuple("Point", "y x")
SwappedPoint = collections.namedtuple("Point", "x y")
Place = collections.namedtuple("Place", "y x")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, "a"], [None, 2.5]),
        ({"a": 1, "b": [2]}, collections.OrderedDict(b=[0], a=0)),
        ([1], Row([2])),
        (Point(1, 2), SamePoint(3, 4)),
        (Pair(1, [2]), Pair(3, [4])),
    ],
)
def test_same_structures(a, b):
    assert nest.assert_same_structure(a, b) is None
    assert nest.assert_same_structure(b, a) is None
    assert len(nest.flatten_up_to(a, b)) == len(nest.flatten(a))


@pytest.mark.parametrize(
    ("a", "b", "error"),
    [
        (1, [1], ValueError),
        ([[1, 2], [3]], [[1], [2, 3]], ValueError),
        ([1, []], [1], ValueError),
        ({"a": 1}, {"b": 1}, ValueError),
        ({"a": 1}, {"a": 1, "b": 1}, ValueError),
        ([1], (1,), TypeError),
        ([1], (1, 2), TypeError),
        ({0: 1}, [1], TypeError),
        (Point(1, 2), (1, 2), TypeError),
        (Point(1, 2), Place(1, 2), TypeError),
        (Point(1, 2), SwappedPoint(1, 2), TypeError),
        (Pair(1, 2), [1, 2], TypeError),
    ],
)
def test_different_structures(a, b, error):
    for pair in ((a, b), (b, a)):
        with pytest.raises(error) as caught:
            nest.assert_same_structure(*pair)
        assert caught.type is error
        with pytest.raises(error):
            nest.map_structure(pytest.fail, *pair)


def test_without_check_types_only_lengths_and_keys_count():
    for other in ((1, 2), {"a": 1, "b": 2}, Point(1, 2), Pair(1, 2)):
        nest.assert_same_structure([1, 2], other, check_types=False)
    nest.assert_same_structure(Point(1, 2), SwappedPoint(1, 2), check_types=False)
    for a, b in (
        ({"a": 1}, {"b": 2}),
        ({"a": 1, "b": 2}, Point(1, 2)),
        ([1], (1, 2)),
    ):
        with pytest.raises(ValueError):
            nest.assert_same_structure(a, b, check_types=False)


def test_a_mapping_pairs_with_a_named_tuple_by_name():
    pairs = nest.map_structure(
        lambda a, b: a + b, {"x": "x", "y": "y"}, Point("Y", "X"), check_types=False
    )
    assert pairs == {"x": "xX", "y": "yY"}


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (
            {"a": [0, Point(0, [1, 2])], "z": []},
            {"a": [0, Point(0, [1])], "z": 0},
            "structure['a'][1].x: the first has a list of 2, but the second has a list of 1",
        ),
        (
            [{"a": 1, "b": 2}],
            [{"a": 1, "c": 2, "d": 3}],
            "structure[0]: the first has the key 'b', but the second has the keys 'c', 'd'",
        ),
        (
            (1, 2),
            (1, [2]),
            "structure[1]: the first has a leaf (int 2), but the second has a list",
        ),
    ],
)
def test_errors_give_the_path_of_the_first_mismatch(a, b, message):
    with pytest.raises(ValueError) as caught:
        nest.assert_same_structure(a, b)
    assert str(caught.value) == f"the structures differ at {message}"


def test_errors_stay_short_for_large_structures():
    with pytest.raises(ValueError, match="and 992 more") as caught:
        nest.assert_same_structure(dict.fromkeys(range(1000)), {})
    assert len(str(caught.value)) < 200


def test_flatten_up_to():
    assert nest.flatten_up_to(0, [1, 2]) == [[1, 2]]
    assert nest.flatten_up_to({"b": 0, "a": 0}, {"a": [1], "b": (2,)}) == [[1], (2,)]
    assert nest.flatten_up_to(Pair(0, 0), Pair([1], [2])) == [[1], [2]]


@pytest.mark.parametrize(
    ("shallow", "deep", "error"),
    [
        ([0], 1, TypeError),
        ([0], (1,), TypeError),
        ([0], [1, 2], ValueError),
        ([0, 0], [1], ValueError),
        ({"a": 0}, {"a": 1, "b": 2}, ValueError),
        ({"a": 0}, {"b": 2}, ValueError),
        ((0, 0), Point(1, 2), TypeError),
        ((0, 0), Point(1, 2), ValueError),
    ],
)
def test_up_to_functions_make_the_same_checks(shallow, deep, error):
    with pytest.raises(error, match=r"the shallow one has .* the input has"):
        nest.flatten_up_to(shallow, deep)
    with pytest.raises(error, match="input 2 has"):
        nest.map_structure_up_to(shallow, pytest.fail, shallow, deep)


def test_up_to_pairs_by_name_where_both_have_the_same_names():
    assert nest.flatten_up_to(Point(0, 0), {"x": 1, "y": 2}, False) == [2, 1]
    assert nest.flatten_up_to(Point(0, 0), SwappedPoint(x=1, y=2), False) == [2, 1]
    assert nest.flatten_up_to([0, 0], {1: "b", 0: "a"}, False) == ["a", "b"]
    with pytest.raises(ValueError, match="the key 0"):
        nest.flatten_up_to([0], {"a": 1}, check_types=False)


def test_up_to_takes_a_subclass_but_not_its_extra_fields():
    class Child(Point):
        pass

    @attrs.define
    class Triple(Pair):
        third: int

    assert nest.flatten_up_to(Point(0, 0), Child(1, 2)) == [1, 2]
    with pytest.raises(ValueError, match="a Triple of 3"):
        nest.flatten_up_to(Pair(0, 0), Triple(1, 2, 3))
