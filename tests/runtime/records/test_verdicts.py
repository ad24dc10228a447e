"""Construction that remembers its verdicts agrees with the general path."""

import enum
import random
import threading

import numpy as np
import pytest

from extgen.runtime.records import verdicts
from tests.shortcut_samples import (
    STUB,
    agree,
    arguments,
    container_arguments,
    numpy_value,
    ragged_arguments,
)


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.mark.parametrize(
    "name", ["Step", "Loose", "Sized", "Labelled", "Holder", "SealedStep"]
)
def test_good_and_bad_arguments(m, name):
    cls, rng = getattr(m, name), random.Random(name)
    outcomes = {agree(cls, arguments(m, cls, rng, numpy_value)) for _ in range(1500)}
    assert outcomes == {True, False}
    assert sum(len(plan.passed) for plan in cls._schema_.plans.values() if plan) > 20


@pytest.mark.parametrize("convert", [np.float64, np.ndarray.tolist])
@pytest.mark.parametrize("name", ["Ragged", "Summed"])
def test_sizes_that_keep_changing(m, name, convert):
    cls, rng = getattr(m, name), random.Random(name)
    outcomes = {agree(cls, ragged_arguments(cls, rng, convert)) for _ in range(800)}
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["Containers", "Sealed"])
def test_containers_and_unions(m, name):
    cls, rng = getattr(m, name), random.Random(name)
    outcomes = {agree(cls, container_arguments(m, rng, np.array)) for _ in range(1000)}
    assert outcomes == {True, False}


def test_a_verdict_on_containers_covers_no_other_width_or_length(m):
    row, wide, vector = (np.ones(shape, "f4") for shape in [(5, 2), (5, 3), (5,)])
    assert agree(m.Containers, [(row, vector), [row, row], {"a": row}, 5, ()])
    assert not agree(m.Containers, [(wide, vector), [wide, wide], {"a": wide}, 5, ()])
    assert not agree(m.Containers, [(row, vector, row), [row], {"a": row}, 5, ()])


def test_a_unions_member_does_not_depend_on_earlier_calls(build):
    m = build("""
        class Either(RecordStub):
            x: tuple[Annotated[NDArray[np.uint8], Shape()] | None, ...] | NDArray[np.float32]
    """)
    for value in ([1, 2], [1, 300], [1, 2]):
        assert agree(m.Either, [value])


def test_containers_and_frozen_records_are_spared_the_general_path(m, monkeypatch):
    def make(n):
        row, obs = np.ones((n, 2), "f4"), np.ones(n, "f4")
        return (
            m.Containers((row, obs), [row], {"a": row}, n, ()),
            m.SealedStep(obs, 1, 0.5, 7),
            obs,
        )

    make(3), make(3)
    for cls in (m.Containers, m.SealedStep):
        monkeypatch.setattr(cls._schema_, "assign", None)
    containers, sealed, obs = make(9)
    assert containers.rows[0] is containers.named["a"]
    assert not sealed.obs.flags.writeable and not np.shares_memory(sealed.obs, obs)


def test_a_remembered_verdict_spares_the_general_path(m, monkeypatch):
    for _ in range(2):
        m.Step([1.0, 2.0], 1, 0.5, 7)
    monkeypatch.setattr(m.Step._schema_, "assign", None)
    assert m.Step([3.0, 4.0], 2, 1.5, 8).obs.tolist() == [3, 4]
    assert m.Step([3.0] * 77, 2, 1.5, 8).obs.shape == (77,)


def test_its_memory_is_bounded(m):
    for size in range(1, 1200):
        m.Step(np.ones(size), 1, 0.5, 7)
    for number in range(100):
        m.Step([1.0], 1, 0.5, enum.IntEnum(f"E{number}", "A").A)
    plans = m.Step._schema_.plans
    assert len(plans) <= verdicts._MOST_PLANS
    assert all(len(plan.passed) <= verdicts._MOST_VERDICTS for plan in plans.values())


def test_threads_share_it(m, monkeypatch):
    monkeypatch.setattr(verdicts, "_MOST_VERDICTS", 2)
    monkeypatch.setattr(verdicts, "_MOST_PLANS", 2)
    done = []

    def work(seed):
        rng = random.Random(seed)
        for _ in range(200):
            agree(m.Step, arguments(m, m.Step, rng, numpy_value))
        done.append(seed)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(done) == 4


def test_a_union_of_an_array_and_a_record_remembers_which_it_took(build):
    m = build("""
        class Inner(RecordStub):
            x: NDArray[np.float32]
        class Outer(RecordStub):
            isinstance: NDArray[np.float32] | Inner
    """)
    for _ in range(3):
        for value in (np.ones(1, "f4"), m.Inner([1]), [1]):
            assert [leaf.tolist() for leaf in m.Outer(value).flatten()[0]] == [[1]]
