"""Classes with every kind of field, for plain data, test helpers and display."""

STUB = '''
import datetime
import enum
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from extgen import (
    ArraySpec, Dynamic, Factory, Indexes, PerSample, Record, RecordStub, Renamed, Shape,
    Static, Transient,
)

T = TypeVar("T")


class Mode(enum.Enum):
    FAST = 1
    SAFE = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Moments(NamedTuple):
    count: int
    mean: Any


class Box(RecordStub, batchable=True):
    """A rectangle."""

    corners: Annotated[NDArray[np.float32], Shape(4)]
    """Left, top, right and bottom."""
    label: Annotated[NDArray[np.int8], Shape()]


class Scene(RecordStub, batchable=True):
    points: Annotated[NDArray[np.float32], Shape("n", "d")]
    boxes: Annotated[Box, Shape("k")]
    names: Annotated[NDArray[np.str_], Shape("k")]
    file: PerSample[str]
    extra: Annotated[NDArray[np.float64], Shape("m", "d")] | None = None
    either: Annotated[NDArray[np.int32], Shape(2)] | Annotated[NDArray[np.float32], Shape(2)] | None = None
    mode: Mode = Mode.FAST


class Graph(RecordStub, deep_freeze=True):
    n: int
    nodes: Annotated[NDArray[np.float32], Shape("n", 2)]
    offsets: Annotated[NDArray[np.uint16], Shape("n+1")]
    senders: Annotated[NDArray[np.int64], Shape("e"), Indexes("n")]
    values: Annotated[NDArray[np.complex64], Shape("*lead", "e")]
    mask: Annotated[NDArray[np.bool_], Shape("*lead")]


class Times(RecordStub):
    day: Annotated[np.ndarray, np.dtype("M8[D]"), Shape(None)]
    stamp: NDArray[np.datetime64]
    gap: NDArray[np.timedelta64]
    raw: NDArray[np.bytes_]
    real: NDArray[np.floating]
    number: NDArray[np.number]


class Statics(RecordStub):
    rate: float
    blob: bytes
    access: Access
    choice: Literal["SAFE", 1, b"x", Mode.SAFE]
    pair: tuple[int, Mode]
    by_pair: Mapping[tuple[int, bool], str]
    by_text: Mapping[str, float | None]
    shape: Shape
    dtype: np.dtype
    mixed: Mode | str | float | tuple[int, ...] | Shape | None
    path: Annotated[Path, Static]
    when: Annotated[datetime.datetime, Static]
    tags: Annotated[frozenset[str], Static]


class Tree(RecordStub):
    value: NDArray[np.int16]
    children: tuple["Tree", ...] = ()
    left: "Tree | None" = None


class Holder(RecordStub):
    record: Record
    items: Mapping[int, Box | Tree | NDArray[np.uint8]]
    pinned: Annotated[Tree, Tree.Spec(ArraySpec((None, 2), np.int16), (), None)]


class Any_(RecordStub):
    array: np.ndarray


class Open(RecordStub):
    tree: Annotated[Any, Dynamic] = None
    static: Annotated[Hashable, Static] = None


class Step(RecordStub, Generic[T]):
    observation: T
    reward: Annotated[float, Renamed("score")] = 0.0


class Model(RecordStub):
    apply: Annotated[Callable[..., Any], Static, Transient]
    cache: Annotated[Any, Dynamic, Transient] = Factory(dict)
    size: int = 1


class Doubled(RecordStub):
    x: Annotated[NDArray[np.float32], Shape(None)]

    def __init__(self, half: float) -> None:
        self.x = [half * 2]


class Interval(RecordStub):
    low: float
    high: float

    def __validate__(self) -> None:
        if self.low > self.high:
            raise ValueError("low is above high")


class Named(Interval):
    name: str = ""
'''

MAKEABLE = [
    "Box",
    "Scene",
    "Graph",
    "Times",
    "Statics",
    "Tree",
    "Holder",
    "Any_",
    "Open",
    "Step",
    "Doubled",
    "Named",
]
