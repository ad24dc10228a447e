"""Where a dataset's rows lie: in files, ours or another tool's, or in memory."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from extgen.tables import layout, selection
from extgen.tables.buffers import empty_of
from extgen.tables.cache import Cache
from extgen.tables.commits import Listed
from extgen.tables.footers import Footer, changed, reading
from extgen.tables.locations import LOCAL, Location

_PARSED_FOOTER = 10
"""About how many times its size a footer takes in memory."""


class Source:
    """Rows in batches. A class's attributes stand for those that older pickles lack."""

    name: str
    counts: list[int]
    """Each batch's rows."""
    weights: list[int]
    """About how much memory each batch takes."""
    is_local = False
    """Whether its name is a path for `open`."""
    has_slices = False
    """Whether a part of a batch can be read alone."""
    columns: list[str] | None = None
    """Those that the class needs; None for all."""
    keys: Mapping[str, Any] = {}
    """Those of the folders that it lies in, as pyarrow's scalars."""

    def stored(self, cache: Cache) -> "Footer | InMemory":
        """What holds the data."""
        raise NotImplementedError

    def read(self, rows: range, cache: Cache, paths: Any = None) -> Any:
        """A table of what the class needs, or of what these lists of names lead to."""
        stored = self.stored(cache)
        names = dict.fromkeys(stored.schema.names)
        if paths is None:
            paths = [[n] for n in (names if self.columns is None else self.columns)]
        if own := [path for path in paths if path[0] in names]:
            table = stored.table(rows, own)
        else:  # without a column it would lose its length, and no field gets this one
            table = pa.table({layout.PANDAS_INDEX: pa.nulls(len(rows))})
        table = table.replace_schema_metadata(stored.schema.metadata)
        return self._completed(table, rows, stored.shapes)

    def schema_in(self, cache: Cache) -> Any:
        """That of all its columns."""
        with reading(self.name):
            stored = self.stored(cache)
            empty = empty_of(stored.schema)
            return self._completed(empty, range(0), stored.shapes).schema

    def verify(self, cache: Cache) -> None:
        """Raise a `FormatError` if anything that can be checked is damaged."""
        with reading(self.name):
            self.stored(cache).check()

    def _completed(self, table: Any, rows: range, shapes: Mapping[int, Any]) -> Any:
        """With the columns that lie outside the data."""
        for name, value in self.keys.items():
            table = table.append_column(name, pa.repeat(value, len(rows)))
        if shapes:
            column = layout.shapes_column(shapes, rows)
            table = table.append_column(layout.SHAPES, column)
        return selection.with_index(table, rows.start, sum(self.counts))


class InMemory(Source):
    """A table that some library has handed over."""

    name = "the table"
    shapes: Mapping[int, Any] = {}

    def __init__(self, table: Any) -> None:
        self.schema, self._whole, batches = table.schema, table, table.to_batches()
        self.counts = [len(batch) for batch in batches]
        try:
            self.weights = [batch.nbytes for batch in batches]
        except TypeError:  # pyarrow 18 has none for the views that hold Polars' text
            self.weights = [batch.get_total_buffer_size() for batch in batches]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "batches" in state:  # as 0.2 pickled it
            table = pa.Table.from_batches(state["batches"], state["schema"])
            state = vars(InMemory(table))
        vars(self).update(state)

    def stored(self, cache: Cache) -> "InMemory":
        return self

    def table(self, rows: range, paths: list[list[str]]) -> Any:
        """As a file's."""
        return self._whole.slice(rows.start, len(rows)).select([p[0] for p in paths])

    def check(self) -> None:
        """As a file's."""
        self._whole.validate(full=True)


class File(Source):
    """One shard. It pickles as its place, and what is needed to find a row in it."""

    filesystem: Any = LOCAL
    hidden: str | None = None
    identity: object = None
    is_local = True

    def __init__(self, path: str, counts: list[int], size: int) -> None:
        self.name, self.counts, self.size = path, counts, size
        rows = max(sum(counts), 1)
        self.weights = [size * count // rows for count in counts]  # for an old pickle
        self._kept: dict[None, Footer] = {}
        self._sums: dict[object, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        state = {k: v for k, v in vars(self).items() if not k.startswith("_")}
        return File, (self.name, self.counts, self.size), state

    def stored(self, cache: Cache) -> Footer:
        if (footer := self._kept.get(None)) is None:
            location = Location(self.filesystem, self.name)
            footer = Listed(location, hidden=self.hidden).footer()
            is_same = (footer.contents.counts, footer.size) == (self.counts, self.size)
            if not is_same or self.identity not in (None, footer.identity):
                raise changed()
            self.keep(footer, cache)
        return footer

    def keep(self, footer: Footer, cache: Cache) -> None:
        """The cache may drop the footer, but no block needs checking twice."""
        footer.sums = self._sums.setdefault(footer.stamp, footer.sums)
        if footer.location.path == self.name:  # a hidden name may go at any time
            cache.keep(self._kept, None, footer, footer.bytes * _PARSED_FOOTER)
