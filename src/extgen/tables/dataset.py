"""`Dataset` and `from_arrow`."""

import bisect
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Protocol,
    SupportsIndex,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from extgen.backends.optional import load_with
from extgen.batch.allocation import zeros
from extgen.batch.reshaping import reshape
from extgen.runtime.interface import describe, has_schema
from extgen.tables.batches import Batches
from extgen.tables.cache import CACHE_BYTES, Cache
from extgen.tables.positions import (
    Rows,
    as_array,
    at_least,
    chosen,
    out_of_range,
    split,
)

if TYPE_CHECKING:
    import typing_extensions

    from extgen.tables.pieces import Pieces

    _R = typing_extensions.TypeVar("_R", default=Any)
else:
    _R = TypeVar("_R")
_B = TypeVar("_B")
_Path = str | os.PathLike[str]
_bisect = bisect.bisect


class _Column(Protocol):
    """An array of any library."""

    def __array__(self) -> NDArray[Any]: ...
    def __len__(self) -> int: ...


class _Options(TypedDict, total=False):
    seed: int | None
    rank: int
    world_size: int
    start: int
    drop_last: bool


class Dataset(Sequence[_R]):
    """The records in Arrow or Parquet files: a file, a folder, a glob, a URI or a list.

    Opening reads no data. Each row is converted and validated as by `extgen.load`, and
    its numeric arrays are read-only. It pickles as its list of shards.
    """

    _pieces: "Pieces"
    _rows: Rows

    def __init__(
        self,
        path: _Path | Sequence[_Path],
        cls: type[_R] | None = None,
        *,
        ignore_extra: bool = False,
        filesystem: object = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        of_files = load_with("pyarrow", "tables.opening").of_files
        cache = Cache(at_least(0, cache_bytes=cache_bytes))
        self._pieces = of_files(path, filesystem, cls, ignore_extra, cache)
        self._rows = range(self._pieces.starts[-1])

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> _R: ...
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
        number = _bisect(pieces.starts, row) - 1
        piece, index = pieces.kept.get(number), row - pieces.starts[number]
        get = pieces.getter(number, index) if piece is None else piece.get
        try:
            return get(index)
        except Exception as error:
            raise pieces.placed(error, row) from error.__cause__

    def _view(self, index: Any) -> "Dataset[_R]":
        if (rows := chosen(self._rows, index)).ndim != 1 or type(index) is tuple:
            raise TypeError(
                "a dataset's index is an int, a slice, or a list or flat array of ints or "
                f"bools, got {describe(index)}; for a batch of any shape, use take(indices)"
            )
        return _over(Dataset, self._pieces, rows.copy())

    def __iter__(self) -> Iterator[_R]:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, other: "Dataset[_R]") -> "Dataset[_R]":
        if not isinstance(other, Dataset):
            return NotImplemented
        ours, theirs = self._pieces, other._pieces
        if ours.cls is not theirs.cls:
            raise TypeError(f"to add {self!r} and {other!r}, open both with one class")
        pieces, shift = ours, 0
        if ours is not theirs:
            sources, shift = ours.sources + theirs.sources, ours.starts[-1]
            ignore_extra = ours.ignore_extra or theirs.ignore_extra
            pieces = type(ours)(sources, ours.cls, ignore_extra, ours.cache)
        match self._rows, other._rows:
            case range(step=1) as a, range(step=1) as b if a.stop == b.start + shift:
                return _over(Dataset, pieces, range(a.stop - len(a), a.stop + len(b)))
        rows = np.concatenate([as_array(self._rows), as_array(other._rows) + shift])
        return _over(Dataset, pieces, rows)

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
            batch = pieces.take(self._rows[:1] if len(self) else range(1))[:0]
        else:
            batch = _empty_batch(pieces.cls)
        return reshape(batch, (*rows.shape, *batch.batch_shape[1:]))  # type: ignore[no-any-return]

    def column(self, path: str) -> Any:
        """One field of every row, such as "meta.label", as a `pyarrow.ChunkedArray`.

        It has the values as they are stored, and nothing else is decoded.
        """
        if not isinstance(path, str):
            raise TypeError(f"column takes a field's name, got {describe(path)}")
        exporting = load_with("pyarrow", "tables.exporting")
        return exporting.column(self._pieces, self._rows, path)

    @overload
    def batches(
        self, size: int, *, collate: None = None, **options: Unpack[_Options]
    ) -> Batches[_R]: ...
    @overload
    def batches(
        self,
        size: int,
        *,
        collate: Callable[[list[_R]], _B],
        **options: Unpack[_Options],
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
        options = seed, collate, rank, world_size, start, drop_last
        return Batches(self._pieces, self._rows, size, *options)

    @property
    def shards(self) -> "list[Dataset[_R]]":
        """A dataset for each shard, of its rows that are in this one.

        That of a local file is also its path, for `os.fspath` and `open`.
        """
        pieces, found = self._pieces, []
        for number, rows, _ in split(self._rows, pieces.source_starts):
            source = pieces.sources[number]
            own = type(pieces)([source], pieces.cls, pieces.ignore_extra, pieces.cache)
            found.append(_over(Shard if source.is_local else Dataset, own, rows))
        return found

    def verify(self) -> None:
        """Read every shard, and raise a `FormatError` for one that fails its checksums."""
        for source in self._pieces.sources:
            source.verify(self._pieces.cache)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows, with a column for each field, for pyarrow, DuckDB and Polars."""
        stream = load_with("pyarrow", "tables.exporting").stream
        return stream(self._pieces, self._rows).__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        cls, shards = self._pieces.cls, len(self._pieces.sources)
        rows = f"{len(self):,} {'rows' if cls is None else cls.__name__}"
        return f"<Dataset of {rows} in {shards:,} shard{'s' * (shards != 1)}>"


class Shard(Dataset[_R]):
    """The dataset of one file, which also serves as that file's path."""

    def __fspath__(self) -> str:
        return self._pieces.sources[0].name


def _over(cls: type[Dataset[Any]], pieces: "Pieces", rows: Rows) -> Dataset[Any]:
    dataset = object.__new__(cls)
    dataset._pieces, dataset._rows = pieces, rows
    return dataset


def _empty_batch(cls: Any) -> Any:
    if not has_schema(cls) or not cls._batchable_:
        raise TypeError("only a dataset of a batchable class has an empty batch")
    try:
        return zeros(cls, 0)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"with no row, only the class can say what a batch of {cls.__name__} holds; "
            "fix each array's dtype and sizes, and give the other fields defaults"
        ) from error


def from_arrow(
    table: object, cls: type[_R] | None = None, *, ignore_extra: bool = False
) -> Dataset[_R]:
    """The records in a table of pyarrow, pandas, Polars, DuckDB or Hugging Face, by name."""
    pieces = load_with("pyarrow", "tables.opening").of_table(table, cls, ignore_extra)
    return _over(Dataset, pieces, range(pieces.starts[-1]))
