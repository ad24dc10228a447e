"""What a dataset holds, from its footers alone and without its class."""

from typing import NamedTuple

from pyarrow.fs import FileType

from extgen.runtime.interface import FormatError
from extgen.tables import finding, footers, layout
from extgen.tables.column import type_text
from extgen.tables.commits import Ledger, Listed
from extgen.tables.locations import Location, locate

_RUNNING = "hidden shards of a running writer"
_STOPPED = "hidden shards of a stopped writer (see extgen.tables.recover)"


class Shard(NamedTuple):
    """One file."""

    name: str
    format: str
    rows: int
    size: int
    class_name: str | None
    columns: dict[tuple[str, str], int]
    """The bytes of each column, by its name and its type; 0 if they are not known."""


def shards_of(path: str) -> dict[str, list[Shard]]:
    """By title, the files that a `Dataset` would read, and a folder's uncommitted ones."""
    shown = [_shard(listed, root) for listed, root in finding.files_of(path, None)]
    found = {"shards": shown, _RUNNING: [], _STOPPED: []}
    if (folder := locate(path, None)).kind() == FileType.Directory:
        for series in sorted((ledger := Ledger(folder)).hidden):
            own = found[_RUNNING if ledger.is_alive(series.token) else _STOPPED]
            for name in map(series.hidden, ledger.uncommitted(series)):
                try:
                    own.append(_shard(Listed(folder / name), folder))
                except FileNotFoundError:  # it was committed since
                    continue
                except FormatError:
                    size = (folder / name).stamp()[0]
                    own.append(Shard(name, "damaged", 0, size, None, {}))
    return found


def _shard(listed: Listed, root: Location) -> Shard:
    with footers.reading(path := listed.location.path):
        contents = (footer := listed.footer()).contents
        note = layout.note_in(footer.schema.metadata)
    columns = {
        (f.name, type_text(f.type, note.part(f.name))): sum(contents.sizes(f.name))
        for f in footer.schema
        if f.name != layout.SHAPES
    }
    name, rows = path.removeprefix(root.path).lstrip("/"), sum(contents.counts)
    return Shard(name, contents.format, rows, footer.size, note.name, columns)
