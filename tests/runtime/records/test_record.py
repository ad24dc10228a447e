"""The members of generated records."""

import copy
import dataclasses
import inspect
import math
import pickle
import subprocess
import sys
import weakref
from collections.abc import Hashable

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError


@pytest.fixture(scope="module")
def m(build_once):
    return build_once('''
        calls = []

        class Point(RecordStub):
            """A point."""
            xy: Annotated[NDArray[np.float32], Shape(2)]
            """Where it is."""
            label: str = "p"

            def __validate__(self):
                calls.append(self.label)
                if self.label == "bad":
                    raise KeyError("bad label")

        class Plain(RecordStub):
            number: float = 0.0
            table: Mapping[str | int, int] = {}

        class Frozen(RecordStub, deep_freeze=True):
            data: np.ndarray
            points: tuple[Point, ...] = ()

        class Tree(RecordStub):
            first: np.ndarray
            named: Mapping[str, np.ndarray]
            maybe: np.ndarray | None
            mixed: tuple[np.ndarray | str | Point, ...]
            last: np.ndarray

        WEIGHTS = np.ones(2)
        class Defaults(RecordStub, kw_only=True):
            weights: NDArray[np.float64] = WEIGHTS
            sizes: tuple[float, ...] = [1]
            required: int

        class Cached(RecordStub):
            n: int
            @functools.cached_property
            def token(self):
                return object()

        class Empty(RecordStub):
            pass
    ''')


def tree(m, **changes):
    a = np.array
    given = m.Tree(
        a(0), {"z": a(2), "a": a(1)}, a(3), [a(4), "s", m.Point([5, 5])], a(6)
    )
    return given.replace(**changes)


def copies(value):
    yield copy.copy(value)
    yield copy.deepcopy(value)
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        yield pickle.loads(pickle.dumps(value, protocol))


def test_arguments_go_by_position_or_keyword(m):
    assert m.Point([1, 2], "a") == m.Point(label="a", xy=[1, 2])
    for args, kwargs in [
        ((), {}),
        ((1, 2, 3), {}),
        ((1,), {"xy": 1}),
        ((1,), {"z": 1}),
    ]:
        with pytest.raises(TypeError, match="argument"):
            m.Point(*args, **kwargs)
    with pytest.raises(TypeError, match="positional"):
        m.Defaults(1)


def test_defaults_are_converted_once_and_read_only(m):
    first, second = m.Defaults(required=1), m.Defaults(required=2)
    assert first.weights is second.weights
    assert not first.weights.flags.writeable
    assert m.WEIGHTS.flags.writeable
    assert repr(inspect.signature(m.Defaults).parameters["sizes"].default) == "(1.0,)"


def test_a_computed_default_is_checked_on_import(build):
    with pytest.raises(ShapeError, match=r"the default of R\.x: expected shape"):
        build("class R(RecordStub):\n  x: Annotated[np.ndarray, Shape(3)] = np.ones(2)")


def test_the_validator_runs_once_where_it_should(m):
    m.calls.clear()
    point = m.Point([1, 2], "a")
    assert point.replace(label="b").validate().label == "b"
    assert m.calls == ["a", "b", "b"]
    leaves, static = point.flatten()
    assert all(
        each == point for each in [*copies(point), m.Point.unflatten(static, leaves)]
    )
    assert extgen.nest.map_structure(np.negative, point).xy.tolist() == [-1, -2]
    assert m.calls == ["a", "b", "b"]
    with pytest.raises(KeyError, match="bad label"):
        point.replace(label="bad")


def test_validate_finds_what_unflatten_let_in(m):
    static = m.Point([1, 2]).flatten()[1]
    for leaf, error in [
        ([1.0, 2.0], FieldTypeError),
        (np.zeros(2), FieldTypeError),
        (np.zeros(3, np.float32), ShapeError),
    ]:
        broken = m.Point.unflatten(static, [leaf])
        with pytest.raises(error, match=r"^Point\.xy"):
            broken.validate()
        with pytest.raises(error, match=r"^Tree\.mixed\[0\]\.xy"):
            tree(m, mixed=[broken]).validate()
    leaves, static = tree(m).flatten()
    leaves[3] = None
    with pytest.raises(FieldTypeError, match=r"Tree\.maybe: expected an array"):
        m.Tree.unflatten(static, leaves).validate()


