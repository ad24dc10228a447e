"""A shop's stock: records inside tuples, and arrays inside mappings."""

import enum
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape


class Material(enum.Enum):
    WOOD = "wood"
    PLUSH = "plush"


class Toy(RecordStub):
    name: str
    price: Annotated[NDArray[np.float64], Shape()]
    material: Material = Material.WOOD


class ToyStore(RecordStub):
    toys: tuple[Toy, ...]
    sales: Mapping[str, Annotated[NDArray[np.int64], Shape("days")]]
    """Each toy's sales a day, by name. All cover the same days."""

    def __validate__(self) -> None:
        unknown = self.sales.keys() - {toy.name for toy in self.toys}
        if unknown:
            raise ValueError(f"sales of toys that are not stocked: {sorted(unknown)}")

    def revenue(self) -> float:
        """The takings over all days."""
        prices = {toy.name: float(toy.price) for toy in self.toys}
        return sum(prices[name] * int(sold.sum()) for name, sold in self.sales.items())

    def discounted(self, share: float) -> "ToyStore":
        """The store with every price cut by this share."""
        toys = [toy.replace(price=toy.price * (1 - share)) for toy in self.toys]
        return self.replace(toys=toys)
