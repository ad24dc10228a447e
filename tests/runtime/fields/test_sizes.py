"""Size expressions, empty lists, and names as Python reads them."""

import itertools
import pickle
import re

import numpy as np
import pytest

import extgen
from extgen import ArraySpec, Shape, ShapeError
from tests.codegen.mistakes import assert_mistake


def stub(text):
    return re.sub(r"F\[(.*?)\]", r"Annotated[NDArray[np.float32], Shape(\1)]", text)


def ones(*shape):
    return np.ones(shape, np.float32)


FIELDS = ['a: F["n"]', 'b: F["n + 1"]', 'c: F["2*(n+m)"]', "m: int"]
ORDERS = list(itertools.permutations(FIELDS))[::5]


@pytest.fixture(scope="module")
def m(build_once):
    ordered = "".join(
        f"class Order{i}(RecordStub, batchable={i % 2 == 1}):\n  "
        + "\n  ".join(order)
        + "\n"
        for i, order in enumerate(ORDERS)
    )
    return build_once(stub(ordered + """
class Absent(RecordStub):
    square: F["n*n"] | None = None
    double: F["2*n"] | None = None
    more: tuple[F["n+1"], ...] = ()
    x: F["n"] | None = None
class Either(RecordStub):
    w: F["n+1"] | Annotated[NDArray[np.float64], Shape("2*n")]
    x: F["n"]
class Joined(RecordStub, batchable=True):
    both: F["n+m"]
    a: F["n"]
    b: F["m"]
class Knots(RecordStub, batchable=True):
    n: int
    knots: F["n+2"]
class Edges(RecordStub, batchable=True):
    edges: F["n+1"]
    counts: F["n"] | None = None
class Row(RecordStub, batchable=True):
    x: F[]
class Episode(RecordStub, batchable=True):
    states: Annotated[Row, Shape("t+1")]
    open: F["t+1", ...]
    rewards: F["t"]
class Boxes(RecordStub):
    boxes: F["n", 3] = []
    features: F["n", "d"] | None = None
    mean: F["d"] | None = None
    either: F["k", 3] | tuple[int, ...] = ()
    layout: Shape = Shape()
class Scene(RecordStub, batchable=True):
    boxes: F["n", 4]
class Micro(RecordStub, batchable=True):
    µ: int
    x: F["µ"]
    ﬁ: Annotated[F["µ+1"], Renamed("µs")]
"""))


@pytest.mark.parametrize("number", range(len(ORDERS)))
def test_any_order_of_fields_with_and_without_the_inline_test(m, number):
    cls = getattr(m, f"Order{number}")
    lead = (2,) * (number % 2)
    for a, b, c, size in itertools.product(range(3), range(4), range(7), (-1, 0, 1)):
        arrays = {"a": ones(*lead, a), "b": ones(*lead, b), "c": ones(*lead, c)}
        for fields in (arrays, {k: v.astype(float) for k, v in arrays.items()}):
            if size >= 0 and b == a + 1 and c == 2 * (a + size):
                cls(**fields, m=size).validate()
            else:
                with pytest.raises(ShapeError):
                    cls(**fields, m=size)


def test_an_absent_name_is_solved_for(m):
    for square, double, more in itertools.product([None, *range(10)], repeat=3):
        sizes = (square, double, more)
        arrays = [None if size is None else ones(size) for size in sizes]
        arrays[2] = () if more is None else (arrays[2],) * 2
        if any(
            all(
                s in (None, t)
                for s, t in zip(sizes, (n * n, 2 * n, n + 1), strict=True)
            )
            for n in range(10)
        ):
            m.Absent(*arrays)
        else:
            with pytest.raises(ShapeError):
                m.Absent(*arrays)
    with pytest.raises(ShapeError, match=r"'2\*n' is 3, which no size of n gives"):
        m.Absent(double=ones(3))
    with pytest.raises(ShapeError, match=r"more\[1\]: .* n is 1 in Absent\.more\[0\]"):
        m.Absent(more=[ones(2), ones(3)])


def test_a_union_chooses_by_a_size_that_comes_later(m):
    assert m.Either([0] * 4, [0] * 3).w.dtype == np.float32
    assert m.Either([0] * 6, [0] * 3).validate().w.dtype == np.float64
    with pytest.raises(ShapeError, match=r"Either\.w: .*n is 3 in Either\.x"):
        m.Either([0] * 5, [0] * 3)


def test_nested_batch_shapes_and_open_ranks(m):
    m.Episode(m.Row(ones(5, 3)), ones(5, 3, 7), ones(5, 2))
    for states, other, place in [(2, 3, "states"), (3, 2, "open")]:
        with pytest.raises(ShapeError, match=rf"Episode\.{place}: dimension 't\+1'"):
            m.Episode(m.Row(ones(5, states)), ones(5, other, 7), ones(5, 2))


def test_specs(m):
    unknown = ArraySpec([None])
    m.Joined.Spec(ArraySpec([5]), ArraySpec([2]), unknown)
    m.Joined.Spec(ArraySpec([5]), unknown, unknown)
    for b in (ArraySpec([2]), unknown):
        with pytest.raises(ShapeError, match=r"n\+m"):
            m.Joined.Spec(ArraySpec([1]), ArraySpec([2]), b)


