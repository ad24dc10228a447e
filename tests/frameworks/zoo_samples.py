"""The stub behind the `zoo` fixture, and values for it."""

import dataclasses
import datetime
import decimal
from typing import NamedTuple

import numpy as np

from extgen import nest

STUB = """
import enum
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from extgen import ArraySpec, Factory, Record, RecordStub, Shape, Static
from extgen import is_traced, register_composite

Vector = Annotated[NDArray[np.float32], Shape("n")]
VALIDATED = []


class Mode(enum.Enum):
    TRAIN = 1
    EVAL = 2


class Interval:
    def __init__(self, low, high, closed=True):
        self.low, self.high, self.closed = low, high, closed


register_composite(
    Interval,
    lambda value: ([value.low, value.high], value.closed),
    lambda closed, leaves: Interval(*leaves, closed),
    name=f"{__name__}.Interval",
)


class Masked(RecordStub):
    values: Vector
    mask: Annotated[NDArray[np.bool_], Shape("n")]
    name: str = "m"

    def total(self):
        return (self.values * self.mask).sum()


class Step(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    env: str = "cartpole"


class Rollout(RecordStub):
    steps: Annotated[Step, Shape("t")]
    returns: Annotated[NDArray[np.float32], Shape("t")]


class Pair(RecordStub, batchable=True):
    step: Step
    weight: Annotated[NDArray[np.float32], Shape()]


class Dense(RecordStub):
    w: Annotated[NDArray[np.float32], Shape("i", "o")]
    b: Annotated[NDArray[np.float32], Shape("o")]


class Tree(RecordStub):
    inner: Masked
    layers: tuple[Vector, ...]
    table: Mapping[str, Vector]
    counted: tuple[int, Vector]
    sparse: Mapping[str, Vector | None]
    extra: Vector | None = None
    scale: float = 1.5
    mode: Mode = Mode.TRAIN


class Positive(RecordStub):
    x: NDArray[np.floating]

    def __validate__(self):
        if not is_traced(self.x) and not (np.asarray(self.x) > 0).all():
            raise ValueError("x must be positive")


class Logged(RecordStub):
    x: Vector

    def __validate__(self):
        VALIDATED.append(1)


class Centred(RecordStub):
    x: Vector
    mean: Annotated[NDArray[np.float32], Shape()]
    kind: Literal["a", "b"] = "a"

    def __init__(self, raw):
        self.mean = raw.mean()
        self.x = raw - self.mean


class Child(Centred):
    n: int = 0

    def __init__(self, raw):
        super().__init__(raw)
        self.n = 3


class Chain(RecordStub):
    x: Vector
    rest: "Chain | None" = None


class Fitted(RecordStub):
    inner: Annotated[Masked, Masked.Spec(
        ArraySpec([None], np.float32), ArraySpec([None], np.bool_), "m"
    )]


class Variadic(RecordStub):
    a: Annotated[NDArray[np.floating], Shape("*lead", 3)]
    b: Annotated[NDArray[np.float32] | NDArray[np.int64], Shape("*lead")]


class Frozen(RecordStub, deep_freeze=True):
    x: Vector


class Cached(RecordStub):
    x: Vector

    @cached_property
    def double(self):
        return self.x * 2


class Defaulted(RecordStub):
    x: Vector
    offset: Vector = [1.0, 2.0, 3.0]


class Limits(RecordStub):
    top: float = 1.0


class Settings(RecordStub):
    x: Vector
    names: Mapping[str, int] = {"a": 1}
    limits: Limits = Limits()
    window: Shape = Shape(2, None)
    mode: Mode = Mode.EVAL


class Made(RecordStub):
    x: Vector
    names: Mapping[str, int] = Factory(dict)
    limits: Limits = Factory(Limits)
    scale: float = Factory(lambda: 2)
    inner: Limits = Factory(lambda: Limits())
    word: str = Factory(partial(str, "w"))


class Remade(Made):
    count: int = Factory(int)

    def __init__(self, x):
        super().__init__(x * 2)


class Tagged(RecordStub):
    x: Vector
    tag: Annotated[Any, Static]


class Numbers(RecordStub):
    x: Vector
    number: bool | int | float = 0
    numbers: tuple[bool | int | float, ...] = ()
    by_name: Mapping[str, bool | int | float] = {}
    by_number: Mapping[bool | int | float, Vector] = {}
    beside: tuple[bool | int | float, Vector] | None = None
    instead: Vector | bool | int | float = 0


class Scalars(RecordStub):
    x: Vector
    rate: float | None = None
    count: int = 1


class Holder(RecordStub):
    held: Record


class Bounded(RecordStub):
    bounds: Interval


class Wide(RecordStub):
    ids: NDArray[np.int64]
    times: Mapping[str, tuple[NDArray[np.float64], ...]] = {}
    count: NDArray[np.uint64] | None = None
    labels: NDArray[np.str_] | None = None
    anything: np.ndarray | None = None
"""

