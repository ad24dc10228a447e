"""Collects records as rows, and turns them into Arrow's batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from extgen.batch.allocation import zeros
from extgen.batch.record import BatchRecord
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.packing import Packed, unpack
from extgen.runtime.interface import (
    Record,
    Refusal,
    describe,
    erased,
    has_schema,
    schema_of,
    wrong_shape,
    wrong_type,
)
from extgen.tables import buffers, elements, images, layout, places, variants
from extgen.tables.agreement import Fitting
from extgen.tables.column import Column
from extgen.tables.row_errors import in_row

MOST_BYTES = 2**30 - 1
"""Of one row, and of the rows before it in a batch, so that 32-bit offsets will do."""


Row: TypeAlias = tuple[variants.Cell, int, Sequence[Any]]
"""A checked copy of one record: its cell, its size, and the shapes that it hides."""


class Chunk(NamedTuple):
    """Rows in Arrow's memory."""

    batch: Any
    note: layout.Note
    shapes: dict[int, layout.Shapes]
    """By row."""
    size: int


class RowMaker:
    """Makes the rows of one class, with the schema of their folder if it has one."""

    def __init__(self, cls: Any, *, is_for_parquet: bool = False) -> None:
        self.cls = cls = erased(cls)
        if cls is not AnonymousRecord and not (
            isinstance(cls, type) and has_schema(cls)
        ):
            raise TypeError(
                f"a table needs a generated record class or AnonymousRecord, got {cls!r}"
            )
        self._tally = variants.Tally()
        self._around = places.Surroundings(self._tally, is_for_parquet=is_for_parquet)
        self._variant: Any = None
        self._folder: Any = None
        if cls is not AnonymousRecord:
            _require_columns(cls, places.stored_fields(cls))
            self._variant = places.record_variant(cls, cls.__name__, self._around)

    def follow(self, folder: Any) -> None:
        """Keep to this schema from now on. It is refused if it is another class's."""
        if folder is not None and self._variant is not None:
            self._fitted(self.chunk([]), folder)
        self._folder = folder

    def row(self, record: Any) -> Row:
        """The record's row. If it is refused, nothing has changed."""
        tally = self._tally
        tally.size, tally.hidden, tally.undo, tally.is_usual = 0, [], [], True
        try:
            if type(record) is not self.cls or self._variant is None:
                record = self._admitted(record)
            try:
                row = self._variant.cell(record), tally.size, tally.hidden
            except Refusal:
                fields = sorted(self._variant.places)
                reason = (
                    f"the table's rows have the fields {fields} and one stored name"
                )
                raise wrong_type("", f"{reason}, got {record!r}") from None
            # A batch's arrays have other ranks, and asking costs as much as a row.
            if not tally.is_usual and record._batchable_ and record.batch_shape:
                raise wrong_shape(
                    "",
                    f"a row is one {self.cls.__name__}, but this is a batch of shape "
                    f"{record.batch_shape}",
                    "pass a batch to `extend`, with one dimension: "
                    "extend(extgen.reshape(batch, (-1,)))",
                )
            if tally.size > MOST_BYTES:
                raise ValueError(
                    f"this {self.cls.__name__} has {tally.size:,} bytes, and a row must "
                    "have under 1 GiB; split it, or write it with extgen.save"
                )
            if tally.undo and self._folder is not None:
                self._fitted(self.chunk([row]), self._folder)
        except BaseException:
            for undo in tally.undo:
                undo()
            raise
        tally.row += 1
        return row

    def _admitted(self, record: Any) -> Any:
        record = unpack(record) if isinstance(record, Packed) else record
        name, cls = self.cls.__name__, type(record)
        rows = f"the table's rows are {name}s, got"
        if not isinstance(record, self.cls):
            raise wrong_type("", f"{rows} {describe(record)}")
        if has_schema(cls) and schema_of(cls) is not schema_of(self.cls):
            reason = f"{rows} its subclass {cls.__name__}"
            raise wrong_type("", reason, "write a table for each class")
        if self._variant is None:
            _require_columns(cls, list(record._fields_))
            self._variant = places.anonymous_variant(record, name, self._around)
            self._tally.undo.append(lambda: setattr(self, "_variant", None))
        return record

    def is_flat(self, batch: Any) -> bool:
        """Whether it is a batch of the class with one dimension, for `stacked` to try."""
        cls = self.cls
        return type(batch) is cls and cls._batchable_ and len(batch.batch_shape) == 1

    def stacked(self, batch: Any, row: Row) -> Chunk | None:
        """The chunk of a flat batch that has this row; None if it must go row by row."""
        first, note, _, _ = self.chunk([row])
        struct = _stacked(batch, Column(first.to_struct_array(), note), len(batch))
        if struct is None:
            return None
        return Chunk(
            pa.RecordBatch.from_struct_array(struct), note, {}, row[1] * len(batch)
        )

    def chunk(self, rows: list[Row]) -> Chunk:
        """The rows, joined."""
        self._tally.may_hide = False
        struct, note = self._variant.column([row[0] for row in rows], "")
        batch = pa.RecordBatch.from_struct_array(struct)
        shapes: dict[int, layout.Shapes] = {}
        for index, (_, _, hidden) in enumerate(rows):
            for variant, shape in hidden:
                own = shapes.setdefault(index, {})
                own.setdefault(variant.where, []).append(list(shape))
        return Chunk(batch, note, shapes, sum([row[1] for row in rows]))

    def _fitted(self, chunk: Chunk, schema: Any) -> Chunk:
        fitting = Fitting(chunk.batch, chunk.note, schema, self.cls.__name__)
        shapes = {
            row: {fitting.moves.get(where, where): each for where, each in own.items()}
            for row, own in chunk.shapes.items()
        }
        return Chunk(fitting.batch, fitting.note, shapes, chunk.size)

    def table(self, chunks: list[Chunk]) -> Any:
        """The chunks as one table. Later rows must fit its schema."""
        widest, folder = self.chunk([]), self._folder
        # Where rows can have shapes, every shard has their column.
        has_shapes, text = self._tally.may_hide, pa.string()
        if folder is not None:
            widest = self._fitted(widest, folder)
            if has_shapes := layout.SHAPES in folder.names:
                text = folder.field(layout.SHAPES).type
        schema = widest.batch.schema
        metadata = images.hugging_face_metadata(schema, widest.note)
        schema = schema.with_metadata(layout.metadata_for(widest.note) | metadata)
        batches, shapes, count = [], dict[int, layout.Shapes](), 0
        for chunk in chunks:
            if (chunk.note, chunk.batch.schema) != (widest.note, widest.batch.schema):
                chunk = self._fitted(chunk, schema)
            batches.append(chunk.batch)
            shapes |= {count + row: own for row, own in chunk.shapes.items()}
            count += len(chunk.batch)
        table = pa.Table.from_batches(batches, schema)
        if has_shapes or shapes:
            column = layout.shapes_column(shapes, count)
            column = column.cast(text) if buffers.is_text(text) else column
            table = table.append_column(layout.SHAPES, column)
        self._folder = table.schema
        return table


