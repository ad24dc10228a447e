"""Makes a dataset's pieces, and refuses at once a source that cannot give the class."""

from typing import Any

import pyarrow as pa

from extgen.runtime.interface import FormatError, Record, if_imported
from extgen.storage.loading import Loader
from extgen.tables import finding, layout, selection, shards
from extgen.tables.cache import CACHE_BYTES, Cache
from extgen.tables.pieces import Pieces
from extgen.tables.shards import File, InMemory


class _Chooser:
    """Finds the columns that a class needs, once for each schema."""

    def __init__(self, cls: Any, ignore_extra: bool) -> None:
        self.cls = Loader(None if cls is Record else cls, None, ignore_extra).cls
        self.ignore_extra = ignore_extra
        self._chosen: dict[bytes, list[str]] = {}
        self._first: tuple[str, str] | None = None

    def columns(self, schema: Any, name: str) -> list[str]:
        if (key := schema.serialize().to_pybytes()) not in self._chosen:
            stored = layout.note_in(schema.metadata).name
            rows = repr(stored) if stored else f"the columns {sorted(schema.names)}"
            first = self._first = self._first or (name, rows)
            if self.cls is None and rows != first[1]:
                raise FormatError(
                    f"it holds {rows}, but {first[0]} holds {first[1]}; move it out "
                    "of the dataset, or name the class to read both as"
                )
            self._chosen[key] = selection.needed(schema, self.cls, self.ignore_extra)
        return self._chosen[key]


def of_files(
    source: Any, filesystem: Any, cls: Any, ignore_extra: bool, cache_bytes: int
) -> Pieces:
    """The pieces of files. Only their footers are read."""
    chooser, found = _Chooser(cls, ignore_extra), finding.files_of(source, filesystem)
    files: list[shards.Source] = []
    for each, keys in zip(found, _typed_keys(found, chooser.cls), strict=True):
        with shards.reading(path := each.location.path):
            footer = shards.footer_of(each.location, each.listed)
            schema, contents = footer.schema, footer.contents
            file = File(path, contents.counts, footer.size)
            file.filesystem, file.hidden = each.location.filesystem, each.listed.hidden
            file.identity, file.has_slices = footer.identity, contents.has_slices
            own = {
                name: key
                for name, key in keys.items()
                if _lacks(schema, name, chooser.cls)
            }
            for name, key in own.items():
                schema = schema.append(pa.field(name, key.type))
            file.columns = columns = chooser.columns(schema, path)
            file.keys = {name: key for name, key in own.items() if name in columns}
            file.weights = contents.weights([n for n in columns if n not in own])
        files.append(file)
    return Pieces(files, chooser.cls, ignore_extra, Cache(cache_bytes))


def _lacks(schema: Any, key: str, cls: Any) -> bool:
    """Whether a file has no column of its own for a key, under any name."""
    if key in schema.names:
        return False
    field = selection.field_for(key, cls) if cls else None
    return not field or all(selection.field_for(n, cls) != field for n in schema.names)


def _typed_keys(found: list[finding.Found], cls: Any) -> list[dict[str, Any]]:
    """For each file, its folders' keys as scalars. A key has one type in all of them."""
    texts = [
        {
            k: v
            for k, v in each.given_keys.items()
            if cls and selection.field_for(k, cls)
        }
        | each.keys
        for each in found
    ]
    for name in {name for own in texts for name in own}:
        holders: list[dict[str, Any]] = [own for own in texts if name in own]
        values = selection.key_values(name, [own[name] for own in holders], cls)
        for own, value in zip(holders, values, strict=True):
            own[name] = value
    return texts


def of_table(given: Any, cls: Any, ignore_extra: bool) -> Pieces:
    """The pieces of a table in memory."""
    chooser = _Chooser(cls, ignore_extra)
    is_lazy = isinstance(given, if_imported("pyarrow.dataset", "Dataset", ()))
    table = given if is_lazy else shards.table_in(given)
    with shards.reading(InMemory.name):
        columns = chooser.columns(table.schema, InMemory.name)
    source = InMemory(table.to_table(columns=columns) if is_lazy else table)
    source.columns = columns
    return Pieces([source], chooser.cls, ignore_extra, Cache(CACHE_BYTES))
