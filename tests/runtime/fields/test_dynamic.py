"""`Dynamic` fields without a framework. tests/frameworks/test_trees.py has the rest."""

import collections
import copy
import dataclasses
import pickle
from typing import Any, NamedTuple

import attrs
import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord, ArraySpec, FieldTypeError, ShapeError, nest
from extgen.options import from_dict, to_dict

STUB = """
from extgen import Dynamic, Factory, OptionsStub, RecordStub, Shape
from collections.abc import Mapping
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Part(RecordStub):
    x: Annotated[NDArray[np.float32], Shape("n")]

class State(RecordStub):
    params: Annotated[Any, Dynamic]
    step: Annotated[int, Dynamic] = 0
    info: Annotated[dict[str, Any], Dynamic] = Factory(dict)

class Inside(RecordStub):
    pair: tuple[str, Annotated[Any, Dynamic]]
    table: Mapping[str, Annotated[Any, Dynamic]]

class Named(RecordStub):
    n: Annotated[Any, Dynamic]
    x: Annotated[NDArray[np.float32], Shape("n")]

class Chain(RecordStub):
    x: NDArray[np.float32]
    rest: "Chain | None" = None

class Run(OptionsStub):
    start: State | None = None
"""
ONE, TWO = np.float32([1]), np.float32([2, 3])


class Moments(NamedTuple):
    mean: Any
    count: Any


@attrs.define
class Layer:
    w: Any


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.fixture
def state(m):
    params = {"z": [ONE, None], "a": (TWO, 0.5), "part": m.Part([4])}
    return m.State(params, 3, collections.OrderedDict(done=True))


def test_a_value_is_stored_as_given_and_read_as_it_is_now(m):
    params = {"b": ONE}
    state = m.State(params)
    assert state.params is params and state.replace(step=1).params is params
    assert copy.copy(state).params is params
    params["a"] = [2.5, None]
    assert nest.flatten_with_path(state) == [
        (("params", "a", 0), 2.5),
        (("params", "b"), ONE),
        (("step",), 0),
    ]


def test_containers_come_back_as_they_were(m):
    counts = collections.defaultdict(list, b=1, a=2)
    value = [
        Moments(1, Layer(2)),
        counts,
        collections.deque([3], 5),
        range(3),
        {2: 1, "k": 2},
    ]
    leaves, static = m.State(value).flatten()
    assert leaves == [1, 2, 2, 1, 3, range(3), 1, 2, 0]
    again = m.State.unflatten(pickle.loads(pickle.dumps(static)), leaves).params
    assert repr(again) == repr(value) and again[1] is not counts


def test_inside_declared_containers(m):
    inside = m.Inside(("name", {"k": 1}), {"b": [2], "a": None, "c": 3})
    assert nest.flatten(inside) == [1, 2, 3]
    doubled = nest.map_structure(lambda n: 2 * n, inside)
    assert doubled == m.Inside(("name", {"k": 2}), {"b": [4], "a": None, "c": 6})
    assert extgen.loads(extgen.dumps(doubled)) == doubled


def test_equality(m, state):
    assert state == copy.deepcopy(state)
    assert m.State({"a": ONE, "b": 1}) == m.State({"b": 1, "a": ONE.copy()})
    different = [[ONE], (ONE,), [TWO], [ONE, None], {0: ONE}, Layer(ONE), ONE, 1, None]
    states = [m.State(each) for each in different]
    assert [states.index(each) for each in states] == list(range(len(states)))
    with pytest.raises(TypeError, match="unhashable"):
        hash(m.State(1))


def test_a_leaf_that_cannot_be_compared(m):
    box = dataclasses.make_dataclass("Box", ["array"])
    with pytest.raises(FieldTypeError, match="register_composite") as caught:
        assert m.State([1, box(TWO)]) == m.State([1, box(TWO.copy())])
    assert caught.value.path == "State.params[1]"


def test_repr_is_one_line_and_summarises_arrays(m):
    big = np.zeros((9, 9), np.float32)
    state = m.State({"w": [big], "m": Moments(big, 1), "n": Moments(1, 2)})
    array = "<float32 array of shape (9, 9)>"
    assert repr(state) == (
        f"State(params={{'w': [{array}], 'm': Moments(mean={array}, count=1), "
        "'n': Moments(mean=1, count=2)}, step=0, info={})"
    )


def test_specs(m, state):
    spec = extgen.spec_of(state)
    assert spec.step == ArraySpec((), np.int64)
    assert spec.params["a"] == (ArraySpec([2]), ArraySpec((), np.float64))
    assert spec.params["part"] == m.Part.Spec(ArraySpec([1]))
    assert spec == m.State.Spec(**extgen.as_dict(spec))
    assert spec == pickle.loads(pickle.dumps(spec))
    assert spec == extgen.spec_from_json(extgen.spec_to_json(spec))
    assert spec.from_components(spec.to_components(state)) == state
    assert spec.is_compatible_with(state.replace(step=9))
    assert not spec.is_compatible_with(state.replace(info={}))
    with pytest.raises(FieldTypeError, match=r"State\.Spec\.params\['w'\]: .*spec_of"):
        m.State.Spec({"w": ONE}, spec.step, {})


