"""Holds a folder to one schema, since other tools cast or refuse shards that differ."""

import dataclasses
from typing import Any

import pyarrow as pa

from extgen.runtime.interface import FieldTypeError, schema_of, wrong_type
from extgen.tables import buffers, layout
from extgen.tables.column import Column, type_text
from extgen.tables.layout import ITEM, NO_NOTE, Note
from extgen.tables.variants import Joined, struct_of


def fitted(batch: Column, folder: Any) -> Column:
    """The batch with the names and types of a folder's columns. No value changes."""
    theirs = Column(buffers.empty_of(folder), layout.note_in(folder.metadata))
    _require_class(theirs.note, batch.note)
    ours, slots, parts = _renamed(batch, folder.names), theirs.fields(), {}
    for name, slot in slots.items():
        if name in ours:
            parts[name] = _fitted(ours[name], slot)
        elif name.startswith(layout.PANDAS_INDEX):
            parts[name] = pa.nulls(len(batch.array), slot.array.type), NO_NOTE
        elif name != layout.SHAPES:
            raise wrong_type(
                batch.where,
                f"it has no field for the folder's column {name!r}",
                f"declare it, mark its successor Renamed({name!r}), or write to "
                "a new folder",
            )
    parts |= {n: own[:2] for n, own in ours.items() if n not in slots}
    struct, note = struct_of(parts, _named_as(theirs.note, batch.note))
    return Column(pa.RecordBatch.from_struct_array(struct), note, batch.where)


def _fitted(ours: Column, theirs: Column) -> Joined:
    """Either may be a choice. A member that no row has needs no place."""
    has_options = ours.note.sort == "choice"
    is_choice = theirs.note.sort == "choice" or (
        has_options and not theirs.note.sort and _is_struct(theirs)
    )
    slots = theirs.fields() if is_choice else {"": theirs}
    count, filled = len(ours.array), dict[str, Joined]()
    for label, own in (ours.fields() if has_options else {"": ours}).items():
        free = [n for n in slots if n not in filled and _alike(own, slots[n])]
        if free:
            name = label if label in free else free[0]
            filled[name] = _rebuilt(own, slots[name])
        elif own.array.null_count < count or (count and own.note.has_nat):
            texts = [type_text(c.array.type, c.note) for c in (own, theirs)]
            raise _misfit(ours.where.replace("/", "."), *texts)
    parts = {
        name: filled.get(name) or (pa.nulls(count, slot.array.type), slot.note)
        for name, slot in slots.items()
    }
    if not is_choice:
        return parts[""]
    mask = None if ours.note.has_nat else ours.array.is_null()
    return struct_of(parts, Note("choice"), mask)


def _rebuilt(ours: Column, theirs: Column) -> Joined:
    """For two that are alike."""
    note, kind = _named_as(theirs.note, ours.note), theirs.array.type
    if not note.parts:
        return ours.array.cast(kind), note
    if _is_struct(ours):
        slots = theirs.fields()
        own = _renamed(ours, list(slots))
        parts = {name: _fitted(own[name], slots[name]) for name in slots}
        return struct_of(parts, note, ours.array.is_null())
    if ITEM in note.parts:
        offsets, own_items = ours.items()
        items, inner = _fitted(own_items, theirs.items()[1])
        note = dataclasses.replace(note, parts={ITEM: inner})
    else:
        offsets, own_items = ours.entries()
        items, note = _rebuilt(own_items, theirs.entries()[1])
    lists = pa.LargeListArray if pa.types.is_large_list(kind) else pa.ListArray
    return lists.from_arrays(offsets, items, mask=ours.array.is_null()), note


def _is_struct(column: Column) -> bool:
    return bool(pa.types.is_struct(column.array.type))


def _renamed(ours: Column, stored: list[str]) -> dict[str, Column]:
    """A struct's parts, under the names that they have in the folder."""
    names = schema_of(ours.note.cls).current_names(stored) if ours.note.cls else {}
    return {names.get(name, name): part for name, part in ours.fields().items()}


def _named_as(theirs: Note, ours: Note) -> Note:
    """A class that has moved to another module keeps its name in the folder."""
    return dataclasses.replace(ours, name=theirs.name) if theirs.sort else ours


def _identity(note: Note) -> tuple[Any, ...]:
    name = (note.name or "").replace(":", ".").rpartition(".")[2]
    return note.sort, name, str(note.dtype), note.channels


def _alike(ours: Column, theirs: Column) -> bool:
    """Whether they are one type at the top, and for an array all the way down."""
    kind = theirs.array.type
    if theirs.note.sort and _identity(ours.note) != _identity(theirs.note):
        return False
    if not ours.note.parts:
        return bool(ours.note.sort) and _holds(kind, ours.array.type)
    if _is_struct(ours):
        names = [field.name for field in kind] if _is_struct(theirs) else []
        return _renamed(ours, names).keys() == set(names)
    return _is_open_list(kind) and (
        ITEM in ours.note.parts or _alike(ours.entries()[1], theirs.entries()[1])
    )


def _is_open_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _holds(wide: Any, kind: Any) -> bool:
    """Whether any value of the Arrow type is the same value in the other."""
    if buffers.is_list(kind):
        size = getattr(kind, "list_size", None)
        has_room = _is_open_list(wide) or getattr(wide, "list_size", -1) == size
        return has_room and _holds(wide.value_type, kind.value_type)
    if buffers.is_bytes(kind) and not pa.types.is_fixed_size_binary(wide):
        return buffers.is_bytes(wide)
    if (kind, wide) == (pa.timestamp("s"), pa.timestamp("ms")):
        return True  # Parquet has no seconds
    return bool(kind == wide or (buffers.is_text(kind) and buffers.is_text(wide)))


def _require_class(theirs: Note, ours: Note) -> None:
    if theirs.name is not None and _identity(theirs) != _identity(ours):
        raise wrong_type(
            "",
            f"the folder's rows are {theirs.name}, not {ours.name or 'anonymous'}",
            "write to a new folder or, if the class was renamed, give its stub "
            f"name={theirs.name!r}",
        )


def _misfit(path: str, ours: str, theirs: str) -> FieldTypeError:
    return wrong_type(
        path,
        f"is {ours} here but {'only None' if theirs == 'null' else theirs} in the "
        "folder, and other tools would cast or refuse a column of two types",
        "convert the value, or write to a new folder, and there declare each type that "
        "the field may have, or start with a row of each",
        " ",
    )


def require_agreement(schema: Any, folder: Any) -> None:
    """Refuse a finished shard that has another class than the folder, or another type."""
    notes = [layout.note_in(each.metadata) for each in (schema, folder)]
    _require_class(notes[1], notes[0])
    if not all(note.sort for note in notes):
        notes = [NO_NOTE, NO_NOTE]
    for name in sorted({*schema.names} & {*folder.names}):
        ours, theirs = (
            type_text(each.field(name).type, note.part(name), sorted)
            for each, note in zip((schema, folder), notes, strict=True)
        )
        if ours != theirs:
            raise _misfit(f"the column {name!r}", ours, theirs)
