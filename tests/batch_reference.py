"""A plain, slow model of the batch functions, and seeded cases to hold them against it.

Each check runs a case with no plan and again with one, and says whether it was accepted.
"""

import contextlib
import random

import numpy as np

import extgen
from extgen.batch.plan import PLANS

STUB = """
import collections
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, PerSample, RecordStub, Shape, Static

Scalar = Annotated[NDArray[np.float32], Shape()]
Vector = Annotated[NDArray[np.float32], Shape("d")]
Pair = collections.namedtuple("Pair", "a b")

class Tag:
    pass

class Plain(RecordStub, batchable=True):
    x: Scalar
    y: Scalar

class Step(RecordStub, batchable=True):
    obs: Vector
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Scalar | None = None
    rate: float = 0.0
    after: Vector | None = None

class Open(RecordStub, batchable=True):
    x: Scalar
    info: Annotated[Any, Dynamic]
    tag: Annotated[Any, Static] = None

class Whole(RecordStub, batchable=True):
    either: Scalar | Plain | None
    step: Step
    many: tuple[Scalar, ...]
    named: Mapping[str, Scalar]
    info: Annotated[Any, Dynamic]
    name: PerSample[int]
"""


def record(m, style, rng, shape, convert, risk):
    """One whose structure follows from `style`. With this risk, something is amiss."""
    choose = random.Random(rng.random() if rng.random() < risk / 2 else style).choice

    def array(*own, dtype="f4"):
        return convert(
            np.random.default_rng(rng.randrange(999))
            .integers(9, size=shape + own)
            .astype(dtype)
        )

    step = m.Step(
        array(2), array(dtype="i8"), choose([None, array()]), choose([0.0, -0.0])
    )
    trees = [None, array(3), {"b": array(), "a": [array(2), None]}, {1: array()}]
    trees += [m.Pair(array(), m.Plain(array(), array()))]
    made = m.Whole(
        choose([None, array(), m.Plain(array(), array())]),
        step,
        [array() for _ in range(choose([0, 1, 2]))],
        {key: array() for key in choose(["", "z", "za"])},
        choose(trees),
        np.asarray(array(dtype="i8")).tolist(),
    )
    made = choose([made, made, step, m.Plain(array(), array())])
    if rng.random() >= risk:
        return made
    leaves, static = made.flatten()
    odd = [None, array(dtype="i2"), array(2, 2), convert(np.ones(5, "f4")), leaves[0]]
    leaves[-1] = rng.choice(odd)
    return type(made).unflatten(static, leaves)


def mapped(function, *values):
    """The records as nested dicts and lists, with the function of their arrays."""
    first = values[0]
    if isinstance(first, extgen.Record):
        fields = [extgen.as_dict(value) for value in values]
        for each in fields:
            if "name" in each:
                each["name"] = np.array(each["name"], np.int64)
        return type(first).__name__, mapped(function, *fields)
    if isinstance(first, dict):
        return {key: mapped(function, *[v[key] for v in values]) for key in first}
    if isinstance(first, list | tuple):
        return [mapped(function, *items) for items in zip(*values, strict=True)]
    if first is None or type(first) is float:
        assert len(set(map(repr, values))) == 1
        return repr(first)
    result = np.asarray(function(*[np.asarray(value) for value in values]))
    return result.dtype, result.shape, result.tolist()


def _agrees(case, function, expected):
    def outcome():
        arguments = case()
        try:
            return mapped(np.asarray, function(*arguments))
        except (TypeError, ValueError, IndexError) as error:
            return type(error), str(error)

    known = dict(
        PLANS
    )  # those of the earlier cases, which must not pass for this one's
    PLANS.clear()
    first, second = outcome(), outcome()
    PLANS.update(known | {c: (*known.get(c, ())[:8], *PLANS[c]) for c in PLANS})
    assert first == second == outcome()
    if isinstance(first[0], str):
        assert first == expected(*case())
    return isinstance(first[0], str)


def _shape(rng):
    return rng.choice([(3,), (3,), (3,), (), (3, 2), (0,)])


def check_select(m, seed, convert):
    def case():
        rng = random.Random(seed)
        batch = record(m, seed, rng, _shape(rng), convert, 0.2)
        bounds = [rng.choice([None, None, 0, 1, -1, 2, 9, 2**63]) for _ in range(3)]
        rows = np.array([rng.randrange(-4, 4) for _ in range(2)], rng.choice("qqb?f"))
        basic = [rng.randrange(-4, 4), np.int64(1), slice(*bounds), slice(*bounds[:2])]
        pair = rng.choice(basic), rng.choice(basic)
        return batch, rng.choice([*basic, pair, rows, rows[None], rows[0, ...]])

    return _agrees(case, lambda b, i: b[i], lambda b, i: mapped(lambda x: x[i], b))


def check_stack(m, seed, convert):
    def case():
        rng = random.Random(seed)
        shape = rng.choice([(), _shape(rng)])
        return [record(m, seed, rng, shape, convert, 0.15) for _ in range(3)]

    def expected(*rows):
        return mapped(lambda *arrays: np.stack(arrays, casting="no"), *rows)

    return _agrees(case, lambda *rows: extgen.stack(rows), expected)


def check_assign(m, seed, convert):
    def case():
        rng = random.Random(seed)
        shape = _shape(rng)
        batch = record(m, seed, rng, shape, convert, 0.1)
        return (
            batch,
            rng.randrange(-4, 4),
            record(m, seed, rng, shape[1:], convert, 0.3),
        )

    def assigned(batch, index, row):
        before = outcome_of(batch)
        try:
            extgen.assign(batch, index, row)
        except (TypeError, ValueError, IndexError):
            assert outcome_of(batch) == before
            raise
        return batch

    def warmed(batch, index, row):
        with contextlib.suppress(TypeError, ValueError, IndexError):
            if PLANS:
                extgen.assign(batch, 0, batch[0])
        return assigned(batch, index, row)

    def expected(batch, index, row):
        def written(array, value):
            array = array.copy()
            array[index] = value
            return array

        return mapped(written, batch, row)

    return _agrees(case, warmed, expected)


def outcome_of(record):
    return repr(record.flatten())


CHECKS = [check_select, check_stack, check_assign]