def test_zeros(m):
    assert extgen.zeros(m.Joined, 4, n=2, m=3).both.shape == (4, 5)
    assert extgen.zeros(m.Knots, 4, n=2).knots.shape == (4, 4)
    assert extgen.zeros(m.Edges, 4, n=2).edges.shape == (4, 3)
    spec = m.Edges.Spec(ArraySpec([3]), ArraySpec([None]))
    assert extgen.zeros(spec, 4).counts.shape == (4, 2)
    with pytest.raises(TypeError, match=r"'m' has no size; pass m=\.\.\."):
        extgen.zeros(m.Joined, 4, n=2)
    with pytest.raises(ShapeError, match=r"'n\+1' is 3 in the spec, not 6"):
        extgen.zeros(spec, 4, n=5)


def test_pad_stack(m):
    def padded(*records):
        batch, lengths = extgen.pad_stack(records)
        return batch.validate(), {k: v.tolist() for k, v in lengths.items()}

    batch, lengths = padded(*[m.Joined(ones(3), ones(n), ones(3 - n)) for n in (1, 2)])
    assert batch.both.tolist() == [[1, 1, 1, 0]] * 2
    assert lengths == {"n": [1, 2], "m": [2, 1]}
    batch, lengths = padded(m.Knots(1, ones(3)), m.Knots(3, ones(5)))
    assert (batch.n, batch.knots.shape, lengths) == (3, (2, 5), {"n": [1, 3]})
    assert padded(m.Edges(ones(1)), m.Edges(ones(3)))[1] == {"n": [0, 2]}


def test_a_shape_value_keeps_its_expression(m):
    record = m.Boxes(layout=[" 2 * n + 01 ", " m "])
    assert record.layout == Shape("2*n+1", "m")
    assert extgen.loads(extgen.dumps(record)) == record
    assert pickle.loads(pickle.dumps(record)) == record


@pytest.mark.parametrize(
    "text", ["", "n m", "n+", "2n", "n**2", "*n+1", "(n", "n)", "1.5*n", "3", "(" * 999]
)
def test_malformed(text):
    with pytest.raises(ShapeError):
        Shape(text)


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        ('(RecordStub):\n  §x: F["n+1"]', "size of `n`", "`n: int`"),
        ('(RecordStub):\n  n: int\n  m: str\n  §x: F["n*m"]', "size of `m`", "alone"),
        ('(OptionsStub):\n  §x: F["n", "n+1"] | None = None', "no sizes", "record"),
        ('(RecordStub):\n  x: Annotated[np.ndarray, §Shape("n-1")]', "sum", '"m+1"'),
    ],
)
def test_build_errors(build, text, message, fix):
    assert_mistake(build, stub("class R" + text), message, fix)


def test_an_empty_list_takes_the_dimensions_that_it_cannot_show(m):
    assert m.Boxes().boxes.shape == m.Boxes([]).boxes.shape == (0, 3)
    assert m.Boxes([], []).features.shape == (0, 0)
    assert m.Boxes([], [], mean=[1, 2]).validate().features.shape == (0, 2)
    assert m.Boxes(either=[]).either == ()
    assert m.Scene([]).boxes.shape == (0, 4)
    assert m.Scene([[], []]).boxes.shape == (2, 0, 4)
    for wrong in ([[]], np.zeros(0), [1]):
        with pytest.raises(ShapeError):
            m.Boxes(wrong)


def test_names_in_strings_are_read_as_identifiers(m):
    micro, ligature = "\N{MICRO SIGN}", "\N{LATIN SMALL LIGATURE FI}"
    with pytest.raises(ShapeError, match="is 1 here but 2"):
        m.Micro(2, ones(1), ones(3))
    records = [m.Micro(n, ones(n), ones(n + 1)) for n in (1, 2)]
    batch, lengths = extgen.pad_stack(records, fill={ligature: 9})
    assert (batch.fi[0, -1], lengths[micro].tolist()) == (9, [1, 2])
    assert extgen.zeros(m.Micro, **{micro: 2}).fi.shape == (3,)
    older = extgen.AnonymousRecord(**{micro: 1, "x": ones(1), micro + "s": ones(2)})
    assert extgen.loads(extgen.dumps(older), m.Micro) == records[0]


@pytest.mark.parametrize("dimension", ["n", "n+1"])
@pytest.mark.parametrize(
    "kind", ["int", "int | None", "Optional[int]", "int | NDArray[np.int32]"]
)
def test_a_dynamic_int_gives_no_size(build, kind, dimension):
    text = f'class R(RecordStub):\n  §n: Annotated[{kind}, Dynamic]\n  x: F["{dimension}"]\n  y: F["n"]'
    head = "from typing import Optional\nfrom extgen import Dynamic\n"
    assert_mistake(build, head + stub(text), "`n` is Dynamic", "declare `n: int`")


def test_another_dynamic_field_may_share_a_dimensions_name(build):
    text = 'class R(RecordStub):\n  n: Annotated[dict[str, int], extgen.Dynamic]\n  x: F["n"]'
    assert build(stub(text)).R({}, ones(2)).x.shape == (2,)
