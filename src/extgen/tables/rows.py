"""Collects records as rows, and turns them into Arrow's batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from extgen.batch.record import BatchRecord
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.packing import Packed, unpack
from extgen.runtime.interface import (
    PER_SAMPLE,
    Record,
    describe,
    erased,
    field_types,
    has_schema,
    schema_of,
    wrong_shape,
    wrong_type,
)
from extgen.tables import images, layout, places
from extgen.tables.agreement import Fitting
from extgen.tables.declared import record_classes
from extgen.tables.quick_rows import QuickRows
from extgen.tables.row_errors import in_row
from extgen.tables.variants import StructVariant, Tally

MOST_BYTES = 2**30 - 1
"""Of one row, and of the rows before it in a batch, so that 32-bit offsets will do."""


Row: TypeAlias = tuple[list[Any], int, Sequence[Any]]
"""A checked copy of one record: its cells, its size, and the shapes that it hides."""


class Chunk(NamedTuple):
    """Rows in Arrow's memory."""

    batch: Any
    note: layout.Note
    shapes: dict[int, layout.Shapes]
    """By row."""
    size: int


class RowMaker:
    """Makes the rows of one class, with the schema of their folder if it has one."""

    def __init__(
        self, cls: Any, *, is_for_parquet: bool = False, folder: Any = None
    ) -> None:
        self.cls = cls = erased(cls)
        if cls is not AnonymousRecord and not (
            isinstance(cls, type) and has_schema(cls)
        ):
            raise TypeError(
                f"a table needs a generated record class or AnonymousRecord, got {cls!r}"
            )
        self._tally = Tally()
        self._around = places.Surroundings(self._tally, is_for_parquet=is_for_parquet)
        self._variant: StructVariant | None = None
        self._first: Any = None
        self._quick: QuickRows | None = None
        if cls is not AnonymousRecord:
            _require_columns(cls, places.stored_fields(cls))
            self._quick = QuickRows(self._tally)
            self._variant = places.record_variant(cls, cls.__name__, self._around)
        self.follow(folder)

    def follow(self, folder: Any) -> None:
        """Keep to this schema from now on. It is refused if it is another class's."""
        if folder is not None and self._variant is not None:
            self._fitted(self.chunk([]), folder)
        self._folder = folder

    def row(self, record: Any) -> Row:
        """The record's row. If it is refused, nothing has changed."""
        tally = self._tally
        quick = self._quick if type(record) is self.cls else None
        if (
            quick is not None
            and (cells := quick.cells(record))
            and tally.size <= MOST_BYTES
        ):
            return cells, tally.size, ()
        tally.size, tally.hidden, tally.undo = 0, [], []
        try:
            if type(record) is not self.cls or self.cls is AnonymousRecord:
                record = self._admitted(record)
            if record._batchable_ and record.batch_shape:
                raise wrong_shape(
                    "",
                    f"a row is one {self.cls.__name__}, but this is a batch of shape "
                    f"{record.batch_shape}",
                    "pass a batch to `extend`, with one dimension: "
                    "extend(extgen.reshape(batch, (-1,)))",
                )
            assert self._variant is not None
            cells = self._variant.cell(record)
            if tally.size > MOST_BYTES:
                raise ValueError(
                    f"this {self.cls.__name__} has {tally.size:,} bytes, and a row must "
                    "have under 1 GiB; split it, or write it with extgen.save"
                )
            row = cells, tally.size, tally.hidden
            if tally.undo and self._folder is not None:
                self._fitted(self.chunk([row]), self._folder)
        except BaseException:
            for undo in tally.undo:
                undo()
            raise
        if quick is not None and not tally.hidden:
            quick.remember(self._variant, cells)
        return row

    def _admitted(self, record: Any) -> Any:
        record = unpack(record) if isinstance(record, Packed) else record
        name, cls = self.cls.__name__, type(record)
        if not isinstance(record, self.cls):
            raise wrong_type(
                "", f"the table's rows are {name}s, got {describe(record)}"
            )
        if cls is not AnonymousRecord:
            if schema_of(cls) is not schema_of(self.cls):
                reason = (
                    f"the table's rows are {name}s, got its subclass {cls.__name__}"
                )
                raise wrong_type("", reason, "write a table for each class")
            return record
        fields = (record._origin_, sorted(record._fields_))
        if self._first is None:
            _require_columns(cls, list(record._fields_))
            self._first = fields
            self._variant = places.anonymous_variant(record, name, self._around)
            self._tally.undo.append(lambda: setattr(self, "_first", None))
        if fields != self._first:
            raise wrong_type(
                "",
                f"the table's rows have the fields {self._first[1]} and one stored "
                f"name, got {record!r}",
            )
        return record

    def is_flat(self, batch: Any) -> bool:
        """Whether it is a batch of arrays and static values, whose rows all pass if one does."""
        cls = self.cls
        if type(batch) is not cls or not cls._batchable_ or len(batch.batch_shape) != 1:
            return False
        return cls.__validate__ is Record.__validate__ and all(
            form == "static"
            or (type(value) is np.ndarray and value.shape[:1] == batch.batch_shape)
            for value, form in zip(*schema_of(cls).take_apart(batch), strict=True)
        )

    def stacked(self, batch: Any, row: Row) -> Chunk | None:
        """The chunk of a flat batch that has this row; None if it must go row by row."""
        assert self._variant is not None
        first, note, _, _ = self.chunk([row])
        columns, zeros = [], np.zeros(len(batch), np.intp)
        for name, place in self._variant.places.items():
            if type(value := getattr(batch, name)) is not np.ndarray:
                columns.append(first.column(name).take(zeros))
            elif (column := place.block(value, name)) is not None:
                columns.append(column[0])
            else:
                return None
        joined = pa.RecordBatch.from_arrays(columns, schema=first.schema)
        return Chunk(joined, note, {}, row[1] * len(batch))

    def chunk(self, rows: list[Row]) -> Chunk:
        """The rows, joined."""
        assert self._variant is not None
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
        has_shapes = self._tally.may_hide
        if folder is not None:
            widest, has_shapes = (
                self._fitted(widest, folder),
                layout.SHAPES in folder.names,
            )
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
            table = table.append_column(layout.SHAPES, column)
        self._folder = table.schema
        return table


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
    schema, values = schema_of(cls), dict[str, Any]()
    for name, kind in schema.fields.items():
        nested = record_classes(schema.candidates[name])
        if kind.form == PER_SAMPLE:
            values[name] = []
        elif isinstance(kind, field_types.Array) and (shape := _fixed_shape(kind)):
            values[name] = np.zeros(shape, kind.dtype.fallback)
        elif isinstance(kind, field_types.Nested) and kind.shape is None and nested:
            values[name] = empty_batch(nested[0])
        elif name not in schema.defaults:
            raise ValueError(
                f"with no row, nothing gives a batch its {cls.__name__}.{name}, which is "
                f"{kind.describe()}; fix its dtype and sizes, or give it a default"
            )
    return schema.construct(cls, values)


def _fixed_shape(kind: field_types.Array) -> tuple[Any, ...] | None:
    if kind.shape is None or (kind.dtype.exact is None and kind.dtype.name != "str_"):
        return None
    sizes = kind.shape.dimensions
    return (0, *sizes) if all(type(size) is int for size in sizes) else None
