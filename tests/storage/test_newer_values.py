"""What format 2 adds, `metadata=`, `Transient`, and the warning from `save`."""

import collections
import pickle
import sys
import types
from decimal import Decimal

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open

import extgen
from extgen import AnonymousRecord, FieldTypeError, dumps, loads, nest
from tests.stored_samples import (
    NEWER_CONTAINERS,
    NEWER_STATICS,
    Layers,
    Moments,
    assert_identical,
    parts_of,
)

pytestmark = pytest.mark.filterwarnings("error")
STUB = """
    from collections.abc import Callable
    from typing import Annotated, Any

    import numpy as np
    from numpy.typing import NDArray

    from extgen import Dynamic, Factory, RecordStub, Shape, Static, Transient

    class Box(RecordStub):
        it: Annotated[object, Static]

    class Tree(RecordStub):
        it: Annotated[Any, Dynamic]

    class Point(RecordStub):
        x: Annotated[NDArray[np.float32], Shape(2)]
        n: Annotated[NDArray[np.int8], Shape()] = 0

    class Model(RecordStub):
        w: NDArray[np.float32]
        apply: Annotated[Callable[..., Any], Static, Transient]
        cache: Annotated[dict[str, Any], Dynamic, Transient] = Factory(dict)
        scratch: Annotated[NDArray[np.int8] | None, Transient] = None

    class Cached(RecordStub):
        x: NDArray[np.int8]
        kept: Annotated[NDArray[np.int8], Transient]
        scratch: Annotated[NDArray[np.int8], Transient] = [0, 0]

    class Child(Model):
        apply: Annotated[Callable[..., Any], Static] = abs
    """


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def format_of(data):
    return parts_of(data)[1]["extgen.format"]


@pytest.mark.parametrize("value", NEWER_STATICS, ids=ascii)
def test_static_values(m, value):
    data = dumps(m.Box(value))
    assert format_of(data) == "2" and loads(data) == m.Box(value)
    assert_identical(loads(data).it, value)
    assert_identical(loads(dumps({value: [value]})), {value: [value]})
    spec = extgen.spec_of(m.Box(value))
    text = extgen.spec_to_json(spec)
    assert '_format":2' in text and extgen.spec_from_json(text) == spec


@pytest.mark.parametrize("value", NEWER_CONTAINERS, ids=lambda v: type(v).__name__)
def test_containers(m, value):
    for whole in (value, m.Tree(value), m.Tree([value])):
        assert format_of(dumps(whole)) == "2"
        assert_identical(loads(dumps(whole)), whole)
        assert_identical(loads(dumps(whole), like=whole), whole)


def test_specs_of_trees(m):
    spec = extgen.spec_of(m.Tree([NEWER_CONTAINERS[0], collections.deque([1], 2)]))
    assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec
    text = extgen.spec_to_json(extgen.spec_of(m.Tree(Layers(w=np.ones(1)))))
    with pytest.raises(FieldTypeError, match=r"Tree\.it: .*Layers; pickle"):
        extgen.spec_from_json(text)


def test_a_defaultdict_keeps_its_factory(m):
    loaded = loads(dumps(m.Tree(collections.defaultdict(list, b=[1], a=[])))).it
    assert list(loaded.items()) == [("b", [1]), ("a", [])] and loaded["new"] == []
    own = m.Tree(collections.defaultdict(lambda: 7, a=1))
    with pytest.raises(FieldTypeError, match=r"Tree\.it: .*defaultdict; pass `like=`"):
        loads(dumps(own))
    assert loads(dumps(own), like=own).it["new"] == 7


def test_tensor_names_are_paths(m):
    value = m.Tree((Moments(np.ones(1), Layers(w=np.ones(1))),))
    assert set(parts_of(dumps(value))[0]) == {"it.0.count", "it.0.mu.w"}


@pytest.fixture
def library(monkeypatch):
    """Defines named tuples in a module that is loaded for one test."""
    module = types.ModuleType("library")
    monkeypatch.setitem(sys.modules, "library", module)

    def define(name, fields, **options):
        cls = collections.namedtuple(name, fields, module="library", **options)
        setattr(module, name, cls)
        return cls

    return define


def test_a_named_tuple_loads_by_field_name(library):
    data = dumps(library("State", "a b")(1, 2))
    cls = library("State", "b a c", defaults=[9])
    assert_identical(loads(data), cls(b=2, a=1, c=9))
    assert_identical(loads(data, like=cls(0, 0, 0)), cls(b=2, a=1, c=9))
    library("State", "a b c")
    with pytest.raises(ValueError, match=r"no value for the field 'c'; .* in State"):
        loads(data)
    cls = library("State", "a")
    with pytest.raises(ValueError, match="State has no field 'b'"):
        loads(data)
    assert_identical(loads(data, ignore_extra=True), cls(1))


