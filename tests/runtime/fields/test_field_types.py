"""What each kind of field takes, stores and refuses."""

import collections
import enum
import math
import re

import numpy as np
import pytest

from extgen import FieldTypeError, Shape, ShapeError


class Level(enum.IntEnum):
    HIGH = 3


class Word(str, enum.Enum):  # noqa: UP042 - its str() is not its value
    YES = "yes"


@pytest.fixture(scope="module")
def field(build_once):
    classes = {}

    def store(annotation, value):
        if annotation not in classes:
            classes[annotation] = build_once(
                f"class R(RecordStub):\n    x: {annotation}"
            ).R
        return classes[annotation](value).x

    return store


@pytest.mark.parametrize(
    ("annotation", "value", "stored"),
    [
        ("int", np.uint8(3), 3),
        ("int", Level.HIGH, 3),
        ("int", 2**80, 2**80),
        ("float", 1, 1.0),
        ("float", np.float32(0.5), 0.5),
        ("float", np.float64(0.5), 0.5),
        ("float", np.int64(2), 2.0),
        ("bool", np.True_, True),
        ("str", np.str_("a"), "a"),
        ("str", Word.YES, "yes"),
        ("bytes", np.bytes_(b"a"), b"a"),
        ("None", None, None),
        ("Literal['a', 'b']", np.str_("b"), "b"),
        ("Literal[1, True, None, -2, b'x']", True, True),
        ("Literal[1, Literal[2]]", np.int8(2), 2),
        ("Shape", [2, None], Shape(2, None)),
        ("Shape", np.array([2, 3]), Shape(2, 3)),
        ("Shape", 3, Shape(3)),
        ("Shape", None, Shape(...)),
        ("Optional[Shape]", None, None),
        ("Shape | int", -1, -1),
        ("np.dtype", "float32", np.dtype("float32")),
        ("np.dtype[Any]", float, np.dtype("float64")),
        ("float | int", 1, 1),
        ("Union[float, str]", 1, 1.0),
        ("np.ndarray | str", "a", "a"),
        ("np.ndarray | int", 1, 1),
        ("np.ndarray | int", np.int64(1), np.array(1)),
        ("int | np.ndarray", np.int64(1), 1),
        ("NDArray[np.int8] | NDArray[np.float32]", [300], np.array([300], "f4")),
        ("NDArray[np.float32 | np.int8]", np.array([1], "i1"), np.array([1], "i1")),
        ("tuple[float, ...] | tuple[int, ...]", (1,), (1,)),
        ("tuple[int, ...]", range(2), (0, 1)),
        ("Sequence[float]", collections.deque([1]), (1.0,)),
        ("tuple[int, str]", [np.int8(1), "a"], (1, "a")),
        ("tuple[int, int]", collections.namedtuple("P", "x y")(1, 2), (1, 2)),
        ("tuple[()]", [], ()),
        ("Annotated[frozenset[int], Static]", frozenset([1]), frozenset([1])),
        ("Annotated[Any, Static]", len, len),
        ("Annotated[int, 'metres', enum.Enum]", 1, 1),
    ],
)
def test_stores(field, annotation, value, stored):
    assert repr(field(annotation, value)) == repr(stored)


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        ("int", True, "R.x: expected int, got bool True"),
        ("int", 1.0, "R.x: expected int, got float 1.0"),
        ("int", np.array(1), "pass its `.item()`"),
        ("int", np.timedelta64(1, "s"), "expected int"),
        ("float", True, "expected float"),
        ("float", 2**53 + 1, "cannot hold it exactly"),
        ("float", 10**400, "cannot hold it exactly"),
        ("bool", 1, "expected bool"),
        ("str", b"a", "expected str"),
        ("bytes", bytearray(b"a"), "expected bytes"),
        ("None", 0, "expected None"),
        ("Literal[1, 2]", True, "expected 1 or 2, got bool True"),
        ("Literal['a']", "b", "expected 'a', got str 'b'"),
        ("Shape", "a", "expected a Shape"),
        ("Shape", [1.5], "a dimension must be"),
        ("Shape", [True], "a dimension must be"),
        ("np.dtype", None, "expected a dtype, got None"),
        ("np.dtype", "nonsense", "expected a dtype"),
        ("int | None", "a", "expected int | None, got str 'a'"),
        ("tuple[str, ...]", "abc", "expected tuple[str, ...]"),
        ("tuple[int, ...]", b"ab", "expected tuple[int, ...]"),
        ("tuple[int, ...]", {1}, "got set"),
        ("tuple[int, ...]", np.array([1]), "got int64 array"),
        ("tuple[int, int]", (1,), "it has 1 items, not 2"),
        ("Mapping[str, int]", [("a", 1)], "expected Mapping[str, int]"),
        ("Mapping[str, int]", {1: 1}, "a key of R.x: expected str"),
        ("Mapping[str, tuple[int, ...]]", {"a": [1, "b"]}, "R.x['a'][1]: expected int"),
        ("Annotated[Any, Static]", [1], "unhashable type"),
        ("Annotated[Any, Static]", np.zeros(1), "declare arrays as array fields"),
        ("Annotated[Any, Static]", (1, np.zeros(1)), "declare arrays as array fields"),
        ("Record", {"a": 1}, "expected Record, got dict"),
    ],
)
def test_refuses(field, annotation, value, message):
    with pytest.raises(FieldTypeError, match=re.escape(message)):
        field(annotation, value)