def test_flatten_goes_depth_first_with_mappings_by_key(m):
    leaves, static = tree(m).flatten()
    assert [int(leaf.flat[0]) for leaf in leaves] == [0, 1, 2, 3, 4, 5, 6]
    rebuilt = m.Tree.unflatten(static, iter(leaves))
    assert rebuilt == tree(m)
    assert list(rebuilt.named) == ["z", "a"]
    reordered = tree(m, named={"a": 1, "z": 2}).flatten()[1]
    assert reordered == static and hash(reordered) == hash(static)
    assert len(tree(m, maybe=None).flatten()[0]) == 6


@pytest.mark.parametrize("placeholder", [None, "s", (), object()])
def test_placeholders_stay_leaves(m, placeholder):
    static = tree(m).flatten()[1]
    filled = m.Tree.unflatten(static, [placeholder] * 7)
    assert filled.flatten() == ([placeholder] * 7, static)
    assert copy.deepcopy(filled).flatten()[1] == static
    assert repr(filled).startswith("Tree(first=")


@pytest.mark.parametrize("change", [-1, 1])
def test_a_wrong_number_of_leaves(m, change):
    for record in (tree(m), m.Point([1, 2]), m.Plain()):
        leaves, static = record.flatten()
        count = abs(len(leaves) + change)
        with pytest.raises(
            ValueError, match=f"needs {len(leaves)} leaves, got {count}"
        ):
            type(record).unflatten(static, [0] * count)


def test_mixed_keys_sort_by_type_name_then_value(build):
    m = build("""
        class Color(enum.Enum):
            RED = 1
            BLUE = 2
        class R(RecordStub):
            x: Mapping[str | int | Color | None | tuple[int, str], np.ndarray]
    """)
    keys = [m.Color.BLUE, m.Color.RED, None, 2, 10, "10", "2", (1, "a")]
    record = m.R({key: keys.index(key) for key in reversed(keys)})
    assert [int(leaf) for leaf in record.flatten()[0]] == list(range(8))


def test_equality(m):
    def data(array):
        return m.Frozen(np.asarray(array))

    assert (data([1, 2]) == data([1, 2])) is True
    assert data([0.0]) == data([-0.0])
    assert data(np.ones(5000)) == data(np.ones(5000))
    assert data(np.array(["a"], "U5")) == data(["a"])
    for other in ([1, 3], [1.0, 2.0], [[1, 2]], 1, np.array([1, 2], np.uint64)):
        assert (data([1, 2]) == data(other)) is False
    assert data([1, 1]) != data([1])
    assert data(np.ones(5000)) != data(np.arange(5000.0))
    with_nan = data([math.nan])
    assert with_nan != with_nan
    assert m.Point([1, 2], "a") != m.Point([1, 2], "b")
    assert m.Plain(table={"a": 1, 2: 2}) == m.Plain(table={2: 2, "a": 1})
    assert m.Empty() == m.Empty() != m.Plain()
    assert m.Empty().__eq__(3) is NotImplemented
    assert (m.Point([1, 2]) == np.ones(2)) is False


def test_a_static_nan_equals_itself_after_pickling(m):
    record = m.Plain(float("nan"))
    assert all(each == record and hash(each) == hash(record) for each in copies(record))


def test_byte_order_survives_pickling(m):
    swapped = np.arange(3, dtype=np.dtype("u2").newbyteorder())
    for record in (m.Frozen(swapped), tree(m, maybe=swapped, named={"a": swapped})):
        assert all(each == record for each in copies(record))


def test_hashing(m):
    assert len({m.Plain(1), m.Plain(1.0), m.Plain(2)}) == 2
    assert len({m.Frozen([0.0]), m.Frozen([-0.0]), m.Frozen([1.0])}) == 2
    assert not isinstance(m.Point([1, 2]), Hashable)


def test_deep_freeze_keeps_its_own_read_only_copies(m):
    source, point = np.zeros(2), m.Point([1, 2])
    frozen = m.Frozen(source, [point])
    source[0] = point.xy[0] = 9
    for each in (frozen, *copies(frozen)):
        assert [leaf.tolist() for leaf in each.flatten()[0]] == [[0, 0], [1, 2]]
        assert not any(leaf.flags.writeable for leaf in each.flatten()[0])


def test_immutable(m):
    cached = m.Cached(1)
    assert cached.token is cached.token
    assert pickle.loads(pickle.dumps(cached)) == cached
    for record, names in [
        (m.Point([1, 2]), ["xy", "z"]),
        (cached, ["n", "token", "z"]),
    ]:
        for name in names:
            with pytest.raises(AttributeError):
                setattr(record, name, 1)
            with pytest.raises(AttributeError):
                delattr(record, name)


