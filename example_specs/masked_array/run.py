"""Construct, combine and check masked arrays."""

import numpy as np
from masked import Masked

import extgen

morning = Masked([1.5, np.nan, 3.0], [True, False, True], unit="mm")
evening = Masked([0.5, 2.0, 1.0], [True, True, True], unit="mm")

day = morning + evening
print(day)
print("filled:", day.filled(0), "mean:", day.mean())

# One spec describes rainfall over any number of stations.
rainfall = Masked.Spec(
    values=extgen.ArraySpec([None], np.float32),
    mask=extgen.ArraySpec([None], np.bool_),
    unit="mm",
)
print("is rainfall:", rainfall.is_compatible_with(day))

try:
    day.replace(mask=[True, False])
except extgen.ShapeError as error:
    print("refused:", error)
