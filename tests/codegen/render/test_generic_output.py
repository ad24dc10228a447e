"""Generic records, protocols and diamonds: what they do, and what checkers make of them."""

import importlib
import pickle
import sys

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError
from tests.codegen.workspace import Workspace
from tests.conftest import PRELUDE

VARIABLES = """
from typing import TypeVar

import typing_extensions

Obs = TypeVar("Obs")
Out = TypeVar("Out", covariant=True)
Key = TypeVar("Key", int, str)
Info = typing_extensions.TypeVar("Info", default=str)
"""
STUB = """
from typing import Generic, Protocol, TypeVar

from extgen import ArrayT
from variables import Info, Key, Obs, Out

Scalar = Annotated[NDArray[np.float32], Shape()]
Points = Annotated[ArrayT, np.float32, Shape("n", 2)]

class Board(RecordStub, batchable=True):
    cells: Annotated[NDArray[np.int8], Shape(2)]

class Chess(Board): ...

B = TypeVar("B", bound=Board)
Vector = TypeVar("Vector", bound=NDArray[np.float32])
Any_ = TypeVar("Any_", bound=dict[str, int])

class TimeStep(RecordStub, Generic[Obs], batchable=True):
    observation: Obs
    reward: Scalar

    def seen(self) -> Obs:
        return self.observation

class Game(RecordStub):
    step: TimeStep[Board]
    earlier: "tuple[TimeStep[Board], ...]" = ()

class BoardStep(TimeStep[Board]):
    turn: int = 0

class Pair(RecordStub, Generic[Obs, Info]):
    first: Obs
    second: Info
    spare: Obs | None = None
    many: tuple[Obs, ...] = ()
    named: Mapping[str, Obs] = {}
    either: tuple[Obs, ...] | int = 0

class Half(Pair[int, Obs]): ...

class Defaulted(Pair[int]): ...

class Swapped(Pair[Info, Obs], Generic[Obs, Info]): ...

class Bounded(RecordStub, Generic[B, Key, Vector, Any_]):
    board: B
    key: Key
    vector: Annotated[Vector, Shape(2)]
    loose: Any_
    spare: B | None = None
    table: Mapping[Key, B] = {}

class Fixed(Bounded[Chess, int, NDArray[np.float32], dict[str, int]]): ...

class Source(RecordStub, Generic[Out]):
    value: Out

    def __init__(self, value: Out) -> None:
        self.value = value

class Inner(RecordStub, Generic[ArrayT], batchable=True):
    weight: Annotated[ArrayT, np.float32, Shape()]

class Sample(RecordStub, Generic[ArrayT], batchable=True):
    x: Points[ArrayT]
    y: Annotated[ArrayT, np.int64, Shape("n")]
    inner: Inner[ArrayT] | None = None
    mask: Annotated[ArrayT, np.bool_, Shape("n")] | None = None
    name: str = ""

    def doubled(self) -> "Sample[ArrayT]":
        return Sample(self.x * 2, self.y, self.inner)

class Mixed(RecordStub, Generic[Obs, ArrayT]):
    observation: Obs
    parts: tuple[ArrayT, ...]

class Plain(Sample):
    extra: int = 0

class HasKey(Protocol):
    key: NDArray[np.uint32]

    def first(self) -> int:
        return int(self.key[0])

class State(RecordStub, HasKey):
    key: NDArray[np.uint32]
    '''The seed.'''
    count: int = 0

class Later(State):
    key: NDArray[np.uint32] = np.zeros(2, np.uint32)

class Top(RecordStub):
    size: int = 1

class Left(Top):
    size: int = 2

    def side(self) -> str:
        return "left"

class Right(Top):
    grid: NDArray[np.float32] | None = None

    def side(self) -> str:
        return "right"

class LeftFirst(Left, Right):
    more: int = 3

class RightFirst(Right, Left):
    def __init__(self) -> None:
        super().__init__(grid=[1])
"""
USES = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import extgen
from kinds import Board, BoardStep, Bounded, Chess, Defaulted, Game, Half, HasKey, Inner
from kinds import Later, Left, LeftFirst, Mixed, Plain, RightFirst, Sample, Source, State
from kinds import Swapped, TimeStep

