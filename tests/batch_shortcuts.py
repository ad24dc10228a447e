"""Compares the batch functions' shortcuts with their general paths, on one seeded case.

Each check returns whether the shortcut was taken.
"""

import random
from unittest import mock

import numpy as np

import extgen
from extgen.batch import assignment, quick_stack, selection, shortcuts, stacking
from tests.shortcut_samples import fingerprint, outcome

STUB = """
class Step(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()] | None = None
    rate: float = 0.0
    after: Annotated[NDArray[np.float32], Shape("d")] | None = None
"""


def _record(cls, rng, batch, convert, risk):
    """A record, which `unflatten` may have spoiled."""

    def array(shape, dtype):
        numbers = [rng.randrange(9) for _ in range(int(np.prod(shape)))]
        return np.array(numbers, dtype).reshape(shape)

    reward = None if rng.random() < risk / 4 else array(batch, "f4")
    rate = -0.0 if rng.random() < risk / 4 else 0.0
    record = cls(array((*batch, 2), "f4"), array(batch, "i8"), reward, rate)
    leaves, static = record.flatten()
    leaves = [convert(leaf) for leaf in leaves]
    if rng.random() < risk:
        position = rng.randrange(len(leaves))
        shape, dtype = rng.choice([(), (1,), (2,), (3,), (3, 2)]), rng.choice(
            ["f4", "i8"]
        )
        odd = [None, convert(array(shape, dtype)), array(shape, dtype), leaves[-1]]
        leaves[position] = rng.choice(odd)
    return cls.unflatten(static, leaves)


def _batch_shape(rng):
    return rng.choice([(3,), (3,), (3,), (), (3, 2), (0,)])


def check_select(cls, seed, convert):
    rng = random.Random(seed)
    batch = _record(cls, rng, _batch_shape(rng), convert, 0.3)
    bounds = [rng.choice([None, None, 0, 1, -1, 2, 9, 2**63]) for _ in range(3)]
    rows = np.array([rng.randrange(-4, 4) for _ in range(2)], rng.choice("qqb?f"))
    rows = rng.choice([rows, rows, rows[None], rows[0, ...], rows[:0]])
    index = rng.choice([rng.randrange(-4, 4), slice(*bounds), slice(*bounds[:2]), rows])
    with mock.patch.object(shortcuts, "select", lambda *_: None):
        quick = shortcuts.quick_select(batch, index)
    if quick is not None:
        assert fingerprint(quick) == outcome(selection.select, batch, index)
    return quick is not None


def check_stack(cls, seed, convert):
    rng = random.Random(seed)
    shape = _batch_shape(rng)
    rows = [_record(cls, rng, shape, convert, 0.15) for _ in range(3)]
    quick = quick_stack.quick_stack(rows)
    if quick is not None:
        with mock.patch.object(stacking, "quick_stack", lambda _: None):
            assert fingerprint(quick) == outcome(extgen.stack, rows)
    return quick is not None


def check_assign(cls, seed, convert):
    def case():
        rng = random.Random(seed)
        batch = _record(cls, rng, _batch_shape(rng), convert, 0.2)
        row = _record(cls, rng, rng.choice([(), (), (), (1,)]), convert, 0.2)
        return batch, rng.randrange(-4, 4), row

    ours, theirs = case(), case()
    if not shortcuts.quick_assign(*ours):
        assert fingerprint(ours[0]) == fingerprint(theirs[0])
        return False
    with mock.patch.object(assignment, "quick_assign", lambda *_: False):
        extgen.assign(*theirs)
    assert fingerprint(ours[0]) == fingerprint(theirs[0])
    return True
