"""An Arrow array, with what its type does not tell."""

import collections
from collections.abc import Callable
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


def type_text(kind: Any, note: Note, order: Callable[..., list[str]] = list) -> str:
    """The Arrow type in the note's terms. `order` arranges the fields of structs."""
    if note.sort == "array" and note.dtype is not None:
        return f"{note.dtype.name} {tuple(buffers.list_sizes(kind))}"
    if note.sort == "image":
        channels = f" of {note.channels} channels" if note.channels else ""
        return f"{note.dtype} image{channels}"
    if note.sort in ("enum", "flag", "encoded"):
        return note.name or note.sort
    if pa.types.is_struct(kind):
        parts = {f.name: type_text(f.type, note.part(f.name), order) for f in kind}
        if note.sort == "choice":
            return " | ".join(order(parts.values()))
        fields = ", ".join(f"{name}: {parts[name]}" for name in order(parts))
        return f"{note.name or ''}{{{fields}}}"
    if buffers.is_list(kind) and not pa.types.is_map(kind):
        size = f"{kind.list_size} " if pa.types.is_fixed_size_list(kind) else ""
        inner = note if note.sort in ("mapping", "dict") else note.part(ITEM)
        return f"list of {size}{type_text(kind.value_type, inner, order)}"
    return str(kind)
