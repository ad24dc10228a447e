"""One pass over a dataset, in batches: in order or shuffled, for one rank of several."""

import bisect
import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from extgen.tables.positions import Rows, as_array

if TYPE_CHECKING:
    from extgen.tables.pieces import Piece, Pieces

_B = TypeVar("_B")
WINDOW_BYTES = 1 << 27
_ORDER_BYTES = 16
"""What shuffling takes for each row."""


def _permuted(items: Any, *seed: int) -> Any:
    """Unlike a `Generator`, a `RandomState` gives the same in every version of NumPy."""
    return np.random.RandomState(np.random.MT19937(seed)).permutation(items)


class _Shuffle:
    """A rank's share of the rows, shuffled so that each piece is read once.

    The pieces are put in a random order, of which each rank has a stretch. That is cut
    into windows that fit in memory, and the rows of each window are shuffled together.
    """

    def __init__(self, pieces: "Pieces", rows: Rows, seed: int, share: range) -> None:
        self.pieces, self.seed, self.share = pieces, seed, share
        self.rising: Rows
        if isinstance(rows, range):
            self.rising = rows if rows.step > 0 else rows[::-1]
        else:
            self.rising = np.sort(rows)
        cuts = [bisect.bisect_left(self.rising, start) for start in pieces.starts]
        units = [
            (range(start, stop), span.weight + _ORDER_BYTES * (stop - start))
            for span, (start, stop) in zip(
                pieces.spans, itertools.pairwise(cuts), strict=True
            )
            if stop > start
        ]
        if (total := sum(weight for _, weight in units)) <= WINDOW_BYTES:
            units = [(range(len(rows)), total)]
        self.windows: list[list[tuple[range, slice]]] = []
        """Each unit's places among the rising rows, and how much of it is this rank's."""
        self.starts, before, room = [0], 0, -1
        for number in _permuted(len(units), seed):
            places, weight = units[number]
            own = range(len(places))[
                max(share.start - before, 0) : max(share.stop - before, 0)
            ]
            before += len(places)
            if own:
                if weight > room:
                    self.windows.append([])
                    self.starts.append(self.starts[-1])
                    room = WINDOW_BYTES
                self.windows[-1].append((places, slice(own.start, own.stop)))
                self.starts[-1] += len(own)
                room -= weight
        self._current: tuple[int, Any, Callable[[int], Piece]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_current": None}

    def between(
        self, start: int, stop: int
    ) -> Iterator[tuple[Any, "Callable[[int], Piece]"]]:
        """These of the rank's rows, window by window, with what holds their pieces."""
        while start < stop:
            number = bisect.bisect(self.starts, start) - 1
            if (current := self._current) is None or current[0] != number:
                held = functools.cache(self.pieces.piece)
                current = self._current = number, self._rows_of(number), held
            first = self.starts[number]
            yield current[1][start - first : stop - first], current[2]
            start = self.starts[number + 1]

    def _rows_of(self, number: int) -> Any:
        parts = []
        for places, own in self.windows[number]:
            rows = as_array(self.rising[places.start : places.stop])
            if own.stop - own.start < len(
                places
            ):  # which rank gets a row is random too
                rows = _permuted(rows, self.seed, 1, places.start)[own]
            parts.append(rows)
        return _permuted(np.concatenate(parts), self.seed, 2, self.share.start, number)


class Batches(Iterator[_B]):
    """The batches of one pass. With a length and an index, it suits a `DataLoader` too."""

    def __init__(
        self,
        pieces: "Pieces",
        rows: Rows,
        size: int,
        seed: int | None,
        collate: Callable[[list[Any]], _B] | None,
        rank: int,
        world_size: int,
        start: int,
        drop_last: bool,
    ) -> None:
        size, world_size = _at_least(1, size=size), _at_least(1, world_size=world_size)
        rank, start = _at_least(0, rank=rank), _at_least(0, start=start)
        if rank >= world_size:
            raise ValueError(f"rank must be under world_size, {world_size}, got {rank}")
        total = len(rows) - len(rows) % (size * world_size) * bool(drop_last)
        count = -(-total // (size * world_size))
        if total // world_size < count:
            raise ValueError(
                f"{total} rows cannot give each of {world_size} ranks {count} batches; "
                "pass drop_last=True, or a larger size"
            )
        if start > count:
            raise ValueError(f"start is {start}, but the pass has {count} batches")
        share = range(total * rank // world_size, total * (rank + 1) // world_size)
        self._pieces, self._rows = pieces, rows[share.start : share.stop]
        self._shuffle = None
        if seed is not None:
            self._shuffle = _Shuffle(pieces, rows, _at_least(0, seed=seed), share)
        self._size, self._collate, self._numbers = size, collate, range(start, count)
        self._done = 0

    def __len__(self) -> int:
        return len(self._numbers)

    def __next__(self) -> _B:
        if self._done == len(self):
            raise StopIteration
        batch = self[self._done]
        self._done += 1
        return batch

    def __getitem__(self, index: int) -> _B:
        number, count = self._numbers[index], self._numbers.stop
        # Where a rank has a row less than others, its last full batch gives one up.
        start, stop = (
            min(n * self._size, len(self._rows) - (count - n))
            for n in (number, number + 1)
        )
        parts: Iterator[tuple[Any, Callable[[int], Piece] | None]]
        if self._shuffle is None:
            parts = iter([(as_array(self._rows[start:stop]), None)])
        else:
            parts = self._shuffle.between(start, stop)
        records = []
        for rows, held in parts:
            if self._collate is None and len(rows) == stop - start:
                return self._pieces.take(rows, held)  # type: ignore[no-any-return]
            records += self._pieces.records(rows, held)
        return (self._collate or self._pieces.stack)(records)  # type: ignore[no-any-return]


def _at_least(least: int, **argument: Any) -> int:
    ((name, value),) = argument.items()
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return operator.index(value)
