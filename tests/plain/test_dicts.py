import collections
import datetime
import decimal
import enum
import json
import math
import pickle
import random
import zoneinfo
from pathlib import Path

import jsonschema
import ml_dtypes
import numpy as np
import pydantic
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array

import extgen
from extgen import (
    AnonymousRecord,
    FieldTypeError,
    Shape,
    ShapeError,
    from_dict,
    to_dict,
)
from extgen.testing import example, records
from tests.plain_samples import MAKEABLE, STUB
from tests.random_stubs import SUPPORTING_CLASSES, class_text, field_sets
from tests.sparse_composite import register_csr


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def through_json(record):
    data = to_dict(record)
    parsed = json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode())
    assert parsed == data
    return from_dict(type(record), parsed)


def bits(array):
    return array.dtype, array.shape, array.tobytes()


def assert_comes_back(record):
    restored = through_json(record)
    assert restored == record
    assert [*map(bits, restored.flatten()[0])] == [*map(bits, record.flatten()[0])]


def test_the_forms_are_plain(m):
    scene = m.Scene(
        points=[[1, math.inf]],
        boxes=m.Box([[0, 0, 1, 1]], [3]),
        names=["cat"],
        file=("a.png", 2),
        extra=[],
    )
    assert to_dict(scene) == {
        "points": [[1.0, {"$float": "inf"}]],
        "boxes": {"corners": [[0.0, 0.0, 1.0, 1.0]], "label": [3]},
        "names": ["cat"],
        "file": {"$tuple": ["a.png", 2]},
        "extra": {"$array": ["float64", [0, 2], []]},
        "either": None,
        "mode": "FAST",
    }
    assert_comes_back(scene)
    times = m.Times(
        day=np.array(["2024-01-31", "NaT"], "M8[D]"),
        stamp=np.datetime64("2024-01-31T12:30"),
        gap=np.array([90], "m8[s]"),
        raw=[b"hi"],
        real=np.float32(0.5),
        number=[1j],
    )
    assert to_dict(times) == {
        "day": ["2024-01-31", "NaT"],
        "stamp": "2024-01-31T12:30",
        "gap": {"$array": ["<m8[s]", [1], [90]]},
        "raw": [{"$bytes": "aGk="}],
        "real": {"$array": ["float32", [], [0.5]]},
        "number": [{"$complex": "1j"}],
    }


@pytest.mark.parametrize("name", MAKEABLE)
def test_any_record_comes_back_exactly(m, name):
    cls = getattr(m, name)
    shapes = st.lists(st.integers(0, 2), max_size=2 * cls._batchable_)

    @settings(max_examples=25)
    @given(records(cls, shapes))
    def check(record):
        assert_comes_back(record)

    check()


@settings(max_examples=40)
@given(field_sets, st.integers(0, 999))
def test_records_of_any_stub_come_back(build, fields, seed):
    m = build(SUPPORTING_CLASSES + class_text("R", fields))
    chance = random.Random(seed)
    try:
        record = m.R(**{name: kind.make(m, chance) for name, kind in fields.items()})
    except ShapeError:
        assume(False)
    for each in (record, example(m.R, seed=seed)):
        assert_comes_back(each)
        assert repr(through_json(each)) == repr(each)


SMALL = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4, np.longdouble]


def test_any_array_comes_back_bit_for_bit(m):
    shapes = arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
    dtypes = arrays.scalar_dtypes() | arrays.array_dtypes(max_size=2)
    dtypes |= arrays.unicode_string_dtypes() | arrays.byte_string_dtypes()
    small = st.builds(
        np.ndarray.astype, arrays.arrays("i1", shapes), st.sampled_from(SMALL)
    )
    declared = {"M": "stamp", "m": "gap", "S": "raw", "f": "real", "c": "number"}
    times = example(m.Times)

    @settings(max_examples=250)
    @given(arrays.arrays(dtypes, shapes) | small)
    def check(array):
        assert bits(through_json(m.Any_(array)).array) == bits(array)
        assert bits(through_json(m.Open([array])).tree[0]) == bits(array)
        if (name := declared.get(array.dtype.kind)) and array.dtype.isnative:
            restored = through_json(times.replace(**{name: array}))
            assert bits(getattr(restored, name)) == bits(array)

    check()


