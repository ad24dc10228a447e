"""Rows of a sensor log, and statistics that combine across them."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Hour(RecordStub, name="sensor_log.Hour"):
    """One hour of readings."""

    day: int
    readings: Annotated[NDArray[np.float32], Shape("rows", "sensors")]
    valid: Annotated[NDArray[np.bool_], Shape("rows", "sensors")]
    unit: str = "kPa"

    def moments(self) -> "Moments":
        """The statistics of the valid readings."""
        count = self.valid.sum(axis=0)
        total = self.readings.sum(axis=0, where=self.valid, dtype=np.float64)
        mean = total / np.maximum(count, 1)
        squares = np.square(self.readings - mean).sum(axis=0, where=self.valid)
        return Moments(count, mean, squares, self.unit)


class Moments(RecordStub, name="sensor_log.Moments"):
    """Each sensor's statistics over any number of hours."""

    count: Annotated[NDArray[np.int64], Shape("sensors")]
    mean: Annotated[NDArray[np.float64], Shape("sensors")]
    squares: Annotated[NDArray[np.float64], Shape("sensors")]
    """The sum of squared distances from the mean."""
    unit: str

    @property
    def deviation(self) -> NDArray[np.float64]:
        """The standard deviation."""
        return np.sqrt(self.squares / self.count)

    def merge(self, other: "Moments") -> "Moments":
        """The statistics of the readings of both."""
        if other.unit != self.unit:
            raise ValueError(f"cannot merge {other.unit} into {self.unit}")
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        gap = other.mean - self.mean
        return self.replace(
            count=count,
            mean=self.mean + gap * share,
            squares=self.squares + other.squares + gap**2 * self.count * share,
        )
