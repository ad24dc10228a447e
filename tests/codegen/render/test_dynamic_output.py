"""The code for `Dynamic` fields, and for a batch's arrays of undeclared rank."""

import importlib
import inspect
import itertools

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError
from extgen.runtime import support

STATE = """
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, Factory, RecordStub, Shape

if TYPE_CHECKING:
    from collections.abc import Sized

    import hints
    from _typeshed import StrPath

    Weights = dict[str, float]

class State(RecordStub):
    params: Annotated[hints.Params, Dynamic]
    weights: Annotated[Weights, Dynamic] | None = None
    path: Annotated[StrPath, Dynamic] = "here"
    sized: Annotated[Sized, Dynamic] = ()
    step: Annotated[int, Dynamic] = 0
    info: Annotated[dict[str, Any], Dynamic] = Factory(dict)

class Mixed(RecordStub):
    x: NDArray[np.float32]
    layers: tuple[Annotated[Weights, Dynamic], ...]
    pair: tuple[str, Annotated[Any, Dynamic]] = ("a", None)

class Step(RecordStub, batchable=True):
    free: NDArray[np.float32]
    obs: Annotated[NDArray[np.float32], Shape(2)]

class Tailed(RecordStub, batchable=True):
    free: Annotated[NDArray[np.float32], Shape(..., 2)]
    obs: Annotated[NDArray[np.float32], Shape(2)]

class InformedStep(Step):
    info: Annotated[dict[str, Any], Dynamic]
"""
CHILD = """
from typing import Annotated

from extgen import Dynamic
from state_stub import State

class Later(State):
    step: Annotated[bool, Dynamic] = False
    epoch: int = 0
"""
USES = """
from typing import Any, assert_type

from later import Later
from state import Mixed, State

state = State([1.0]).replace(step=2)
assert_type(state.params, list[float])
assert_type(state.weights, dict[str, float] | None)
assert_type(Later([]).step, bool)
assert_type(Mixed([], [{}]).layers, tuple[dict[str, float], ...])
assert_type(State.Spec.from_value(state).params, Any)

State("text")  # wrong
Later([], info=[])  # wrong
state.replace(step="2")  # wrong
"""
HINTS = "Params = list[float]\nraise ImportError('for type checkers only')"
FILES = {"state_stub.py": STATE, "later_stub.py": CHILD, "hints.py": HINTS}


@pytest.fixture(scope="module")
def m(build_once):
    build_once.files(FILES)
    return importlib.import_module("state")


def test_a_tree_is_stored_as_given_without_a_call_to_the_runtime(m, monkeypatch):
    for cls in (m.State, m.InformedStep):
        monkeypatch.setattr(cls._schema_, "fill", None)
    monkeypatch.delattr(support, "convert")
    params = {"w": [np.ones(2), 1.5]}
    state = m.State(params).replace(step=np.int8(1))
    assert state.params is params and type(state.step) is np.int8
    assert state.info == {} and state.info is not m.State(params).info
    assert m.State.__hash__ is None
    obs, info = np.zeros((3, 2), np.float32), {"k": np.ones(3)}
    assert m.InformedStep(obs, obs, info).info is info


def test_its_type_is_never_evaluated_even_in_a_child(m):
    later = importlib.import_module("later").Later([1.0], epoch=2)
    assert (later.params, later.step, later.path) == ([1.0], False, "here")


def type_checked():
    return {**FILES, "later_stub.py": "# unchecked" + CHILD, "state_uses.py": USES}


def test_flatten_and_unflatten(m):
    mixed = m.Mixed([1], [{"b": 2.0, "a": 3.0}, {}], ("p", [4, None]))
    leaves, static = mixed.flatten()
    assert leaves[1:] == [3.0, 2.0, 4]
    other = m.Mixed.unflatten(static, "wxyz")
    assert (other.x, other.pair) == ("w", ("p", ["z", None]))
    assert other.layers == ({"a": "x", "b": "y"}, {})


def test_a_cycle_is_reported_at_its_field(m):
    loop = {}
    loop["again"] = loop
    with pytest.raises(ValueError, match=r"State\.info"):
        m.State([], info=loop).flatten()
    with pytest.raises(ValueError, match=r"Mixed\.layers"):
        m.Mixed([1], [loop]).flatten()


@pytest.mark.parametrize("name", ["Step", "Tailed"])
def test_an_array_must_start_with_the_batch_shape(m, name):
    shapes = [(), (2,), (3,), (3, 2), (2, 3), (3, 2, 2)]
    for batch, shape in itertools.product(shapes, shapes):
        arrays = np.zeros(shape, np.float32), np.zeros((*batch, 2), np.float32)
        own = shape[len(batch) :]
        if shape[: len(batch)] == batch and (name != "Tailed" or own[-1:] == (2,)):
            assert getattr(m, name)(*arrays).batch_shape == batch
        else:
            with pytest.raises(ShapeError, match=name):
                getattr(m, name)(*arrays)


def test_rows_follow_the_field_that_fixes_the_batch_shape(m):
    sample = m.Step(np.arange(3.0), [1, 2])
    batch = extgen.stack([sample, sample.replace(free=[4, 5, 6])])
    assert (batch[0], batch[1].free.tolist()) == (sample, [4, 5, 6])
    with pytest.raises((IndexError, ShapeError)):
        sample[0]
    informed = m.InformedStep(batch.free, batch.obs, {"k": np.array([7, 8])})
    assert informed[1].info["k"] == 8
    assert extgen.stack([informed[1], informed[0]]).info["k"].tolist() == [8, 7]


def test_a_dtype_without_an_inline_test_leaves_none_behind(build):
    m = build("class R(RecordStub):\n  a: int\n  x: NDArray[np.void] | None")
    assert "False" not in inspect.getsource(m.R.__init__)
    assert m.R(1, np.zeros(1, "V2")).x.dtype == "V2"
    with pytest.raises(FieldTypeError, match=r"R\.x"):
        m.R(1, np.zeros(1))
