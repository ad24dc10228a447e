"""`Dataset` and `from_arrow`."""

import bisect
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extgen.backends.optional import load_with
from extgen.batch.reshaping import reshape
from extgen.runtime.interface import describe
from extgen.tables.batches import Batches
from extgen.tables.cache import CACHE_BYTES
from extgen.tables.positions import Rows, as_array, chosen, out_of_range, split

if TYPE_CHECKING:
    from extgen.tables.pieces import Pieces

_R = TypeVar("_R")
_B = TypeVar("_B")
_Path = str | os.PathLike[str]
_bisect = bisect.bisect


class _Column(Protocol):
    """An array of any library."""

    def __array__(self) -> NDArray[Any]: ...
    def __len__(self) -> int: ...


class Dataset(Sequence[_R]):
    """The records in Arrow or Parquet files: a file, a folder, a glob, a URI or a list.

    Opening reads no data. Each row is converted and validated as by `extgen.load`, and
    its numeric arrays are read-only. It pickles as its list of shards.
    """

    _pieces: "Pieces"
    _rows: Rows

    @overload
    def __init__(
        self,
        path: _Path | Sequence[_Path],
        cls: type[_R],
        *,
        ignore_extra: bool = False,
        filesystem: object = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None: ...
    @overload
    def __init__(
        self: "Dataset[Any]",
        path: _Path | Sequence[_Path],
        cls: None = None,
        *,
        ignore_extra: bool = False,
        filesystem: object = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None: ...
    def __init__(
        self,
        path: _Path | Sequence[_Path],
        cls: Any = None,
        *,
        ignore_extra: bool = False,
        filesystem: object = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        of_files = load_with("pyarrow", "tables.opening").of_files
        if operator.index(cache_bytes) < 0:
            raise ValueError(f"cache_bytes must be at least 0, got {cache_bytes}")
        self._pieces = of_files(path, filesystem, cls, ignore_extra, cache_bytes)
        self._rows = range(self._pieces.starts[-1])

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: slice | Sequence[int] | _Column) -> "Dataset[_R]": ...
    @overload
    def __getitem__(self, index: SupportsIndex) -> _R: ...
    def __getitem__(self, index: Any) -> Any:
        """One record; for a slice, positions or a mask, a dataset that shares the shards."""
        if type(index) is not int:
            if type(index) is slice:
                return _over(Dataset, self._pieces, self._rows[index])
            if getattr(index, "ndim", 0) or not hasattr(index, "__index__"):
                return self._view(index)
            index = operator.index(index)
        try:
            row = int(self._rows[index])
        except IndexError:
            raise out_of_range(index, len(self)) from None
        pieces = self._pieces
        starts = pieces.starts
        number = _bisect(starts, row) - 1
        piece = pieces.kept.get(number)
        get = pieces.getter(number, row) if piece is None else piece.get
        try:
            return get(row - starts[number])
        except Exception as error:
            raise pieces.placed(error, row) from error.__cause__

    def _view(self, index: Any) -> "Dataset[_R]":
        if (rows := chosen(self._rows, index)).ndim != 1 or type(index) is tuple:
            raise TypeError(
                "a dataset's index is an int, a slice, or a list or flat array of ints or "
                f"bools, got {describe(index)}; for a batch of any shape, use take(indices)"
            )
        return _over(Dataset, self._pieces, rows.copy())  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[_R]:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, other: "Dataset[_R]") -> "Dataset[_R]":
        if not isinstance(other, Dataset):
            return NotImplemented
        pieces, theirs = self._pieces, other._pieces
        if pieces.cls is not theirs.cls:
            raise TypeError(
                f"cannot add {self!r} and {other!r}; open both with one class"
            )
        shift = 0
        if pieces is not theirs:
            shift, sources = pieces.starts[-1], pieces.sources + theirs.sources
            ignore_extra = pieces.ignore_extra or theirs.ignore_extra
            cache = max(pieces.cache, theirs.cache, key=lambda cache: cache.limit)
            pieces = type(pieces)(sources, pieces.cls, ignore_extra, cache)
        match self._rows, other._rows:
            case range(step=1) as a, range(step=1) as b if a.stop == b.start + shift:
                rows: Rows = range(a.stop - len(a), a.stop + len(b))
            case a, b:
                rows = np.concatenate([as_array(a), as_array(b) + shift])
        return _over(Dataset, pieces, rows)  # type: ignore[no-any-return]

    def take(self, indices: ArrayLike) -> _R:
        """The rows at these positions, or where this mask is true, as `stack` joins them."""
        rows, pieces = chosen(self._rows, indices), self._pieces
        if rows.ndim == 1 and rows.size:
            return pieces.take(rows)  # type: ignore[no-any-return]
        if not rows.ndim:
            raise TypeError(f"take needs a list or an array, got {describe(indices)}")
        if rows.size:
            batch = pieces.take(rows.ravel())
        elif pieces.spans:  # a row shows the sizes that the class leaves open
            batch = pieces.take(as_array(self._rows[:1] if len(self) else range(1)))[:0]
        else:
            batch = load_with("pyarrow", "tables.rows").empty_batch(pieces.cls)
        return reshape(batch, (*rows.shape, *batch.batch_shape[1:]))  # type: ignore[no-any-return]

    def column(self, path: str) -> Any:
        """One field of every row, such as "meta.label", as a `pyarrow.ChunkedArray`.

        It has the values as they are stored, and nothing else is decoded.
        """
        exporting = load_with("pyarrow", "tables.exporting")
        return exporting.column(self._pieces, self._rows, path)

    @overload
    def batches(
        self,
        size: int,
        *,
        seed: int | None = None,
        collate: None = None,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        drop_last: bool = False,
    ) -> Batches[_R]: ...
    @overload
    def batches(
        self,
        size: int,
        *,
        seed: int | None = None,
        collate: Callable[[list[_R]], _B],
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        drop_last: bool = False,
    ) -> Batches[_B]: ...
    def batches(
        self,
        size: int,
        *,
        seed: int | None = None,
        collate: Callable[[list[_R]], Any] | None = None,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        drop_last: bool = False,
    ) -> Batches[Any]:
        """One pass over the rows, shuffled if there is a seed, without its first `start` batches.

        `collate` makes a batch of a list of records; the default is `stack`. Ranks that
        are given the same arguments get different rows, and equally many batches.
        """
        return Batches(
            self._pieces,
            self._rows,
            size,
            seed,
            collate,
            rank,
            world_size,
            start,
            drop_last,
        )

    @property
    def shards(self) -> "list[Dataset[_R]]":
        """A dataset for each shard, of its rows that are in this one.

        That of a local file is also its path, for `os.fspath` and `open`.
        """
        pieces, rows = self._pieces, self._rows
        starts = np.cumsum([0, *[sum(source.counts) for source in pieces.sources]])
        found = []
        for number, own in split(rows, starts.tolist()):
            source = pieces.sources[number]
            alone = type(pieces)(
                [source], pieces.cls, pieces.ignore_extra, pieces.cache
            )
            found.append(_over(Shard if source.is_local_file else Dataset, alone, own))
        return found

    def verify(self) -> None:
        """Read every shard, and raise a `FormatError` for one that fails its checksums."""
        for source in self._pieces.sources:
            source.verify()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows, with a column for each field, for pyarrow, DuckDB and Polars."""
        reader = load_with("pyarrow", "tables.exporting").stream(
            self._pieces, self._rows
        )
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        cls, shards = self._pieces.cls, len(self._pieces.sources)
        rows = f"{len(self):,} {'rows' if cls is None else cls.__name__}"
        return f"<Dataset of {rows} in {shards:,} shard{'s' * (shards != 1)}>"


class Shard(Dataset[_R]):
    """The dataset of one file, which also serves as that file's path."""

    def __fspath__(self) -> str:
        return self._pieces.sources[0].name


def _over(cls: Any, pieces: "Pieces", rows: Rows) -> Any:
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
    """The records in a table of pyarrow, pandas, Polars, DuckDB or Hugging Face, by name."""
    pieces = load_with("pyarrow", "tables.opening").of_table(table, cls, ignore_extra)
    return _over(Dataset, pieces, range(pieces.starts[-1]))
