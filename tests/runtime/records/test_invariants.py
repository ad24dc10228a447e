"""What holds of a record holds however the record was made."""

import copy
import functools
import gc
import pickle
import weakref

import numpy as np
import pytest

import extgen
from extgen import ShapeError, nest

STUB = """
class Part(RecordStub, batchable=True):
    y: Annotated[NDArray[np.float32], Shape()]

class Frozen(RecordStub, batchable=True, deep_freeze=True):
    x: Annotated[NDArray[np.float32], Shape(2)]
    parts: tuple[Part, ...]

class FlatFrozen(RecordStub, batchable=True, deep_freeze=True):
    x: Annotated[NDArray[np.float32], Shape(2)]

class Thawed(RecordStub, batchable=True):
    inner: FlatFrozen

class Cached(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape(2)]

    @functools.cached_property
    def total(self):
        return float(self.x.sum())

class Summing:
    @functools.cached_property
    def total(self):
        return float(self.inner.x.sum())

class Outer(RecordStub, Summing):
    inner: Cached

class Chooser(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape("n")]
    w: Annotated[NDArray[np.float32], Shape(None)] | Annotated[NDArray[np.int64], Shape("n")]
    scale: float | Annotated[NDArray[np.float32], Shape()] = 1.0

class Tagged(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    rate: float
    tag: Annotated[Any, Static]
"""


def through_buffers(record):
    buffers = []
    data = pickle.dumps(record, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytearray(each) for each in buffers])


def as_read_only_view(array):
    view = np.array(array)[...]
    view.flags.writeable = False
    return view


