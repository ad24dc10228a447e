"""`Dataset` and `from_arrow`."""

import bisect
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from extgen.backends.optional import load_with
from extgen.batch.reshaping import reshape
from extgen.batch.stacking import stack
from extgen.runtime.interface import describe

if TYPE_CHECKING:
    from extgen.tables.pieces import Pieces

_R = TypeVar("_R")
_Path = str | os.PathLike[str]
_bisect = bisect.bisect


class Dataset(Sequence[_R]):
    """The records in a folder of Arrow or Parquet shards, or in one such file.

    Opening reads no data. Each row is converted and validated as by `extgen.load`, and
    its numeric arrays are read-only views. It pickles as its list of shards.
    """

    _pieces: "Pieces"
    _rows: range

    @overload
    def __init__(
        self, path: _Path, cls: type[_R], *, ignore_extra: bool = False
    ) -> None: ...
    @overload
    def __init__(
        self: "Dataset[Any]",
        path: _Path,
        cls: None = None,
        *,
        ignore_extra: bool = False,
    ) -> None: ...
    def __init__(
        self, path: _Path, cls: Any = None, *, ignore_extra: bool = False
    ) -> None:
        pieces = load_with("pyarrow", "tables.pieces")
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                f"Dataset takes the path of a folder or a file, got {describe(path)}; "
                "for a table in memory, use from_arrow"
            )
        self._pieces = pieces.of_path(path, cls, ignore_extra)
        self._rows = range(self._pieces.starts[-1])

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: SupportsIndex) -> _R: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset[_R]": ...
    def __getitem__(self, index: Any) -> Any:
        """One record, or for a slice a dataset that shares the shards."""
        try:
            row = self._rows[index]
        except IndexError:
            raise self._out_of_range(index) from None
        except TypeError:
            raise TypeError(
                f"a dataset's index is an int or a slice, got {describe(index)}; "
                "for a batch of rows, use take(indices)"
            ) from None
        pieces = self._pieces
        if type(row) is range:
            return _over(Dataset, pieces, row)
        starts = pieces.starts
        number = _bisect(starts, row) - 1
        piece = pieces.kept.get(number) or pieces.piece(number)
        try:
            return piece.get(row - starts[number])
        except Exception as error:
            raise pieces.placed(error, row) from error.__cause__

    def __iter__(self) -> Iterator[_R]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indices: ArrayLike) -> _R:
        """The rows at these positions, or where this mask is true, as `stack` joins them."""
        positions, count = np.asarray(indices), len(self._rows)
        if positions.dtype != np.intp or positions.ndim != 1 or not positions.size:
            return self._take_any(positions)  # type: ignore[no-any-return]
        # For a few hundred, `min` and `max` take several times as long.
        least, most = positions[positions.argmin()], positions[positions.argmax()]
        if least < -count or most >= count:
            raise self._out_of_range(most if most >= count else least)
        rows = positions % count if least < 0 else positions
        if self._rows.start or self._rows.step != 1:
            rows = rows * self._rows.step + self._rows.start
        batch = self._pieces.take(rows)
        if batch is None:
            records: list[Any] = [self[position] for position in positions.tolist()]
            batch = stack(records)
        return batch  # type: ignore[no-any-return]

    def _take_any(self, positions: Any) -> Any:
        if positions.dtype == bool and positions.shape == (len(self),):
            return self.take(np.flatnonzero(positions))
        if not positions.size:
            if not self._rows:
                raise ValueError(
                    "an empty dataset has no row to give a batch its sizes"
                )
            batch: Any = self.take([0])
            return batch[np.zeros(positions.shape, np.intp)]
        if positions.dtype.kind not in "iu" or not positions.ndim:
            raise TypeError(
                f"take needs a list or an array of ints, or a mask of {len(self)} bools, "
                f"got {describe(positions)}"
            )
        if positions.max() >= len(self):  # before a uint64 can wrap around
            raise self._out_of_range(positions.max())
        batch = self.take(positions.astype(np.intp).ravel())
        if positions.ndim == 1:
            return batch
        return reshape(batch, (*positions.shape, *batch.batch_shape[1:]))

    @property
    def shards(self) -> "list[Dataset[_R]]":
        """A dataset for each shard, of its rows that are in this one.

        That of a file is also its path, for `os.fspath` and `open`.
        """
        pieces, rows = self._pieces, self._rows
        rising = rows if rows.step > 0 else rows[::-1]
        found, start = [], 0
        for source in pieces.sources:
            stop = start + sum(source.counts)
            own = rising[
                bisect.bisect_left(rising, start) : bisect.bisect_left(rising, stop)
            ]
            if own:
                own = range(own.start - start, own.stop - start, own.step)
                alone = type(pieces)([source], pieces.cls, pieces.ignore_extra)
                cls = Shard if source.is_file else Dataset
                found.append(_over(cls, alone, own if rows.step > 0 else own[::-1]))
            start = stop
        return found if rows.step > 0 else found[::-1]

    def verify(self) -> None:
        """Read every shard, and raise a `FormatError` for one that fails its checksums."""
        for source in self._pieces.sources:
            source.verify()

    def __repr__(self) -> str:
        cls, shards = self._pieces.cls, len(self._pieces.sources)
        rows = f"{len(self):,} {'rows' if cls is None else cls.__name__}"
        return f"<Dataset of {rows} in {shards:,} shard{'s' * (shards != 1)}>"

    def _out_of_range(self, index: Any) -> IndexError:
        return IndexError(
            f"row {index} is out of range for a dataset of {len(self)} rows"
        )


class Shard(Dataset[_R]):
    """The dataset of one file, which also serves as that file's path."""

    def __fspath__(self) -> str:
        return self._pieces.sources[0].name


def _over(cls: Any, pieces: "Pieces", rows: range) -> Any:
    dataset = object.__new__(cls)
    dataset._pieces, dataset._rows = pieces, rows
    return dataset


@overload
def from_arrow(
    table: object, cls: type[_R], *, ignore_extra: bool = False
) -> Dataset[_R]: ...
@overload
def from_arrow(
    table: object, cls: None = None, *, ignore_extra: bool = False
) -> Dataset[Any]: ...
def from_arrow(table: object, cls: Any = None, *, ignore_extra: bool = False) -> Any:
    """The records in a table of pyarrow, pandas, Polars or DuckDB, by column name."""
    pieces = load_with("pyarrow", "tables.pieces").of_table(table, cls, ignore_extra)
    return _over(Dataset, pieces, range(pieces.starts[-1]))
