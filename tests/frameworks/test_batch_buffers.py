"""`zeros` and `assign` with frameworks' tensors."""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from extgen import FieldTypeError, assign, spec_of, to_framework, zeros
from tests.batch_samples import (
    assert_leaves,
    expected_assignment,
    shapes_and_indexes,
    step,
    tree,
)
from tests.batch_samples import m as m

DECLARED = """
from typing import Annotated

import jax
import numpy as np
import tensorflow as tf
import torch

from extgen import RecordStub, Shape


class Each(RecordStub, batchable=True):
    a: Annotated[jax.Array, np.float32, Shape("n")]
    b: Annotated[torch.Tensor, np.int16, Shape("n")]
    c: Annotated[tf.Tensor, np.bool_, Shape()]
"""


@settings(max_examples=200)
@given(
    case=shapes_and_indexes(),
    one_sample=st.booleans(),
    source=st.sampled_from(["numpy", "torch"]),
)
def test_any_index_writes_what_numpy_does(m, case, one_sample, source):
    shape, index = case
    buffer = to_framework(tree(m, shape), "torch")
    record = tree(m, () if one_sample else np.empty(shape)[index].shape, start=50_000)
    assign(buffer, index, to_framework(record, source))
    expected = expected_assignment(tree(m, shape), index, record)
    assert_leaves(to_framework(buffer, "numpy"), record, expected)


@pytest.mark.parametrize("target", ["numpy", "torch"])
@pytest.mark.parametrize("source", ["jax", "torch", "tensorflow"])
def test_any_frameworks_record_can_be_written(m, source, target):
    buffer, record = to_framework(zeros(m.Step, (3,), d=3), target), step(m, (2,), 5)
    assign(buffer, torch.tensor([2, 0]), to_framework(record, source))
    assert to_framework(buffer, "numpy")[[2, 0]] == record


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint16, torch.complex64])
def test_unusual_dtypes_can_be_written(m, dtype):
    buffer = m.Open(torch.zeros(2), torch.zeros((2, 1), dtype=dtype))
    assign(buffer, [1], m.Open(1, [3]))
    assert buffer.row.tolist() == [[0], [3]]


def test_a_buffer_does_not_join_the_graph(m):
    buffer = m.Point(torch.zeros(2, 2))
    assign(buffer, 0, m.Point(torch.ones(2, requires_grad=True) * 2))
    assert (buffer.xy.tolist(), buffer.xy.requires_grad) == ([[2, 2], [0, 0]], False)


def test_the_record_may_overlap_the_batch(m):
    buffer = to_framework(step(m, (3,)), "torch")
    assign(buffer, slice(1, None), buffer[:-1])
    assert to_framework(buffer, "numpy") == step(m, (3,))[[0, 0, 1]]


def test_a_value_that_does_not_fit_changes_nothing(m):
    buffer = m.Open(torch.zeros(2), torch.zeros((2, 1), dtype=torch.int64))
    with pytest.raises(FieldTypeError, match=r"Open\.row: the batch holds int64"):
        assign(buffer, 0, m.Open(torch.ones(()), torch.tensor([2.7])))
    assert buffer.value.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: torch.zeros(2, 1, requires_grad=True), "requires a gradient"),
        (lambda _: torch.zeros(1).expand(2, 1), "is expanded"),
        (torch.inference_mode()(lambda _: torch.zeros(2, 1)), "inference mode"),
        (lambda first: first[:, None], "share memory"),
        (lambda _: jax.numpy.zeros((2, 1)), "jax.Array cannot change in place"),
    ],
)
def test_an_unwritable_field_is_found_before_anything_is_written(m, make, message):
    first = torch.zeros(2)
    with pytest.raises(ValueError, match=rf"Open\.row.*{message}"):
        assign(m.Open(first, make(first)), 0, m.Open(1, [1]))
    assert first.tolist() == [0, 0]


def test_a_tracer_cannot_be_written(m):
    buffer = zeros(m.Point, (2,))
    with pytest.raises(FieldTypeError, match=r"Point\.xy: .*it is traced"):
        jax.jit(lambda xy: assign(buffer, 0, m.Point(xy)))(np.ones(2, np.float32))


def test_zeros_gives_a_field_the_framework_that_it_declares(build):
    cls = build(DECLARED).Each
    sample = zeros(cls, n=3).validate()
    batch = zeros(spec_of(sample), (2,)).validate()
    expected = [np.zeros((2, 3), "f4"), np.zeros((2, 3), "i2"), np.zeros(2, bool)]
    assert_leaves(to_framework(batch, "numpy"), sample, expected)
