"""A writer's hidden shards: writing them, committing them, and recovering a stopped one's."""

import contextlib
import re
import secrets
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileType

from extgen.runtime.interface import FormatError
from extgen.tables import checksums, finding, footers, locks
from extgen.tables.agreement import require_agreement
from extgen.tables.commits import Commit, Ledger, Listed, Series
from extgen.tables.layout import WRITER_KEY
from extgen.tables.locations import locate

ROW_GROUP_BYTES = 1 << 21
"""Reading one row of a Parquet file decodes its whole group."""
_PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


def _shard_of(table: Any, series: Series) -> list[Any]:
    """The parts of its file."""
    sink = checksums.Draft(size := table.get_total_buffer_size(), series.token)
    # Unlike the schema's metadata, this is not passed on to tables that are made from it.
    metadata = {checksums.KEY: sink.blank, WRITER_KEY: series.token.encode()}
    if series.format == "parquet":
        groups = 1 + size // ROW_GROUP_BYTES
        with pq.ParquetWriter(sink, table.schema, write_page_checksum=True) as writer:
            writer.write_table(table, row_group_size=-(-len(table) // groups))
            writer.add_key_value_metadata(metadata)
    else:
        (batch,) = table.combine_chunks().to_batches()
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_batch(batch, custom_metadata=metadata)
    return sink.sealed()


def _models(ledger: Ledger) -> Iterator[Listed]:
    """The last shard to be committed has every column, and spares us a search."""
    for commit in sorted(ledger.latest.values(), reverse=True):
        if (last := commit.stop - 1) >= 0:
            name, hidden = commit.series.shard(last), commit.series.hidden(last)
            yield Listed(ledger.folder / name, commit, hidden)
    found = finding.matching(ledger.folder, "**", only="?*=*")
    yield from sorted(found, key=lambda f: f.commit.order if f.commit else 0)[::-1]


def _model_of(ledger: Ledger, stem: str, format: str | None) -> tuple[Any, str]:
    """The folder's schema, or None, and its format, but for this stem's shards."""
    folder = ledger.folder
    for each in _models(ledger):
        if each.location.path.startswith((folder / f"{stem}-").path):
            continue
        try:
            with footers.reading(each.location.path):
                footer = each.footer()
        except (FormatError, FileNotFoundError):  # lost, or being replaced
            continue
        theirs = footer.contents.format.removesuffix(" stream")
        if format not in (None, theirs):
            raise ValueError(
                f"{folder.path} holds {theirs} files, and a glob for those would miss rows "
                f"in {format} ones; pass format={theirs!r}, or use another folder"
            )
        return footer.schema, theirs
    return None, format or ("parquet" if folder.name.endswith(".parquet") else "arrow")


def _publish(ledger: Ledger, series: Series, count: int, schema: Any) -> Commit:
    """Commit, with the folder locked. Others may have written there since it was opened."""
    is_first = count and not ledger.committed(series)
    if is_first and (theirs := _model_of(ledger, *series[1:])[0]):
        require_agreement(schema, theirs)
    commit = ledger.commit(series, count)
    for other in [each for each in ledger.hidden if each.stem == series.stem]:
        if other != series and not ledger.is_alive(other.token):
            ledger.discard(other)  # an earlier try at the same part
    return commit


class Staging:
    """The shards of one writer."""

    def __init__(self, path: object, filesystem: Any, part: Any, format: Any) -> None:
        if part is not None and not (isinstance(part, str) and _PART.fullmatch(part)):
            raise ValueError(
                "a part's name goes in those of its files, so it is text of up to 100 ASCII "
                f"letters, digits and `_`, with `.` and `-` after the first; got {part!r}"
            )
        folder = self.folder = locate(path, filesystem)
        if folder.kind() != FileType.Directory:
            with folder.requesting() as system:
                system.create_dir(folder.path)
        with locks.locked(folder):
            (ledger := Ledger(folder)).tidy()
        token = secrets.token_hex(6)
        stem = f"part-{part}.shard" if part else f"part-{ledger.next_turn:06}-{token}"
        self.schema, format = _model_of(ledger, stem, format)
        """The folder's, and then that of this writer's last shard."""
        self.series, self.count, self.hidden_rows = Series(token, stem, format), 0, 0
        self._lease: contextlib.ExitStack | None = None
        self._last: Commit | None = None
        self._is_named, self._is_committing = part is not None, False

    def folders_schema(self) -> Any:
        """That of what others have committed by now; None if there is nothing."""
        return _model_of(Ledger(self.folder), self.series.stem, None)[0]

    def add(self, table: Any) -> None:
        """Write one more hidden shard. If this raises, it can be tried again."""
        parts = _shard_of(table, self.series)
        if self._lease is None:
            with locks.locked(self.folder):  # or it might be seen before it is held
                lease = contextlib.ExitStack()
                lease.enter_context(locks.leased(self.folder, self.series.token))
                self._lease = lease
        (self.folder / self.series.hidden(self.count)).write(*parts)
        self.count, self.schema = self.count + 1, table.schema
        self.hidden_rows += len(table)

    def commit(self) -> None:
        """Publish the hidden shards. If this raises, it can be tried again."""
        last, series, folder, names = self._last, self.series, self.folder, None
        if not self.hidden_rows and (last is not None or not self._is_named):
            return
        with locks.locked(folder):
            # Listing the folder each time would make a long job take quadratic time.
            if last is not None and not self._is_committing:
                known = [last.name, *map(series.hidden, range(last.stop, self.count))]
                names = [n for n in known if (folder / n).kind() == FileType.File]
            self._is_committing = True
            ledger = Ledger(folder, names)
            self._last = _publish(ledger, series, self.count, self.schema)
            self._is_committing, self.hidden_rows = False, 0
        self.give_up()

    def give_up(self) -> None:
        """Leave any hidden shards to `recover`, but finish a commit that has begun."""
        if self._is_committing:
            with contextlib.suppress(OSError), locks.locked(self.folder):
                if not (ledger := Ledger(self.folder)).uncommitted(self.series):
                    self.hidden_rows = 0
                ledger.finish(self.series.stem)
        if (lease := self._lease) is not None:
            self._lease = None
            lease.close()


def recover(path: object, filesystem: Any, discard: bool) -> int:
    """See `extgen.tables.recover`."""
    folder, rows, refusal = locate(path, filesystem), 0, None
    with locks.locked(folder):
        (ledger := Ledger(folder)).tidy()
        # Of several tries at one part, the one that got furthest comes first.
        for series in sorted(ledger.hidden, key=lambda s: (-len(ledger.hidden[s]), s)):
            try:
                if ledger.uncommitted(series) and not ledger.is_alive(series.token):
                    rows += _recovered(ledger, series, discard)
            except (TypeError, ValueError) as error:
                refusal = error
    if refusal is not None:
        refusal.add_note(
            "that writer's shards stay hidden, and those that could be are published; "
            "recover(folder, discard=True) deletes the rest"
        )
        raise refusal
    return rows


def _recovered(ledger: Ledger, series: Series, discard: bool) -> int:
    numbers, rows = ledger.uncommitted(series), 0
    for shard in [ledger.folder / series.hidden(number) for number in numbers]:
        with contextlib.suppress(*[FormatError] * discard), footers.reading(shard.path):
            rows += sum((footer := footers.Footer(shard)).contents.counts)
            if not discard:
                footer.check()
    is_written = ledger.visible[series.stem] or series.stem in ledger.latest
    if discard:
        ledger.discard(series)
    elif is_written and not ledger.committed(series):
        part = series.stem.removeprefix("part-").removesuffix(".shard")
        raise ValueError(
            f"a writer of the part {part!r} in {ledger.folder.path} stopped, and its rows "
            "would replace those that another committed"
        )
    else:
        _publish(ledger, series, numbers[-1] + 1, footer.schema)
    return rows