# Each makes a batch of three like the one that it is given.
WAYS = {
    "constructor": lambda r: type(r)(**extgen.as_dict(r)),
    "replace": lambda r: r.replace(),
    "map": lambda r: nest.map_structure(lambda a: a + 0, r),
    "map by levels": lambda r: nest.map_structure(
        lambda a: a + 0, r, is_leaf=lambda _: False
    ),
    "map to views": lambda r: nest.map_structure(as_read_only_view, r),
    "map, replace": lambda r: nest.map_structure(lambda a: a + 0, r).replace(),
    "unchecked": lambda r: extgen.unchecked(
        r, **nest.map_structure(copy.deepcopy, extgen.as_dict(r))
    ),
    "load like": lambda r: extgen.loads(extgen.dumps(r), like=r),
    "components": lambda r: extgen.spec_of(r).from_components(
        map(np.array, r.flatten()[0])
    ),
    "slice": lambda r: r[:],
    "index": lambda r: r[[0, 1, 2]],
    "mask": lambda r: r[np.ones(3, bool)],
    "stack": lambda r: extgen.stack(list(r)),
    "scalars": lambda r: extgen.stack(
        [nest.map_structure(lambda a: a[()], x).replace() for x in r]
    ),
    "unstack": lambda r: extgen.stack(extgen.unstack(r)),
    "concat": lambda r: extgen.concat([r[:1], r[1:]]),
    "pad_stack": lambda r: extgen.pad_stack(list(r))[0],
    "split": lambda r: extgen.concat(extgen.split(r, 2)),
    "where": lambda r: extgen.where([True, False, True], r, r),
    "set_at": lambda r: extgen.set_at(r, [2, 0], r[[2, 0]]),
    "reshape": lambda r: extgen.reshape(extgen.reshape(r, (3, 1)), 3),
    **{
        f"pickle {n}": lambda r, n=n: pickle.loads(pickle.dumps(r, n))
        for n in range(pickle.HIGHEST_PROTOCOL + 1)
    },
    "out of band": through_buffers,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "load": lambda r: extgen.loads(extgen.dumps(r)),
    "pack": lambda r: extgen.unpack(nest.map_structure(np.array, extgen.pack(r))),
    "reinterpret": lambda r: extgen.reinterpret(r, type(r)),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def can_change(array):
    while isinstance(array, np.ndarray):
        if array.flags.writeable:
            return True
        array = array.base
    return not isinstance(array, bytes | None)


@every_way
def test_a_frozen_record_cannot_change(m, way):
    x = np.ones((3, 2))
    for record in (
        m.Frozen(x, [m.Part([1, 2, 3])]),
        m.FlatFrozen(x),
        m.Thawed(m.FlatFrozen(x)),
    ):
        again = way(record)
        assert again == record and not any(map(can_change, nest.flatten(again)))
    assert hash(again.inner) == hash(record.inner)


def test_freezing_leaves_the_callers_array_alone_and_rows_are_views(m):
    mine, record = np.zeros((3, 2), np.float32), m.FlatFrozen(np.ones((3, 2)))
    frozen = nest.map_structure(lambda _: mine, record)
    mine[0] = 7
    assert not frozen.x.any() and np.shares_memory(frozen[1:].x, frozen.x)


@every_way
def test_a_cached_property_follows_assign(m, way):
    source = m.Cached(np.ones((3, 2)))
    assert source.total == 6
    batch = way(source)
    if not batch.x.flags.writeable:
        return
    sharing = [batch, batch[:], batch.replace(), m.Outer(batch)]
    assert [each.total for each in sharing] == [6] * 4
    extgen.assign(batch[1:], 0, m.Cached([2, 2]))
    assert [each.total for each in sharing] == [8] * 4
    assert source.total == source.x.sum()


def test_a_cache_stays_while_its_arrays_do_and_keeps_nothing_alive(m):
    kept, written = m.Cached(np.ones((3, 2))), m.Cached(np.ones((3, 2)))
    total = kept.total
    extgen.assign(written, 0, kept[0])
    assert kept.total is total
    reference = weakref.ref(kept)
    del kept
    gc.collect()
    assert reference() is None


@every_way
def test_a_union_keeps_its_member(m, way):
    for scale in (np.ones(3, np.float32), 1.0):
        record = m.Chooser(np.ones((3, 2)), np.ones((3, 2), np.int64), scale)
        again = way(record)
        assert again == record
        assert again.w.dtype == np.int64 and type(again.scale) is type(scale)


def test_replace_never_moves_an_untouched_field_to_another_member(m):
    record = m.Chooser([1, 2], np.array([1, 2], np.int64))
    with pytest.raises(ShapeError, match=r"Chooser\.w: .* pass w=") as caught:
        record.replace(x=[1, 2, 3])
    assert caught.value.path == "Chooser.w"
    assert record.replace(x=[1, 2, 3], w=record.w).w.dtype == np.float32
    assert record.replace(x=[3, 4]).w is record.w


@every_way
def test_static_values_stay_equal(m, way):
    nan = float("nan")
    record = m.Tagged([1, 2, 3], nan, (nan, -0.0, True, np.float32(0.5)))
    again = way(record)
    assert again == record and repr(again.tag) == repr(record.tag)


def test_a_frozen_record_does_not_trust_a_read_only_flag(m):
    mine = np.ones((3, 2), np.float32)
    older_view = mine[:]
    mine.flags.writeable = False
    record = m.FlatFrozen(mine)
    made = [
        nest.map_structure(lambda _: mine, record),
        extgen.unchecked(record, x=mine),
    ]
    older_view[0] = 7
    assert made == [record, record]


def test_unchecked_keeps_a_static_nan_equal(m):
    record = m.Tagged(1, float("nan"), (float("nan"),))
    assert extgen.unchecked(record, rate=float("nan"), tag=(float("nan"),)) == record


@pytest.mark.parametrize("decorator", [functools.cached_property, property])
def test_a_subclass_may_build_on_a_cached_property(m, decorator):
    class Child(m.Cached):
        @decorator
        def total(self):
            return super().total + 100

    batch = Child(np.ones((3, 2)))
    assert (batch.total, batch.total) == (106, 106)
    extgen.assign(batch, 0, Child([2, 2]))
    assert batch.total == 108


def test_assign_drops_nothing_but_cached_values(m):
    class Noted(m.Cached):
        def __init__(self, x):
            super().__init__(x)
            object.__setattr__(self, "note", "kept")

    batch = Noted(np.ones((3, 2)))
    assert batch.total == 6
    extgen.assign(batch, 0, Noted([2, 2]))
    assert (batch.total, batch.note) == (8, "kept")


def test_a_value_cached_before_conversion_is_not_kept(build):
    doubler = build("""
        class Doubler(RecordStub):
            x: NDArray[np.float32]

            def __init__(self, x):
                self.x = x
                assert len(self.twice)

            @functools.cached_property
            def twice(self):
                return self.x * 2
    """).Doubler
    assert list(doubler([1, 2]).twice) == [2, 4]
