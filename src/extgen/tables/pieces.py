"""All a dataset's rows as pieces, each read and planned when a row first needs it."""

import bisect
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.batch.stacking import stack
from extgen.runtime.interface import FormatError
from extgen.tables import reading, selection, shards
from extgen.tables.cache import CACHE_BYTES, Cache
from extgen.tables.gathering import Gathering, gathered, gathered_from, gathering_of
from extgen.tables.layout import Shapes
from extgen.tables.row_errors import in_row
from extgen.tables.shards import Source

SLICE_BYTES = 1 << 22
_PLAN_BYTES = 2048
"""About what the reader of one column takes."""
_FEWEST_ROWS_TO_GATHER = 3
"""From each piece. With fewer, records are quicker."""
_WHOLE = -1
"""The number of the piece that has all the rows."""


class Span(NamedTuple):
    """Where a piece lies: a batch or a row group, or a slice of a large batch."""

    source: Source
    batch: int
    rows: range
    before: int
    """How many of the source's rows lie before the batch."""
    weight: int


class Piece:
    """Rows that are ready to be read."""

    def __init__(
        self, batch: Any, shapes: list[Shapes], reader: reading.Reader
    ) -> None:
        self.batch, self.shapes, self.reader, self.get = (
            batch,
            shapes,
            reader,
            reader.get,
        )

    @functools.cached_property
    def gathering(self) -> Gathering | None:
        """How to take many of its rows at once."""
        return gathering_of(self.reader)