def test_a_negative_dimension_is_a_value_error(field):
    with pytest.raises(ShapeError, match=r"R\.x: a dimension cannot be negative"):
        field("Shape", [-1])


def test_a_mapping_is_frozen_and_keeps_its_order(field):
    given = {"b": 1, "a": 2}
    stored = field("Mapping[str, float]", given)
    given["c"] = 3
    assert list(stored.items()) == [("b", 1.0), ("a", 2.0)]
    assert stored == {"a": 2.0, "b": 1.0}
    with pytest.raises(TypeError):
        stored.update(c=3)
    assert hash(stored) == hash(field("Mapping[str, float]", {"a": 2, "b": 1}))
    with pytest.raises(TypeError):
        stored["a"] = 0


@pytest.mark.parametrize(
    "odd", [np.zeros(2), np.zeros((2, 1), "f4"), np.zeros((), "f4")]
)
def test_one_odd_array_among_good_ones_is_noticed(field, odd):
    item, good = "Annotated[NDArray[np.float32], Shape(None)]", np.zeros(1, "f4")
    for annotation, value in [
        (f"Mapping[int, {item}]", {0: good, 1: odd}),
        (f"tuple[{item}, ...]", [good, odd]),
    ]:
        if odd.ndim == 1:
            assert field(annotation, value)[1].dtype == np.float32
        else:
            with pytest.raises(ShapeError, match=r"R\.x\[1\]: expected shape"):
                field(annotation, value)


def test_every_nan_is_the_same_object(field):
    assert field("tuple[float, ...]", (float("nan"),))[0] is math.nan


def test_enums_and_records(build):
    m = build("""
        class Color(enum.Enum):
            RED = 1
            BLUE = 2
        class Toy(RecordStub):
            price: float
        class Robot(Toy): ...
        class Box(RecordStub):
            toy: Toy
            color: Color = Color.RED
            only: Literal[Color.BLUE] = Color.BLUE
            anything: Record | None = None
    """)
    robot = m.Robot(1)
    assert m.Box(robot, anything=robot).toy is robot
    for wrong in ({"toy": (1.0,)}, {"color": 1}, {"only": m.Color.RED}):
        with pytest.raises(
            FieldTypeError, match=rf"Box\.{next(iter(wrong))}: expected"
        ):
            m.Box(robot).replace(**wrong)


