"""Batches with `Dynamic` fields and with arrays of undeclared rank."""

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError

STUB = """
from extgen import Dynamic, Factory, RecordStub, Shape
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Step(RecordStub, batchable=True):
    info: Annotated[Any, Dynamic]
    reward: Annotated[NDArray[np.float32], Shape()]

class Frame(RecordStub, batchable=True):
    obs: NDArray[np.float32]
    points: Annotated[NDArray[np.float32], Shape("k", ..., 2)]
    done: Annotated[NDArray[np.bool_], Shape()]

class Counted(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape("n")]
    step: Annotated[int, Dynamic] = 0
    info: Annotated[dict[str, Any], Dynamic] = Factory(dict)

class Episode(RecordStub, batchable=True):
    steps: Annotated[Step, Shape("t")]
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def step(m, number, size=2):
    return m.Step({"lives": number, "pos": [np.full(size, number), None]}, number)


def frame(m, *batch, k=1):
    return m.Frame(
        np.ones((*batch, 3, 4)), np.ones((*batch, k, 5, 2)), np.ones(batch, bool)
    )


def test_stacking_turns_numbers_into_arrays(m):
    batch = extgen.stack([step(m, 1), step(m, 2), step(m, 3)]).validate()
    assert batch.batch_shape == (3,) and batch.info["lives"].tolist() == [1, 2, 3]
    assert batch.info["pos"][0].shape == (3, 2) and batch.info["pos"][1] is None
    assert extgen.spec_of(step(m, 1)).batch(3) == extgen.spec_of(batch)
    assert batch[1].info["lives"] == 2 and batch[::2].info["lives"].tolist() == [1, 3]
    assert extgen.stack(extgen.unstack(batch)) == batch
    assert extgen.concat([batch[:1], batch[1:]]) == batch
    assert extgen.reshape(batch, (1, 3)).info["pos"][0].shape == (1, 3, 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 0.5], np.array([0, 0.5])),
        ([True, False], np.array([True, False])),
        ([0, np.float32(0.5)], np.float32([0, 0.5])),
        ([np.array(1, np.uint8), 2], np.uint8([1, 2])),
    ],
)
def test_numbers_take_the_dtype_beside_them(m, values, expected):
    info = extgen.stack([m.Step(each, 0) for each in values]).info
    assert (info.dtype, info.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize(
    "values",
    [[np.int8(1), 300], [np.int8(1), 0.5], [2**60 + 1, 0.5], [2**70, 1], ["a", "b"]],
)
def test_stacking_changes_no_value(m, values):
    with pytest.raises(FieldTypeError) as caught:
        extgen.stack([m.Step({"k": each}, 0) for each in values])
    assert caught.value.path == "Step.info['k']"


def test_a_number_in_a_batch_holds_for_every_sample(m):
    batch = m.Step({"rate": 0.5}, [1, 2]).validate()
    for part in (
        batch[0],
        batch[[1, 0]],
        *batch,
        *extgen.unstack(batch),
        extgen.reshape(batch, (2, 1)),
    ):
        assert type(part.info["rate"]) is float
    joined = extgen.concat([batch, m.Step({"rate": 1.0}, [3])])
    assert joined.info["rate"].tolist() == [0.5, 0.5, 1]
    with pytest.raises(ValueError, match=r"Step\.info\['rate'\]: .* extgen\.zeros"):
        extgen.assign(batch, 0, batch[1])


@pytest.mark.parametrize("rate", [0.5, np.float32(0.5), np.array(0.5)], ids=repr)
@pytest.mark.parametrize("count", [2, 3])
def test_a_scalar_holds_for_every_sample_of_a_nested_batch(m, rate, count):
    def rates(episodes):
        return episodes.validate().steps.info["rate"].tolist()

    one = m.Episode(m.Step({"rate": rate}, [1, 2, 3])).validate()
    other = m.Episode(
        m.Step({"rate": np.full(3, 2, np.asarray(rate).dtype)}, [4, 5, 6])
    )
    assert one.steps[1].info["rate"] == 0.5
    for _ in range(2):  # the second time, there is a plan
        batch = extgen.stack([one] * count)
        assert rates(batch) == [[0.5] * 3] * count
    assert rates(extgen.stack([one] * count + [other]))[-2:] == [[0.5] * 3, [2] * 3]
    assert rates(extgen.concat([one[None], other[None]])) == [[0.5] * 3, [2] * 3]
    assert rates(extgen.where([True, False], one, other)) == [[0.5] * 3, [2] * 3]
    assert rates(extgen.set_at(one[None], 0, other)) == [[2] * 3]
    short = m.Episode(m.Step({"rate": rate}, [1]))
    padded, _ = extgen.pad_stack([one] * (count - 1) + [short])
    assert rates(padded)[-2:] == [[0.5] * 3, [0.5, 0, 0]]
    spec = extgen.spec_of(one).batch(count)
    assert spec == extgen.spec_of(batch) == extgen.spec_of(extgen.zeros(spec))
    buffer = extgen.zeros(extgen.spec_of(one), 2)
    for _ in range(2):
        extgen.assign(buffer, 1, one)
    assert rates(buffer) == [[0] * 3, [0.5] * 3]
    steps = extgen.zeros(extgen.spec_of(one.steps), 2).validate()
    assert steps.info["rate"].shape == (2, 3)


def test_a_scalar_array_is_treated_as_a_number_is(m):
    batch = m.Step({"k": np.array(0.5)}, [1, 2])
    assert batch[::-1].info["k"] is batch.info["k"]
    with pytest.raises(ValueError, match=r"Step\.info\['k'\]: .* extgen\.zeros"):
        extgen.assign(batch, 0, batch[1])
    masked = m.Step({"k": np.ma.masked_array(1.0, True)}, [1, 2])
    assert masked[1:].info["k"].mask
    with pytest.raises(FieldTypeError, match="mask"):
        extgen.concat([masked, masked])


def test_a_record_in_a_tree_must_have_the_batch_shape(m):
    batch = m.Step(m.Step(None, 0.5), [1, 2])
    for use in (m.Step.validate, lambda b: b[0]):
        with pytest.raises(ShapeError, match=r"Step\.info\.reward: .* not start with"):
            use(batch)


def test_arrays_in_a_tree_must_start_with_the_batch_shape(m):
    batch = m.Step({"k": np.ones(3)}, [1, 2])
    for use in (m.Step.validate, lambda b: b[0], lambda b: extgen.stack([b, b])):
        with pytest.raises(ShapeError, match="does not start with") as caught:
            use(batch)
        assert caught.value.path == "Step.info['k']"


def test_samples_with_different_trees(m):
    with pytest.raises(
        ValueError, match=r"Step\.info\[0\] is a dict with keys \['a'\]"
    ):
        extgen.stack([m.Step([{"a": 1}], 0), m.Step([{"b": 1}], 0)])


def test_a_buffer(m):
    buffer = extgen.zeros(extgen.spec_of(step(m, 0)), 3)
    extgen.assign(buffer, 1, step(m, 7))
    assert buffer.info["lives"].tolist() == [0, 7, 0]
    assert buffer.info["pos"][0][1].tolist() == [7, 7]
    counted = extgen.zeros(m.Counted, 2, n=3)
    assert (counted.step.tolist(), counted.info) == ([0, 0], {})
    for cls in (m.Step, m.Frame):
        with pytest.raises(TypeError, match="pass a spec"):
            extgen.zeros(cls, 2)
    assert extgen.zeros(extgen.spec_of(frame(m)), 2).points.shape == (2, 1, 5, 2)


def test_padding(m):
    batch, _ = extgen.pad_stack([step(m, 1, size=1), step(m, 2)], {"info['pos']": -1})
    assert batch.info["pos"][0].tolist() == [[1, -1], [2, 2]]
    batch, lengths = extgen.pad_stack([frame(m), frame(m, k=3)])
    assert (batch.points.shape, lengths["k"].tolist()) == ((2, 3, 5, 2), [1, 3])
    batch, lengths = extgen.pad_stack([m.Step([m.Counted([1] * n)], 0) for n in (1, 2)])
    assert batch.info[0].x.tolist() == [[1, 0], [1, 1]]
    assert lengths["info[0].n"].tolist() == [1, 2]


def test_arrays_of_undeclared_rank(m):
    batch = extgen.stack([frame(m), frame(m)])
    assert batch == frame(m, 2) and batch.batch_shape == (2,) and batch[0] == frame(m)
    assert extgen.loads(extgen.dumps(batch)) == batch
    assert extgen.spec_of(batch).unbatch() == extgen.spec_of(frame(m))
    for change in (
        {"obs": np.ones(3)},
        {"points": np.ones((2, 2))},
        {"points": np.ones((2, 1, 3))},
    ):
        with pytest.raises(ShapeError, match=rf"Frame\.{next(iter(change))}"):
            batch.replace(**change)
