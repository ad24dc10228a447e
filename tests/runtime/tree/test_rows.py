"""After a map, a sample's `PerSample` value is its own, or reading it is an error."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import extgen
from extgen import ShapeError, nest
from tests.per_sample_samples import PARTED, assert_holds, shots
from tests.per_sample_samples import m as m


def by_hand(function, record):
    leaves, static = record.flatten()
    return record.unflatten(static, map(function, leaves))


def by_spec(function, record):
    leaves = [*map(function, record.flatten()[0])]
    return extgen.spec_of(record).from_components(leaves)


MAPS = {
    "nest": nest.map_structure,
    "paths": lambda f, r: nest.map_structure_with_path(lambda _, x: f(x), r),
    "levels": lambda f, r: nest.map_structure(f, r, is_leaf=callable),
    "packed as": lambda f, r: nest.pack_sequence_as(r, [*map(f, nest.flatten(r))]),
    "traverse": lambda f, r: nest.traverse(
        lambda x: f(x) if isinstance(x, np.ndarray) else None, r
    ),
    "by hand": by_hand,
    "by spec": by_spec,
    "anonymous": lambda f, r: nest.map_structure(f, extgen.AnonymousRecord(r=r)).r,
}
each_map = pytest.mark.parametrize("apply", MAPS.values(), ids=MAPS)
USES = {
    "read": lambda r: r.file,
    "row": lambda r: r[0].file,
    "stack": lambda r: extgen.stack([r, r]).file,
    "concat": lambda r: extgen.concat([r, r]).file,
    "validate": lambda r: r.validate(),
    "as_dict": extgen.as_dict,
    "to_dict": extgen.to_dict,
    "save": extgen.dumps,
    "replace": lambda r: r.replace(x=r.x + 1).file,
    "pickle": lambda r: pickle.loads(pickle.dumps(r)).file,
    "deepcopy": lambda r: copy.deepcopy(r).file,
    "pack": lambda r: extgen.pack(r).file,
    "convert": lambda r: extgen.to_framework(r, "numpy").file,
    "map again": lambda r: nest.map_structure(lambda x: x, r).file,
}


def reverse(array):
    return array[::-1]


@each_map
def test_no_map_keeps_values_that_differ(m, apply):
    with pytest.raises(ShapeError, match=PARTED):
        _ = apply(reverse, shots(m)).file


@each_map
def test_the_very_same_arrays_keep_them(m, apply):
    assert_holds(apply(lambda x: x, shots(m)), list("abc"))


@each_map
def test_a_record_of_the_very_same_arrays_follows_an_assign(m, apply):
    twin = apply(lambda x: x, batch := shots(m))
    extgen.assign(batch, 0, shots(m, "z")[0])
    assert_holds(twin, list("zbc"))


@each_map
@pytest.mark.parametrize("rows", [np.s_[::-1], np.s_[1:], 0, None, np.s_[:0]])
def test_any_map_keeps_a_value_that_all_share(m, apply, rows):
    batch = shots(m, "aaa")
    assert apply(lambda x: x[rows], batch) == batch[rows]


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_nothing_reads_them_afterwards(m, use):
    with pytest.raises(ShapeError, match=PARTED):
        use(nest.map_structure(reverse, shots(m)))


def test_the_arrays_stay_usable_and_the_advice_works(m):
    batch = shots(m)
    doubled = nest.map_structure(lambda x: x * 2, batch)
    assert doubled[1:].x.tolist() == (batch.x[1:] * 2).tolist()
    assert "file=<values that a map parted from their samples>" in repr(doubled)
    assert "parted" in repr(extgen.spec_of(doubled))
    again = nest.map_structure(np.subtract, doubled, batch)
    assert_holds(
        again.replace(file=batch.file, size=batch.size).validate(), list("abc")
    )


def test_a_value_that_all_share_does_not_pair_with_lost_ones(m):
    lost = nest.map_structure(reverse, shots(m))
    with pytest.raises(ValueError, match=r"differ at structure\.file"):
        nest.map_structure(lambda a, b: b, shots(m, "aaa"), lost)


def test_nested_records_lose_them_too(m):
    clip = nest.map_structure(reverse, m.Clip(shots(m)))
    with pytest.raises(ShapeError, match=PARTED):
        _ = clip.shots.file


def test_a_static_part_keeps_no_array_alive(m):
    batch = shots(m)
    array, static = weakref.ref(batch.x), batch.flatten()[1]
    del batch
    gc.collect()
    assert array() is None
    with pytest.raises(ShapeError, match=PARTED):
        _ = m.Shot.unflatten(static, [None]).file