def test_a_named_tuple_is_not_taken_for_another_with_its_fields(library):
    adam, belief = library("Adam", "count mu"), library("Belief", "count mu")
    data = dumps([adam(1, np.ones(1))])
    assert type(loads(data)[0]) is adam
    del sys.modules["library"].Adam
    with pytest.warns(UserWarning, match="library:Adam"):
        assert type(loads(data)[0]) is not belief
    like = [belief(0, np.zeros(1))]
    with pytest.raises(FieldTypeError, match=r"\[0\]: .*library:Adam.*library:Belief"):
        loads(data, like=like)
    sys.modules["library"].Adam = belief  # as the error advises
    assert_identical(loads(data, like=like), [belief(1, np.ones(1))])


def test_a_named_tuple_that_is_bound_to_another_name(library):
    cls, module = library("point_t", "x"), sys.modules["library"]
    module.Point = vars(module).pop("point_t")
    assert type(loads(dumps(cls(1)))) is cls
    module.Twin = collections.namedtuple("point_t", "x", module="library")
    with pytest.warns(UserWarning, match="library:point_t"):
        assert type(loads(dumps(cls(1)))) not in (cls, module.Twin)


def test_a_stand_in_keeps_its_identity(library):
    classes = library("A", "count def", rename=True), library(
        "B", "count _1", rename=True
    )
    data = dumps([cls(1, np.ones(1)) for cls in (*classes, classes[0])])
    del sys.modules["library"].A, sys.modules["library"].B
    with pytest.warns(UserWarning, match="'library:A', 'library:B'"):
        a, b, again = loaded = loads(data)
    assert type(a) is type(again) is not type(b) and a.count == 1
    assert repr(a._replace(_1=2)) == "namedtuple['library:A'](count=1, _1=2)"
    assert dumps(nest.map_structure(lambda x: x, loaded)) == data
    assert dumps(pickle.loads(pickle.dumps(loaded))) == data


def test_a_name_that_is_no_named_tuple_runs_nothing(library):
    data = dumps(library("State", "code")(3))
    sys.modules["library"].State = SystemExit
    with pytest.warns(UserWarning, match="library:State"):
        assert loads(data) == (3,)


def test_a_foreign_node_can_be_edited_without_its_class(m):
    data = dumps(m.Tree(Layers(w={"a": np.ones(1)}, act=len, n=Moments(1))))
    plain = loads(data, AnonymousRecord)
    assert plain.it.children["w"]["a"] == 1 and dumps(plain) == data


def test_metadata(tmp_path):
    entries = {"format": "pt", "note": 'é "extgen.data_crc32":"'}
    extgen.save(tmp_path / "f", [np.ones(1)], metadata=entries)
    with safe_open(tmp_path / "f", "np") as file:
        assert entries.items() <= file.metadata().items()
        assert file.metadata()["extgen.format"] == "1"
    assert extgen.load(tmp_path / "f") == [1]
    backwards = dict(reversed(entries.items()))
    assert dumps([np.ones(1)], metadata=backwards) == (tmp_path / "f").read_bytes()
    assert dumps(1, metadata={}) == dumps(1)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"step": 3}, r"metadata\['step'\]: .* got int 3; pass str"),
        ({3: "a"}, r"metadata\[3\]"),
        ({"a": "\udcff"}, "surrogates"),
        ({"extgen.tree": "1"}, "rename the key"),
        ("note", "expected a dict"),
    ],
)
def test_bad_metadata(metadata, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dumps(1, metadata=metadata)


def test_transient_fields_are_never_saved(m):
    model = m.Model([1], len, {"big": np.ones(9), "lock": object()}, [1])
    data = dumps(model)
    assert set(parts_of(data)[0]) == {"w"} and format_of(data) == "1"
    assert extgen.as_dict(loads(data, AnonymousRecord)).keys() == {"w"}
    assert loads(data, like=model.replace(w=[0])) == model
    with pytest.raises(ValueError, match=r"Transient field 'apply'; pass `like=`"):
        loads(data)
    assert loads(dumps(m.Child([1], len, {"a": 1}, [1]))) == m.Child([1])
    assert extgen.reinterpret(m.Child([1], len), m.Model).apply is len


def test_a_file_from_before_a_field_was_transient(m):
    data = dumps(AnonymousRecord(w=np.ones(1), apply="old", scratch=np.ones(1)))
    assert loads(data, m.Child) == m.Child([1])
    assert loads(data, m.Model).apply == "old"  # nothing else could give it


def test_a_transient_field_takes_no_placeholder_from_like(m):
    point = m.Cached([1, 2], kept=[3], scratch=[4, 5])
    like = extgen.unchecked(point, scratch=extgen.spec_of(point.scratch))
    for each in (like, extgen.unchecked(point, scratch=...)):
        assert loads(dumps(point), like=each) == m.Cached([1, 2], kept=[3])
    with pytest.raises(FieldTypeError, match=r"Cached\.kept: .*only describes"):
        loads(dumps(point), like=extgen.spec_of(point))


def test_transient_fields_in_spec_json(m):
    text = extgen.spec_to_json(extgen.spec_of(m.Child([1], len, {}, [1])))
    assert extgen.spec_from_json(text) == extgen.spec_of(m.Child([1]))
    with pytest.raises(ValueError, match="Transient field 'apply'; give it a default"):
        extgen.spec_from_json(extgen.spec_to_json(extgen.spec_of(m.Model([1], len))))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "RecordStub):\n  x: tuple[Annotated[int, Transient], ...]",
            "describes a field",
        ),
        ("OptionsStub):\n  x: Annotated[int, Transient] = 0", "cannot be Transient"),
        ("RecordStub):\n  x: Annotated[int, Transient()]", "write `Transient`"),
    ],
)
def test_where_transient_cannot_stand(build, body, message):
    head = (
        "from typing import *\nfrom extgen import OptionsStub, RecordStub, Transient\n"
    )
    [error] = build.errors({"a_stub.py": f"{head}class A({body}\n"})
    assert message in str(error)