class TestShapes:
    @pytest.fixture(scope="class")
    @staticmethod
    def m(build_once):
        return build_once("""
            F = NDArray[np.float64]
            class Named(RecordStub):
                n: int
                square: Annotated[F, Shape("n", "n")]
                maybe: Annotated[F | None, Shape("n", None, 2)] = None
                many: tuple[Annotated[F, Shape("k")], ...] = ()
                keyed: Mapping[str, Annotated[F, Shape("k")]] = {}
            class Open(RecordStub):
                a: Annotated[F, Shape("*lead", 2)]
                b: Annotated[F, Shape("*lead")]
                c: Annotated[F, Shape(1, ..., 3)]
            class Bare(RecordStub):
                a: ArraySpec(shape=[2, None], dtype=np.int32)
                b: Annotated[np.ndarray, ArraySpec([], "bool")]
                c: np.ndarray[tuple[int, Literal[1]], np.dtype[np.int8]]
            class Step(RecordStub, batchable=True):
                obs: Annotated[F, Shape(2)]
            class Episode(RecordStub):
                steps: Annotated[Step, Shape("t")]
                reward: Annotated[F, Shape("t")]
                first: Step.Spec(ArraySpec([2], float)) | None = None
                more: Annotated[Step, Step.Spec(ArraySpec([None, 2], float))] | None = None
        """)

    def test_names_agree(self, m):
        z = np.zeros
        good = m.Named(2, z((2, 2)), z((2, 7, 2)), [z(3), z(3)], {"a": z(3)})
        for change, message in [
            ({"n": 3}, r"Named\.square: dimension 'n' is 2 here but 3 in Named\.n"),
            ({"square": z((2, 3))}, "is 3 here but 2"),
            ({"square": z(2)}, r"expected shape \('n', 'n'\), got \(2,\)"),
            ({"maybe": z((3, 7, 2))}, r"Named\.maybe: dimension 'n'"),
            ({"maybe": z((2, 7, 1))}, r"expected shape \('n', None, 2\)"),
            ({"many": [z(3), z(4)]}, r"many\[1\].* 4 here but 3 in Named\.many\[0\]"),
            ({"keyed": {"a": z(1)}}, r"keyed\['a'\].* 1 here but 3"),
        ]:
            with pytest.raises(ShapeError, match=message):
                good.replace(**change)

    def test_any_number_of_dimensions(self, m):
        z = np.zeros
        good = m.Open(z((4, 5, 2)), z((4, 5)), z((1, 3)))
        assert good.replace(a=z(2), b=z(()), c=z((1, 9, 9, 3))).b.shape == ()
        for change in ({"b": z(4)}, {"a": z((4, 5, 3))}, {"c": z(3)}, {"c": z((2, 3))}):
            with pytest.raises(ShapeError):
                good.replace(**change)

    def test_other_spellings(self, m):
        bare = m.Bare([[1], [2]], True, [[1]])
        assert (bare.a.dtype, bare.b.dtype, bare.c.dtype) == ("int32", "bool", "int8")
        for change in ({"a": [[1]]}, {"b": [True]}, {"c": [[1, 2]]}):
            with pytest.raises(ShapeError):
                bare.replace(**change)

    def test_records_with_a_batch_shape_or_a_spec(self, m):
        one, three = m.Step([1, 2]), m.Step(np.zeros((3, 2)))
        episode = m.Episode(three, [0, 0, 0], one, three)
        with pytest.raises(ShapeError, match=r"Episode\.reward.*Episode\.steps"):
            episode.replace(reward=[0])
        for change in ({"steps": one}, {"first": three}, {"more": one}):
            with pytest.raises(ShapeError, match=rf"Episode\.{next(iter(change))}"):
                episode.replace(**change)


def test_a_spec_in_an_annotation_tells_none_from_a_dtype(build):
    m = build("""
        class In(RecordStub):
            dtype: np.dtype | None
        class Out(RecordStub):
            x: Annotated[In, In.Spec(None)]
    """)
    assert m.Out(m.In(None)).x.dtype is None
    with pytest.raises(FieldTypeError, match=r"Out\.x: expected a value that fits"):
        m.Out(m.In("float64"))
