"""The base that gives `to` to a record with arrays, unless it has a member of that name."""

from typing import Any, Self

from extgen.runtime.base.on_demand import MOVING


class Movable:
    __slots__ = ()

    def to(
        self, device: Any = None, dtype: Any = None, *, non_blocking: bool = False
    ) -> Self:
        """This record with its tensors on `device`, and their floats as `dtype`."""
        moved: Self = MOVING()(self, device, dtype, non_blocking)
        return moved