@pytest.mark.parametrize(
    "trip",
    [
        lambda s: pickle.loads(pickle.dumps(s)),
        lambda s: extgen.loads(extgen.dumps(s)),
        lambda s: extgen.unpack(extgen.pack(s)),
        lambda s: extgen.unpack(extgen.loads(extgen.dumps(extgen.pack(s)))),
        lambda s: extgen.to_framework(s, "numpy"),
        lambda s: extgen.reinterpret(extgen.reinterpret(s, AnonymousRecord), type(s)),
        lambda s: extgen.reinterpret(
            extgen.loads(extgen.dumps(s), AnonymousRecord), type(s)
        ).replace(params=s.params),
    ],
)
def test_round_trips_keep_containers_and_numbers(state, trip):
    again = trip(state)
    assert again == state and repr(again) == repr(state)


def test_a_file_that_holds_trees(m):
    state = m.State({"dense": {"kernel": TWO}, "names": ["a", np.int8(1)]})
    data = extgen.dumps(state)
    assert b'"params.dense.kernel"' in data and b'"extgen.format":"1"' in data
    assert repr(extgen.loads(data)) == repr(state)
    anonymous = extgen.loads(data, AnonymousRecord)
    assert anonymous.validate().params["dense"]["kernel"].tolist() == [2, 3]
    assert extgen.dumps(anonymous) == data


def test_in_options(m, state):
    state = state.replace(info={"done": True})
    options = m.Run(start=state)
    assert from_dict(m.Run, to_dict(options)).start == state


def test_validate_looks_at_the_records_inside(m):
    bad = m.Part.unflatten((), [np.ones((1, 1), np.float32)])
    state = m.State({"k": [bad, "any leaf"]})
    with pytest.raises(ShapeError, match=r"State\.params\['k'\]\[0\]\.x: expected"):
        state.validate()


@pytest.mark.parametrize("operation", [extgen.spec_of, extgen.pack, extgen.dumps])
def test_a_leaf_that_an_operation_cannot_take(m, operation):
    with pytest.raises(FieldTypeError) as caught:
        operation(m.State({"k": [1, object()]}))
    assert caught.value.path == "State.params['k'][1]"


WALKS = [
    lambda r: r.flatten(),
    lambda r: r.validate(),
    lambda r: r == copy.copy(r),
    nest.flatten,
    lambda r: nest.map_structure(id, r),
    extgen.spec_of,
    extgen.dumps,
    pickle.dumps,
    extgen.pack,
    extgen.is_traced,
    lambda r: extgen.to_framework(r, "numpy"),
]


@pytest.mark.parametrize("walk", WALKS)
def test_a_cycle_is_an_error_with_its_path(m, walk):
    state = m.State({"k": []})
    state.params["k"].append(state.params)
    with pytest.raises(
        ValueError, match=r"State\.params\['k'\]\[0\] is State\.params$"
    ):
        walk(state)
    assert "{...}" in repr(state)

    state.params["k"][0] = state
    with pytest.raises(ValueError, match=r"cycle: State\.params\['k'\]\[0\]"):
        walk(state)


@pytest.mark.parametrize("walk", WALKS)
@pytest.mark.parametrize("through", ["lists", "records"])
def test_excessive_depth(m, walk, through):
    value = None
    for _ in range(3000):
        value = [value] if through == "lists" else m.Chain(ONE, value)
    with pytest.raises(ValueError, match=r"too deeply|levels deep"):
        walk(m.State(value) if through == "lists" else value)


@pytest.mark.parametrize("walk", [each for each in WALKS if each is not pickle.dumps])
@pytest.mark.parametrize("through", ["lists", "records"])
def test_no_depth_overflows_the_stack(m, walk, through):
    """Walks use the stack at different rates, so one may fail after another has passed."""
    value, outcomes = ONE if through == "lists" else None, set()
    for depth in range(1100):
        value = [value] if through == "lists" else m.Chain(ONE, value)
        if depth % 70 == 0:
            try:
                walk(m.State(value) if through == "lists" else value)
                outcomes.add("passed")
            except ValueError as error:
                assert "deep" in str(error)
                outcomes.add("refused")
    assert outcomes == {"passed", "refused"}


def test_it_gives_no_dimension_its_size(m):
    """It could not once it is traced, and nothing in it is checked."""
    assert m.Named(5, ONE).validate().n == 5


def test_the_mask_of_a_leaf_counts_for_equality(m):
    def state(mask):
        return m.State({"w": np.ma.array(TWO, mask=mask)})

    assert state([True, False]) == state([True, False]) != state([False, True])
    assert state([True, False]) != m.State({"w": TWO}) == state(False)
