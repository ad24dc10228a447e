"""Whatever is saved comes back exactly."""

import collections
import copy
import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import extgen
from extgen import AnonymousRecord, FieldTypeError, dumps, load, loads, save
from tests.stored_samples import (
    ARRAYS,
    NUMPY_SCALARS,
    STATICS,
    Color,
    assert_identical,
    parts_of,
)

KINDS = """
    class Mode(enum.Enum):
        FAST = "f"
        SLOW = "s"

    class Other(enum.Enum):
        FAST = 1

    class Leaf(RecordStub):
        x: NDArray[np.float32]

    class Twig(Leaf):
        n: int = 0

    class Tag(RecordStub):
        text: str

    class Box(RecordStub):
        anything: Annotated[object, Static]

    class Kinds(RecordStub):
        number: int | float | bool
        mode: Mode | Other
        literal: Literal["a", Mode.SLOW]
        either: NDArray[np.int8] | NDArray[np.float64] | str | None
        leaves: tuple[Leaf, ...]
        pair: tuple[int, np.ndarray]
        table: Mapping[int | str | Mode | tuple[int, int], Leaf | np.ndarray | None]
        record: Record
    """


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("name", ARRAYS)
def test_every_sort_of_array(name, mmap, tmp_path):
    save(tmp_path / "f", {"before": np.ones(3, np.uint8), "it": ARRAYS[name]})
    found = load(tmp_path / "f", mmap=mmap)["it"]
    assert_identical(found, ARRAYS[name])
    assert found.flags.aligned and found.flags.c_contiguous
    assert found.flags.writeable != mmap


def test_every_sort_of_static_value(build):
    module = build(KINDS)
    leafless = [module.Tag("t"), frozenset({module.Tag("u")})]
    for value in [*STATICS, *NUMPY_SCALARS, *leafless]:
        assert_identical(loads(dumps(module.Box(value))).anything, value)
        assert_identical(loads(dumps([{value: value}])), [{value: value}])


def test_every_sort_of_field(build):
    m = build(KINDS)
    base = m.Kinds(
        number=1,
        mode=m.Mode.FAST,
        literal="a",
        either=None,
        leaves=[m.Twig([1], 2), m.Leaf(3)],
        pair=(1, np.array(["x"])),
        table={"z": None, 3: m.Leaf([1]), m.Mode.SLOW: np.ones(2), (1, 2): np.ones(1)},
        record=AnonymousRecord(b=m.Leaf(1), a=1),
    )
    for changes in [
        {},
        {"number": 1.0, "either": np.ones(2), "mode": m.Other.FAST},
        {"number": True, "either": np.ones(2, np.int8), "literal": m.Mode.SLOW},
        {"either": "text", "leaves": (), "table": {}, "record": m.Twig(1)},
        {"record": extgen.pack(m.Twig([1, 2]))},
    ]:
        record = base.replace(**changes)
        assert_identical(loads(dumps(record)), record)
        assert loads(dumps(record), m.Kinds) == record


@pytest.mark.parametrize("layout", ["plain", "transposed", "rows", "big-endian"])
def test_arrays_of_many_pieces(layout, tmp_path):
    whole = np.arange(2 * 700_001, dtype=np.float64).reshape(2, -1)
    array = {
        "plain": whole,
        "transposed": whole.T,
        "rows": whole[:, ::-1],
        "big-endian": whole.astype(">f8"),
    }[layout]
    value = [array, *[np.full(1000, n) for n in range(100)]]
    save(tmp_path / "f", value)
    assert_identical(load(tmp_path / "f"), value)


