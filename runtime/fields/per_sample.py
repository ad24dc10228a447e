"""The type of fields that hold one Python value for each sample."""

from pathlib import PurePath
from typing import Any, ClassVar

from extgen.runtime.base.on_demand import CELLS
from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.tree.cells import (
    PER_SAMPLE,
    Cell,
    as_cell,
)

_NEVER_A_ROW = (str, bytes, int, float, type(None), PurePath)


class PerSampleValues(FieldType):
    """A `PerSample` field. Its value is read last, when the batch shape is known."""

    form = PER_SAMPLE
    is_in_use: ClassVar[bool] = False
    """Whether any class has such a field. Until then, batch functions look for none."""

    def __init__(self, declared: FieldType | None = None) -> None:
        self.declared = declared
        """What its annotation says, if known. It types a column and checks nothing."""
        PerSampleValues.is_in_use = True

    def convert(self, value: Any, path: str, context: Context) -> Any:
        return value

    def in_cell(
        self,
        value: Any,
        batch_shape: tuple[Any, ...],
        path: str,
        context: Context,
    ) -> Cell:
        """What to store."""
        return CELLS().in_cell(value, batch_shape, path, context)  # type: ignore[no-any-return]

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        if type(value) is Cell:
            return Shortcut()
        return Shortcut(as_cell) if isinstance(value, _NEVER_A_ROW) else None

    def may_take(self, value: Any, context: Context) -> bool:
        return True

    def describe(self) -> str:
        return "a value for each sample"