def _spans_of(source: Source) -> Iterator[Span]:
    before = 0
    for number, count in enumerate(source.counts):
        weight = source.weights[number] if source.weights else 0
        slices = 1 + weight // SLICE_BYTES if source.has_slices else 1
        for start in range(0, count, step := max(-(-count // slices), 1)):
            rows = range(start, min(start + step, count))
            yield Span(source, number, rows, before, weight * len(rows) // count)
        before += count


class Pieces:
    """The rows of some sources, end to end. It pickles without what it has read."""

    def __init__(
        self,
        sources: list[Source],
        cls: Any,
        ignore_extra: bool,
        cache: Cache | None = None,
    ) -> None:
        self.sources, self.cls, self.ignore_extra = sources, cls, ignore_extra
        self.cache = cache or Cache(CACHE_BYTES)
        self.spans = [span for source in sources for span in _spans_of(source)]
        counts = [len(span.rows) for span in self.spans]
        self.starts = list(itertools.accumulate(counts, initial=0))
        """Each piece's first row, and last the number of rows."""
        self._start_array = np.array(self.starts)
        self.weight = sum(span.weight for span in self.spans)
        self.kept: dict[int, Piece] = {}
        self._last_missed = -1
        self._visits_to_join: float = 4 * len(self.spans)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self.sources, self.cls, self.ignore_extra, self.cache)

    @property
    def _fits(self) -> bool:
        return self.weight <= self.cache.limit and not self.cache.has_overflowed

    def batch(self, span: Span, paths: list[list[str]] | None = None) -> Any:
        """A span's rows, with what lies on these paths, or with all that the class needs."""
        source, rows = span.source, span.rows
        schema = source.schema_in(self.cache)
        if paths is None:
            names = schema.names if source.columns is None else source.columns
            paths = [[name] for name in names]
        if own := [path for path in paths if schema.get_field_index(path[0]) >= 0]:
            batch = source.read(span.batch, rows, own, self.cache)
        else:
            batch = pa.record_batch([pa.nulls(len(rows))], [""]).select([])
        batch = batch.replace_schema_metadata(schema.metadata)
        for name, value in source.keys.items():
            batch = batch.append_column(name, pa.repeat(value, len(rows)))
        if schema.metadata and b"pandas" in schema.metadata:
            first = span.before + rows.start
            batch = selection.with_index(batch, first, sum(source.counts))
        return batch

    def shapes(self, span: Span) -> dict[int, Shapes]:
        """Those that a footer has for the span's rows."""
        start, stop = span.before + span.rows.start, span.before + span.rows.stop
        return span.source.shapes(range(start, stop), self.cache)

    def _read(self, span: Span, *, copies: bool) -> Piece:
        with shards.reading(span.source.name):
            shapes = list(self.shapes(span).values())
            return self._planned(self.batch(span), shapes, copies=copies)

    def _planned(self, batch: Any, shapes: list[Shapes], *, copies: bool) -> Piece:
        reader = reading.plan(batch, shapes, self.cls, self.ignore_extra, copies=copies)
        return Piece(batch, shapes, reader)

    def piece(self, number: int) -> Piece:
        """A piece. To make room for it, those that were read first are let go."""
        if (piece := self.kept.get(number)) is not None:
            return piece
        with self.cache.lock:
            if (piece := self.kept.get(number)) is not None:
                return piece
            span, before = self.spans[number], pa.total_allocated_bytes()
            is_file = span.source.weights is not None
            # A record that viewed a piece would keep it from being freed.
            piece = self._read(span, copies=is_file and not self._fits)
            size = max(
                pa.total_allocated_bytes() - before,  # with what planning decoded
                piece.batch.get_total_buffer_size() if is_file else 0,
            )
            size += _PLAN_BYTES * (1 + piece.batch.num_columns)
            self.cache.keep(self.kept, number, piece, size)
        return piece

    def getter(self, number: int, row: int) -> Callable[[int], Any]:
        """What reads a row whose piece is not kept, given its place in the piece.

        Where pieces would be dropped before a second use, only the row itself is read.
        """
        span, is_again = self.spans[number], number == self._last_missed
        self._last_missed = number
        if is_again or self._fits or not span.source.has_slices:
            return self.piece(number).get
        index = row - self.starts[number]
        alone = span._replace(rows=span.rows[index : index + 1])
        get = self._read(alone, copies=False).get
        return lambda index: get(0)

    def placed(self, error: Exception, row: int) -> Exception:
        """The error that reading this row gave, saying where the row is."""
        span = self.spans[number := bisect.bisect(self.starts, row) - 1]
        own = span.before + span.rows[row - self.starts[number]]
        place = f"row {own} of {span.source.name}"
        place += f" (row {row} of all)" * (own != row)
        if isinstance(error, FormatError):
            return FormatError(f"cannot read {place}: {error}")
        return in_row(error, place)

    def grouped(self, rows: Any) -> tuple[list[tuple[int, Any]], Any]:
        """For each piece that has any of the rows, their places in it; and that order."""
        numbers = self._start_array.searchsorted(rows, "right") - 1
        order = numbers.argsort(kind="stable")
        numbers = numbers[order]
        own = rows[order] - self._start_array[numbers]
        changes = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
        cuts = [0, *changes.tolist(), len(rows)] if len(rows) else []
        return [(int(numbers[a]), own[a:b]) for a, b in itertools.pairwise(cuts)], order

    def records(
        self, rows: Any, held: Callable[[int], Piece] | None = None
    ) -> list[Any]:
        """Those of these rows, read piece by piece. `held` gives pieces that a caller keeps."""
        numbers = self._start_array.searchsorted(rows, "right") - 1
        order = rows.argsort(kind="stable")
        records: list[Any] = [None] * len(rows)
        starts, find = self.starts, held or self.kept.get
        for place, row, number in zip(
            order.tolist(), rows[order].tolist(), numbers[order].tolist(), strict=True
        ):
            get = piece.get if (piece := find(number)) else self.getter(number, row)
            try:
                records[place] = get(row - starts[number])
            except Exception as error:
                raise self.placed(error, row) from error.__cause__
        return records

    def take(self, rows: Any, held: Callable[[int], Piece] | None = None) -> Any:
        """The batch of these rows, which exist."""
        piece = held or self.piece
        if len(self.spans) == 1:
            batch = gathered_from(piece(0).gathering, rows)
        elif whole := self.kept.get(_WHOLE):
            batch = gathered_from(whole.gathering, rows)
        else:
            groups, order = self.grouped(rows)
            batch = None
            if len(rows) >= len(groups) * _FEWEST_ROWS_TO_GATHER:
                parts = ((piece(number).gathering, own) for number, own in groups)
                batch = gathered(parts, order.argsort())
            self._visits_to_join -= len(groups) - 1
            if self._visits_to_join < 0 and len(self.kept) == len(self.spans):
                self._join()
        return self.stack(self.records(rows, held)) if batch is None else batch

    @staticmethod
    def stack(records: list[Any]) -> Any:
        """The batch of these records; if there is none, the error says what else to use."""
        try:
            return stack(records)
        except (TypeError, ValueError) as error:
            error.add_note(
                "dataset[indices] has these rows as a dataset, and dataset.batches(size, "
                "seed=..., collate=...) shuffles, and joins each batch by your function"
            )
            raise

    def _join(self) -> None:
        """Once it has paid, copy all the pieces into one, where `take` is one gather."""
        with self.cache.lock:
            self._visits_to_join = np.inf
            pieces = [piece for _, piece in sorted(self.kept.items())]
            batches = [piece.batch for piece in pieces]
            size, schema = sum(batch.nbytes for batch in batches), batches[0].schema
            if (
                len(pieces) != len(self.spans)
                or self.cache.size + size > self.cache.limit
            ):
                return
            if not all(
                each.schema.equals(schema, check_metadata=True) for each in batches
            ):
                return
            try:
                (batch,) = pa.Table.from_batches(batches).combine_chunks().to_batches()
            except (pa.ArrowException, ValueError):  # it is only quicker
                return
            shapes = [each for piece in pieces for each in piece.shapes]
            whole = self._planned(batch, shapes, copies=False)
            if whole.gathering is not None:
                self.cache.keep(self.kept, _WHOLE, whole, size)