TREE_PATHS = [
    ".inner.values",
    ".inner.mask",
    ".layers[0]",
    ".layers[1]",
    ".table['a']",
    ".table['b']",
    ".counted[1]",
    ".sparse['here']",
]


def vector(start=1.0):
    return np.arange(start, start + 3, dtype=np.float32)


def masked(zoo, name="m"):
    return zoo.Masked(vector(), [True, False, True], name)


def steps(zoo, count=4):
    obs = np.arange(count * 3, dtype=np.float32).reshape(count, 3)
    return zoo.Step(obs, np.arange(count))


def tree(zoo):
    return zoo.Tree(
        masked(zoo),
        layers=(vector(2), vector(3)),
        table={"b": vector(5), "a": vector(4)},
        counted=(7, vector(6)),
        sparse={"here": vector(7), "gone": None},
    )


def doubled(leaf):
    """Works on any framework's leaves, and leaves masks alone."""
    return leaf if "bool" in str(leaf.dtype) else leaf * 2


def doubled_tree(zoo):
    return nest.map_structure(doubled, tree(zoo))


@dataclasses.dataclass(frozen=True)
class Config:
    rate: object


class Point(NamedTuple):
    x: object


class Box:
    """Has its own `==`, and a repr that shows nothing."""

    def __init__(self, content):
        self.content = content

    def __eq__(self, other):
        return (self.content,) == (other.content,)

    def __hash__(self):
        return hash(self.content)


NUMBERS = [1, True, 1.0, 0.0, -0.0, 0, False, float("nan")]

# Each puts a number in some static place of a record, and reads it back.
PLACES = {
    "field": (lambda z, n: z.Numbers(vector(), number=n), lambda r: r.number),
    "tuple": (lambda z, n: z.Numbers(vector(), numbers=[n]), lambda r: r.numbers[0]),
    "mapping": (
        lambda z, n: z.Numbers(vector(), by_name={"k": n}),
        lambda r: r.by_name["k"],
    ),
    "key": (
        lambda z, n: z.Numbers(vector(), by_number={n: vector()}),
        lambda r: next(iter(r.by_number)),
    ),
    "beside_array": (
        lambda z, n: z.Numbers(vector(), beside=(n, vector())),
        lambda r: r.beside[0],
    ),
    "union": (lambda z, n: z.Numbers(vector(), instead=n), lambda r: r.instead),
    "nested": (lambda z, n: z.Holder(z.Tagged(vector(), n)), lambda r: r.held.tag),
    "composite": (
        lambda z, n: z.Bounded(z.Interval(vector(), vector(), n)),
        lambda r: r.bounds.closed,
    ),
    "dataclass": (lambda z, n: z.Tagged(vector(), Config(n)), lambda r: r.tag.rate),
    "namedtuple": (lambda z, n: z.Tagged(vector(), Point(n)), lambda r: r.tag.x),
    "frozenset": (
        lambda z, n: z.Tagged(vector(), frozenset([n])),
        lambda r: next(iter(r.tag)),
    ),
    "object": (lambda z, n: z.Tagged(vector(), Box(n)), lambda r: r.tag.content),
}

_EAST = datetime.timezone(datetime.timedelta(hours=1))
EQUAL_BUT_DIFFERENT = [
    (decimal.Decimal("1.0"), decimal.Decimal("1.00")),
    (np.float32(1), np.float64(1)),
    (np.float32(0.0), np.float32(-0.0)),
    (complex(0.0, 0.0), complex(0.0, -0.0)),
    (Point(1), (1,)),
    (np.dtype("float32"), "float32"),
    (
        datetime.datetime(2020, 1, 1, 0, tzinfo=datetime.UTC),
        datetime.datetime(2020, 1, 1, 1, tzinfo=_EAST),
    ),
]
