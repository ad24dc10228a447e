import numpy as np
import pytest
from hypothesis import given, settings

from extgen import FieldTypeError, ShapeError
from tests.batch_samples import (
    assert_leaves,
    expected_selection,
    leaves,
    shapes_and_indexes,
    step,
    tree,
    with_leaves,
)


@pytest.mark.parametrize("make", [step, tree])
@settings(max_examples=200)
@given(case=shapes_and_indexes())
def test_any_index_selects_what_numpy_does(m, make, case):
    shape, index = case
    batch = make(m, shape)
    result = batch[index]
    assert_leaves(result, batch, expected_selection(batch, index))
    assert result.batch_shape == np.empty(shape)[index].shape
    result.validate()


@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize("index", [1, -1, np.int64(1), slice(1, None), (..., 0)])
def test_a_basic_index_gives_views(m, make, index):
    batch = make(m, (3,))
    assert_leaves(batch[index], batch, expected_selection(batch, index))
    assert all(map(np.shares_memory, leaves(batch[index]), leaves(batch)))


def test_an_empty_ellipsis_still_separates_arrays(m):
    batch = tree(m, (2, 3, 4))
    index = (slice(None), [0], ..., [1])
    assert batch[index].batch_shape == np.empty((2, 3, 4))[index].shape == (1, 2)
    assert_leaves(batch[index], batch, expected_selection(batch, index))


def test_a_range_is_a_list_of_rows(m):
    assert step(m, (4,))[range(1, 3)] == step(m, (4,))[1:3]


def test_a_mapping_keeps_its_order(m):
    assert list(tree(m, (2,))[0].named) == ["z", "a"]


@pytest.mark.parametrize(
    ("shape", "index"),
    [
        ((), 0),
        ((), slice(None)),
        ((2,), (0, 0)),
        ((2,), (..., 0, 0)),
        ((2,), np.ones((2, 2), bool)),
    ],
)
def test_an_index_never_reaches_a_declared_dimension(m, shape, index):
    with pytest.raises(IndexError, match="Point: too many indices for the batch shape"):
        m.Point(np.ones((*shape, 2)))[index]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (3, "index 3 is out of bounds for axis 0"),
        (-4, "index -4 is out of bounds for axis 0"),
        ([0, 3], r"index 3 is out of bounds for axis 0 of the batch shape \(3,\)"),
        ([True, False], r"a mask of shape \(2,\) does not fit the batch shape \(3,\)"),
        ("obs", r"for a field, write `\.obs`"),
        (1.0, "got float 1.0"),
        ([0.5], "arrays of ints or bools"),
        (np.zeros(0), "got float64 array"),
        ((..., ...), "only one"),
    ],
)
@pytest.mark.parametrize("make", [step, tree])
def test_a_bad_index_is_explained(m, make, index, message):
    with pytest.raises(IndexError, match=message):
        make(m, (3,))[index]


def test_placeholders_cannot_be_indexed(m):
    with pytest.raises(FieldTypeError, match=r"Step\.obs: expected an array, got None"):
        with_leaves(step(m, (3,)), lambda leaf: None)[0]


def test_leaves_that_lost_their_common_batch_shape_are_refused(m):
    found, static = step(m, (3,)).flatten()
    broken = m.Step.unflatten(static, [*found[:3], np.zeros(2, np.float32)])
    with pytest.raises(ShapeError, match=r"Step\.next_obs: its shape \(2,\)"):
        broken[:1]


def test_copies_are_read_only_where_the_class_is_deep_frozen(m):
    batch = m.HalfFrozen([1, 2], m.Frozen([[1], [2]]))
    chosen = batch[[1, 0]]
    assert chosen.loose.flags.writeable
    assert not chosen.frozen.values.flags.writeable
    assert hash(chosen.frozen) == hash(m.Frozen([[2], [1]]))


@pytest.mark.parametrize("order", "CF")
def test_nothing_can_write_into_a_deep_frozen_gather(m, order):
    batch = m.Frozen(np.ones((3, 2, 2), np.float32, order))
    for _ in range(3):  # the later ones follow the plan
        array = batch[np.array([2, 0])].values
        while array is not None:
            assert not array.flags.writeable
            array = array.base
