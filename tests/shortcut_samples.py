"""Classes and random arguments, good and bad, for comparing fast paths with general ones."""

import numpy as np

import extgen
from extgen.runtime.base.tensors import is_array, to_numpy

STUB = """
from extgen import Dynamic, PerSample, RecordStub, Shape, Static
from collections.abc import Mapping
from typing import Annotated, Any, Literal
import numpy as np
from numpy.typing import NDArray

class Step(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    index: int

class Loose(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.floating], Shape(2)]
    action: Annotated[NDArray[np.uint8], Shape()] | None
    rate: float
    mode: Literal["a", 1] | None
    info: Annotated[Any, Dynamic]
    reward: Annotated[NDArray[np.float32], Shape()] = np.array(1, np.float32)

class Sized(RecordStub):
    n: int
    obs: Annotated[NDArray[np.float32], Shape("n")]
    ends: Annotated[NDArray[np.int64], Shape("n+1")]

class Labelled(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    file: PerSample[str]
    ident: PerSample[int] = 0

class Ragged(RecordStub, batchable=True):
    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.float32], Shape("n")] | None
    pairs: Annotated[NDArray[np.float32], Shape("m", ..., "m")]

class Summed(RecordStub):
    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.float32], Shape("2*n")] | None
    pairs: Annotated[NDArray[np.float32], Shape("m", "m")]

Row = Annotated[NDArray[np.float32], Shape("n", 2)]

class Containers(RecordStub, batchable=True):
    pair: tuple[Row, Annotated[NDArray[np.float32], Shape("n")]]
    rows: tuple[Row, ...] | None
    named: Mapping[str, Row]
    n: int | Annotated[NDArray[np.float32], Shape()] | Step | str
    steps: tuple[Step, ...]

class Sealed(Containers, deep_freeze=True): ...

class SealedStep(Step, deep_freeze=True): ...

class Holder(RecordStub, batchable=True):
    step: Step | None
    reward: Annotated[NDArray[np.float32], Shape()]
"""
_ODD = [
    None,
    True,
    300,
    -1,
    2**70,
    0.5,
    1e300,
    float("nan"),
    "a",
    [],
    [1, 2.5],
    [[1], []],
    [1e300, 1.0],
    [2**60 + 1, 1.0],
    np.float64(1e300),
    np.int8(3),
]


def numpy_value(rng, array):
    """The array in one of the forms that users have it in."""
    form = rng.randrange(4)
    wider = array.astype(np.float64 if array.dtype.kind == "f" else np.int32)
    return [array, array.tolist(), array[()], wider][form]


def arguments(m, cls, rng, convert):
    """A value for each field. Half of the time, one is perhaps wrong."""
    batch = rng.choice([(), (), (2,), (3,)]) if cls._batchable_ else ()
    size = rng.choice([2, 2, 3])

    def array(shape, dtype):
        numbers = [rng.randrange(9) for _ in range(int(np.prod(shape)))]
        return convert(rng, np.array(numbers, dtype).reshape(shape))

    good = {
        "obs": lambda: array((*batch, size), np.float32),
        "action": lambda: array(
            batch, np.int64 if issubclass(cls, m.Step) else np.uint8
        ),
        "reward": lambda: array(batch, np.float32),
        "ends": lambda: array((size + 1,), np.int64),
        "index": lambda: 7,
        "n": lambda: size,
        "rate": lambda: 0.5,
        "mode": lambda: "a",
        "info": lambda: 1,
        "file": lambda: rng.choice(["a", np.str_("b"), np.full(batch, "c").tolist()]),
        "ident": lambda: rng.choice([0, 5, cls.__init__.__defaults__[-1]]),
        "step": lambda: extgen.zeros(
            m.Step, rng.choice([batch, batch, (2,)]), d=1, index=0
        ),
    }
    values = {name: good[name]() for name in cls._schema_.fields}
    if cls is m.Loose and rng.random() < 0.3:
        values["reward"] = cls.__init__.__defaults__[-1]
    if rng.random() < 0.5:
        other = array(
            rng.choice([(), (2,), (3,), (2, 2)]), rng.choice(["f4", "i8", "?", "u1"])
        )
        values[rng.choice(list(values))] = rng.choice([other, other, rng.choice(_ODD)])
    return list(values.values())


def ragged_arguments(cls, rng, convert):
    """For `Ragged` or `Summed`, with many sizes. Half of the time, one is perhaps wrong."""
    batch = [rng.randrange(6)] * rng.randrange(2) if cls._batchable_ else []
    n, m = rng.randrange(6), rng.randrange(6)
    shapes = [[n, 4], [n if cls._batchable_ else 2 * n], [m, m]]
    shapes = [[*batch, *shape] for shape in shapes]
    if rng.random() < 0.5:
        shape = rng.choice(shapes)
        shape[rng.randrange(len(shape))] = rng.randrange(8)
    return [convert(np.ones(shape, np.float32)) for shape in shapes]


def container_arguments(m, rng, convert):
    """For `Containers`, in few enough forms to recur. A third of the time, one is odd."""
    batch, n = rng.choice([(), (), (2,)]), rng.choice([0, 1, 2, 3, 5])

    def array(*shape, dtype=np.float32):
        return convert(np.full((*batch, *shape), rng.randrange(9), dtype))

    def step(shape=batch):
        return extgen.zeros(m.Step, shape, d=1, index=0)

    pair, rows = [array(n, 2), array(n)], [array(n, 2)] * rng.randrange(3)
    named, steps = {"b": array(n, 2), "a": array(n, 2)}, [step()] * rng.randrange(2)
    choices = [rng.choice([n, n, array(), step(), "text"])]
    if rng.random() < 1 / 3:
        odd = [array(n, 3), array(n + 1, 2), array(n, 2, dtype="f8"), array(n)]
        odd += [n + 1, step((3,)), np.ones((n, 2), "f4"), rng.choice(_ODD)]
        place = rng.choice([pair, pair, rows, named, named, steps, choices])
        if place is named:
            named[rng.choice(["a", "c", 1, np.str_("d")])] = rng.choice(odd)
        else:
            place[rng.choice([slice(-1, None), slice(1), slice(0)])] = [rng.choice(odd)]
    return [
        tuple(pair),
        rng.choice([rows, rows, None]),
        named,
        choices[0],
        tuple(steps),
    ]


def fingerprint(value):
    if isinstance(value, tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        return type(value), [fingerprint(each) for each in items]
    if isinstance(value, extgen.Record):
        return type(value), [fingerprint(each) for each in value._values_().values()]
    if not is_array(value) or value.dtype == object:
        return type(value), repr(value)
    array = to_numpy(value)
    return type(value), array.dtype, array.shape, array.tobytes(), array.flags.writeable


def outcome(function, *args):
    """What a call gives or raises, in a form that `==` compares exactly."""
    try:
        return fingerprint(function(*args))
    except (TypeError, ValueError, IndexError) as error:
        return type(error), str(error)


def agree(cls, values):
    """Assert that each path does the same, also once it has learned; say if they passed."""

    def made_by(assign):
        record = object.__new__(cls)
        assign(record)
        return record

    expected = outcome(made_by, lambda record: cls._schema_.assign(record, values))
    for _ in range(3):
        assert outcome(made_by, lambda r: cls._schema_.fill(r, *values)) == expected
    return expected[0] is cls
