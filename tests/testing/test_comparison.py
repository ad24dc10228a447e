import math

import ml_dtypes
import numpy as np
import pytest

import extgen
from extgen.testing import assert_close, example
from tests.plain_samples import MAKEABLE, STUB


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def lines(a, b, **tolerances):
    with pytest.raises(AssertionError) as caught:
        assert_close(a, b, **tolerances)
    return [line.strip() for line in str(caught.value).splitlines()[1:]]


@pytest.mark.parametrize("name", MAKEABLE)
def test_a_record_is_close_to_its_copy_and_not_to_another(m, name):
    cls = getattr(m, name)
    keywords = {"tree": [np.ones(1)]} if cls is m.Open else {}
    assert_close(example(cls, **keywords), example(cls, **keywords))
    assert lines(example(cls, **keywords), example(cls, seed=1))


def test_each_path_comes_with_its_worst_element(m):
    boxes = m.Box(np.zeros((2, 4)), [-128, 0])
    a = m.Scene([[1, 2], [3, 4]], boxes, ["a", "b"], "x.png", either=np.int32([0, 0]))
    b = a.replace(
        points=[[1.001, 2], [3, 4.5]],
        boxes=boxes.replace(label=[127, 1]),
        names=["a", "other"],
        file="y.png",
        extra=[[0, 0]],
        either=np.float32([0, 0]),
        mode=m.Mode.SAFE,
    )
    assert lines(a, b) == [
        "Scene.file: 'x.png' != 'y.png'",
        "Scene.extra: None != float64 array of shape (1, 2)",
        "Scene.mode: <Mode.FAST: 1> != <Mode.SAFE: 2>",
        "Scene.points: 2 of 4 differ, the worst at [1, 1]: 4.0 != 4.5, off by 0.5 "
        "where 4.6e-05 is allowed",
        "Scene.boxes.label: 2 of 2 differ, the worst at [0]: -128 != 127, off by 255",
        "Scene.names: 1 of 2 differs, at [1]: 'b' != 'other'",
        "Scene.either: dtype int32 != float32",
    ]
    assert lines(extgen.stack([a, a]), extgen.stack([a, a.replace(file="z")])) == [
        "Scene.file: 1 of 2 differs, at [1]: 'x.png' != 'z'"
    ]


@pytest.mark.parametrize(
    ("dtype", "near", "far"),
    [
        (np.float64, 1e-8, 1e-6),
        (np.float32, 1e-6, 1e-4),
        (np.complex64, 1e-6, 1e-4),
        (np.float16, 1e-2, 1e-1),
        (ml_dtypes.bfloat16, 1e-2, 1e-1),
    ],
)
def test_the_default_tolerance_suits_the_dtype(dtype, near, far):
    one, close, other = (np.array([1 + step]).astype(dtype) for step in (0, near, far))
    assert_close(close, one)
    assert lines(other, one)
    assert lines(close, one, rtol=0, atol=0)
    assert_close(other, one, rtol=2 * far)
    assert_close(other, one, atol=2 * far)


def test_what_no_tolerance_covers():
    def differ(a, b):
        (line,) = lines(np.array(a), np.array(b), rtol=1, atol=math.inf)
        return line.removeprefix("value: ")

    same = np.array([math.nan, math.inf, -0.0])
    assert_close(same, np.array([math.nan, math.inf, 0.0]))
    assert_close(np.array(["NaT"], "M8[D]"), np.array(["NaT"], "M8[D]"))
    assert differ([1.0, math.nan], [9.0, 0]) == "1 of 2 differs, at [1]: nan != 0.0"
    assert differ(1.0, math.inf) == "1.0 != inf"
    assert differ(-math.inf, math.inf) == "-inf != inf"
    assert differ(2**62, 2**62 + 1).endswith("off by 1")
    assert differ([1.0], [[1.0]]) == "shape (1,) != (1, 1)"
    assert differ(True, False) == "True != False"
    days = np.array(["2024-01-31", "NaT"], "M8[D]")
    assert differ(*days) == "2024-01-31 != NaT"
    pairs = np.array([(1, math.nan), (2, math.nan)], "i4,f4")
    assert differ(*pairs) == "in 'f0', 1 != 2, off by 1"
    with pytest.raises(ValueError, match="rtol must be 0 or more, got nan"):
        assert_close(same, same, rtol=math.nan)


def test_python_floats_are_close_too_wherever_they_are(m):
    a, b = (m.Open({"x": [x]}, (x, "a")) for x in (0.1 + 0.2, 0.3))
    assert_close(a, b)
    assert_close(m.Interval(0, 0.1 + 0.2), m.Interval(0, 0.3))
    assert [line.partition(": ")[0] for line in lines(a, b, rtol=0, atol=0)] == [
        "Open.static[0]",
        "Open.tree['x'][0]",
    ]


def test_other_structures_are_reported_with_the_leaves_that_both_have(m):
    assert lines({"a": 1, "b": 2}, {"a": 2, "c": 2}) == [
        "value: a dict with keys ['a', 'b'] != a dict with keys ['a', 'c']",
        "value['a']: 1 != 2",
    ]
    assert lines(m.Interval(0, 1), m.Named(0, 1)) == ["Interval: a Interval != a Named"]
    assert lines([np.ones(1)], [1.0]) == [
        "value[0]: float64 array of shape (1,) != float 1.0"
    ]
    a, b = (extgen.pack(m.Box([0] * 4, label)) for label in (1, 2))
    assert lines(a, b) == ["Box.label: 1 != 2, off by 1"]
    assert lines([0] * 1000, [1] * 1000)[50:] == ["and 950 more"]


def test_masks_count_and_what_they_hide_does_not(m):
    def masked(values, mask):
        return m.Open(np.ma.array(values, mask=mask))

    a = masked([1.0, 2.0], [False, True])
    assert_close(a, masked([1.0 + 1e-12, math.nan], [False, True]))
    assert_close(masked([1.0], [False]), m.Open(np.ones(1)))
    for other in (masked([1.0, 2.0], [False, False]), m.Open(np.array([1.0, 2.0]))):
        assert lines(a, other) == [
            "Open.tree: in the mask, 1 of 2 differs, at [1]: True != False"
        ]
    assert "at [0]: 1.0 != 3.0" in lines(a, masked([3.0, 2.0], [False, True]))[0]
    assert "shape (2,) != (1,)" in lines(a, masked([1.0], [True]))[0]
    assert "dtype float64 != int" in lines(a, masked([1, 2], [False, True]))[0]
    assert lines(np.ma.masked, 0.0) and lines(np.ma.masked, np.float64(0))
