"""What a dataset holds, from its footers alone and without its class."""

import os
from typing import Any, NamedTuple

import pyarrow as pa

from extgen.tables import buffers, layout, shards
from extgen.tables.layout import ITEM, Note


class Shard(NamedTuple):
    """One file."""

    name: str
    format: str
    rows: int
    size: int
    class_name: str | None
    columns: dict[tuple[str, str], int]
    """The bytes of each column, by its name and its type."""


def shards_of(path: str) -> list[Shard]:
    """The file, or each shard of the folder."""
    found = []
    for source, file in shards.opened_files(path):
        with shards.reading(source.name):
            note = layout.note_in(file.schema.metadata)
            columns = {
                (field.name, _type_text(field.type, note.part(field.name))): size
                for field, size in zip(file.schema, _sizes(file), strict=True)
            }
        name, rows = os.path.basename(source.name), sum(source.counts)
        found.append(Shard(name, file.format, rows, source.size, note.name, columns))
    return found


def _sizes(file: shards.OpenFile) -> list[int]:
    sizes = [0] * len(file.schema)
    owners = [
        n for n, field in enumerate(file.schema) for _ in range(_leaves(field.type))
    ]
    for number in range(len(file.counts)):
        if file.format == "parquet":
            group = file.file.metadata.row_group(number)
            for leaf, owner in enumerate(owners):
                sizes[owner] += group.column(leaf).total_compressed_size
        else:
            for owner, column in enumerate(file.batch(number).columns):
                sizes[owner] += column.get_total_buffer_size()
    return sizes


def _leaves(kind: Any) -> int:
    """How many of Parquet's columns hold this type."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaves(kind.field(n).type) for n in range(kind.num_fields)) or 1


def _type_text(kind: Any, note: Note) -> str:
    if note.sort == "array" and note.dtype is not None:
        sizes = []
        while hasattr(kind, "value_field"):
            sizes.append(getattr(kind, "list_size", None))
            kind = kind.value_type
        return f"{note.dtype.name} {tuple(sizes)}"
    if note.sort in ("enum", "flag", "encoded"):
        return note.name or note.sort
    if pa.types.is_struct(kind):
        parts = {
            field.name: _type_text(field.type, note.part(field.name)) for field in kind
        }
        if note.sort == "choice":
            return " | ".join(parts.values())
        fields = ", ".join(f"{name}: {text}" for name, text in parts.items())
        return f"{note.name or ''}{{{fields}}}"
    if buffers.is_list(kind) and not pa.types.is_map(kind):
        size = f"{kind.list_size} " if pa.types.is_fixed_size_list(kind) else ""
        inner = note if note.sort in ("mapping", "dict") else note.part(ITEM)
        return f"list of {size}{_type_text(kind.value_type, inner)}"
    return str(kind)
