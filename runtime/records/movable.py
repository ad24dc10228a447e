"""The base that gives `to` to a record with arrays, unless it has a member of that name."""

from typing import Any, Self, cast

from extgen.runtime.base.on_demand import MOVING
from extgen.runtime.base.tensors import framework_of


class Movable:
    __slots__ = ()

    def to(
        self, device: Any = None, dtype: Any = None, *, non_blocking: bool = False
    ) -> Self:
        """This record with its tensors on `device`, and their floats as `dtype`."""
        # Trainers move every batch, and pass a dict of NumPy arrays through too.
        if dtype is None and not any(map(framework_of, cast(Any, self).flatten()[0])):
            return self
        moved: Self = MOVING()(self, device, dtype, non_blocking=non_blocking)
        return moved