board = Board([1, 2])
step = TimeStep(board, 0)
assert_type(step, TimeStep[Board])
assert_type(step.observation.cells, NDArray[np.int8])
assert_type(TimeStep[Board](board, 0).seen(), Board)
assert_type(extgen.stack([step])[0].replace(reward=1).observation, Board)
assert_type(Game(step).earlier[0].observation, Board)
assert_type(BoardStep(board, 0).observation, Board)
assert_type(Half(1, b"").second, bytes)
assert_type(Defaulted(1, "a").spare, int | None)
assert_type(Swapped[int, str]("a", 1).many, tuple[str, ...])
assert_type(Bounded(Chess([1, 2]), "a", np.ones(2, np.float32), {"a": 1}).board, Chess)
wide: Source[Board] = Source[Chess](Chess([1, 2]))
sample = Sample(np.ones((1, 2), np.float32), np.ones(1, np.int64), Inner(1))
assert_type(sample, Sample[NDArray[Any]])
assert_type(Sample([[1, 2]], (1,)).replace(y=[2]).x.astype(np.int8), NDArray[np.int8])
assert_type(Mixed(board, [[1], np.ones(2)]).observation, Board)
assert_type(Mixed(board, [[1], np.ones(2)]).parts[0], NDArray[Any])
assert_type(Plain([[1, 2]], [1]).x, NDArray[Any])
keyed: HasKey = Later()
assert_type(State([1]).key, NDArray[np.uint32])
top: Left = RightFirst()
assert_type(LeftFirst(grid=[1]).grid, NDArray[np.float32] | None)

step.observation.pieces  # wrong
step.replace(observation=3)  # wrong
TimeStep[Board](3, 0)  # wrong
BoardStep(3, 0)  # wrong
Game(TimeStep[int](3, 0))  # wrong
Half("a", 1)  # wrong
Defaulted(1, 2)  # wrong
sample.x.to("cpu")  # wrong
Sample(None, [1])  # wrong
"""
BRACKETS = """
class Board(RecordStub):
    size: int

class TimeStep[Obs, B: Board, K: (int, str)](RecordStub):
    observation: Obs
    board: B | None
    key: K

    def seen(self) -> Obs:
        return self.observation

class Child[Obs](TimeStep[tuple[Obs, ...], Board, int]):
    last: "TimeStep[Obs, Board, int] | None" = None
"""
BRACKETS_USES = """
from typing import assert_type

from brackets import Child

