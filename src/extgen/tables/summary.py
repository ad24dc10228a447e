"""What a dataset holds, from its footers alone and without its class."""

import contextlib
from typing import NamedTuple

import pyarrow.fs as pafs

from extgen.runtime.interface import FormatError
from extgen.tables import finding, layout, shards
from extgen.tables.descriptions import type_text
from extgen.tables.locations import locate
from extgen.tables.staging import ledger_of


class Shard(NamedTuple):
    """One file."""

    name: str
    format: str
    rows: int
    size: int
    class_name: str | None
    columns: dict[tuple[str, str], int]
    """The bytes of each column, by its name and its type."""


def shards_of(path: str) -> list[Shard]:
    """Each file that a `Dataset` would read."""
    found = []
    for each in finding.files_of(path, None):
        with shards.reading(each.location.path):
            footer = shards.footer_of(each.location, each.listed)
            name = each.location.path.removeprefix(each.root.path).lstrip("/")
            found.append(_shard(name, footer))
    return found


def hidden_shards_of(path: str) -> list[tuple[Shard, bool]]:
    """Those of a folder that are not committed, and whether each one's writer is alive."""
    if (folder := locate(path, None)).info().type != pafs.FileType.Directory:
        return []
    ledger, found = ledger_of(folder), []
    for series in sorted(ledger.hidden, key=lambda each: each.stem):
        is_alive = ledger.is_alive(series.token)
        for name in map(series.hidden, ledger.uncommitted(series)):
            try:
                with contextlib.suppress(FileNotFoundError), shards.reading(name):
                    found.append((_shard(name, shards.Footer(folder / name)), is_alive))
            except FormatError:
                size = (folder / name).info().size
                found.append((Shard(name, "damaged", 0, size, None, {}), is_alive))
    return found


def _shard(name: str, footer: shards.Footer) -> Shard:
    contents, note = footer.contents, layout.note_in(footer.schema.metadata)
    with footer.opened() as file:
        sizes = [contents.column_bytes(file, n) for n in range(len(contents.counts))]
    columns = {
        (field.name, type_text(field.type, note.part(field.name))): sum(
            s[n] for s in sizes
        )
        for n, field in enumerate(footer.schema)
        if field.name != layout.SHAPES
    }
    rows = sum(contents.counts)
    return Shard(name, contents.format, rows, footer.size, note.name, columns)
