"""A dataset's rows as Arrow's own tables, without making a record of each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extgen.runtime.interface import FormatError
from extgen.tables import layout, places, selection, shards
from extgen.tables.buffers import empty_of
from extgen.tables.large_types import enlarged
from extgen.tables.pieces import Pieces, Span
from extgen.tables.positions import Rows, as_array
from extgen.tables.rows import empty_table, table_of

_CHUNK_BYTES = 1 << 26
_MOST_CHUNK_ROWS = 1 << 22


def column(pieces: Pieces, rows: Rows, path: str) -> Any:
    """See `Dataset.column`."""
    if not pieces.spans:
        table = empty(pieces)
        names = selection.column_path(table.schema, pieces.cls, path)
        return _at(table, names)
    table = _Fields(pieces, [path]).table(
        as_array(rows) if len(rows) else np.zeros(1, int)
    )
    return table.column(0)[: len(rows)]


def stream(pieces: Pieces, rows: Rows) -> Any:
    """A `pyarrow.RecordBatchReader` with a column for each field, read as it is asked."""
    if not pieces.spans:
        return empty(pieces).to_reader()
    # One span of each kind shows the types. Another tool's metadata would not fit.
    kinds, notes, has_shapes = {}, set(), False
    for number, span in enumerate(pieces.spans):
        if not (span.before or span.rows.start):
            with shards.reading(span.source.name):
                schema = span.source.schema_in(pieces.cache)
                has_shapes |= layout.SHAPES in schema.names or bool(
                    span.source.shapes(range(sum(span.source.counts)), pieces.cache)
                )
            kinds[schema.remove_metadata(), *span.source.keys] = number
            pairs = (schema.metadata or {}).items()
            notes.add(tuple(pair for pair in pairs if pair[0].startswith(b"extgen.")))
    names = _names(pieces, pieces.spans[0])
    fields = _Fields(pieces, names, has_shapes=has_shapes)
    target = _joined([fields.of_span(n).slice(0, 0) for n in kinds.values()]).schema
    is_as_stored = len(notes) == 1 and set(names) == set(schema.names) - {layout.SHAPES}
    target = target.with_metadata(dict(notes.pop()) if is_as_stored else {})
    largest = max(_CHUNK_BYTES, *[span.weight for span in pieces.spans])
    step = min(
        1 + largest * pieces.starts[-1] // max(pieces.weight, 1), _MOST_CHUNK_ROWS
    )

    def batches() -> Iterator[Any]:
        for start in range(0, len(rows), step):
            table = fields.table(as_array(rows[start : start + step]))
            yield from (
                table if table.schema == target else table.cast(target)
            ).to_batches()

    return pa.RecordBatchReader.from_batches(target, batches())


def empty(pieces: Pieces) -> Any:
    """A table with the columns of the dataset, and no rows."""
    if places.stored_fields(pieces.cls):
        return empty_table(pieces.cls)
    schemas = (source.schema_in(pieces.cache) for source in pieces.sources)
    return next(schemas, pa.schema([])).empty_table()


def _names(pieces: Pieces, span: Span) -> list[str]:
    if names := places.stored_fields(pieces.cls):
        return names
    with shards.reading(span.source.name):
        return [
            name for name in pieces.batch(span).schema.names if name != layout.SHAPES
        ]


def _at(table: Any, path: list[str]) -> Any:
    top = table.column(path[0])
    return pc.struct_field(top, path[1:]) if path[1:] else top


class _Fields:
    """Reads some fields, each from wherever a source has it."""

    def __init__(
        self, pieces: Pieces, names: list[str], *, has_shapes: bool = False
    ) -> None:
        self.pieces, self.names, self.has_shapes = pieces, names, has_shapes
        self._paths: dict[shards.Source, list[list[str]]] = {}

    def table(self, rows: Any) -> Any:
        """These rows, of which there is at least one."""
        groups, order = self.pieces.grouped(rows)
        table = _joined([_taken(self.of_span(number), own) for number, own in groups])
        return _taken(table, order.argsort(kind="stable"))

    def of_span(self, number: int) -> Any:
        """All the rows of one piece."""
        pieces, span = self.pieces, self.pieces.spans[number]
        source, count = span.source, len(span.rows)
        with shards.reading(source.name):
            if source not in self._paths:
                schema = source.schema_in(pieces.cache)
                empty = selection.with_index(empty_of(schema), 0, sum(source.counts))
                schema = empty.schema
                for name, key in source.keys.items():
                    schema = schema.append(pa.field(name, key.type))
                self._paths[source] = [
                    selection.column_path(schema, pieces.cls, name)
                    for name in self.names
                ]
            paths = self._paths[source]
            wanted = [*filter(None, paths)] + [[layout.SHAPES]] * self.has_shapes
            batch = pieces.batch(span, wanted)
            shapes = pieces.shapes(span)
        columns = {
            name: _at(batch, path) if path else self._defaults(name, number)
            for name, path in zip(self.names, paths, strict=True)
        }
        if layout.SHAPES in batch.schema.names:
            columns[layout.SHAPES] = batch.column(layout.SHAPES)
        elif self.has_shapes:
            columns[layout.SHAPES] = layout.shapes_column(shapes, count)
        return pa.table(columns)

    def _defaults(self, name: str, number: int) -> Any:
        """For a field that a piece lacks, what its records get."""
        start, stop = self.pieces.starts[number : number + 2]
        table = table_of(self.pieces.records(np.array([start])))
        return _at(table, name.split(".")).take(np.zeros(stop - start, int))


def _taken(table: Any, rows: Any) -> Any:
    if rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return table.slice(rows[0], len(rows))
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
