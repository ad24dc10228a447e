"""An array in which some elements are missing."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Masked(RecordStub, name="examples.Masked"):
    """Measurements, and which of them are valid."""

    values: Annotated[NDArray[np.float32], Shape("*size")]
    mask: Annotated[NDArray[np.bool_], Shape("*size")]
    """True where the value is valid."""
    unit: str = ""

    def __validate__(self) -> None:
        if not np.isfinite(self.values[self.mask]).all():
            raise ValueError("a valid value must be finite; mask it out")

    def filled(self, fill: float) -> NDArray[np.float32]:
        """The values, with `fill` in place of the missing ones."""
        return np.where(self.mask, self.values, np.float32(fill))

    def mean(self) -> float:
        """The mean of the valid values."""
        return float(self.values[self.mask].mean())

    def __add__(self, other: "Masked") -> "Masked":
        if other.unit != self.unit:
            raise ValueError(f"cannot add {other.unit!r} to {self.unit!r}")
        return self.replace(
            values=self.values + other.values, mask=self.mask & other.mask
        )