_KEYS = st.sampled_from(["", ".", "a", "a.a", "a%2Ea", "0", 0, "#0", None, "RED"])
_KEYS |= st.sampled_from([Color.RED, "__metadata__", "%5F_metadata__", "\ud800", 1.5])
_VALUES = st.recursive(
    hnp.arrays(
        hnp.scalar_dtypes(), hnp.array_shapes(min_dims=0, min_side=0, max_side=2)
    )
    | st.sampled_from(range(len(STATICS))).map(lambda index: STATICS[index]),
    lambda inner: st.lists(inner, max_size=3)
    | st.tuples(inner, inner)
    | st.dictionaries(_KEYS, inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=150)
@given(_VALUES)
def test_any_nest_of_containers(value):
    data = dumps(value)
    assert_identical(loads(data), value)
    assert dumps(loads(data)) == data


def test_paths_that_look_alike_get_different_names():
    keys = ["", ".", "a", "a.a", "a%2Ea", "0", 0, "#0", None, "RED", Color.RED]
    keys += ["__metadata__", "%5F_metadata__", "\ud800", "%ED%A0%80"]
    count = iter(range(10**6))
    flat = {key: np.array(next(count)) for key in keys}
    deep = {outer: {key: np.array(next(count)) for key in keys} for outer in keys}
    for value in (flat, deep, *[{**deep, key: flat[key]} for key in keys]):
        assert_identical(loads(dumps(value)), value)


def test_names_are_field_paths(build):
    m = build(KINDS)
    one = np.ones(1)
    value = {"leaves": (m.Leaf(1),), "state": {"fc.bias": one}, "a.b": {3: one}}
    assert set(parts_of(dumps(value))[0]) == {"leaves.0.x", "state.fc.bias", "a%2Eb.3"}
    assert set(parts_of(dumps(one))[0]) == {"array"}


@pytest.mark.parametrize("name", ["structured", "g", "G", "transposed"])
def test_bytes_depend_on_neither_padding_nor_strides(name):
    array = ARRAYS[name]
    dirty = np.full(array.nbytes, 0xAB, np.uint8).view(array.dtype).reshape(array.shape)
    if array.dtype.names:
        for field in array.dtype.names:
            dirty[field] = array[field]
    else:
        np.add(array, 0, out=dirty)
    assert dumps(dirty) == dumps(array)


def test_a_set_is_written_in_one_order():
    assert list(frozenset([0, 8])) != list(frozenset([8, 0]))
    assert dumps(frozenset([0, 8])) == dumps(frozenset([8, 0]))


def test_a_numpy_scalar_as_a_leaf_is_an_array(build):
    m = build(KINDS)
    doubled = extgen.nest.map_structure(lambda x: x * np.float32(2), m.Leaf(1.5))
    assert isinstance(doubled.x, np.generic)
    assert_identical(loads(dumps(doubled)), m.Leaf(3))


def test_ordered_and_default_dicts_come_back_as_they_were():
    value = collections.OrderedDict(b=1, a=collections.defaultdict(list, c=2))
    loaded = loads(dumps(value))
    assert_identical(loaded, value)
    assert type(loaded) is collections.OrderedDict and loaded["a"]["new"] == []


def test_loaded_arrays_are_independent_of_the_bytes():
    data = bytearray(dumps(np.zeros(3)))
    before = copy.copy(data)
    loads(data)[:] = 1
    assert data == before
    assert loads(memoryview(data)).tolist() == [0, 0, 0]


class _Text(str):
    pass


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (object(), "no way to hold"),
        ({1, 2}, "no way to hold"),
        (range(3), "Transient.*register_composite"),
        (_Text("a"), "no way to hold"),
        (type("Day", (datetime.date,), {})(2020, 1, 1), "no way to hold"),
        (datetime.time(1, tzinfo=datetime.tzinfo()), "time zone .* zoneinfo"),
        (np.array([None]), "holds pointers"),
        (np.ma.array([1], mask=[True]), "mask would be lost"),
        (np.zeros(1, np.dtype("f4", metadata={"unit": "m"})), "metadata"),
        (np.zeros(1, [(("title", "a"), "f4")]), "titles"),
        ({float("nan"): 1, float("nan"): 2}, "two of its keys are NaN"),
    ],
)
def test_what_cannot_come_back_is_refused_with_its_path(value, reason):
    with pytest.raises(
        FieldTypeError, match=rf"value\['a'\]\[0\] cannot be .*{reason}"
    ):
        dumps({"a": [value]})


def test_refusals_inside_a_record_name_the_field(build):
    m = build(KINDS)
    with pytest.raises(FieldTypeError, match=r"^Box.anything\[1\] cannot be saved"):
        dumps(m.Box((1, len)))
    with pytest.raises(FieldTypeError, match=r"^Leaf.x cannot .* an array, got None"):
        dumps(m.Leaf.unflatten((), [None]))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: [inner],
        lambda inner: {"k": inner},
        lambda inner: frozenset([inner]) if type(inner) is frozenset else frozenset(),
        lambda inner: AnonymousRecord(f=inner),
    ],
)
def test_whatever_depth_saves_also_loads(wrap):
    value = np.ones(1)
    for _ in range(128):
        value = wrap(value)
    data = dumps(value)
    assert dumps(loads(data)) == data
    with pytest.raises(ValueError, match="more than 128 levels"):
        dumps(wrap(wrap(value)))


def test_a_cycle_is_refused():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="contains itself"):
        dumps(cycle)
