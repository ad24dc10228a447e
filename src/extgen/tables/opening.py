"""Makes a dataset's pieces, and refuses at once a source that cannot give the class."""

import functools
import os
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from extgen.runtime.interface import FormatError, Record, describe, if_imported
from extgen.storage.loading import Loader
from extgen.tables import finding, footers, layout, selection
from extgen.tables.cache import Cache
from extgen.tables.commits import Listed
from extgen.tables.locations import Location
from extgen.tables.pieces import Pieces
from extgen.tables.shards import File, InMemory, Source


def _class(cls: Any) -> Any:
    return Loader(None if cls is Record else cls, None, False).cls


def of_files(
    source: Any, filesystem: Any, cls: Any, ignore_extra: bool, cache: Cache
) -> Pieces:
    """The pieces of files. Only their footers are read."""
    cls, found = _class(cls), finding.files_of(source, filesystem)
    files: list[Source] = []
    needed: dict[bytes, list[str]] = {}
    texts = [_keys_of(listed, root, cls) for listed, root in found]

    @functools.cache
    def values_of(key: str) -> Any:
        """Its value for each file, all in one type. A key that fills nothing is not read."""
        return selection.key_values(key, [own.get(key) for own in texts], cls)

    for number, (listed, _) in enumerate(found):
        with footers.reading(path := listed.location.path):
            footer = listed.footer()
            schema, contents = footer.schema, footer.contents
            lacking = [key for key in texts[number] if _lacks(schema, key, cls)]
            keys = {key: values_of(key)[number] for key in lacking}
            for name, value in keys.items():
                schema = schema.append(pa.field(name, value.type))
            if (text := schema.serialize().to_pybytes()) not in needed:
                if not needed:
                    first = schema
                elif cls is None:
                    _require_alike(schema, first, files[0].name)
                needed[text] = selection.needed(schema, cls, ignore_extra)
            files.append(file := File(path, contents.counts, footer.size))
            file.filesystem, file.hidden = listed.location.filesystem, listed.hidden
            file.identity, file.is_local = footer.identity, listed.location.is_local
            file.columns, file.has_slices = needed[text], contents.has_slices
            file.keys = {k: v for k, v in keys.items() if k in needed[text]}
            file.weights = contents.weights([n for n in needed[text] if n not in keys])
            file.keep(footer, cache)
    return Pieces(files, cls, ignore_extra, cache)


def _require_alike(schema: Any, first: Any, path: str) -> None:
    """Without a class, files must name one class, or else have the same columns."""
    held = [layout.note_in(each.metadata).name for each in (schema, first)]
    if None in held:
        names = ({*selection.needed(each, None, False)} for each in (schema, first))
        held = [f"the columns {sorted(own - {layout.SHAPES})}" for own in names]
    if held[0] != held[1]:
        raise FormatError(
            f"it holds {held[0]}, but {path} holds {held[1]}; move it out of the "
            "dataset, or name the class to read both as"
        )


def _lacks(schema: Any, key: str, cls: Any) -> bool:
    """Whether a file has no column of its own for a key, under any name."""
    field = selection.field_for(key, cls) or key
    return all((selection.field_for(n, cls) or n) != field for n in schema.names)


def _keys_of(listed: Listed, root: Location, cls: Any) -> dict[str, str | None]:
    """The text of each key among a file's folders."""
    given = finding.keys_in(root.path)  # which only fill a field
    given = {k: v for k, v in given.items() if cls and selection.field_for(k, cls)}
    return given | finding.keys_in(listed.location.parent.path.removeprefix(root.path))


def of_table(given: Any, cls: Any, ignore_extra: bool) -> Pieces:
    """The pieces of a table in memory."""
    is_lazy = isinstance(given, if_imported("pyarrow.dataset", "Dataset", ()))
    cls, table = _class(cls), given if is_lazy else _table_in(given)
    with footers.reading(InMemory.name):
        columns = selection.needed(table.schema, cls, ignore_extra)
    source = InMemory(table.to_table(columns=columns) if is_lazy else table)
    source.columns = columns
    return Pieces([source], cls, ignore_extra)


def _table_in(given: Any) -> Any:
    if isinstance(given, if_imported("datasets", "Dataset", ())):
        return given.with_format("arrow")[:]
    if not hasattr(given, "__arrow_c_stream__"):
        raise TypeError(
            "from_arrow takes a dataset of pyarrow or Hugging Face, or a table that has "
            "`__arrow_c_stream__`, as those of pyarrow, pandas, Polars and DuckDB do, "
            f"got {describe(given)}"
            + "; for a path, use Dataset" * isinstance(given, str | os.PathLike)
            + "; call its collect() first" * hasattr(given, "collect")
        )
    if isinstance(given, pa.Table):
        return given
    capsule = given.__arrow_c_stream__()  # its own library's errors stay as they are
    try:
        made = SimpleNamespace(__arrow_c_stream__=lambda requested_schema=None: capsule)
        reader = pa.RecordBatchReader.from_stream(made)
    except pa.ArrowException as error:
        raise footers.unsupported(error) from error
    return reader.read_all()
