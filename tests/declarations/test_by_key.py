"""A `by_key` record is a mapping to its users, and a record to everything else."""

import copy
import dataclasses
import inspect
import pickle
from collections.abc import Mapping

import numpy as np
import pytest

import extgen
from extgen import nest

STUB = """
    class Step(RecordStub, by_key=True):
        reward: Annotated[NDArray[np.float32], Shape("n")]
        unit: str
        action: Annotated[NDArray[np.int64], Shape("n")]
        label: str = "l"

    class Long(Step, kw_only=True):
        age: NDArray[np.int8] | None = None

    class Plain(RecordStub):
        z: int

    class Keyed(Plain, by_key=True):
        a: int = 0

    class Only(RecordStub, by_key=True):
        params: Annotated[Any, extgen.Dynamic]

    class Named(RecordStub, by_key=True, kw_only=True):
        params: Annotated[Any, extgen.Dynamic]

    class Holder(RecordStub):
        step: Step
        anything: Annotated[Any, extgen.Dynamic] = None
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.fixture
def step(m):
    return m.Step([0.5], "s", [3])


def test_it_is_a_mapping_in_declared_order(m, step):
    assert isinstance(step, Mapping) and len(step) == 4
    assert list(step) == list(step.keys()) == ["reward", "unit", "action", "label"]
    assert step["unit"] == "s" and step.get("replace", 1) == 1 and "flatten" not in step
    assert m.Step(**step) == m.Step.from_tuple(step.to_tuple()) == step
    assert m.Step.from_tuple(([0.5], "s", [3])) == step
    assert [each.name for each in extgen.fields(step)] == list(step)
    assert list(extgen.as_dict(step)) == list(inspect.signature(m.Step).parameters)
    assert repr(m.Keyed(1)) == "Keyed(z=1, a=0)"
    with pytest.raises(TypeError):
        step["unit"] = "m"
    with pytest.raises(TypeError, match="has 4 fields, got 5 values"):
        m.Step.from_tuple((*step.to_tuple(), 1))


def test_leaves_go_by_sorted_name_in_a_child_too(m, step):
    long = m.Long(**step, age=[9])
    assert list(long)[-1] == "age"
    leaves, static = long.flatten()
    assert [leaf.item() for leaf in leaves] == [3, 9, 0.5]
    assert [leaf.item() for leaf in nest.flatten(long)] == [3, 9, 0.5]
    assert m.Long.unflatten(static, leaves) == long
    spec = extgen.spec_of(step)
    assert spec == m.Step.Spec(spec.reward, "s", spec.action, "l")
    assert spec.reward.dtype == np.float32


def test_libraries_can_rebuild_it_as_they_would_a_dict(m, step):
    assert m.Step(iter(step.items())) == m.Step(dict(step)) == step
    assert m.Keyed(dict(m.Keyed(1, 2))) == m.Keyed(1, 2)
    assert m.Only({"w": 1}).params == {"w": 1}
    assert m.Only(pair for pair in [("params", 1)]).params == 1


def test_a_dict_that_may_be_the_fields_or_the_first_of_them_is_refused(m):
    with pytest.raises(ValueError, match=r"Only: .* `\*\*it` or `params=it`.*kw_only"):
        m.Only({"params": 1})
    assert m.Only(params={"params": 1}).replace().params == {"params": 1}
    assert m.Only(**{"params": 1}).params == m.Named({"params": 1}).params == 1


def test_it_stays_a_record(m, step, tmp_path):
    assert step != dict(step) and hash(m.Keyed(1)) == hash(m.Keyed(1))
    holder = m.Holder(step, {"inside": step})
    assert repr(holder).count("Step(reward=") == 2
    assert nest.map_structure(lambda a: a, [holder]) == [holder]
    assert pickle.loads(pickle.dumps(holder)) == copy.deepcopy(holder) == holder
    assert extgen.from_dict(m.Step, extgen.to_dict(step)) == step
    assert dataclasses.replace(step, unit="m") == step.replace(unit="m") != step
    extgen.save(tmp_path / "holder", holder)
    assert extgen.load(tmp_path / "holder", m.Holder) == holder
    assert extgen.load(tmp_path / "holder", like=holder) == holder
    with pytest.raises(extgen.ShapeError):
        step.replace(action=[1, 2])
