"""One pass over a dataset, in batches: in order or shuffled, for one rank of several."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from extgen.batch.stacking import concat
from extgen.tables.positions import Rows, as_array, at_least, split, starts_of

if TYPE_CHECKING:
    from extgen.tables.pieces import Pieces

_B = TypeVar("_B")
SMALL_BYTES = 1 << 25
"""Of a dataset up to this size, each rank has rows from every piece."""
_ORDER_BYTES = 16
"""What shuffling takes for each row."""


def _permuted(items: Any, *seed: int) -> Any:
    """Unlike a `Generator`, a `RandomState` gives the same in every version of NumPy."""
    return np.random.RandomState(np.random.MT19937(seed)).permutation(items)


class _Shuffle:
    """A rank's rows, shuffled so that each piece is read once.

    The pieces are put in a random order, of which each rank has a share. That is cut
    into windows that fit the cache, and the rows of each window are shuffled together.
    """

    def __init__(self, pieces: "Pieces", rows: Rows, seed: int, share: range) -> None:
        self._firsts, self._seed, self._share = pieces.starts, seed, share
        groups = list(split(rows, pieces.starts))
        groups = [groups[index] for index in _permuted(len(groups), seed)]
        self._windows: list[dict[int, tuple[Rows, Rows]]] = []
        """For each piece, its rows, and which of them in a random order are the rank's."""
        room = -1
        for index, mine, _ in split(share, starts_of([len(g[1]) for g in groups])):
            number, own, _ = groups[index]
            if (weight := pieces.spans[number].weight + _ORDER_BYTES * len(own)) > room:
                self._windows.append({})
                room = pieces.window_bytes
            self._windows[-1][number], room = (own, mine), room - weight
        counts = [sum(len(mine) for _, mine in w.values()) for w in self._windows]
        self._starts, self._current = starts_of(counts), (-1, np.arange(0))

    def between(self, start: int, stop: int) -> Iterator[tuple[Rows, Any]]:
        """These of the rank's rows, window by window, with the window's pieces."""
        for index, own, _ in split(range(start, stop), self._starts):
            rows = self._rows_of(index)[own[0] : own[-1] + 1]
            yield rows, tuple(sorted(self._windows[index]))

    def _rows_of(self, index: int) -> Rows:
        if (current := self._current)[0] != index:
            parts = []
            for number, (own, mine) in self._windows[index].items():
                rows = as_array(own) + self._firsts[number]
                if len(mine) < len(own):
                    rows = _permuted(rows, self._seed, 1, number)[as_array(mine)]
                parts.append(rows)
            seed = self._seed, 2, self._share.start, index
            current = self._current = index, _permuted(np.concatenate(parts), *seed)
        return current[1]


@dataclasses.dataclass(eq=False)
class Batches(Iterator[_B]):
    """The batches of one pass. With a length and an index, it suits a `DataLoader` too."""

    _pieces: "Pieces" = dataclasses.field(repr=False)
    _rows: Rows = dataclasses.field(repr=False)
    size: int
    seed: int | None
    collate: Callable[[list[Any]], _B] | None
    rank: int
    world_size: int
    start: int
    drop_last: bool

    def __post_init__(self) -> None:
        size = self.size = at_least(1, size=self.size)
        world = at_least(1, world_size=self.world_size)
        rank, start = at_least(0, rank=self.rank), at_least(0, start=self.start)
        if rank >= world:
            raise ValueError(f"rank must be under world_size, {world}, got {rank}")
        total = len(self._rows)
        total -= total % (size * world) if self.drop_last else 0
        if total // world < (count := -(-total // (size * world))):
            raise ValueError(
                f"{total} rows cannot give each of {world} ranks {count} batches; "
                "pass drop_last=True, or a larger size"
            )
        if start > count:
            raise ValueError(f"start is {start}, but the pass has {count} batches")
        self._share = range(total * rank // world, total * (rank + 1) // world)
        if self.seed is not None:
            if self._pieces.weight <= SMALL_BYTES:
                self._share = range(rank, total, world)
            seed = at_least(0, seed=self.seed)
            self._shuffle = _Shuffle(self._pieces, self._rows, seed, self._share)
        self._numbers, self._done = range(start, count), 0

    def __len__(self) -> int:
        return len(self._numbers)

    def __next__(self) -> _B:
        if self._done == len(self):
            raise StopIteration
        batch = self[self._done]
        self._done += 1
        return batch

    def __getitem__(self, index: int) -> _B:
        number = self._numbers[operator.index(index)]
        share, pieces = self._share, self._pieces
        # Where a rank has a row less than others, its last full batch gives one up.
        start, stop = (
            min(n * self.size, len(share) - (self._numbers.stop - n))
            for n in (number, number + 1)
        )
        if self.seed is None:
            parts = [(self._rows[share.start + start : share.start + stop], ())]
        else:
            parts = list(self._shuffle.between(start, stop))
        if self.collate is not None:
            return self.collate([r for part in parts for r in pieces.records(*part)])
        first, *rest = [pieces.take(*part) for part in parts]
        return concat([first, *rest]) if rest else first  # type: ignore[no-any-return]
