"""Plans agree with a slow reference, refuse what a first call does, and stay small."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import extgen
from extgen.batch import assignment, plan
from tests.batch_reference import CHECKS, STUB


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.fixture(scope="module")
def Step(m):
    return m.Step


@pytest.mark.parametrize("check", CHECKS)
def test_on_numpy(m, check):
    passed = [check(m, seed, np.asarray) for seed in range(200)]
    assert 40 < sum(passed) < 190


def test_plans_are_few_and_keep_nothing_alive(m):
    for size in range(50):
        batch = m.Open([1, 2], list(np.ones((size, 2))), tag := m.Tag())
        assert len(batch[0].info) == size
        extgen.assign(batch, 0, batch[1])
    tag.owner = batch
    references = [weakref.ref(each) for each in (tag, batch, batch.x)]
    del tag, batch
    gc.collect()
    assert [each() for each in references] == [None] * 3
    assert len(plan.PLANS[m.Open]) == 32


def test_threads_share_plans(m):
    def round_trip(number):
        rows = [m.Open(n, {f"k{number % 40}": np.full(2, n)}) for n in range(3)]
        return list(extgen.stack(rows)) == rows

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(400)))


def test_a_buffer_follows_its_dict(m):
    buffer, row = m.Open([0, 0], {"k": np.zeros(2)}), m.Open(1, {"k": np.array(5.0)})
    extgen.assign(buffer, 0, row)
    old, buffer.info["k"] = buffer.info["k"], np.zeros(2)
    extgen.assign(buffer, 1, row)
    assert (old.tolist(), buffer.info["k"].tolist()) == ([5, 0], [0, 5])


def test_a_buffer_takes_only_numbers_that_fit(m):
    buffer = m.Open([0, 0], np.zeros(2, np.uint8))
    for row, number in enumerate([7, 255]):
        extgen.assign(buffer, row, m.Open(1, number))
    for number in (256, -1, 0.5):
        with pytest.raises(extgen.FieldTypeError, match=r"Open\.info: the batch holds"):
            extgen.assign(buffer, 0, m.Open(2, number))
    assert (buffer.x.tolist(), buffer.info.tolist()) == ([1, 1], [7, 255])


def test_each_record_keeps_the_order_of_its_keys(m):
    a, b = m.Open([1], dict.fromkeys("pq", 1)), m.Open([2], dict.fromkeys("qp", 2))
    assert [list(each[0].info) for each in (a, b, a)] == [[*"pq"], [*"qp"], [*"pq"]]
    assert extgen.concat([a, b]).info["q"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "use",
    [
        lambda b: b[-1],
        lambda b: b[np.int64(-1)],
        lambda b: b[1:],
        lambda b: b[np.array([0])],
        list,
        extgen.unstack,
        lambda b: extgen.stack([b, b]),
        lambda b: extgen.concat([b, b]),
        lambda b: extgen.pad_stack([b, b]),
        lambda b: extgen.where(True, b, b),
    ],
)
@pytest.mark.parametrize("shape", [(2,), (2, 2)])
def test_a_resized_array_is_refused_on_every_path(m, use, shape):
    grown = (*shape[:-1], 3)
    for batch in (
        m.Plain(np.ones(shape), np.ones(shape)),
        m.Open(np.ones(shape), np.ones(shape)),
    ):
        use(batch)
        batch.flatten()[0][1].resize(grown, refcheck=False)
        with pytest.raises(extgen.ShapeError, match="does not start with"):
            use(batch)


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
    assert key not in assignment._buffers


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
