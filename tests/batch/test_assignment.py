import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extgen import FieldTypeError, ShapeError, assign, spec_of, zeros
from tests.batch_samples import (
    assert_leaves,
    expected_assignment,
    leaves,
    shapes_and_indexes,
    step,
    tree,
    with_leaves,
)


def assert_refused(batch, index, record, error, message):
    before = copy.deepcopy(batch)
    with pytest.raises(error, match=message):
        assign(batch, index, record)
    assert batch == before


@settings(max_examples=200)
@given(case=shapes_and_indexes(), one_sample=st.booleans())
def test_any_index_writes_what_numpy_does(m, case, one_sample):
    shape, index = case
    batch = tree(m, shape)
    record = tree(m, () if one_sample else np.empty(shape)[index].shape, start=50_000)
    expected = expected_assignment(batch, index, record)
    assert assign(batch, index, record) is None
    assert_leaves(batch, record, expected)


def test_a_buffer_keeps_copies_of_what_it_is_given(m):
    buffer, sample = zeros(m.Step, (3,), d=3), step(m, start=7)
    assign(buffer, -1, sample)
    sample.obs[:] = 0
    assert buffer[2] == step(m, start=7)
    assert buffer[:2] == zeros(m.Step, (2,), d=3)


def test_batch_dimensions_of_size_one_broadcast(m):
    buffer = zeros(m.Step, (2, 3), d=3)
    assign(buffer, ..., step(m, (2, 1), start=5))
    assert buffer.action.tolist() == [[5, 5, 5], [6, 6, 6]]


def test_a_declared_dimension_never_broadcasts(m):
    message = r"Step\.obs: a sample's shape is \(3,\) in the batch but \(1,\)"
    assert_refused(step(m, (3,)), 0, step(m, start=9, d=1), ShapeError, message)


@pytest.mark.parametrize(("index", "shape"), [(0, (1,)), (slice(2), (3,)), (0, (3,))])
def test_the_record_must_fit_the_selection(m, index, shape):
    message = r"Step\.obs: the record's batch shape is .* but the index selects"
    assert_refused(step(m, (3,)), index, step(m, shape, 9), ShapeError, message)


def test_the_action_2_point_7_is_refused(m):
    with pytest.raises(FieldTypeError, match=r"Step\.action"):
        step(m, action=2.7)
    found, static = step(m, start=9).flatten()
    for action in (np.array(2.7), 2.7):
        unchecked = m.Step.unflatten(static, [found[0], action, *found[2:]])
        assert_refused(step(m, (3,)), 0, unchecked, FieldTypeError, r"Step\.action")


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("i8", 2.7), ("u1", -1), ("i1", 300), ("f2", 1e9), ("U2", "abc"), ("?", 2)],
)
def test_a_value_that_does_not_fit_changes_nothing(m, dtype, value):
    buffer = zeros(spec_of(m.Open(0, np.zeros(1, dtype))), (2,))
    message = r"Open\.row: the batch holds"
    assert_refused(buffer, 0, m.Open(1, [value]), FieldTypeError, message)


@pytest.mark.parametrize(("dtype", "value"), [("u1", 7), ("f4", 0.5), ("U5", "ab")])
def test_a_value_that_fits_is_converted(m, dtype, value):
    buffer = zeros(spec_of(m.Open(0, np.zeros(1, dtype))), (2,))
    assign(buffer, 1, m.Open(1, [value]))
    assert (buffer.row[1].tolist(), buffer.row.dtype) == ([value], dtype)


@pytest.mark.parametrize(("a", "b"), [("a", "b"), (1, 1.0), (1, True), (0.0, -0.0)])
def test_static_fields_must_be_the_same(m, a, b):
    message = rf"Tagged\.tag is {a!r} in the batch but {b!r} in the record"
    assert_refused(m.Tagged([0], a), 0, m.Tagged(1, b), ValueError, message)


@pytest.mark.parametrize("index", [3, [0, 3], (0, 0), "obs", [True]])
def test_a_bad_index_changes_nothing(m, index):
    assert_refused(step(m, (3,)), index, step(m, start=9), IndexError, "Step: ")


def test_the_classes_must_be_one_batchable_class(m):
    assert_refused(step(m, (3,)), 0, m.Point([1, 2]), TypeError, "holds one class")
    assert_refused(m.Single([1]), 0, m.Single([2]), TypeError, "not batchable")


def test_a_read_only_field_is_found_before_anything_is_written(m):
    buffer = m.HalfFrozen([0], m.Frozen([[0]]))
    record = m.HalfFrozen(1, m.Frozen([1]))
    message = r"HalfFrozen\.frozen\.values: the array is read-only"
    assert_refused(buffer, 0, record, ValueError, message)


def test_fields_that_share_memory_are_refused(m):
    frames = np.zeros((4, 3), np.float32)
    for obs, next_obs in [(frames[:3],) * 2, (frames[:3], frames[1:])]:
        buffer = step(m, (3,), obs=obs, next_obs=next_obs)
        message = r"Step\.obs and Step\.next_obs share memory"
        assert_refused(buffer, 0, step(m), ValueError, message)


def test_fields_may_be_interleaved_parts_of_one_mapped_file(m, tmp_path):
    mapped = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(2, 6))
    assign(step(m, (2,), obs=mapped[:, :3], next_obs=mapped[:, 3:]), 1, step(m))
    assert mapped.tolist() == [[0] * 6, [0, 1, 2, 1000, 1001, 1002]]


@pytest.mark.parametrize("d", [3, 5000])
def test_the_record_may_be_a_view_of_the_batch(m, d):
    buffer = step(m, (2,), d=d)
    row = buffer[0]
    swapped = row.replace(obs=row.next_obs, next_obs=row.obs)
    expected = copy.deepcopy(swapped)
    assign(buffer, 0, swapped)
    assert_leaves(buffer[0], row, leaves(expected))


def test_the_mask_may_be_a_field_of_the_batch(m):
    buffer, fresh = step(m, (3,)), step(m, start=8)
    assign(buffer, buffer.done, fresh)
    assert list(buffer) == [step(m, (3,))[0], fresh, step(m, (3,))[2]]


def test_a_mask_is_not_dropped(m):
    masked = with_leaves(step(m), lambda leaf: np.ma.array(leaf, mask=True))
    assert_refused(
        step(m, (2,)), 0, masked, FieldTypeError, "Step.obs: .* mask would be lost"
    )


def test_an_array_whose_own_elements_overlap(build):
    Rows = build(
        "class Rows(RecordStub, batchable=True):\n  x: Annotated[NDArray[np.int64], Shape(2)]"
    ).Rows
    whole = np.arange(4)
    batch = Rows(np.lib.stride_tricks.sliding_window_view(whole, 2, writeable=True))
    with pytest.raises(ValueError, match=r"Rows\.x: .* sliding window.*`\.copy\(\)`"):
        assign(batch, 0, Rows([9, 9]))
    assert whole.tolist() == [0, 1, 2, 3]
