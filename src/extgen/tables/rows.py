"""Collects records as rows, and turns them into Arrow's batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from extgen.batch.record import BatchRecord
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.packing import Packed, unpack
from extgen.runtime.interface import (
    VALUE_SLOT,
    Record,
    describe,
    erased,
    wrong_shape,
    wrong_type,
)
from extgen.storage.strict_json import write_json
from extgen.tables import layout, places
from extgen.tables.quick_rows import QuickRows, has_quick_rows
from extgen.tables.row_errors import in_row
from extgen.tables.variants import StructVariant, Tally

MOST_BYTES = 2**30 - 1
"""Of one row, and of the rows before it in a batch, so that 32-bit offsets will do."""


Row: TypeAlias = tuple[list[Any], int, Sequence[Any]]
"""A checked copy of one record: its cells, its size, and the shapes that it hides."""


class Chunk(NamedTuple):
    """Rows in Arrow's memory."""

    batch: Any
    shapes: dict[int, layout.Shapes]
    """By row."""
    size: int


class RowMaker:
    """Makes the rows of one class."""

    def __init__(self, cls: Any, *, is_for_parquet: bool = False) -> None:
        self.cls = cls = erased(cls)
        if cls is not AnonymousRecord and not (
            isinstance(cls, type) and hasattr(cls, "_schema_")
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
            _require_columns(cls, names := places.stored_fields(cls))
            if has_quick_rows(cls, names):
                self._quick = QuickRows(names, self._tally)
            self._variant = places.record_variant(cls, cls.__name__, self._around)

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
        except BaseException:
            for undo in tally.undo:
                undo()
            raise
        row = cells, tally.size, tally.hidden
        if quick is not None and not tally.hidden:
            quick.remember(record, cells)
        return row

    def _admitted(self, record: Any) -> Any:
        record = unpack(record) if isinstance(record, Packed) else record
        name, cls = self.cls.__name__, type(record)
        if not isinstance(record, self.cls):
            raise wrong_type(
                "", f"the table's rows are {name}s, got {describe(record)}"
            )
        if cls is not AnonymousRecord:
            if cls._schema_ is not self.cls._schema_:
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
            or (
                type(array := getattr(batch, slot)) is np.ndarray
                and array.shape[:1] == batch.batch_shape
            )
            for _, slot, form in cls._schema_.slots
        )

    def stacked(self, batch: Any, row: Row) -> Chunk | None:
        """The chunk of a flat batch that has this row; None if it must go row by row."""
        assert self._variant is not None
        first = self.chunk([row]).batch
        columns, zeros = [], np.zeros(len(batch), np.intp)
        for name, place in self._variant.places.items():
            if type(value := getattr(batch, VALUE_SLOT + name)) is not np.ndarray:
                columns.append(first.column(name).take(zeros))
            elif (column := place.block(value, name)) is not None:
                columns.append(column[0])
            else:
                return None
        joined = pa.RecordBatch.from_arrays(columns, schema=first.schema)
        return Chunk(joined, {}, row[1] * len(batch))

    def chunk(self, rows: list[Row]) -> Chunk:
        """The rows, joined."""
        assert self._variant is not None
        struct, note = self._variant.column([row[0] for row in rows], "")
        batch = pa.RecordBatch.from_struct_array(struct)
        shapes: dict[int, layout.Shapes] = {}
        for index, (_, _, hidden) in enumerate(rows):
            for variant, shape in hidden:
                own = shapes.setdefault(index, {})
                own.setdefault(variant.where, []).append(list(shape))
        batch = batch.replace_schema_metadata(layout.metadata_for(note))
        return Chunk(batch, shapes, sum([row[1] for row in rows]))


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


def have_one_layout(a: Chunk, b: Chunk) -> bool:
    """Whether they can be one table."""
    return a.batch.schema.equals(b.batch.schema, check_metadata=True)  # type: ignore[no-any-return]


def joined(chunks: list[Chunk]) -> tuple[Any, dict[int, layout.Shapes]]:
    """The table of chunks that have one layout, and its rows' shapes."""
    shapes: dict[int, layout.Shapes] = {}
    start = 0
    for chunk in chunks:
        shapes |= {start + index: own for index, own in chunk.shapes.items()}
        start += chunk.batch.num_rows
    return pa.Table.from_batches([chunk.batch for chunk in chunks]), shapes


def table_of(given: Any) -> Any:
    """See `to_arrow`."""
    maker = RowMaker(type(given)) if isinstance(given, BatchRecord) else None
    if maker is not None and maker.is_flat(given) and len(given):
        row = maker.row(given[0])
        if row[1] * len(given) <= MOST_BYTES and (whole := maker.stacked(given, row)):
            return joined([whole])[0]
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
    chunks = [maker.chunk(rows) for rows in groups]
    chunks = [  # a later group may have widened the layout
        chunk if have_one_layout(chunk, chunks[-1]) else maker.chunk(rows)
        for chunk, rows in zip(chunks, groups, strict=True)
    ]
    table, shapes = joined(chunks)
    if not shapes:
        return table
    texts = [write_json(shapes[n]) if n in shapes else None for n in range(len(table))]
    return table.append_column(layout.SHAPES, pa.array(texts, pa.string()))
