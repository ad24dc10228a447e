"""Other libraries' arrays as arguments: nothing that they say is dropped."""

import dask.array
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr

import extgen
from extgen.runtime.base.array_conversion import to_array
from extgen.runtime.base.dtypes import DtypeRule
from extgen.runtime.base.errors import Refusal
from tests.backends.test_array_likes import MASKED, Distances, follow

KM = pint.Quantity(np.ones(2), "km")
ANY = DtypeRule(None)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (KM, "its unit, kilometer,"),
        (KM[0], "its unit, kilometer,"),
        (xr.DataArray(KM), "its unit, kilometer,"),
        (xr.DataArray([1.0], attrs={"units": "K"}), "its unit, K,"),
        (dask.array.from_array(MASKED), "mask would be lost"),
        (pd.Series([1, None], dtype="Int64"), "missing values"),
        (pd.array([1.5, None], dtype="Float64"), "missing values"),
        (pd.Series(["a", None]), "such as"),
        (
            pd.DataFrame({"id": [2**53 + 1], "x": [0.5]}),
            "9007199254740993 would become",
        ),
        (pd.Series(pd.to_datetime(["2020-01-01"], utc=True)), "time zone"),
    ],
)
def test_refused(value, reason):
    for given in (value, [value]):
        with pytest.raises(Refusal, match=reason):
            to_array(given, ANY)
    fixed = follow(value, ANY)
    assert fixed is None or fixed.shape == np.shape(value)


NANO = np.array(["2020-01-01T00:00:00.000000001", "NaT"], "M8[ns]")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.Series(["a", "bc"]), ["a", "bc"]),
        (pd.Series(["a", "bc"], dtype="string"), ["a", "bc"]),
        (pd.Series(["a", "bc"], dtype="category"), ["a", "bc"]),
        (pd.Series([1, 2], dtype="Int64"), [1, 2]),
        (pd.Series([1.0, np.nan], index=["unit", "mask"]), [1.0, np.nan]),
        (pd.DataFrame({"units": [1], "mask": [0.5]}), [[1.0, 0.5]]),
        (pd.DatetimeIndex(NANO), NANO),
        (pd.Series(NANO).astype(object), NANO),
        (pd.Series(NANO[:1]).dt.date, NANO[:1].astype("M8[D]")),
        (xr.DataArray([1, 2], dims="x", attrs={"name": "a"}), [1, 2]),
        (dask.array.ones(2), [1.0, 1.0]),
    ],
)
def test_converted(value, expected):
    np.testing.assert_array_equal(to_array(value, ANY), np.array(expected), strict=True)


@pytest.mark.parametrize("framework", ["jax", "torch", "tensorflow"])
def test_to_framework_drops_no_unit_and_its_fix_works(framework):
    with pytest.raises(extgen.FieldTypeError, match="its unit, km, would be lost"):
        extgen.to_framework(np.ones(2).view(Distances), framework)
    value = np.full(1, 0.5, np.longdouble)
    with pytest.raises(extgen.FieldTypeError) as refused:
        extgen.to_framework(value, framework)
    fixed = eval("value" + refused.value.fix.split("`")[1])
    assert float(extgen.to_framework(fixed, framework)[0]) == 0.5
