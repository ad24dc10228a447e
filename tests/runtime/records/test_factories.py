"""Defaults that are made for each record."""

import copy
import importlib
import inspect
import pickle

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError
from extgen.options import from_dict

COUNTER = """
import dataclasses
from extgen import Factory, OptionsStub, RecordStub, Shape
from typing import Annotated
import numpy as np
from numpy.typing import NDArray

made = []

def serial():
    made.append(len(made) + 1)
    return np.int8(made[-1])
"""
STUB = """
class Run(RecordStub):
    name: str
    number: int = Factory(serial)
    grid: Annotated[NDArray[np.float32], Shape("n")] = dataclasses.field(
        default_factory=lambda: [0, 0]
    )
    unit: str = dataclasses.field(default="m")

class Custom(RecordStub):
    number: int = Factory(serial)

    def __init__(self, number=None):
        if number is not None:
            self.number = number

class Calling(Run):
    seen: int = 0

    def __init__(self, **given):
        super().__init__("child", **given)
        self.seen = self.number

class Fixed(Run):
    number: int = 0

class Helped(RecordStub, kw_only=True):
    @staticmethod
    def start():
        return 5

    number: int = Factory(start)

class Wrong(RecordStub):
    mask: Annotated[NDArray[np.bool_], Shape("n")]
    grid: Annotated[NDArray[np.float32], Shape("n")] = Factory(lambda: [0, 0])
    count: int = Factory(str)

class Row(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    number: int = Factory(serial)

class Job(OptionsStub):
    run: Run | None = None
    number: int = Factory(int)
"""


@pytest.fixture(scope="module")
def module(build_once):
    return build_once(COUNTER + STUB)


@pytest.fixture
def m(module):
    module.made.clear()
    return module


def test_each_record_gets_its_own_converted_value(m):
    first, second = m.Run("a"), m.Run("b")
    assert [repr(first.number), repr(second.number), first.unit] == ["1", "2", "m"]
    assert first.grid.dtype == np.float32
    first.grid[0] = 1
    assert second.grid.tolist() == [0, 0]
    assert m.Helped().number == 5


def test_nothing_is_made_for_a_field_that_has_a_value(m):
    run = m.Run("a", 7)
    copies = [run.replace(), copy.deepcopy(run), extgen.loads(extgen.dumps(run))]
    others = [m.Custom(7), m.Calling(number=7), extgen.zeros(m.Row, 2, number=7)]
    assert {each.number for each in copies + others} == {7}
    assert m.Fixed("a").number == 0
    assert m.made == []


def test_the_value_is_checked_as_an_argument_is(m):
    with pytest.raises(FieldTypeError, match=r"Wrong\.count: expected int, got str"):
        m.Wrong([True, False])
    with pytest.raises(ShapeError, match=r"Wrong\.grid: dimension 'n' is 2 here but 1"):
        m.Wrong([True], count=0)


def test_a_custom_constructor_makes_it_once(m):
    assert m.Custom().number == 1
    child = m.Calling()
    assert (child.number, child.seen, m.made) == (2, 2, [1, 2])


def test_a_hand_written_subclass(m):
    class Odd(m.Run):
        def __validate__(self):
            if self.number % 2 == 0:
                raise ValueError("even")

    assert Odd("a").number == 1
    with pytest.raises(ValueError, match="even"):
        Odd("b")


def test_describing_a_class_makes_nothing(m):
    name, number, _, unit = extgen.fields(m.Run)
    assert (number.required, number.default_factory) == (False, m.serial)
    assert (name.default_factory, unit.default_factory, unit.default) == (
        None,
        None,
        "m",
    )
    assert "number: int = <factory>" in str(inspect.signature(m.Run))
    assert m.made == []


def test_zeros_and_plain_data(m):
    assert [extgen.zeros(m.Row, 2).number for _ in range(2)] == [1, 2]
    assert from_dict(m.Job, {"run": {"name": "a", "number": 9}}).run.number == 9
    job = from_dict(m.Job, {"run": {"name": "a"}})
    assert (job.run.number, job.number, m.made) == (3, 0, [1, 2, 3])


def test_a_child_in_another_module_uses_its_parents_private_function(build):
    build.files(
        {
            "runs_stub.py": COUNTER
            + "class Run(RecordStub):\n  a: int = Factory(serial)",
            "later_stub.py": "from runs_stub import Run\n"
            "def serial():\n  return 0\n"
            "class Later(Run):\n  a: int\n  b: str = 'b'",
        }
    )
    later = importlib.import_module("later")
    assert [later.Later().a, later.Later().a] == [1, 2]


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (pickle.dumps, pickle.loads),
        (extgen.dumps, extgen.loads),
        (lambda run: extgen.spec_to_json(extgen.spec_of(run)), extgen.spec_from_json),
    ],
    ids=["pickle", "file", "spec"],
)
def test_what_was_stored_before_the_field_existed(build, write, read):
    before = COUNTER + "class Run(RecordStub):\n  name: str\n"
    stored = write(build(before, "grown").Run("a"))
    m = build(before + "  number: int = Factory(serial)", "grown")
    assert [repr(read(stored).number) for _ in range(2)] == ["1", "2"]
    assert m.made == [1, 2]


def test_a_frozen_record_stays_frozen_after_an_older_pickle(build):
    before = COUNTER + "class Ice(RecordStub, deep_freeze=True):\n  name: str\n"
    stored = pickle.dumps(build(before, "grown").Ice("a"))
    m = build(before + "  x: np.ndarray = Factory(lambda: np.ones(2))", "grown")
    assert not m.Ice("a").x.flags.writeable
    assert not pickle.loads(stored).x.flags.writeable


def test_a_value_in_place_of_the_function_is_refused_on_import(build):
    with pytest.raises(TypeError, match=r"R\.a: Factory takes a function.*not Factory"):
        build(COUNTER + "class R(RecordStub):\n  a: int = Factory(serial())")


def test_a_member_cannot_take_the_factorys_name(build):
    stub = "class R(RecordStub):\n  a: int = Factory(int)\n  def _factory_a(self): ..."
    (error,) = build.errors({"r_stub.py": COUNTER + stub})
    assert "_factory_a" in error.message