def test_both_signs_of_nan_stay_readable(m):
    box = m.Box([math.nan, -math.nan, -0.0, 1], 0)
    assert to_dict(box)["corners"][:2] == [{"$float": "nan"}, {"$float": "-nan"}]
    assert bits(through_json(box).corners) == bits(box.corners)


def test_values_without_a_declared_type_come_back(m):
    paris = datetime.datetime(2024, 1, 31, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    hashable = [
        (1, True, 1.0, "1", b"1", 1j, None, math.nan, -0.0, 2**80),
        m.Mode.SAFE,
        m.Access.READ | m.Access.WRITE,
        m.Moments(1, (2,)),
        frozenset([m.Mode.FAST]),
        np.float32(2),
        Path("a"),
        decimal.Decimal("1.10"),
        paris,
        m.Named(0, 1),
    ]
    trees = [
        {"b": [np.ones(2, "f4")], "a": {1: ()}, "$float": 1},
        {"$class": "os.system"},
        collections.OrderedDict(b=1, a=m.Box([0] * 4, 1)),
        collections.deque([1], 3),
        collections.defaultdict(list, a=[1]),
        collections.Counter("aab"),
        m.Moments(np.int32(1), {"w": np.zeros((0, 2))}),
        AnonymousRecord(a=np.ones(1), b={"c": (1,)}),
        extgen.pack(m.Box([0] * 4, 1)),
    ]
    for record in [*(m.Open(v, v) for v in hashable), *map(m.Open, trees)]:
        restored = through_json(record)
        assert repr(restored) == repr(record)
        assert type(restored.tree) is type(record.tree)
    statics = example(m.Statics)
    for changes in ({"when": paris}, {"path": "only text"}, {"tags": (1,)}):
        assert_comes_back(statics.replace(**changes))
    assert_comes_back(statics.replace(dtype=("f4", (2, 3))))


def test_text_that_utf8_lacks_comes_back(m):
    name = "caf\udce9\ud83d\ude00"  # JSON would join the last two
    changes = {"by_text": {name: 1}, "mixed": name, "path": Path(name)}
    assert_comes_back(example(m.Statics, **changes))
    assert_comes_back(example(m.Scene, names=[name], file=name))


def test_other_sorts_of_record_come_back(m):
    box = example(m.Box)
    assert to_dict(AnonymousRecord(n=1)) == {"n": 1}
    for record in (AnonymousRecord(x=np.ones(2), box=box), extgen.pack(box)):
        assert through_json(record) == record
    register_csr()
    assert_comes_back(m.Open(csr_array(np.eye(2))))
    step = m.Step[m.Box](box)
    assert from_dict(m.Step[m.Box], to_dict(step)) == step


def test_a_subclass_keeps_its_class(m):
    class ByHand(m.Tree):
        __slots__ = ()

    for child in (ByHand([1]), m.Tree([1], left=ByHand([2]))):
        assert_comes_back(m.Tree([0], (child,)))
    assert to_dict(ByHand([1])) == to_dict(m.Tree([1]))
    data = to_dict(m.Open(m.Named(0, 1)))["tree"]
    assert type(from_dict(m.Interval, data)) is m.Named


def test_a_custom_init_does_not_run_again(m):
    assert through_json(m.Doubled(1)).x.tolist() == [2]


def test_transient_fields_are_left_out(m):
    data = to_dict(m.Model(print, {"a": object()}, 2))
    assert data == {"size": 2}
    assert from_dict(m.Model, {**data, "apply": len}) == m.Model(len, {}, 2)
    with pytest.raises(ValueError, match="the Transient field 'apply'; add it"):
        from_dict(m.Model, data)


def test_no_member_of_a_union_is_taken_for_another(build):
    m = build("""
        class Span(RecordStub):
            low: float
            name: str | None = None

        class Partial(RecordStub):
            f: Annotated[Any, Static, extgen.Transient]

        class R(RecordStub):
            a: Mapping[str, int | None] | Span | None = None
            b: tuple[str, ...] | Shape = ()
            c: Partial | None = None
            d: Partial | Span | None = None
    """)
    for fields in ({"a": m.Span(1)}, {"a": m.Span(1, "5")}, {"b": Shape(None, 2)}):
        assert_comes_back(m.R(**fields))
    assert to_dict(m.R(m.Span(1)))["a"] == {"low": 1.0, "name": None}
    data = to_dict(m.R(c=m.Partial(len), d=m.Partial(len)))
    assert (data["c"], data["d"]) == ({}, {"$as": ["Partial", {}]})


def test_data_as_people_write_it(m):
    data = {"points": [[1, "3e-4"]], "names": [], "file": "a", "extra": []}
    scene = from_dict(m.Scene, {**data, "boxes": {"corners": [], "label": []}})
    assert scene.points.tolist() == np.float32([[1, 3e-4]]).tolist()
    assert (scene.extra.shape, scene.boxes.corners.shape) == ((0, 2), (0, 4))
    assert from_dict(m.Step, {"observation": [1], "score": 2}) == m.Step([1], 2.0)
    assert from_dict(m.Scene, extgen.as_dict(scene)) == scene
    times = {**to_dict(example(m.Times)), "day": ["2024-01-31T00:00", "2024-02"]}
    assert from_dict(m.Times, times).day.astype(str).tolist() == [
        "2024-01-31",
        "2024-02-01",
    ]


def test_numbers_as_other_tools_write_them(m):
    corners = [[1, "NaN", 0.5, "-Infinity"], ["NaN", {"$float": "inf"}, "1e3", True]]
    data = {"corners": corners, "label": [1.0, -128.0]}
    given = json.dumps(data)
    box = from_dict(m.Box, data)
    expected = [[1, math.nan, 0.5, -math.inf], [math.nan, math.inf, 1e3, 1]]
    np.testing.assert_array_equal(box.corners, expected)
    assert box.label.tolist() == [1, -128] and json.dumps(data) == given
    cases = [
        ("corners", [[0] * 4, [0, 0, None, 0]], r'\[1\]\[2\]: .* None; .* write "NaN"'),
        ("corners", [[0] * 4, [0, "1", 0, 0]], r"\[1\]\[1\]: .* without quotes"),
        ("label", [1, None], r"\[1\]: .* got None; write a number$"),
        ("label", [1.0, 1.5], r"\[1\]: .* no whole number"),
        ("label", [1.0, math.inf], r"\[1\]: .* no whole number"),
        ("label", [1.0, 128.0], ": expected int8"),
    ]
    for name, value, message in cases:
        with pytest.raises(FieldTypeError, match=rf"Box\.{name}{message}"):
            from_dict(m.Box, {**data, name: value})


@pytest.mark.parametrize("text", ["31-01-24", "24-01", "202401", "240131", "7"])
def test_no_year_is_guessed(m, text):
    with pytest.raises(FieldTypeError, match=r"Times\.stamp"):
        from_dict(m.Times, {**to_dict(example(m.Times)), "stamp": [text]})


def test_years_of_any_length_come_back(m):
    for year in ("0007", "-0044", "-2000", "12345"):
        assert_comes_back(example(m.Times, stamp=np.array([year], "M8[Y]")))


def test_what_cannot_come_back_is_refused_with_its_path(m):
    class Local(enum.Enum):
        A = 1

    class Text(str):
        pass

    box, cycle = example(m.Box), []
    cycle.append(cycle)
    cases = [
        (
            m.Open({"f": [print]}),
            r"Open\.tree\['f'\]\[0\]: .* no JSON form .* Transient",
        ),
        (m.Open(static=(object(),)), r"Open\.static\[0\]: .* no JSON form"),
        (m.Open(Text("a")), r"Open\.tree: .* no JSON form"),
        (m.Open(collections.UserDict(a=1)), r"Open\.tree: .* no JSON form"),
        (m.Open(np.ma.masked_array([1], [True])), r"Open\.tree: .* mask"),
        (m.Open(np.array([None])), r"Open\.tree: .* pointers"),
        (m.Open(m.Moments(1, Local.A)), r"Open\.tree\.mean: .* top of a module"),
        (m.Open(cycle), r"a cycle: Open\.tree\[0\] is Open\.tree"),
        (extgen.unchecked(box, label=None), r"Box\.label: expected int8 array"),
        (extgen.nest.map_structure(np.float64, box), r"Box\.corners: expected float32"),
        (extgen.unchecked(m.Interval, low=1.0, high=0.0), "low is above high"),
        ({"a": 1}, "takes a record or options, got dict"),
    ]
    for record, message in cases:
        with pytest.raises((TypeError, ValueError), match=message):
            to_dict(record)


def test_bad_data_is_named(m):
    scene, times = to_dict(example(m.Scene)), to_dict(example(m.Times))
    box = {"corners": [0] * 4, "label": 1}

    def listed(*content):
        return {"array": {"$array": list(content)}}

    cases = [
        (m.Box, {**box, "lable": 1}, ValueError, "no field 'lable'; did you mean 'label'"),
        (m.Box, {**box, 1: 1}, ValueError, "int 1 is no field's name"),
        (m.Box, {"label": 1}, ValueError, "Box: there is no value for the field 'corners'"),
        (m.Box, {**box, "label": 300}, FieldTypeError, r"Box\.label: "),
        (m.Box, {**box, "label": 1.5}, FieldTypeError, r"Box\.label: "),
        (m.Box, {**box, "corners": [0, None]}, FieldTypeError, r"Box\.corners"),
        (m.Box, {**box, "$class": "os.system"}, ValueError, "not a loaded subclass"),
        (m.Box, to_dict(m.Open(m.Named(0, 1)))["tree"], ValueError, "subclass of Box"),
        (m.Box, to_dict(extgen.pack(m.Box(**box))), ValueError, "the data holds"),
        (m.Box, "{}", TypeError, "parse it first"),
        (m.Scene, {**scene, "boxes": {**box, "corners": [0]}}, ShapeError, r"Scene\.boxes\.corners: "),
        (m.Step, {"observation": 1, "score": 1, "reward": 1}, ValueError, "two names"),
        (m.Interval, {"low": 1, "high": 0}, ValueError, "low is above high"),
        (m.Times, {**times, "day": ["today"]}, FieldTypeError, r"Times\.day"),
        (m.Times, {**times, "day": ["2024-02-30"]}, FieldTypeError, r"Times\.day: .* no time"),
        (m.Times, {**times, "day": ["2024-01-31T12"]}, FieldTypeError, r"Times\.day"),
        (m.Times, {**times, "stamp": "2024-01-31T12:00+01:00"}, FieldTypeError, r"Times\.stamp"),
        (m.Times, {**times, "stamp": "3000-01-01T00:00:00.000000001"}, FieldTypeError, "out of range"),
        (m.Any_, listed("int8", [2], [1]), ValueError, r"Any_\.array: .* damaged"),
        (m.Any_, listed("int8", [1], [300]), ValueError, "damaged"),
        (m.Any_, listed("int8", [-1], []), ValueError, "damaged"),
        (m.Any_, listed("U100000000", [1], [""]), ValueError, "damaged"),
        (m.Any_, listed("O", [1], [1]), ValueError, "damaged"),
        (m.Open, {"tree": {"$enum": ["gone:A", "B"]}}, ValueError, "import its module"),
        (m.Open, {"tree": {"$namedtuple": 1}}, ValueError, r"Open\.tree: .* damaged"),
        (m.Open, {"tree": {"$tuple": "ab"}}, ValueError, "damaged: it takes a list"),
        (m.Open, {"tree": {"$set": {"a": 1}}}, ValueError, "damaged: it takes a list"),
        (dict, {}, TypeError, "takes a record class or an options class"),
    ]  # fmt: skip
    for cls, data, error, message in cases:
        with pytest.raises(error, match=message):
            from_dict(cls, data)


def test_they_take_options_too(build):
    m = build("""
        class Settings(OptionsStub):
            rate: float = 0.1
            steps: int = 1
    """)
    assert to_dict(m.Settings(steps=2)) == {"steps": 2}
    assert from_dict(m.Settings, {"rate": "3e-4"}) == m.Settings(rate=3e-4)
    assert pickle.loads(pickle.dumps(to_dict)) is to_dict


def test_an_enum_is_read_by_name_and_then_by_its_text(build):
    m = build("""
        class Kind(enum.StrEnum):
            TABLE = "csv"
            TEXT = "TABLE"
            NEVER = "no"

        class R(RecordStub):
            kind: Kind
            only: Literal[Kind.TABLE] = Kind.TABLE
            sizes: Mapping[Kind, int] = {}
            either: Kind | str | None = None

        class Settings(OptionsStub):
            kinds: tuple[Kind | None, ...] = ()
    """)
    table = m.Kind.TABLE
    data = {"kind": "csv", "only": "csv", "sizes": {"csv": 1}, "either": "csv"}
    found = from_dict(m.R, data)
    assert repr(found) == repr(m.R(table, table, {table: 1}, "csv"))
    assert from_dict(m.Settings, {"kinds": ["csv", "TABLE"]}).kinds == (table, table)
    assert through_json(m.R(m.Kind.TEXT)).kind is m.Kind.TEXT
    with pytest.raises(FieldTypeError, match="put it in quotes"):
        from_dict(m.R, {"kind": False})
    jsonschema.validate(data, pydantic.TypeAdapter(m.R).json_schema())


def test_an_error_has_its_steps(build):
    m = build("""
        class Part(RecordStub):
            n: int

        class R(RecordStub):
            parts: Mapping[int | str, tuple[Part, ...]]
    """)
    for key in (-1, "it's"):
        with pytest.raises(FieldTypeError) as caught:
            from_dict(m.R, {"parts": {key: [{"n": 1}, {"n": "x"}]}})
        assert caught.value.steps == ("parts", key, 1, "n")


@pytest.mark.parametrize(
    "description",
    [
        [("a", "u1"), ("b", ml_dtypes.bfloat16)],
        {"names": ["a", "b"], "formats": ["u1", "i4"], "offsets": [4, 0]},
        [],
    ],
    ids=["an added type", "out of order", "no bytes"],
)
def test_a_dtype_that_numpy_cannot_describe_comes_back(m, description):
    array = np.zeros(2, description)
    assert bits(through_json(m.Any_(array)).array) == bits(array)
    assert through_json(m.Open(array[0])).tree.dtype == array.dtype
    assert_comes_back(example(m.Statics, dtype=array.dtype))


def test_an_array_that_could_not_be_read_is_not_written(m):
    swapped = np.dtype(ml_dtypes.bfloat16).newbyteorder()
    for array in (np.zeros(2, swapped), np.ndarray(2, "S0")):
        with pytest.raises(FieldTypeError, match=r"Open\.tree: .* no JSON form"):
            to_dict(m.Open(array))


def test_bytes_that_are_no_characters_are_refused(m):
    with pytest.raises(ValueError, match=r"Any_\.array: .* beyond Unicode"):
        from_dict(m.Any_, {"array": {"$array": ["<U1", [1], "/////w=="]}})