def test_save_warns_of_what_load_would_refuse(m, tmp_path):
    point = m.Point([1, 2])
    seeds = nest.map_structure(lambda x: np.stack([x] * 3), point)
    with pytest.warns(
        UserWarning, match=r"value\[0\]\.it\['k'\]\.x: .*`like=`"
    ) as seen:
        extgen.save(tmp_path / "f", [m.Tree({"k": seeds})])
    assert seen[0].filename == __file__
    with pytest.raises(extgen.ShapeError, match="load it with `like=`"):
        extgen.load(tmp_path / "f")
    assert extgen.load(tmp_path / "f", like=[m.Tree({"k": seeds})])[0].it["k"] == seeds
    with pytest.warns(UserWarning, match=r"Packed\.n: expected int8"):
        dumps(extgen.pack(nest.map_structure(lambda x: x + 0.5, point)))
    wider = nest.map_structure(lambda x: x.astype(np.int64), point)
    assert loads(dumps(wider)) == point  # converted, so there is no warning


NANS = [
    *[lambda t=t: t("nan") for t in (np.float64, np.float16, np.longdouble, Decimal)],
    *(lambda: ml_dtypes.bfloat16("nan"), lambda: complex("nan+1j")),
    *(lambda: np.complex64("nan"), lambda: np.datetime64("NaT", "s")),
    *(lambda: frozenset([float("nan")]), lambda: Moments(float("nan"))),
]


@pytest.mark.parametrize("make", NANS, ids=lambda make: repr(make()))
def test_every_static_nan_equals_itself(m, make):
    assert loads(dumps(m.Box(make()))) == m.Box(make())
    box = m.Box((make(),))
    for other in (m.Box((make(),)), loads(dumps(box)), pickle.loads(pickle.dumps(box))):
        assert other == box and hash(other) == hash(box)
        assert repr(other) == repr(box)


def _every_dtype():
    added = [x for x in vars(ml_dtypes).values() if isinstance(x, type)]
    added = [np.dtype(x) for x in added if issubclass(x, np.generic)]
    sized = {"S": "S3", "U": "U3", "V": "V3", "M": "M8[ms]", "m": "m8[D]"}
    own = [np.dtype(sized.get(c, c)) for c in np.typecodes["All"] if c != "O"]
    fields = [np.dtype([("a", "u1"), ("b", dtype, (2,))]) for dtype in added]
    return [*own, *[dtype.newbyteorder() for dtype in own], *added, *fields]


@pytest.mark.parametrize("dtype", _every_dtype(), ids=str)
def test_every_dtype_is_saved_and_packed_exactly(m, dtype, tmp_path):
    array = np.zeros((2, 3), dtype)
    values = array["b"] if dtype.names else array
    counts = np.arange(1, values.size + 1).reshape(values.shape)
    values[...] = b"abc" if dtype.type is np.void and not dtype.names else counts
    # `long long` is saved as the int64 that it equals.
    scalar = np.int64(1) if dtype.type in (np.longlong, np.ulonglong) else array[1, 1]
    record = m.Tree([array, array.T, array[0, 0, ...], array[:0], scalar])
    extgen.save(tmp_path / "f", record)
    for found in (
        extgen.load(tmp_path / "f"),
        extgen.load(tmp_path / "f", mmap=True),
        extgen.load(tmp_path / "f", like=record),
    ):
        assert_identical(found, record)
    packed = extgen.pack(m.Tree(record.it[:4]))
    for found in (packed, loads(dumps(packed))):
        assert_identical(extgen.unpack(found).it, record.it[:4])
