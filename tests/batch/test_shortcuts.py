"""Each shortcut agrees with its general path, on good and bad input."""

import gc

import numpy as np
import pytest

import extgen
from extgen.batch import shortcuts
from tests.batch_shortcuts import STUB, check_assign, check_select, check_stack


@pytest.fixture(scope="module")
def Step(build_once):
    return build_once(STUB).Step


@pytest.mark.parametrize("check", [check_select, check_stack, check_assign])
def test_on_numpy(Step, check):
    taken = [check(Step, seed, np.asarray) for seed in range(600)]
    assert 60 < sum(taken) < 540


def test_a_buffer_is_checked_again_and_not_kept(Step):
    buffer = extgen.zeros(Step, 2, d=2)
    row = Step([1, 1], 1)
    extgen.assign(buffer, 0, row)
    buffer.action.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        extgen.assign(buffer, 1, row)
    assert not buffer.obs[1].any()
    key = id(buffer)
    del buffer
    gc.collect()
    assert key not in shortcuts._buffers


def test_a_row_that_is_a_field_of_the_buffer(Step):
    buffer = Step(np.zeros((2, 2)), [0, 0], [1, 2], after=np.zeros((2, 2)))
    extgen.assign(buffer, 0, Step([5, 6], 0, 9, after=buffer.reward))
    assert (buffer.reward.tolist(), buffer.after[0].tolist()) == ([9, 2], [1, 2])


@pytest.mark.parametrize("shape", [(2, 4), (1, 1)])
def test_a_buffer_whose_array_was_resized(Step, shape):
    buffer = Step(np.zeros((2, 1), np.float32), [0, 0])
    extgen.assign(buffer, 0, Step([1], 1))
    buffer.obs.resize(shape, refcheck=False)
    with pytest.raises(extgen.ShapeError):
        extgen.assign(buffer, 1, Step([2], 2))
    assert 2 not in buffer.obs and 2 not in buffer.action


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16])
def test_a_scalar_that_a_map_gave_another_dtype_is_not_promoted(build, dtype):
    Plain = build("""
        class Plain(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape()]
        """).Plain
    odd = extgen.nest.map_structure(
        lambda x: x.astype(dtype), Plain(1), expand_composites=True
    )
    with pytest.raises(extgen.FieldTypeError, match="x"):
        extgen.stack([Plain(1), odd])
