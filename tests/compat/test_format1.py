"""What release 0.1 saved still loads, into classes that are built from its stubs.

Nothing in format1/ is ever regenerated: users hold files like these.
"""

import math
import pickle
from http import HTTPMethod
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord, ArraySpec, FieldTypeError, Shape, ShapeError, nest
from extgen.options import merge_options, to_dict
from tests.stored_samples import assert_identical

FOLDER = Path(__file__).with_name("format1")


@pytest.fixture(scope="module")
def m(build_stored):
    return build_stored(FOLDER)


def saved_values(m):
    """What the files hold."""
    struct = np.dtype([("a", "u1"), ("b", "<f4", (2,))], align=True)
    masked = m.Masked([1.5, 2.5], [True, False])
    step = m.Step([1, 2], 3)
    return {
        "statics": m.Statics(
            big=-(2**70),
            ratio=math.nan,
            flag=True,
            text="né\udcff",
            raw=b"\0\xff",
            nothing=None,
            choice=m.Color.GREEN,
            color=m.Color.RED,
            shape=Shape(2, None, "n", ...),
            dtype=np.dtype(">i2"),
            number=1.0,
            pair=(1, "one"),
            table={"z": (-0.0, math.inf), 3: ()},
            anything=(
                1 - 2j,
                frozenset({1, "a"}),
                m.Access.READ | m.Access.WRITE,
                np.float32(0.1),
                m.Tag(text="t"),
            ),
        ),
        "arrays": m.Arrays(
            n=2,
            grid=[[1, 2], [3, -4]],
            floating=np.array([0.5, -0.0, np.nan], np.float16),
            words=["日本", ""],
            image=[[7], [8]],
            labels=[0, 1],
            tail=np.zeros((0, 2)),
            by_spec=[[5, 6, 7]],
            others={
                "with.dot": np.array([1, 256], np.uint16),
                "bfloat16": np.array([1.5], ml_dtypes.bfloat16),
                "float8": np.array([2], ml_dtypes.float8_e4m3fn),
                "complex64": np.array(1j, np.complex64),
                "complex128": np.array([2 + 3j]),
                "dates": np.array(["2024-02-29", "NaT"], "M8[D]"),
                "spans": np.array([90], "m8[s]"),
                "bytes": np.array([b"ab"]),
                "struct": np.array([(1, (2, 3))], struct),
            },
        ),
        "nests": m.Nests(
            masked=masked,
            steps=m.Step([[1], [2], [3]], [4, 5, 6], "pong"),
            many=[step, m.Weighted([1, 2], 3, inner=step)],
            mixed=("m", [9]),
            either={"none": None, m.Color.RED: np.array([1], np.int64), "m": masked},
            span=m.Span(np.array([0.0, 1.0]), "cm"),
            record=AnonymousRecord(z=np.array(1, np.int8), a=m.Empty()),
            maybe=[0.25],
            later=m.Tree(1, [m.Tree(2), m.Tree(3)]),
        ),
        "others": [m.Dense([4.0, 5.0]), (m.Request(HTTPMethod.GET), extgen.pack(step))],
        7: np.array([1, 256], ">u2"),
    }


def saved_spec(m):
    loose = m.Masked.Spec(ArraySpec([None]), ArraySpec(None, bool))
    values = saved_values(m)
    exact = {name: extgen.spec_of(values[name]) for name in ("statics", "nests")}
    return AnonymousRecord.Spec(
        loose=loose, packed=extgen.spec_of(values["others"][1][1]), **exact
    )


def saved_options(m):
    return m.Training(rate=0.5, color=m.Color.GREEN, threading=m.Threading(workers=8))


def _assert_saved_values(found, m):
    expected = saved_values(m)
    assert found["nests"] == expected["nests"]  # a Span has no `==` of its own
    assert (found["nests"].span.unit, found["nests"].span.ends.tolist()) == (
        "cm",
        [0, 1],
    )
    expected["nests"] = expected["nests"].replace(span=found["nests"].span)
    assert_identical(found, expected)
    assert found["statics"].big == -1180591620717411303424
    assert found["arrays"].grid.tolist() == [[1, 2], [3, -4]]
    assert found[7].tobytes() == b"\0\1\1\0"
    assert found["nests"].later.total == 6
    assert not found["nests"].later.children[0].value.flags.writeable
    assert found["others"][0].total() == 9 and found["others"][0].count == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mmap", [False, True])
def test_the_saved_file(m, mmap):
    _assert_saved_values(extgen.load(FOLDER / "values.safetensors", mmap=mmap), m)


