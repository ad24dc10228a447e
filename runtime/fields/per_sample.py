"""The type of fields that hold one Python value for each sample."""

from pathlib import PurePath
from typing import Any

from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.tree.cells import PER_SAMPLE, Cell, as_cell

_NEVER_A_ROW = (str, bytes, int, float, type(None), PurePath)


class PerSampleValues(FieldType):
    """A `PerSample` field. Its value is read last, when the batch shape is known."""

    form = PER_SAMPLE

    def __init__(self, declared: FieldType | None = None) -> None:
        self.declared = declared
        """What its annotation says, if known. It types a column and checks nothing."""

    def convert(self, value: Any, path: str, context: Context) -> Any:
        return value

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        if type(value) is Cell:
            return Shortcut()
        return Shortcut(as_cell) if isinstance(value, _NEVER_A_ROW) else None

    def may_take(self, value: Any, context: Context) -> bool:
        return True

    def describe(self) -> str:
        return "a value for each sample"
