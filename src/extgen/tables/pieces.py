"""All a dataset's rows as pieces, each read and planned when a row first needs it."""

import bisect
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.batch.stacking import concat, stack
from extgen.runtime.interface import FormatError
from extgen.tables import footers, reading
from extgen.tables.buffers import one_batch
from extgen.tables.cache import Cache
from extgen.tables.gathering import Gather, Uneven, gather_of
from extgen.tables.positions import as_array, split, starts_of
from extgen.tables.row_errors import in_row
from extgen.tables.shards import File, Source

PIECE_BYTES = 1 << 21
_PLAN_BYTES = 2048
"""About what the reader of one column takes."""
_FEWEST_ROWS_TO_GATHER = 4
"""From each piece. With fewer, records are quicker."""


class Span(NamedTuple):
    """Where a piece lies: a batch or a row group, some small ones, or a slice of one."""

    source: Source
    rows: range
    weight: int


def _spans_of(source: Source) -> Iterator[Span]:
    start = stop = total = 0
    for count, weight in zip(source.counts, source.weights, strict=True):
        slices = 1 + weight // PIECE_BYTES if source.has_slices else 1
        for first in range(0, count, step := max(-(-count // slices), 1)):
            rows = min(step, count - first)
            if stop > start and total + weight * rows // count > PIECE_BYTES // 4:
                yield Span(source, range(start, stop), total)
                start, total = stop, 0
            stop, total = stop + rows, total + weight * rows // count
    if stop > start:
        yield Span(source, range(start, stop), total)


class Piece:
    """Rows that are ready to be read."""

    def __init__(self, batch: Any, reader: reading.Reader) -> None:
        self.batch, self.reader, self.get = batch, reader, reader.get

    @functools.cached_property
    def gather(self) -> Gather:
        """What takes many of its rows at once."""
        self.get(0)  # in a batch, a row's missing dimension would go unnoticed
        return gather_of(self.reader)


class Pieces:
    """The rows of some sources, end to end. It pickles without what it has read."""

    def __init__(
        self, sources: list[Source], cls: Any, ignore_extra: bool, cache: Any = None
    ) -> None:
        self.sources, self.cls, self.ignore_extra = sources, cls, ignore_extra
        self.cache: Cache = cache or Cache()
        self.spans = [span for source in sources for span in _spans_of(source)]
        self.starts = starts_of([len(span.rows) for span in self.spans])
        self.source_starts = starts_of([sum(source.counts) for source in sources])
        self.weight = sum(span.weight for span in self.spans)
        self.window_bytes = self.cache.limit // 3
        """Pieces of this weight leave room for a joined copy, and for a poor estimate."""
        self.kept: dict[int, Piece] = {}
        self._joined: dict[Sequence[int], Gather | None] = {}
        self._last_missed = -1

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self.sources, self.cls, self.ignore_extra, self.cache)

    def _read(self, source: Source, rows: range, *, copies: bool = False) -> Piece:
        with footers.reading(source.name):
            return self._planned(source.read(rows, self.cache), copies)

    def _planned(self, table: Any, copies: bool = False) -> Piece:
        batch = one_batch(table)
        reader = reading.plan(batch, self.cls, self.ignore_extra, copies=copies)
        return Piece(batch, reader)

    def piece(self, number: int) -> Piece:
        """A piece. To make room for it, those that were read first are let go."""
        if (piece := self.kept.get(number)) is not None:
            return piece
        with self.cache.lock:
            if (piece := self.kept.get(number)) is not None:
                return piece
            (source, rows, _), before = self.spans[number], pa.total_allocated_bytes()
            is_file = isinstance(source, File)
            # A record that viewed a piece would keep it from being freed.
            fits = self.weight <= self.cache.limit and not self.cache.freed
            piece = self._read(source, rows, copies=is_file and not fits)
            planned = pa.total_allocated_bytes() - before  # as dictionaries are decoded
            size = max(planned, piece.batch.get_total_buffer_size() * is_file)
            size += _PLAN_BYTES * (1 + piece.batch.num_columns)
            self.cache.keep(self.kept, number, piece, size)
        return piece

    def getter(self, number: int, index: int) -> Callable[[int], Any]:
        """What reads this row of a piece. Rows at random, beyond the cache, are read alone."""
        source, rows, weight = self.spans[number]
        is_again = number == self._last_missed
        self._last_missed = number
        has_room = self.cache.size + weight <= self.cache.limit
        if is_again or has_room or number in self.kept or not source.has_slices:
            return self.piece(number).get
        get = self._read(source, rows[index : index + 1]).get
        return lambda index: get(0)

    def placed(self, error: Exception, row: int) -> Exception:
        """The error that reading this row gave, saying where the row is."""
        source, rows, _ = self.spans[number := bisect.bisect(self.starts, row) - 1]
        own = rows[row - self.starts[number]]
        place = f"row {own} of {source.name}" + f" (row {row} of all)" * (own != row)
        if isinstance(error, FormatError):
            return FormatError(f"cannot read {place}: {error}")
        return in_row(error, place)

    def records(self, rows: Any, window: Sequence[int] = ()) -> list[Any]:
        """Those of these rows, read piece by piece. See `take`."""
        records: list[Any] = [None] * len(rows)
        for number, own, places in split(rows, self.starts):
            is_whole = window or len(own) > 1
            get = self.piece(number).get if is_whole else self.getter(number, own[0])
            for place, index in zip(places, as_array(own).tolist(), strict=True):
                try:
                    records[place] = get(index)
                except Exception as error:
                    raise self.placed(error, int(rows[place])) from error.__cause__
        return records

    def take(self, rows: Any, window: Sequence[int] = ()) -> Any:
        """The batch of these rows. A pass gives the pieces that it takes many from."""
        try:
            return self._gathered(rows, window)
        except OSError:
            raise
        except Exception:  # what is wrong is found again, with the row at fault
            pass
        records = self.records(rows, window)
        try:
            return stack(records)
        except (TypeError, ValueError) as error:
            error.add_note(
                "dataset[indices] has these rows as a dataset, and dataset.batches(size, "
                "seed=..., collate=...) shuffles, and joins each batch by your function"
            )
            raise

    def _gathered(self, rows: Any, window: Sequence[int]) -> Any:
        if (count := len(self.spans)) == 1:
            return self.piece(0).gather(as_array(rows))
        if len(self.kept) == count and self.weight <= self.window_bytes:
            window = range(count)
        gather = self._joined.get(window)
        if gather is None and len(window) > 1 and window not in self._joined:
            with self.cache.lock:
                self._join(window)
            gather = self._joined.get(window)
        if gather:
            return gather(as_array(rows))
        groups = list(split(rows, self.starts))
        if len(rows) < len(groups) * _FEWEST_ROWS_TO_GATHER:
            raise Uneven
        parts = [self.piece(n).gather(as_array(own)) for n, own, _ in groups]
        if len(parts) == 1:
            return parts[0]
        return concat(parts)[np.concatenate([g[2] for g in groups]).argsort()]

    def _join(self, numbers: Sequence[int]) -> None:
        """Copy pieces into one, where a batch takes one gather however it is spread."""
        batches, size, gather = [], 0, None
        with contextlib.suppress(Uneven, TypeError, ValueError):  # it is only quicker
            for piece in map(self.piece, numbers):
                batches.append(batch := piece.batch)
                size += batch.nbytes
                is_alike = batch.schema.equals(batches[0].schema, check_metadata=True)
                if not is_alike or size > self.cache.limit // 2:
                    raise Uneven
                gather_of(piece.reader)  # which raises before a needless copy is made
            self.cache.make_room(size)
            whole = self._planned(pa.Table.from_batches(batches)).gather
            firsts = np.array([self.starts[number] for number in numbers])
            shifts = starts_of([len(batch) for batch in batches])[:-1] - firsts

            def shifted(rows: Any) -> Any:
                return whole(rows + shifts[firsts.searchsorted(rows, "right") - 1])

            gather = shifted if shifts.any() else whole
        self.cache.keep(self._joined, numbers, gather, size if gather else _PLAN_BYTES)
