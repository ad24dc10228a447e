"""Conversion drops no unit, mask or attribute, and each fix that it suggests works."""

import array
import datetime
import re
import warnings

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError
from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.dtypes import DtypeRule
from extgen.runtime.base.errors import Refusal


class Distances(np.ndarray):
    unit = "km"


class Plain(np.ndarray):
    def total(self):
        return self.sum()


class Slotted(np.ndarray):
    __slots__ = ("frame",)


class Wrapper:
    def __init__(self, held, **attributes):
        vars(self).update(attributes, held=held)

    def __array__(self, dtype=None, copy=None):
        return self.held


def tagged(cls, **attributes):
    made = np.ones(2).view(cls)
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


MASKED = np.ma.array([1.0, 2.0], mask=[True, False])
SUBCLASSES = [
    (np.ones(2).view(Distances), "its unit, km, would be lost"),
    (tagged(Plain, unit="km"), "its unit, km, would be lost"),
    (tagged(Plain, origin=0), "its attribute 'origin' would be lost"),
    (tagged(Slotted, frame="world"), "its attribute 'frame' would be lost"),
    (MASKED, "mask would be lost"),
]


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        class Row(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float64], Shape("n")]

        class Any1(RecordStub):
            x: np.ndarray
        """)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        *SUBCLASSES,
        (Wrapper(np.ones(2), units="m"), "its unit, m,"),
        (Wrapper(np.ones(2), attrs={"units": "K"}), "its unit, K,"),
        (Wrapper(MASKED), "mask would be lost"),
    ],
)
def test_what_says_more_than_an_array_is_refused(m, value, reason):
    for given in (value, [value], ([[0.0, 1.0], value],)):
        with pytest.raises(FieldTypeError, match=rf"^Any1\.x: .*{reason}"):
            m.Any1(given)


@pytest.mark.parametrize(("value", "reason"), SUBCLASSES)
def test_nothing_else_drops_it_either(m, value, reason):
    row = m.Row.unflatten((), [value])
    buffer = extgen.zeros(m.Row, (2,), n=2)
    for action in (
        lambda: extgen.assign(buffer, 0, row),
        lambda: extgen.stack([row, row]),
        lambda: extgen.pad_stack([row, m.Row([1.0])]),
        lambda: extgen.pad_stack([m.Row([]), m.Row([1.0])], fill=value),
        lambda: extgen.dumps(row),
        lambda: extgen.pack(row),
    ):
        with pytest.raises(FieldTypeError, match=reason):
            action()
    assert not buffer.x.any()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_subclass_that_says_no_more_converts(m):
    records = np.zeros(2, [("unit", "f4"), ("mask", "?")]).view(np.recarray)
    for value in (
        np.matrix([[1, 2]]),
        tagged(Plain, _seen=1),
        tagged(Slotted),
        records,
    ):
        stored = m.Any1(value).x
        assert type(stored) is np.ndarray
        assert stored.tolist() == value.tolist()


DAY = datetime.date(2020, 2, 29)
NOON = datetime.datetime(2020, 2, 29, 12, 0, 0, 1)


@pytest.mark.parametrize(
    ("items", "declared", "expected"),
    [
        ([["a"], ["bc"]], np.str_, np.array([["a"], ["bc"]])),
        (["a"], "U4", np.array(["a"], "U4")),
        ([b"a"], None, np.array([b"a"])),
        ([], np.str_, np.array([], np.str_)),
        ([DAY], np.datetime64, np.array(["2020-02-29"], "M8[D]")),
        ([DAY], "M8[s]", np.array(["2020-02-29"], "M8[s]")),
        ([DAY, NOON], None, np.array([DAY, NOON], "M8[us]")),
        ([datetime.timedelta(seconds=2)], "m8[ms]", np.array([2000], "m8[ms]")),
    ],
)
def test_objects_that_are_all_text_or_all_times_convert(items, declared, expected):
    objects, rule = np.array(items, object), DtypeRule(declared)
    for result in (to_array(objects, rule), to_array([objects], rule)[0]):
        assert result.dtype == expected.dtype or not items
        assert result.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("items", "declared", "reason"),
    [
        (["a", None], np.str_, "such as None"),
        (["a", b"b"], None, "mixes bytes and str"),
        (["a\0"], np.str_, "NUL"),
        (["abc"], "U2", "'abc' would become 'ab'"),
        (["1"], np.float32, "str is never converted to float"),
        ([NOON], "M8[s]", "would become"),
        ([NOON.replace(tzinfo=datetime.UTC)], None, "time zone"),
        ([datetime.timedelta.max], None, "too long"),
        ([DAY, datetime.timedelta(1)], None, "mixes datetime and timedelta"),
    ],
)
def test_other_objects_are_refused(items, declared, reason):
    with pytest.raises(Refusal, match=reason):
        to_array(np.array(items, object), DtypeRule(declared))


def follow(value, rule):
    """The array that one gets by typing in each fix; None if one has no code."""
    for _ in range(3):
        try:
            return to_array(value, rule)
        except Refusal as refusal:
            codes = re.findall(r"`(.*?)`", refusal.fix)
            if not codes or refusal.fix.startswith("for each"):
                return None
        with warnings.catch_warnings(action="ignore"):
            code = "value" * codes[0].startswith(".") + codes[0]
            value = eval(code, {"np": np, "value": value})
    raise AssertionError(f"the fixes go in a circle for {value!r}")


VALUES = [
    *[1.5, -1, 2**63, True, 1j, "abc", "12", "2020-01-01", b"12", [2**70, 0.5]],
    *[[1e300], [np.float64(0.5)], np.float32(1.5), array.array("d", [1.5]), range(300)],
    *[np.array([1, 2.5], object), np.array(["abc"], object), np.array([NOON], object)],
    *[np.datetime64(1500, "ms"), np.timedelta64(1, "M"), np.zeros(1, "f4,i4")],
    *[Wrapper(np.array([1.5])), Wrapper(MASKED), *[each for each, _ in SUBCLASSES]],
]
DECLARED = [
    *[bool, np.uint8, ">i4", np.float16, np.complex64, np.integer, np.floating, None],
    *[
        np.str_,
        np.bytes_,
        "U2",
        np.datetime64,
        np.timedelta64,
        "M8[s]",
        "m8[s]",
        "f8,i8",
    ],
]


@pytest.mark.parametrize("declared", DECLARED, ids=str)
def test_each_fix_works(declared):
    rule = DtypeRule(declared)
    results = [follow(value, rule) for value in VALUES]
    assert all(rule.admits(each.dtype) for each in results if each is not None)
    assert sum(each is not None for each in results) > len(VALUES) / 2


@pytest.mark.parametrize("value", [np.ma.masked, np.ma.array(1.0, mask=True)])
def test_a_masked_scalar_is_not_told_to_invent_a_value(build_once, value):
    with pytest.raises(FieldTypeError, match=r"it is masked, so it has no value$"):
        build_once("class Rate(RecordStub):\n  x: float").Rate(value)