assert_type(Child((1,), None, 1).seen(), tuple[int, ...])
Child((1,), None, "a")  # wrong
"""
FILES = {"variables.py": VARIABLES, "kinds_stub.py": PRELUDE + STUB}


@pytest.fixture(scope="module")
def m(build_once):
    build_once.files(FILES)
    return importlib.import_module("kinds")


def type_checked():
    files = {**FILES, "kinds_uses.py": USES}
    if sys.version_info >= (3, 12):
        files["brackets_stub.py"] = PRELUDE + BRACKETS
        files["brackets_uses.py"] = BRACKETS_USES
    return files


def test_a_variable_without_a_bound_holds_any_tree(m):
    tree = {"a": np.ones(2), "b": 3}
    pair = m.Pair[dict](tree, "s", 1.5, [tree], {"k": None}, [tree])
    assert type(pair) is m.Pair and pair.first is tree
    assert (type(pair.many), type(pair.either)) == (tuple, list)
    assert len(pair.flatten()[0]) == 8
    assert m.Pair.unflatten(*reversed(pair.flatten())) == pair


def test_a_bound_is_checked(m):
    good = {"board": m.Chess([1, 2]), "key": "a", "vector": [1, 2], "loose": [1]}
    assert m.Bounded(**good).vector.dtype == np.float32
    for name, value in [("board", 1), ("key", 1.5), ("spare", 1), ("table", {1: 1})]:
        with pytest.raises(FieldTypeError, match=f"Bounded.{name}"):
            m.Bounded(**good | {name: value})
    with pytest.raises(ShapeError, match=r"Bounded\.vector"):
        m.Bounded(**good | {"vector": [1]})


def test_arguments_are_erased(m):
    assert m.Game(m.TimeStep(3, 0)).step.observation == 3
    assert m.BoardStep(3, 0).observation == 3
    with pytest.raises(FieldTypeError, match="expected TimeStep"):
        m.Game(m.Board([1, 2]))


def test_a_generic_record_does_all_that_others_do(m):
    cls = m.TimeStep[m.Board]
    step = cls(m.Board([1, 2]), 1)
    batch = extgen.stack([step, step])
    assert batch.observation.batch_shape == (2,) and batch[0] == step
    assert pickle.loads(pickle.dumps(batch)) == batch
    assert extgen.loads(extgen.dumps(batch), cls) == batch
    assert extgen.unchecked(cls, observation=0, reward=None).reward is None
    assert extgen.reinterpret(step, cls) == step
    assert extgen.zeros(m.Inner[np.ndarray], 3).weight.shape == (3,)
    assert cls.Spec.from_value(step).batch(2) == extgen.spec_of(batch)
    assert [each.name for each in extgen.fields(cls)] == ["observation", "reward"]
    assert not hasattr(step, "__dict__")


def test_array_t_is_an_array_field(m):
    sample = m.Sample([[1, 2]], [3], m.Inner(1))
    assert (sample.x.dtype, sample.y.dtype) == (np.float32, np.int64)
    assert sample.doubled().x.tolist() == [[2, 4]]
    assert m.Mixed[int](1, [[1]]).parts[0].shape == (1,)
    assert extgen.to_framework(sample, m.Sample) == sample
    with pytest.raises(ShapeError, match="dimension 'n'"):
        sample.replace(mask=[True, False])
    with pytest.raises(TypeError, match="is no Inner"):
        extgen.to_framework(sample, m.Inner[np.ndarray])
    with pytest.raises(TypeError, match="does not name one framework"):
        extgen.to_framework(sample, m.Sample[int])


def test_array_t_needs_only_numpy(m, build_once):
    stub = "from typing import Generic\nfrom extgen import ArrayT, RecordStub\n"
    stub += "class R(RecordStub, Generic[ArrayT]):\n  x: ArrayT\n"
    build_once.files({"light_stub.py": stub})
    code = "import sys; sys.modules['typing_extensions'] = None\n"
    code += "import light, light_stub; print(light.R([1]).x)"
    assert Workspace(build_once.folder).python(code) == "[1]"


def test_a_protocols_data_member_is_a_field_like_any(m):
    state = m.State([7])
    assert (state.first(), m.Later().first()) == (7, 0)
    assert extgen.fields(state)[0].doc == "The seed."
    assert pickle.loads(pickle.dumps(state)) == state
    with pytest.raises(AttributeError):
        state.key = 1


def test_a_diamond_takes_the_latest_declaration_and_the_first_method(m):
    left, right = m.LeftFirst(grid=[1]), m.RightFirst()
    assert list(extgen.as_dict(left)) == ["size", "grid", "more"]
    assert (left.size, left.side(), right.size, right.side()) == (2, "left", 2, "right")
    assert right.grid == left.grid
    assert extgen.loads(extgen.dumps(left)) == left
    assert isinstance(extgen.spec_of(left), m.Left.Spec)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs `class A[T]`")
def test_parameters_in_brackets(build):
    m = build(BRACKETS, "brackets")
    assert m.Child[int]([1], m.Board(1), 2).seen() == [1]
    with pytest.raises(FieldTypeError, match=r"TimeStep\.board"):
        m.TimeStep(1, 1, 1)
