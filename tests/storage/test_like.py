"""`like=` gives the structure, and the file every value."""

import collections
import functools
import math

import attrs
import numpy as np
import pytest
from safetensors.numpy import save as plain_safetensors
from scipy.sparse import csr_array

import extgen
from extgen import AnonymousRecord, ArraySpec, FieldTypeError, ShapeError, dumps, loads
from tests.sparse_composite import register_csr
from tests.stored_samples import Layers, Moments, assert_identical

pytestmark = pytest.mark.filterwarnings("error")
ONE, ZERO = np.ones(2), np.zeros(2)


@attrs.define
class Layer:
    weight: object
    activation: object = math.tanh


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        class Cat(RecordStub):
            x: NDArray[np.float64]

        class Dog(RecordStub):
            x: NDArray[np.float64]

        class Run(RecordStub):
            w: Annotated[NDArray[np.float64], Shape("n")]
            n: int = 2
            rate: float = 0.5
            tags: tuple[str, ...] = ()
            note: Annotated[object, Static] = None
            pet: Cat | Dog | None = None
            table: Mapping[str, NDArray[np.float64]] | None = None

            def __validate__(self):
                if self.rate < 0:
                    raise ValueError("the rate is negative")

        class Later(RecordStub, deep_freeze=True, batchable=True):
            y: Annotated[NDArray[np.float64], Shape(), Renamed("x")]
            extra: Annotated[NDArray[np.int8], Shape()] = 7
            label: str = "default"
        """)


def test_every_value_comes_from_the_file(m):
    saved = m.Run(ONE, 2, 0.1, ("a", "b"), Moments(1), m.Cat(ONE), {"k": ONE})
    like = m.Run(ZERO, note=(3,), pet=m.Cat(ZERO), table={"k": ZERO})
    assert_identical(loads(dumps(saved), like=like), saved)
    assert_identical(loads(dumps(saved), like=extgen.spec_of(like)), saved)
    assert not ZERO.any()
    nested, other = saved.replace(note=(1, (2,))), like.replace(note=(0, Moments(0)))
    assert_identical(loads(dumps(nested), like=other), nested)
    value = {
        "w": ONE,
        "losses": [0.3, 0.2],
        "best": 0.2,
        "n": collections.Counter("ab"),
    }
    fresh = {"w": ZERO, "losses": [], "best": None, "n": collections.Counter()}
    assert_identical(loads(dumps(value), like=fresh), value)


def test_classes_and_containers_come_from_like(m):
    class Loud(m.Cat):
        pass

    saved = {"a": [ONE, 1], "b": {"k": ONE}, "c": m.Dog(ONE), "d": Layers(k=ONE)}
    like = {"a": (ZERO, 0), "b": Layers(k=ZERO), "c": Loud(ZERO), "d": {"k": ZERO}}
    expected = {"a": (ONE, 1), "b": Layers(k=ONE), "c": Loud(ONE), "d": {"k": ONE}}
    found = loads(dumps(saved), like=collections.OrderedDict(like))
    assert_identical(found, collections.OrderedDict(expected))


def test_other_sorts_of_node(m):
    register_csr()
    found = loads(dumps(Layer(ONE)), like=Layer(ZERO))
    assert type(found) is Layer and found.weight.all() and found.activation is math.tanh
    saved = AnonymousRecord(s=csr_array(np.eye(2)), p=extgen.pack(m.Cat(ONE)), n=1)
    like = AnonymousRecord(s=csr_array(2 * np.eye(2)), p=extgen.pack(m.Cat(ZERO)), n=0)
    assert loads(dumps(saved), like=like) == saved
    assert loads(plain_safetensors({"x": ONE}), like=m.Cat(ZERO)) == m.Cat(ONE)


def test_a_number_and_a_scalar_array_stand_for_each_other():
    step = np.array(5, np.int32)
    assert_identical(loads(dumps([step]), like=[0]), [step])
    assert_identical(loads(dumps([5]), like=[ArraySpec((), np.int32)]), [step])


def test_text_may_have_any_width_and_a_size_may_be_open():
    saved = [np.array(["long"]), ONE]
    like = [np.array([""]), ArraySpec([None], float)]
    assert_identical(loads(dumps(saved), like=like), saved)


def test_a_changed_class_takes_its_defaults_and_not_likes_values(m):
    found = loads(dumps(m.Cat(ONE)), like=m.Later(ZERO, [1, 1], "like"))
    assert found == m.Later(ONE, [7, 7]) and not found.y.flags.writeable


def test_static_values_are_converted_and_validated(m):
    def load(**fields):
        return loads(dumps(AnonymousRecord(w=ONE, **fields)), like=m.Run(ZERO))

    assert type(load(rate=1).rate) is float
    with pytest.raises(FieldTypeError, match=r"Run\.rate: expected float"):
        load(rate="fast")
    with pytest.raises(ShapeError, match=r"Run\.n"):
        load(n=3)
    with pytest.raises(ValueError, match="negative"):
        load(rate=-1.0)


RELU = functools.partial(max, 0)
MISMATCHES = [
    (ONE, np.zeros(3), "", r"shape \(2,\), but `like` has \(3,\)"),
    (ONE, np.zeros(2, np.float32), "", "has float64, but `like` has float32"),
    (ONE, None, "", "an array of float64"),
    (ONE, 0.0, "", "an array of float64"),
    (None, ONE, "", "the file has None"),
    (0.5, np.array(0), "", "the file has float 0.5"),
    ({"a": ONE}, {"a": ONE, "b": 1}, "['b']", "the file does not"),
    ({"a": ONE, "b": ONE}, {"a": ONE}, "", "has 'b' here"),
    ({"a": 1}, {"b": 1}, "['b']", "the file does not"),
    ([ONE, ONE], [ONE], "", "has 1 here"),
    ([ONE], {0: ONE}, "", "a list of 1"),
    ((ONE, ONE), Moments(ONE, ONE), "", "a tuple of 2"),
    (Moments(ONE), (ONE, None), "", "Moments"),
    (Moments(ONE), Moments(ONE, ONE), ".mu", "None"),
    (Layer(ONE), Layer(ONE, math.sin), ".activation", "the function tanh"),
    (Layer(1, RELU), Layer(1, functools.partial(max, 1)), ".activation", r"max, 0"),
    (Layers(weight=ONE, activation=1), Layer(ONE, 1), "", "Layers.*Layer;"),
    (AnonymousRecord(a=ONE), AnonymousRecord(b=ONE), ".b", "the file does not"),
]


@pytest.mark.parametrize(("saved", "like", "place", "reason"), MISMATCHES)
def test_a_mismatch_gives_the_place_and_a_fix(saved, like, place, reason):
    data = dumps({"k": saved})
    with pytest.raises((FieldTypeError, ShapeError), match=reason) as caught:
        loads(data, like={"k": like})
    assert caught.value.path == f"value['k']{place}" and caught.value.fix
    assert dumps(loads(data, like={"k": saved})) == data


def test_mismatches_in_records(m):
    data = dumps(m.Run(ONE, pet=m.Cat(ONE)))
    for pet in (m.Dog(ZERO), None):
        with pytest.raises(FieldTypeError, match=r"^Run\.pet: the file has .*Cat"):
            loads(data, like=m.Run(ZERO, pet=pet))
    with pytest.raises(ValueError, match="no value for the field 'w'"):
        loads(dumps(AnonymousRecord(n=2)), like=m.Run(ZERO))


def test_parts_can_be_dropped_or_left_open():
    data = dumps({"w": ONE, "state": {0: ONE}})
    assert list(loads(data, like={"w": ZERO}, ignore_extra=True)) == ["w"]
    assert_identical(loads(data, like={"w": ZERO, "state": ...}), loads(data))


def test_a_callable_that_may_have_state_is_not_dropped():
    for leaf in (functools.partial(np.add, ONE), ONE.sum, Layer(1).__eq__):
        with pytest.raises(FieldTypeError, match=r"value\.activation cannot be saved"):
            dumps(Layer(1, leaf))


def test_wrong_arguments(m):
    with pytest.raises(TypeError, match="either `cls` or `like`"):
        loads(dumps(1), m.Cat, like=m.Cat(ONE))
    with pytest.raises(TypeError, match="pass cls=Cat"):
        loads(dumps(1), like=m.Cat)


@pytest.mark.parametrize("leaf", [ONE, 1], ids=["arrays", "no arrays"])
@pytest.mark.parametrize(
    "pair",
    [
        lambda x: ([x, x, x], [x, x]),
        lambda x: ((x,), collections.deque([x, x])),
        lambda x: ({"a": x}, [x]),
        lambda x: ({"a": x}, []),
        lambda x: ([x], None),
        lambda x: (None, [x]),
        lambda x: ([{"a": x}], [{"b": x}]),
        lambda x: ([Moments(x)], [(x, None)]),
        lambda x: (AnonymousRecord(a=x), None),
        lambda x: (collections.Counter(a=x), collections.Counter(b=x)),
        lambda x: ("text", x),
        lambda x: (x, "text"),
    ],
)
def test_the_rules_are_the_same_without_arrays(pair, leaf):
    saved, like = pair(leaf)
    data = dumps({"k": saved})
    with pytest.raises(FieldTypeError, match=r"^value\['k'\]") as caught:
        loads(data, like={"k": like})
    assert caught.value.steps[0] == "k" and caught.value.fix
    assert dumps(loads(data, like={"k": ...})) == data


def test_records_without_arrays_are_held_to_like(build):
    m = build("""
        class Adam(RecordStub):
            rate: float = 0.1
            hook: Annotated[object, Static, extgen.Transient] = None

        class Sgd(RecordStub):
            rate: float = 0.1

        class Plan(RecordStub):
            rule: Adam | Sgd | None
            stages: Mapping[str, Adam] = {}
            note: Annotated[object, Static] = None
        """)
    data = dumps(m.Plan(m.Adam(0.5), {"a": m.Adam()}, (m.Adam(),)))
    for like in (m.Plan(m.Sgd()), m.Plan(None), m.Plan(m.Adam(), {"b": m.Adam()})):
        with pytest.raises(FieldTypeError, match=r"^Plan\.(rule|stages)"):
            loads(data, like=like)
    hooked = m.Adam(hook=len)
    found = loads(data, like=m.Plan(hooked, {"a": hooked}, (hooked,)))
    assert found == m.Plan(m.Adam(0.5, len), {"a": hooked}, (hooked,))


def test_an_empty_history_takes_the_files_items():
    saved = [[{"loss": 0.5}], (1, 2), collections.deque([1, 2], 2)]
    like = [(), [], collections.deque(maxlen=1)]
    assert_identical(loads(dumps(saved), like=like), [(*saved[0],), [1, 2], saved[2]])
