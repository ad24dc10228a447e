"""A column's type, as `extgen show` and errors give it."""

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from extgen.tables import buffers
from extgen.tables.layout import ITEM, Note


def type_text(
    kind: Any, note: Note, order: Callable[[Iterable[str]], Iterable[str]] = list
) -> str:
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