def _stacked(value: Any, first: Column, count: int) -> Any:
    """A copy of a part of a batch, like its first row's; None unless all pass if that does."""
    note, cls = first.note, type(value)
    if cls is np.ndarray:
        is_plain = value.size and value.dtype.kind not in "USmM"
        is_alike = (note.sort, note.dtype) == ("array", value.dtype)
        if not (is_plain and is_alike and value.shape[:1] == (count,)):
            return None
        fixed = buffers.list_sizes(first.array.type)
        shapes = np.broadcast_to(np.array(value.shape[1:], int), (count, len(fixed)))
        return variants.nested(elements.to_elements(value.flatten()), shapes, fixed)
    if note.cls is cls and cls._batchable_ and cls.__validate__ is Record.__validate__:
        values, forms = schema_of(cls).take_apart(value)
        parts = dict(zip(schema_of(cls).fields, values, strict=True))
        static = {n for n, form in zip(parts, forms, strict=True) if form == "static"}
    elif cls is dict and pa.types.is_struct(first.array.type) and note.sort == "dict":
        parts, static = value, set()
    else:
        return None
    arrays = {
        name: (
            own.array.take(np.zeros(count, int))
            if name in static
            else _stacked(parts[name], own, count)
        )
        for name, own in first.fields().items()
    }
    if any(array is None for array in arrays.values()):
        return None
    return pa.StructArray.from_arrays([*arrays.values()], [*arrays])


def _require_columns(cls: type, names: list[str]) -> None:
    if not names:
        raise TypeError(f"{cls.__name__} has no field to store, and a table needs one")


def records_in(given: Any, function: str) -> Iterator[Any]:
    """The rows of a batch, or else the items."""
    given = unpack(given) if isinstance(given, Packed) else given
    is_batch = isinstance(given, BatchRecord) and given.batch_shape
    if not is_batch and (isinstance(given, Record) or not isinstance(given, Iterable)):
        raise TypeError(
            f"{function} takes a batch or an iterable of records, got {describe(given)}"
            + "; put one record in a list" * isinstance(given, Record)
        )
    records: Iterator[Any] = iter(given)
    return records


def table_of(given: Any) -> Any:
    """See `to_arrow`."""
    maker = RowMaker(type(given)) if isinstance(given, BatchRecord) else None
    if maker is not None and maker.is_flat(given) and len(given):
        row = maker.row(given[0])
        if row[1] * len(given) <= MOST_BYTES and (whole := maker.stacked(given, row)):
            return _without_blank_shapes(maker.table([whole]))
    groups: list[list[Row]] = [[]]
    size = 0
    for index, record in enumerate(records_in(given, "to_arrow")):
        if maker is None:
            if not isinstance(record, Record):
                raise TypeError(f"to_arrow takes records, got {describe(record)}")
            maker = RowMaker(type(unpack(record)))
        if size > MOST_BYTES:
            groups.append([])
            size = 0
        try:
            groups[-1].append(maker.row(record))
        except Exception as error:
            raise in_row(error, f"record {index}") from error.__cause__
        size += groups[-1][-1][1]
    if maker is None:
        raise ValueError(
            "to_arrow got no records, so it cannot know the columns; pass an empty batch"
        )
    return _without_blank_shapes(maker.table([maker.chunk(rows) for rows in groups]))


def _without_blank_shapes(table: Any) -> Any:
    names = table.column_names
    is_blank = layout.SHAPES in names and table[layout.SHAPES].null_count == len(table)
    return table.drop_columns(layout.SHAPES) if is_blank else table


def empty_table(cls: Any) -> Any:
    """A table of the class, without rows."""
    if not has_schema(erased(cls)):
        raise ValueError(
            "with no row, only a class can give a table's columns; name one"
        )
    return _without_blank_shapes(RowMaker(cls).table([]))


def empty_batch(cls: Any) -> Any:
    """A batch of no rows, if the class says all that it would hold."""
    if not has_schema(cls) or not cls._batchable_:
        raise TypeError("only a dataset of a batchable class has an empty batch")
    try:
        return zeros(cls, 0)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"with no row, only the class can say what a batch of {cls.__name__} holds; "
            "fix each array's dtype and sizes, and give the other fields defaults"
        ) from error
