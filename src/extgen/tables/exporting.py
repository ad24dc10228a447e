"""A dataset's rows as Arrow's own tables, without making a record of each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import FormatError, has_schema
from extgen.tables import layout, places, selection, shards
from extgen.tables.buffers import enlarged
from extgen.tables.footers import reading
from extgen.tables.layout import SHAPES, Shapes, shapes_column, shapes_in
from extgen.tables.pieces import Pieces
from extgen.tables.positions import Rows, as_array, split
from extgen.tables.rows import table_of

_CHUNK_BYTES = 1 << 25


def column(pieces: Pieces, rows: Rows, path: str) -> Any:
    """See `Dataset.column`."""
    if not pieces.spans:
        table = empty(pieces)
        return _at(table, selection.column_path(table.schema, pieces.cls, path))
    return _table(pieces, rows if len(rows) else range(1), [path])[0][: len(rows)]


def stream(pieces: Pieces, rows: Rows) -> Any:
    """A `pyarrow.RecordBatchReader` with a column for each field, read as it is asked."""
    if not pieces.spans:
        return empty(pieces).to_reader()
    firsts, notes, stored, schemas = {}, set(), dict[str, None](), []
    for number, _, where in split(range(pieces.starts[-1]), pieces.source_starts):
        schemas.append(schema := pieces.sources[number].schema_in(pieces.cache))
        firsts[schema.remove_metadata()] = where[0]
        notes.add(frozenset((schema.metadata or {}).items()))
        stored |= dict.fromkeys(schema.names)
    names = places.stored_fields(pieces.cls) or [n for n in stored if n != SHAPES]
    # One row of each kind of file shows the types, and whether a default has shapes.
    sample = _table(pieces, np.array([*firsts.values()]), [*names, SHAPES])
    names += [SHAPES] * (SHAPES in stored or sample[SHAPES].null_count < len(sample))
    target = sample.select(names).schema
    if len(notes) == 1 and set(names) == set(stored):
        target = target.with_metadata({k: v for k, v in notes.pop() if k != b"pandas"})
    elif (note := _shared_note(schemas, names, pieces.cls)).parts:
        target = target.with_metadata(layout.metadata_for(note))
    largest = max(_CHUNK_BYTES, *[span.weight for span in pieces.spans])
    step = 1 + largest * pieces.starts[-1] // (pieces.weight + pieces.starts[-1])

    def batches() -> Iterator[Any]:
        for start in range(0, len(rows), step):
            own = _table(pieces, rows[start : start + step], names)
            yield from (own if own.schema == target else own.cast(target)).to_batches()

    return pa.RecordBatchReader.from_batches(target, batches())


def _shared_note(schemas: list[Any], names: list[str], cls: Any) -> layout.Note:
    """With the columns that all files describe alike. Only a note tells what bytes are."""
    found: dict[str, list[layout.Note]] = {name: [] for name in names if name != SHAPES}
    for schema in schemas:
        note = layout.note_in(schema.metadata)
        stored = {selection.field_for(name, cls): name for name in schema.names}
        for name, parts in found.items():
            if name in stored and (part := note.part(stored[name])) not in parts:
                parts.append(part)
    alike = {n: own[0] for n, own in found.items() if len(own) == 1 and own[0].sort}
    return layout.Note("record", parts=alike)


def empty(pieces: Pieces) -> Any:
    """A table with the columns of the dataset, and no rows."""
    if places.stored_fields(pieces.cls):
        return table_of([], pieces.cls)
    schemas = (source.schema_in(pieces.cache) for source in pieces.sources)
    return next(schemas, pa.schema([])).empty_table()


def _table(pieces: Pieces, rows: Rows, names: list[str]) -> Any:
    """These fields of these rows, of which there is one at least."""
    if isinstance(rows, range) and rows.step == 1:  # all that is read will be kept
        groups = split(rows, pieces.source_starts)
        parts = [_fields(pieces, pieces.sources[n], own, names) for n, own, _ in groups]
        return _joined(parts)
    parts, order = [], []
    for number, own, where in split(rows, pieces.starts):
        source, span, _ = pieces.spans[number]
        parts.append(_taken(_fields(pieces, source, span, names), as_array(own)))
        order.append(as_array(where))
    return _taken(_joined(parts), np.concatenate(order).argsort())


def _fields(pieces: Pieces, source: shards.Source, rows: Any, names: list[str]) -> Any:
    """Each from wherever the source has it."""
    schema, cls = source.schema_in(pieces.cache), pieces.cls
    paths = {}
    for name in names:
        if name in schema.names and (name == SHAPES or not has_schema(cls)):
            paths[name] = [name]
        elif name != SHAPES:
            paths[name] = selection.column_path(schema, cls, name)
    with reading(source.name):
        table = source.read(rows, pieces.cache, [*filter(None, paths.values())])
    origins = {
        name: (table, path) if path else (_defaults(pieces, source, rows, name), [name])
        for name, path in paths.items()
    }
    columns = {name: _at(*origin) for name, origin in origins.items()}
    is_as_stored = all(path == [name] for name, path in paths.items())
    if SHAPES in names and not is_as_stored:
        columns[SHAPES] = _shapes(origins, len(rows))
    elif SHAPES in names:
        columns.setdefault(SHAPES, pa.nulls(len(rows), pa.string()))
    return pa.table(columns)


def _shapes(origins: dict[str, tuple[Any, list[str]]], count: int) -> Any:
    """Their column, for fields that each come from a column of some table."""
    shapes: dict[int, Shapes] = {}
    for name, (table, (stored,)) in origins.items():
        found = shapes_in(table[SHAPES]) if SHAPES in table.column_names else {}
        for row, own in found.items():
            for where in [w for w in own if f"{w}/".startswith(f"{stored}/")]:
                shapes.setdefault(row, {})[name + where[len(stored) :]] = own[where]
    return shapes_column(shapes, range(count))


def _defaults(pieces: Pieces, source: shards.Source, rows: range, name: str) -> Any:
    """A table of what its records get for a field that the source lacks."""
    alone = Pieces([source], pieces.cls, pieces.ignore_extra, pieces.cache)
    if "." not in name:
        first = table_of(alone.records(rows[:1]))
        wanted = [each for each in first.column_names if each in (name, SHAPES)]
        return first.select(wanted).take(np.zeros(len(rows), int))
    # Any row may lack the record that holds it.
    tables = (
        table_of(alone.records(rows[n : n + 256])) for n in range(0, len(rows), 256)
    )
    return _joined([pa.table({name: _at(t, name.split("."))}) for t in tables])


def _at(table: Any, path: list[str]) -> Any:
    return pc.struct_field(table[path[0]], path[1:]) if path[1:] else table[path[0]]


def _taken(table: Any, rows: Any) -> Any:
    try:
        return table.take(rows)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # views, or over 2 GiB
        return enlarged(table).take(rows)


def _joined(tables: list[Any]) -> Any:
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    try:
        return pa.concat_tables(map(enlarged, tables), promote_options="permissive")
    except pa.ArrowException as error:
        raise FormatError(
            f"the files differ in type, so their rows make no one column ({error}); "
            "read each of the dataset's `shards`"
        ) from None