def test_repr(m):
    class Rude:
        def __repr__(self):
            raise RuntimeError

    assert (
        repr(m.Point([1, 2])) == "Point(xy=array([1., 2.], dtype=float32), label='p')"
    )
    big = m.Frozen(np.zeros((100, 3)))
    assert repr(big) == "Frozen(data=<float64 array of shape (100, 3)>, points=())"
    assert "\n" not in repr(m.Frozen(np.eye(3)))
    assert "Rude whose repr failed" in repr(m.Point.unflatten(("p",), [Rude()]))


def test_the_rest_of_pythons_protocols(m):
    point = m.Point([1, 2], "a")
    assert weakref.ref(point)() is point
    assert copy.copy(point).xy is point.xy
    assert copy.deepcopy(point).xy is not point.xy
    assert (m.Point.__doc__, m.Point.xy.__doc__) == ("A point.", "Where it is.")
    assert m.Empty()
    match point:
        case m.Point(xy, "a"):
            assert xy is point.xy
        case _:
            pytest.fail("the pattern should match")


def test_fields_and_as_dict(m):
    xy, label = extgen.fields(m.Point)
    assert (xy.name, xy.required, xy.static, xy.doc) == (
        "xy",
        True,
        False,
        "Where it is.",
    )
    assert (label.type, label.default, label.kw_only) == ("str", "p", False)
    record = tree(m)
    assert list(extgen.as_dict(record)) == ["first", "named", "maybe", "mixed", "last"]
    assert extgen.as_dict(record)["mixed"] is record.mixed
    for function in (extgen.fields, extgen.as_dict):
        with pytest.raises(TypeError, match="takes a"):
            function({})


def test_a_pickle_opens_after_the_class_changes(build):
    def version(fields):
        return build("class R(RecordStub):\n" + fields, "evolving").R

    data = pickle.dumps(version(" a: int\n b: int")(1, 2))
    later = version(" b: int\n z: Annotated[int, Renamed('a')]\n new: str = 'x'")
    assert pickle.loads(data) == later(b=2, z=1)
    version(" a: int")
    with pytest.raises(TypeError, match="R has no field 'b'; declare it again"):
        pickle.loads(data)
    version(" a: int\n b: int\n c: int")
    with pytest.raises(TypeError, match="R: there is no value for the field 'c'"):
        pickle.loads(data)


def test_stubs_and_bases_cannot_be_instantiated(build):
    build("class R(RecordStub): ...\nclass O(OptionsStub): ...", "shop")
    import shop_stub

    for cls in (shop_stub.R, shop_stub.O):
        with pytest.raises(TypeError, match=f"from shop import {cls.__name__}"):
            cls()
    for cls in (extgen.Record, extgen.RecordStub):
        with pytest.raises(TypeError, match="extgen build"):
            cls()


def test_a_generated_module_loads_no_build_tool_or_framework(build):
    build("class R(RecordStub):\n    x: np.ndarray", "light")
    heavy = [
        "libcst",
        "jinja2",
        "black",
        "jax",
        "torch",
        "tensorflow",
        "dask",
        "extgen.codegen",
    ]
    code = f"import sys, light; light.R([1]); print([m for m in {heavy} if m in sys.modules])"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=build.folder, capture_output=True, text=True
    )
    assert run.stdout == "[]\n", run.stderr


def test_numpys_loose_equality_does_not_make_static_values_equal(build):
    cls = build("class R(RecordStub):\n  x: Annotated[Any, Static]").R
    for a, b in [(np.dtype(float), None), (np.dtype("f4"), "f4"), (np.int8(1), (1, 1))]:
        assert (cls(a) == cls(b)) is False
        assert not extgen.spec_of(cls(a)).is_compatible_with(cls(b))
        with pytest.raises(ValueError, match="x"):
            extgen.nest.assert_same_structure(cls(a), cls(b))


def test_equality_of_containers_put_in_as_leaves(m):
    def holding(last):
        return m.Point.unflatten(("p",), [[np.ones(2), {"k": np.full(2, last)}]])

    assert holding(1) == holding(1) != holding(2)


@pytest.mark.parametrize("frozen", [False, True])
def test_the_pickle_of_a_dataclass_with_slots_opens_as_its_record(
    build, frozen, monkeypatch
):
    m = build("class R(RecordStub):\n    b: int\n    a: str")

    def pickled(**values):
        old = dataclasses.make_dataclass("R", values, slots=True, frozen=frozen)
        old.__module__ = m.__name__
        with monkeypatch.context() as patch:
            patch.setattr(m, "R", old)
            return pickle.dumps(old(**values))

    assert pickle.loads(pickled(b=1, a="x")) == m.R(1, "x")
    with pytest.raises(TypeError, match="a pickle of R"):
        pickle.loads(pickled(b=1))
