import numpy as np
import pytest

from extgen import ShapeError, reshape, stack, unstack
from tests.batch_samples import assert_leaves, leaves, step, tree


@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize("shape", [(3,), (3, 2)])
def test_unstack_is_the_inverse_of_stack(m, make, shape):
    batch = make(m, shape)
    rows = unstack(batch)
    assert type(rows) is list
    for number, row in enumerate(rows):
        assert_leaves(row, batch, [leaf[number] for leaf in leaves(batch)])
    assert stack(rows) == batch
    assert unstack(make(m, (0,))) == []


@pytest.mark.parametrize(
    ("before", "given", "after"),
    [
        ((2, 3), (3, 2), (3, 2)),
        ((2, 3), -1, (6,)),
        ((6,), [2, -1], (2, 3)),
        ((6,), np.array([-1, 2]), (3, 2)),
        ((), (1, 1), (1, 1)),
        ((1,), (), ()),
        ((0, 3), (-1, 2), (0, 2)),
    ],
)
def test_reshape_changes_only_the_batch_dimensions(m, before, given, after):
    assert_leaves(reshape(tree(m, before), given), tree(m), leaves(tree(m, after)))


def test_minus_one_is_known_although_a_field_is_empty(m):
    assert reshape(step(m, (2, 3), d=0), -1).obs.shape == (6, 0)


@pytest.mark.parametrize("shape", [(4,), (4, -1), (0, -1), (), (18,)])
def test_the_number_of_samples_cannot_change(m, shape):
    with pytest.raises(ShapeError, match=r"batch shape \(2, 3\), and its 6 samples"):
        reshape(step(m, (2, 3)), shape)


def test_bad_sizes_are_explained(m):
    for shape in [(-1, -1), (-2, -3)]:
        with pytest.raises(ShapeError, match="one -1"):
            reshape(step(m, (6,)), shape)
    for shape in [None, (6.0,), "6", (True, 6)]:
        with pytest.raises(TypeError, match="a size must be an int"):
            reshape(step(m, (6,)), shape)


def test_the_class_must_be_batchable(m):
    with pytest.raises(TypeError, match="reshape: Single is not batchable"):
        reshape(m.Single([1]), 1)
    with pytest.raises(TypeError, match="unstack: Single is not batchable"):
        unstack(m.Single([1]))