def test_the_same_values_still_give_the_same_bytes(m):
    assert extgen.dumps(saved_values(m)) == (FOLDER / "values.safetensors").read_bytes()


def test_a_file_of_an_earlier_class(m):
    assert extgen.load(FOLDER / "earlier.safetensors", m.Statics).title == "old"


def test_the_pickle(m):
    values, spec, options = pickle.loads((FOLDER / "values.pickle").read_bytes())
    values[7] = values[7].astype(">u2")  # NumPy's pickles drop the byte order
    _assert_saved_values(values, m)
    assert spec == saved_spec(m) and options == saved_options(m)
    assert options.threading.workers == 8


@pytest.mark.filterwarnings("error")
def test_the_spec_json(m):
    spec = extgen.spec_from_json((FOLDER / "spec.json").read_text())
    assert spec == saved_spec(m)
    assert spec.nests.steps.obs == ArraySpec([3, 1]) and spec.loose.size() is None


def test_constructors_convert_and_check(m):
    values = saved_values(m)
    assert m.Masked([1], [True]).values.dtype == np.float32
    assert (m.Dense([1.0]).note, m.Weighted([1], 2).weight) == ("dense", 1)
    assert values["statics"].replace(number=np.int8(3)).number == 3
    for build, error in [
        (lambda: m.Masked([1, 2], [True]), ShapeError),
        (lambda: m.Step([1], 0.5), FieldTypeError),
        (lambda: m.Step([1], 0, env=""), ValueError),
        (lambda: m.Tag(1, "t"), TypeError),
        (lambda: values["arrays"].replace(n=3), ShapeError),
        (lambda: values["statics"].replace(choice="b"), FieldTypeError),
        (lambda: values["nests"].replace(masked=m.Masked([1], [True])), ShapeError),
        (lambda: setattr(m.Tree(1), "total", 2), AttributeError),
        (lambda: m.Masked.Spec(ArraySpec(None), ArraySpec(None, bool)), ValueError),
    ]:
        with pytest.raises(error):
            build()


def test_flatten_and_unflatten(m):
    values = saved_values(m)
    for name, count in {"statics": 0, "arrays": 16, "nests": 21}.items():
        record = values[name].validate()
        leaves, static = record.flatten()
        assert len(leaves) == count
        assert extgen.dumps(record.unflatten(static, leaves)) == extgen.dumps(record)
        assert record.unflatten(static, [None] * count).flatten()[1] == static
    for record in (values["nests"], m.Masked([1], [True])):
        with pytest.raises(ValueError, match="leaves"):
            record.unflatten(record.flatten()[1], [])
    assert nest.map_structure(np.negative, m.Step([1], 2)) == m.Step([-1], -2)


def test_equality_hash_and_patterns(m):
    assert len({m.Tree(1), m.Tree(1), m.Tree(2), m.Tag(text="t"), m.Empty()}) == 4
    assert m.Step([1], 2) != m.Weighted([1], 2)
    assert repr(m.Tag(text="t")) == "Tag(level=0, text='t')"
    assert m.Step.__match_args__ == ("obs", "action", "env")


def test_batches(m):
    batch = extgen.stack([m.Weighted([1, 2], 3), m.Weighted([4, 5], 6)])
    assert (batch.batch_shape, len(batch)) == ((2,), 2)
    assert batch[1] == list(batch)[1] == m.Weighted([4, 5], 6)
    assert extgen.spec_of(batch[0]).batch(2) == extgen.spec_of(batch)
    buffer = extgen.zeros(m.Step, (3,), d=2)
    extgen.assign(buffer, 1, m.Step([7, 8], 9))
    assert buffer[1:].action.tolist() == [9, 0]


def test_options(m):
    options = m.Training()
    assert (options.rate, options.threading.workers) == (0.1, 4)
    options.deterministic = True
    with pytest.raises(TypeError):
        options.rate = "fast"
    merged = merge_options(saved_options(m), options)
    assert (merged.deterministic, merged.threading.workers) == (True, 8)
    del options.deterministic
    assert to_dict(options) == {}


def test_the_short_pickle_of_a_plain_record(build):
    plain = build("class Plain(RecordStub):\n  n: int\n  label: str", "short").Plain
    saved = b"\x80\x02cshort\nPlain\n)\x81X\x07\x00\x00\x00n labelK\x03X\x01\x00\x00\x00a\x86\x86b."
    assert pickle.loads(saved) == plain(3, "a")
