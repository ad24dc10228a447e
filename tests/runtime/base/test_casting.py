"""Every pair of NumPy's and ml_dtypes' number types, against exact arithmetic."""

import math
import warnings
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.dtypes import DtypeRule
from extgen.runtime.base.errors import Refusal

ADDED = [
    each
    for each in vars(ml_dtypes).values()
    if isinstance(each, type) and issubclass(each, np.generic)
]
DTYPES = [*map(np.dtype, [*"?bhiqBHIQefdgFDG", *ADDED])]


def rank(dtype):
    words = ("bool", "int", "float", "complex")
    return next(index for index, word in enumerate(words) if word in dtype.name)


def exact(array):
    """Each element's two parts, as fractions where they are finite."""
    if rank(array.dtype) < 2:
        return [(Fraction(int(x)), Fraction(0)) for x in array]
    if array.dtype.type in ADDED:
        array = array.astype(np.complex64 if rank(array.dtype) == 3 else np.float32)
    return [
        tuple(
            Fraction(*part.as_integer_ratio()) if np.isfinite(part) else str(part)
            for part in (x.real, x.imag)
        )
        for x in array
    ]


class Grid:
    """The numbers that a dtype holds, from its bits or from its limits."""

    def __init__(self, dtype):
        self.dtype, self.is_whole = dtype, rank(dtype) < 2
        self.listed = None
        if dtype.kind == "b":
            self.low, self.high = 0, 1
        elif self.is_whole:
            limits = ml_dtypes.iinfo(dtype)
            self.low, self.high = int(limits.min), int(limits.max)
        else:
            info = ml_dtypes.finfo(dtype)
            self.digits, self.least_power = info.nmant, info.minexp
            ((self.high, _),) = exact(np.array([info.max]))
            if dtype.itemsize == 1:
                bits = np.arange(2**info.bits, dtype=np.uint8).view(dtype)
                self.listed = {real for real, _ in exact(bits)}

    def step(self, number):
        size = abs(number)
        power = size.numerator.bit_length() - size.denominator.bit_length()
        power -= size < Fraction(2) ** power
        return Fraction(2) ** (max(power, self.least_power) - self.digits)

    def holds(self, number):
        if self.listed is not None:
            return number in self.listed
        if isinstance(number, str):
            return not self.is_whole
        if self.is_whole:
            return self.low <= number <= self.high
        return (
            abs(number) <= self.high and (number / self.step(number)).denominator == 1
        )

    def rounds(self, number, stored):
        if isinstance(number, str) or isinstance(stored, str):
            return number == stored
        near = min(abs(number), self.high)
        is_in_range = abs(number) <= self.high + self.step(self.high) / 2
        return is_in_range and abs(stored - number) <= self.step(near)

    def surrounds(self, number):
        """Whether it has a value on each side, so that refusing would be wrong."""
        if isinstance(number, str):
            return self.holds(number)
        return abs(number) <= self.high and (number > 0 or self.holds(Fraction(-1)))


# By scalar type: unpickling a dtype of ml_dtypes changes its hash.
GRIDS = {dtype.type: Grid(dtype) for dtype in DTYPES}


def samples(source, target):
    """Values of the source around the limits of both."""
    ours, theirs = GRIDS[source.type], GRIDS[target.type]
    if ours.is_whole:
        edges = [0, ours.low, ours.high, min(int(theirs.high), 2**64)]
        edges.append(theirs.low if theirs.is_whole else 2 ** (theirs.digits + 1))
        near = {edge + step for edge in edges for step in (-1, 0, 1)}
        return (
            np.array(sorted(n for n in near if ours.holds(n)), object)
            .astype(np.uint64 if ours.low == 0 else np.int64)
            .astype(source)
        )
    largest = [ml_dtypes.finfo(d).max for d in (source, target) if rank(d) > 1]
    largest = [np.longdouble(x if x.itemsize > 4 else float(x)) for x in largest]
    values = [0, -1, 0.3, 1e-30, math.inf, math.nan]
    values += [x * factor for x in largest for factor in (1, 1.02, 1.3, -1.45, 2.5)]
    array = np.array(values, np.longdouble)
    if source.type in ADDED:
        array = array.astype(np.float32)
    if rank(source) == 3:
        turned = np.zeros(len(array), np.result_type(array, np.complex64))
        turned.imag = array
        array = np.concatenate([array, turned])
    return array.astype(source)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_a_cast_is_exact_or_rounds_a_float_or_is_refused(source):
    for target in DTYPES:
        rule, grid = DtypeRule(target), GRIDS[target.type]
        with warnings.catch_warnings(action="ignore"):
            values = samples(source, target)
        may_round = rank(source) > 1
        for index, parts in enumerate(exact(values)):
            value, case = values[index : index + 1], (target, values[index])
            parts = parts[: 2 if rank(source) == 3 else 1]
            try:
                result = to_array(value, rule)
            except Refusal as refusal:
                fits = (
                    all(map(grid.surrounds if may_round else grid.holds, parts))
                    if rank(source) <= rank(target)
                    else False
                )
                assert not fits, case
                with warnings.catch_warnings(action="ignore"):
                    fixed = eval("value" + refusal.fix.split("`")[1])
                assert to_array(fixed, rule) is fixed
                continue
            assert result.dtype == target and rank(source) <= rank(target), case
            for part, stored in zip(parts, exact(result)[0], strict=False):
                assert grid.rounds(part, stored) if may_round else part == stored, case


@pytest.mark.parametrize("first", DTYPES, ids=str)
def test_a_list_of_two_dtypes_keeps_both_values(first):
    for second in DTYPES:
        with warnings.catch_warnings(action="ignore"):
            arrays = [samples(first, first), samples(second, second)]
        pair = [array[-1 if rank(array.dtype) < 2 else 2, ...] for array in arrays]
        try:
            result = to_array(pair, DtypeRule(None))
        except Refusal:
            assert {first.name, second.name} & {"int64", "uint64"}, second
            continue
        assert exact(result) == [exact(each[None])[0] for each in pair], second


def test_a_float_without_infinity_does_not_clip():
    rule = DtypeRule(ml_dtypes.float6_e3m2fn)
    assert to_array(29.0, rule) == 28
    with pytest.raises(Refusal, match=r"40\.0 would become 28\.0"):
        to_array(40.0, rule)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="no long double")
def test_a_long_double_among_integers():
    huge = np.longdouble("1e4000")
    with pytest.raises(Refusal, match=r"1e\+4000 would become inf"):
        to_array([huge, 1], DtypeRule(np.float64))
    for rule in (DtypeRule(np.longdouble), DtypeRule(None)):
        assert to_array([huge, 1], rule).tolist() == [huge, 1]
        assert to_array([huge, 2**70], rule).tolist() == [huge, np.longdouble(2) ** 70]
        with pytest.raises(Refusal, match="would become"):
            to_array([huge, 2**200 + 1], rule)
    assert int(to_array([2**60 + 1, 0.5], DtypeRule(np.longdouble))[0]) == 2**60 + 1


def test_months_are_no_number_of_seconds():
    with pytest.raises(Refusal, match=r"timedelta64\[M\] is never converted"):
        to_array(np.timedelta64(1, "M"), DtypeRule("m8[s]"))
