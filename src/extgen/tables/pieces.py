"""The batches of all a dataset's shards, each planned when a row first needs it."""

import bisect
import functools
import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import FormatError, Record
from extgen.storage.loading import Loader
from extgen.tables import layout, reading, selection, shards
from extgen.tables.gathering import Gathering, gathered, gathering_of
from extgen.tables.row_errors import in_row
from extgen.tables.shards import Source

_MOST_KEPT = 8192  # Linux gives a process about 65,000 maps
_MOST_DECODED_BYTES = 1 << 28


class Piece:
    """One batch, ready to be read."""

    def __init__(self, reader: reading.Reader, decoded_bytes: int) -> None:
        self.reader, self.get, self.decoded_bytes = reader, reader.get, decoded_bytes

    @functools.cached_property
    def gathering(self) -> Gathering | None:
        """How to take many of its rows at once."""
        return gathering_of(self.reader)


class Pieces:
    """The rows of some sources, end to end. It pickles without what it has read."""

    def __init__(self, sources: list[Source], cls: Any, ignore_extra: bool) -> None:
        self.sources, self.cls, self.ignore_extra = sources, cls, ignore_extra
        self._homes = [
            (s, n) for s in sources for n, rows in enumerate(s.counts) if rows
        ]
        counts = [source.counts[number] for source, number in self._homes]
        self.starts = list(itertools.accumulate(counts, initial=0))
        """Each piece's first row, and last the number of rows."""
        self._start_array = np.array(self.starts)
        self.kept: dict[int, Piece] = {}
        self._decoded_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Pieces, (self.sources, self.cls, self.ignore_extra)

    def piece(self, number: int) -> Piece:
        """A piece. To make room for it, those that were read first are let go."""
        if (piece := self.kept.get(number)) is not None:
            return piece
        source, own_number = self._homes[number]
        before = pa.total_allocated_bytes()
        with shards.reading(source.name):
            batch, shapes = source.read(own_number)
            start = sum(source.counts[:own_number])
            batch = selection.with_index(batch, start, sum(source.counts))
            reader = reading.plan(batch, shapes, self.cls, self.ignore_extra)
        piece = Piece(reader, max(pa.total_allocated_bytes() - before, 0))
        self._decoded_bytes += piece.decoded_bytes
        for oldest in list(self.kept) if self._is_full() else ():
            if self._is_full() and (dropped := self.kept.pop(oldest, None)):
                self._decoded_bytes -= dropped.decoded_bytes
                if self._homes[oldest][0] is not source:
                    self._homes[oldest][0].release()
        self.kept[number] = piece
        return piece

    def _is_full(self) -> bool:
        return len(self.kept) >= _MOST_KEPT or self._decoded_bytes > _MOST_DECODED_BYTES

    def placed(self, error: Exception, row: int) -> Exception:
        """The error that reading this row gave, saying where the row is."""
        source, number = self._homes[piece := bisect.bisect(self.starts, row) - 1]
        own = sum(source.counts[:number]) + row - self.starts[piece]
        place = f"row {own} of {source.name}" + f" (row {row} of all)" * (own != row)
        if isinstance(error, FormatError):
            return FormatError(f"cannot read {place}: {error}")
        return in_row(error, place)

    def take(self, rows: Any) -> Any:
        """The batch of these rows, which exist; None if it must be stacked from them."""
        if len(self.starts) == 2:
            return gathered([(self.piece(0).gathering, rows)], None)
        numbers = self._start_array.searchsorted(rows, "right") - 1
        order = numbers.argsort(kind="stable")
        numbers = numbers[order]
        own = rows[order] - self._start_array[numbers]
        cuts = [
            0,
            *(np.flatnonzero(numbers[1:] != numbers[:-1]) + 1).tolist(),
            len(rows),
        ]
        parts = [
            (self.piece(int(numbers[start])).gathering, own[start:stop])
            for start, stop in itertools.pairwise(cuts)
        ]
        return gathered(parts, order.argsort())


def of_path(path: str | os.PathLike[str], cls: Any, ignore_extra: bool) -> Pieces:
    """The pieces of a file or a folder. Only footers are read."""
    files = ((source, file.schema) for source, file in shards.opened_files(path))
    return _checked(files, cls, ignore_extra)


def of_table(table: Any, cls: Any, ignore_extra: bool) -> Pieces:
    """The pieces of a table in memory."""
    source = shards.InMemory(table)
    return _checked([(source, source.schema)], cls, ignore_extra)


def _checked(
    sources: Iterable[tuple[Source, Any]], cls: Any, ignore_extra: bool
) -> Pieces:
    """Refuse at once a source whose columns cannot give the class."""
    cls = Loader(None if cls is Record else cls, None, ignore_extra).cls
    found: list[Source] = []
    seen: set[bytes] = set()
    first = None
    for source, schema in sources:
        found.append(source)
        if (key := schema.serialize().to_pybytes()) in seen:
            continue
        seen.add(key)
        with shards.reading(source.name):
            name = layout.note_in(schema.metadata).name
            rows = repr(name) if name else f"the columns {sorted(schema.names)}"
            if cls is None and rows != (first := first or rows):
                raise FormatError(
                    f"it holds {rows}, but {found[0].name} holds {first}; move it out "
                    "of the dataset, or name the class to read both as"
                )
            selection.needed(schema, cls, ignore_extra)
    return Pieces(found, cls, ignore_extra)
