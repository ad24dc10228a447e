"""Collects records as rows, and turns them into Arrow's tables."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.batch.record import BatchRecord
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.packing import Packed, unpack
from extgen.declarations.generics import erased
from extgen.runtime.interface import (
    Record,
    Refusal,
    describe,
    has_schema,
    schema_of,
    wrong_shape,
    wrong_type,
)
from extgen.tables import buffers, elements, images, layout, places, variants
from extgen.tables.agreement import fitted
from extgen.tables.column import Column
from extgen.tables.row_errors import in_row

_MOST_BYTES = 2**30 - 1
"""Of one row, and of the rows before it in a batch, so that 32-bit offsets will do."""
# Rows wait as Python's objects, which take far more memory than Arrow's arrays.
_CELL_BYTES = 1536
_MOST_WAITING_BYTES = 1 << 20


class Collector:
    """Checked copies of the records of one class, until they are taken as a table.

    With `shard_bytes`, a row that would not fit first calls `when_full`, to take them.
    """

    def __init__(
        self, cls: Any, shard_bytes: int = 0, is_parquet: bool = False
    ) -> None:
        self.cls = cls = erased(cls)
        is_generated = isinstance(cls, type) and has_schema(cls)
        if cls is not AnonymousRecord and not is_generated:
            raise TypeError(
                f"a table needs a generated record class or AnonymousRecord, got {cls!r}"
            )
        self._most_bytes = min(shard_bytes, _MOST_BYTES) or sys.maxsize
        self._most_waiting = _MOST_WAITING_BYTES if shard_bytes else _MOST_BYTES
        self._tally = variants.Tally()
        self._around = places.Surroundings(self._tally, is_for_parquet=is_parquet)
        self._variant: Any = None
        self._folder: Any = None
        if is_generated:
            _require_columns(cls, places.stored_fields(cls))
            self._variant = places.record_variant(cls, cls.__name__, self._around)
        self.clear()

    def clear(self) -> None:
        """Forget the rows, but not their types."""
        self._size = self._waiting_size = self._joined_rows = 0
        self._chunks: list[Column] = []
        self._waiting: list[variants.Cell] = []
        self._hidden: dict[int, variants.Hidden] = {}
        """By row."""

    def __len__(self) -> int:
        return self._joined_rows + len(self._waiting)

    def follow(self, folder: Any) -> None:
        """Keep to this schema from now on. It is refused if it is another class's."""
        if folder is not None and self._variant is not None:
            fitted(self._chunk([]), folder)
        self._folder = folder

    def append(self, record: Any, when_full: Any = None) -> None:
        """Add one record. If this raises, nothing has changed."""
        tally = self._tally
        tally.size = 0
        if not tally.is_usual:
            tally.row += 1
            tally.hidden, tally.undo, tally.is_usual = [], [], True
        try:
            if type(record) is not self.cls or self._variant is None:
                record = self._admitted(record)
            try:
                cell = self._variant.cell(record)
            except Refusal:
                fields = f"the fields {sorted(self._variant.places)}"
                reason = f"the table's rows have {fields} and one stored name"
                raise wrong_type("", f"{reason}, got {record!r}") from None
            if (size := tally.size) > _MOST_BYTES or not tally.is_usual:
                self._check(record, cell)
        except BaseException:
            for undo in tally.undo:
                undo()
            raise
        if self._size + size > self._most_bytes:
            when_full()
        elif self._waiting_size >= self._most_waiting:
            self._join_waiting()
        if tally.hidden:
            self._hidden[len(self)] = tally.hidden
        self._waiting.append(cell)
        self._waiting_size += size + _CELL_BYTES
        self._size += size

    def _check(self, record: Any, cell: variants.Cell) -> None:
        """For a large or an unusual row. A batch is one, as its arrays have other ranks."""
        if record._batchable_ and record.batch_shape:
            raise wrong_shape(
                "",
                f"a row is one {self.cls.__name__}, but this is a batch of shape "
                f"{record.batch_shape}",
                "pass a batch to `extend`, with one dimension: "
                "extend(extgen.reshape(batch, (-1,)))",
            )
        if (size := self._tally.size) > _MOST_BYTES:
            raise ValueError(
                f"this {self.cls.__name__} has {size:,} bytes, and a row must "
                "have under 1 GiB; split it, or write it with extgen.save"
            )
        if self._tally.undo and self._folder is not None:
            fitted(self._chunk([cell]), self._folder)

    def add_by_columns(self, given: Any, fewest: int, when_full: Any = None) -> int:
        """Add runs of a batch's rows that need no record each, and return how many rows."""
        cls, done = self.cls, 0
        is_flat = type(given) is cls and cls._batchable_ and len(given.batch_shape) == 1
        while is_flat and len(given) - done >= fewest:
            self.append(given[done], when_full)
            size, first = max(self._tally.size, 1), self._chunk(self._waiting[-1:])
            room = min(self._most_bytes - self._size, _MOST_BYTES - size)
            batch = given[done : done + 1 + max(room // size, 0)]
            if (struct := _stacked(batch, first, len(batch))) is None:
                return done + 1
            self._waiting.pop()  # as the run has that row too
            self._join_waiting()
            self._keep(first._replace(array=pa.RecordBatch.from_struct_array(struct)))
            self._size += size * (len(batch) - 1)
            done += len(batch)
        return done

    def _admitted(self, record: Any) -> Any:
        record = unpack(record) if isinstance(record, Packed) else record
        name, cls = self.cls.__name__, type(record)
        rows = f"the table's rows are {name}s, got"
        if not isinstance(record, self.cls):
            raise wrong_type("", f"{rows} {describe(record)}")
        if cls is not self.cls and has_schema(cls):
            reason = f"{rows} its subclass {cls.__name__}"
            raise wrong_type("", reason, "write a table for each class")
        if self._variant is None:
            _require_columns(cls, list(record._fields_))
            self._variant = places.anonymous_variant(record, name, self._around)
            self._tally.is_usual = False
            self._tally.undo.append(lambda: setattr(self, "_variant", None))
        return record

    def _chunk(self, cells: list[variants.Cell]) -> Column:
        struct, note = self._variant.column(cells)
        return Column(pa.RecordBatch.from_struct_array(struct), note, self.cls.__name__)

    def _keep(self, chunk: Column) -> None:
        self._chunks.append(chunk)
        self._joined_rows += len(chunk.array)

    def _join_waiting(self) -> None:
        if self._waiting:
            self._keep(self._chunk(self._waiting))
        self._waiting, self._waiting_size = [], 0

    def table(self) -> Any:
        """The rows as one table. Later rows must fit its schema."""
        self._join_waiting()
        widest, folder = self._chunk([]), self._folder
        # Where rows can have shapes, every shard has their column.
        has_shapes, text = any(_hiders(widest.note)), pa.string()
        if folder is not None:
            widest = fitted(widest, folder)
            if has_shapes := layout.SHAPES in folder.names:
                text = folder.field(layout.SHAPES).type
        note, schema = widest.note, widest.array.schema
        metadata = layout.metadata_for(note) | images.hugging_face_metadata(
            schema, note
        )
        schema = schema.with_metadata(metadata)
        chunks = [
            c if (c.note, c.array.schema) == (note, schema) else fitted(c, schema)
            for c in self._chunks
        ]
        table = pa.Table.from_batches([chunk.array for chunk in chunks], schema)
        if has_shapes or self._hidden:
            column = layout.shapes_column(self._shapes(chunks), range(len(table)))
            column = column.cast(text) if buffers.is_text(text) else column
            table = table.append_column(layout.SHAPES, column)
        self._folder = table.schema
        return table

    def _shapes(self, chunks: list[Column]) -> dict[int, layout.Shapes]:
        """The hidden ones, under the names that their places have in these chunks."""
        names = dict(each for chunk in chunks for each in _hiders(chunk.note))
        shapes: dict[int, layout.Shapes] = {row: {} for row in self._hidden}
        for row, hidden in self._hidden.items():
            for variant, shape in hidden:
                shapes[row].setdefault(names[variant], []).append(list(shape))
        return shapes


def _hiders(note: layout.Note, where: str = "") -> Iterator[tuple[object, str]]:
    """The variants whose lists can hide a size, each with the name of its place."""
    if note.hider is not None:
        yield note.hider, where
    for name, part in note.parts.items():
        yield from _hiders(part, layout.inside(where, name))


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


def append_each(records: Iterator[Any], append: Callable[..., None], done: int) -> None:
    """An error says which record it is about, counting those that are done."""
    for index, record in enumerate(records, done):
        try:
            append(record)
        except Exception as error:
            raise in_row(error, f"record {index}") from error.__cause__


def table_of(given: Any, cls: Any = None) -> Any:
    """See `to_arrow`. `cls` gives the columns if there is no record."""
    records = records_in(given, "to_arrow")
    if isinstance(given, BatchRecord):
        cls = type(given)
    elif first := [*itertools.islice(records, 1)]:
        if not isinstance(first[0], Record):
            raise TypeError(f"to_arrow takes records, got {describe(first[0])}")
        cls, records = type(unpack(first[0])), itertools.chain(first, records)
    elif cls is None:
        raise ValueError(
            "to_arrow got no records, so it cannot know the columns; pass an empty batch"
        )
    rows = Collector(cls)
    done = rows.add_by_columns(given, fewest=1)
    append_each(iter(given[done:]) if done else records, rows.append, done)
    names = (table := rows.table()).column_names
    is_blank = layout.SHAPES in names and table[layout.SHAPES].null_count == len(table)
    return table.drop_columns(layout.SHAPES) if is_blank else table
