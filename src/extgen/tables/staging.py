"""A writer's hidden shards: writing them, committing them, and recovering a stopped one's."""

import contextlib
import re
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

from extgen.runtime.interface import FormatError
from extgen.tables import commits, finding, shards
from extgen.tables.agreement import require_agreement
from extgen.tables.commits import Commit, Ledger, Series
from extgen.tables.leases import Lease
from extgen.tables.locations import Location, locate
from extgen.tables.shard_writing import shard_of

_PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")


def ledger_of(folder: Location, names: Iterable[str] | None = None) -> Ledger:
    """That of these names, or of all in the folder."""
    return Ledger(
        folder, folder.entries() if names is None else names, shards.writer_of
    )


class Model(NamedTuple):
    """What a folder's shards are like."""

    format: str
    schema: Any


def _model_of(folder: Location, stem: str) -> Model | None:
    """From the last shard to be committed, which has every column; but for this stem's."""
    found = [
        each
        for each in finding.within(folder, folder, [])
        if each.location.parent != folder
        or not each.location.name.startswith(f"{stem}-")
    ]
    found.sort(key=lambda each: each.listed.commit.order if each.listed.commit else 0)
    for each in reversed(found):
        # One may be lost, or being replaced. Reading the folder reports that.
        with contextlib.suppress(FormatError, FileNotFoundError), shards.reading(""):
            footer = shards.footer_of(each.location, each.listed)
            return Model(footer.contents.format.removesuffix(" stream"), footer.schema)
    return None


def _require_format(folder: Location, model: Model | None, format: str) -> None:
    if model is not None and model.format != format:
        raise ValueError(
            f"{folder.path} holds {model.format} files, and a glob for those would miss "
            f"rows in {format} ones; pass format={model.format!r}, or use another folder"
        )


def _publish(ledger: Ledger, series: Series, count: int, schema: Any) -> Commit:
    """Commit, with the folder locked. Others may have written there since it was opened."""
    if count and not ledger.committed(series):
        model = _model_of(ledger.folder, series.stem)
        _require_format(ledger.folder, model, series.format)
        if model is not None:
            require_agreement(schema, model.schema)
    commit = ledger.commit(series, count)
    for other in [each for each in ledger.hidden if each.stem == series.stem]:
        if other != series and not ledger.is_alive(other.token):
            ledger.discard(other)  # an earlier try at the same part
    return commit


class Staging:
    """The shards of one writer."""

    def __init__(
        self, folder: object, filesystem: Any, part: str | None, format: str | None
    ) -> None:
        if part is not None and not (isinstance(part, str) and _PART.fullmatch(part)):
            raise ValueError(
                "a part's name goes in those of its files, so it is text of up to 100 ASCII "
                f"letters, digits and `_`, with `.` and `-` after the first; got {part!r}"
            )
        self.folder, self._is_named = locate(folder, filesystem), part is not None
        self.folder.make_folder()
        token = secrets.token_hex(6)
        with self.folder.locked():
            (ledger := ledger_of(self.folder)).tidy()
        stem = f"part-{part}.shard" if part else f"part-{ledger.next_turn:06}-{token}"
        self.model = _model_of(self.folder, stem)
        format = format or (self.model.format if self.model else "arrow")
        _require_format(self.folder, self.model, format)
        self.series = Series(token, stem, format)
        self.count = self.hidden_rows = 0
        self._schema: Any = None
        self._lease: Lease | None = None
        self._last: Commit | None = None
        self._is_committing = False

    def late_model(self) -> Model | None:
        """Before the first shard: what others have made of a folder that was empty."""
        if self.count or self.model is not None:
            return None
        return _model_of(self.folder, self.series.stem)

    def add(self, table: Any) -> None:
        """Write one more hidden shard. If this raises, it can be tried again."""
        data = shard_of(table, self.series)
        if self._lease is None:
            with self.folder.locked():  # or it might be seen before it is held
                self._lease = Lease(self.folder, self.series.token)
        (self.folder / self.series.hidden(self.count)).write(data)
        self.count, self._schema = self.count + 1, table.schema
        self.hidden_rows += len(table)

    def commit(self) -> None:
        """Publish the hidden shards. If this raises, it can be tried again."""
        last, series, names = self._last, self.series, None
        if not self.hidden_rows and (last is not None or not self._is_named):
            return
        with self.folder.locked():
            # Listing the folder each time would make a long job take quadratic time.
            if last is not None and not self._is_committing:
                known = [last.name, *map(series.hidden, range(last.stop, self.count))]
                names = [name for name in known if (self.folder / name).exists()]
            self._is_committing = True
            ledger = ledger_of(self.folder, names)
            self._last = _publish(ledger, series, self.count, self._schema)
            self._is_committing, self.hidden_rows = False, 0
        self.release()

    def settle(self) -> None:
        """After an error in a commit that had begun to rename, finish it."""
        if self._is_committing:
            with self.folder.locked():
                (ledger := ledger_of(self.folder)).finish(self.series.stem)
            if not ledger.uncommitted(self.series):
                self.hidden_rows = 0

    def release(self) -> None:
        """Leave any hidden shards to `recover`."""
        if (lease := self._lease) is not None:
            self._lease = None
            lease.end()


def recover(path: object, filesystem: Any, discard: bool) -> int:
    """See `extgen.tables.recover`."""
    folder, rows, refusals = locate(path, filesystem), 0, []
    with folder.locked():
        (ledger := ledger_of(folder)).tidy()
        stopped = [each for each in ledger.hidden if not ledger.is_alive(each.token)]
        # Of several tries at one part, the one that got furthest.
        for series in sorted(stopped, key=lambda s: (-len(ledger.hidden[s]), s)):
            try:
                rows += _recovered(ledger, series, discard)
            except ValueError as error:
                refusals.append(error)
    if refusals:
        refusals[0].add_note(
            f"the shards of {len(refusals)} of the stopped writers stay hidden, and the "
            "rest are published; recover(folder, discard=True) deletes those that stay"
        )
        raise refusals[0]
    return rows


def _recovered(ledger: Ledger, series: Series, discard: bool) -> int:
    numbers, rows, schema = ledger.uncommitted(series), 0, None
    for number in numbers:
        shard = ledger.folder / series.hidden(number)
        ignored = (FormatError,) if discard else ()
        with contextlib.suppress(*ignored), shards.reading(shard.path):
            footer = shards.Footer(shard)
            rows, schema = rows + sum(footer.contents.counts), footer.schema
            if not discard:
                shards.verify(footer)
    if discard:
        ledger.discard(series)
    elif numbers:
        is_written = ledger.visible.get(series.stem) or series.stem in ledger.latest
        if is_written and not ledger.committed(series):
            name = commits.SHARD.fullmatch(series.shard(0))
            raise ValueError(
                f"a writer of the part {name and name['part']!r} in {ledger.folder.path} "
                "stopped, and its rows would replace those that another committed"
            )
        _publish(ledger, series, numbers[-1] + 1, schema)
    return rows
