"""An Arrow array, with what its type does not tell."""

import collections
from typing import Any, NamedTuple

import pyarrow as pa

from extgen.runtime.interface import FormatError
from extgen.tables import buffers
from extgen.tables.layout import ITEM, Note, inside


class Column(NamedTuple):
    """A table's column, or a part of one."""

    array: Any
    note: Note
    where: str = ""
    """Its name among the table's shapes."""
    field: Any = None
    """As it was stored. Only there does pyarrow keep an extension that it does not know."""
    has_lost_nans: bool = False
    """Whether pandas wrote it, with a null for each NaN."""

    def _part(self, array: Any, name: str, field: Any = None) -> "Column":
        note, where = self.note.part(name), inside(self.where, name)
        return Column(array, note, where, field, self.has_lost_nans)

    def fields(self) -> dict[str, "Column"]:
        """A struct's parts, with a null wherever it has one, or a batch's columns."""
        if isinstance(self.array, pa.RecordBatch):
            fields, arrays = list(self.array.schema), self.array.columns
        else:
            fields, arrays = list(self.array.type), self.array.flatten()
        parts = {
            f.name: self._part(array, f.name, f)
            for f, array in zip(fields, arrays, strict=True)
        }
        if len(parts) < len(fields):
            ((name, _),) = collections.Counter(f.name for f in fields).most_common(1)
            raise FormatError(f"it has two columns named {name!r}; rename one")
        return parts

    def items(self) -> tuple[Any, "Column"]:
        """A list's fixed size or its offsets, and its items."""
        sizes, items = buffers.level(self.array)
        return sizes, self._part(items, ITEM)

    def entries(self) -> tuple[Any, "Column"]:
        """As `items`, for a mapping: a struct of `key` and `value`."""
        sizes, entries = buffers.level(self.array)
        if pa.types.is_map(self.array.type):  # whose fields may have any names
            entries = pa.StructArray.from_arrays(entries.flatten(), ["key", "value"])
        return sizes, self._replace(array=entries, field=None)
