"""`where`, `set_at` and `split`."""

import numpy as np
import pytest
from hypothesis import given, settings

import extgen
from extgen import FieldTypeError, ShapeError
from tests import per_sample_samples
from tests.batch_samples import (
    assert_leaves,
    expected_assignment,
    leaves,
    shapes_and_indexes,
    step,
    tree,
)
from tests.per_sample_samples import assert_holds, shots
from tests.ragged_samples import g as g


@settings(max_examples=100)
@given(case=shapes_and_indexes())
def test_set_at_is_assign_on_a_copy(m, case):
    shape, index = case
    batch = step(m, shape)
    for record in (step(m, np.empty(shape)[index].shape, 500), step(m, (), 500)):
        result = extgen.set_at(batch, index, record)
        assert_leaves(result, batch, expected_assignment(batch, index, record))
    assert batch == step(m, shape)


def test_set_at_converts_and_refuses_as_assign_does(m):
    batch = m.Open(np.arange(2), np.zeros((2, 1), np.float32))
    result = extgen.set_at(batch, 1, m.Open(np.int8(7), [0.5]))
    assert result == m.Open(np.array([0, 7]), np.float32([[0], [0.5]]))
    with pytest.raises(FieldTypeError, match=r"Open.value: the batch holds int64"):
        extgen.set_at(batch, 0, m.Open(2.7, [1.0]))
    with pytest.raises(ShapeError, match=r"Open.row: a sample's shape"):
        extgen.set_at(batch, 0, m.Open(2, [1.0, 2.0]))
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        extgen.set_at(batch, [0, 2], batch[0])


def test_where_picks_whole_samples(m):
    a, b, mask = tree(m, (2, 2)), tree(m, (2, 2), 500), np.eye(2, dtype=bool)
    expected = extgen.reshape(
        extgen.stack([a[0, 0], b[0, 1], b[1, 0], a[1, 1]]), (2, 2)
    )
    assert extgen.where(mask, a, b) == expected
    assert extgen.where(mask, a[0, 0], b) == extgen.set_at(b, mask, a[0, 0])
    assert extgen.where([False, True], a[0, 0], b[0, 0]) == extgen.stack(
        [b[0, 0], a[0, 0]]
    )
    assert extgen.where(False, a, b[0, 0])[1, 1] == b[0, 0]


def test_a_scalar_mask_suits_any_record(g):
    new, old = g.State({"w": np.ones(2)}, 4), g.State({"w": np.zeros(2)}, 3)
    assert extgen.where(True, new, old) == new
    assert extgen.where(np.False_, new, old) == old
    with pytest.raises(ShapeError, match="pass a scalar"):
        extgen.where([True, False], new, old)


def test_where_refuses_what_would_broadcast_or_cast(m):
    a = step(m, (3,))
    with pytest.raises(ShapeError, match=r"Step.obs: .* mask's shape is \(3, 1\)"):
        extgen.where(np.ones((3, 1), bool), a, a)
    with pytest.raises(FieldTypeError, match="a mask holds bools"):
        extgen.where(a.action, a, a)
    with pytest.raises(ShapeError, match=r"Step.obs: the batch shape"):
        extgen.where(True, a, a[:1])
    with pytest.raises(ShapeError, match=r"Step.obs: a sample's shape"):
        extgen.where(a.done, a, step(m, (), d=1))
    with pytest.raises(ValueError, match=r"Step.env"):
        extgen.where(a.done, a, a.replace(env="pong"))


def test_split_gives_views_of_those_sizes(m):
    batch = step(m, (2, 5))
    assert extgen.split(batch, 3, axis=-1) == [
        batch[:, :2],
        batch[:, 2:4],
        batch[:, 4:],
    ]
    pieces = extgen.split(batch, np.array([0, 2]))
    assert pieces == [batch[:0], batch]
    assert all(map(np.shares_memory, leaves(pieces[1]), leaves(batch)))
    for sizes, error in [
        ([1, 2], ShapeError),
        ([3, -1], ShapeError),
        (0, ValueError),
        (1.5, TypeError),
    ]:
        with pytest.raises(error, match="split"):
            extgen.split(batch, sizes)


def test_per_sample_values_follow(build):
    m = build(per_sample_samples.STUB)
    batch, other = shots(m), shots(m, "xyz")
    assert_holds(extgen.where([True, False, True], batch, other), list("ayc"))
    assert_holds(extgen.where([True, False, True], batch, other[0]), list("axc"))
    assert_holds(extgen.set_at(batch, [0, 2, 0], other), list("zby"))
    assert_holds(extgen.set_at(batch, -1, other[0]), list("abx"))
    assert_holds(extgen.split(batch, 2)[1], ["c"])
    assert_holds(batch, list("abc"))
