"""Which of a folder's shards are committed, from the names of its files alone.

A writer's shards start with hidden names. To commit, it makes an empty file whose name
says which shards it has, and then renames them. The first rename is the commit: before
it no reader sees a new row, and after it we read them all, under either name.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from extgen.tables import leases
from extgen.tables.locations import Location

WRITER_KEY = b"extgen.writer"
_STEM = r"(?P<stem>part-(?:(?P<part>.+)\.shard|(?P<turn>\d{6,})-[0-9a-f]{12}))"
_END = r"\.(?P<format>arrow|parquet)"
_TOKEN = r"\.(?P<token>[0-9a-f]{12})\."
SHARD = re.compile(rf"{_STEM}-(?P<number>\d{{6,9}}){_END}")
_HIDDEN = re.compile(rf"{_TOKEN}(?P<shard>{SHARD.pattern})\.hidden")
_COMMIT = re.compile(
    rf"{_TOKEN}{_STEM}{_END}\.(?P<start>\d+)-(?P<stop>\d+)\.(?P<order>\d+)\.commit"
)
_UNFINISHED = re.compile(rf"\.?{_TOKEN}.*(\.tmp|\{leases.SUFFIX})")


class Series(NamedTuple):
    """The shards of one writer. Those of one named part all have one stem."""

    token: str
    stem: str
    format: str

    def shard(self, number: int) -> str:
        """The name of a shard."""
        return f"{self.stem}-{number:06}.{self.format}"

    def hidden(self, number: int) -> str:
        """Its name until it is committed, which no tool's glob for shards matches."""
        return f".{self.token}.{self.shard(number)}.hidden"


class Commit(NamedTuple):
    """A series has `stop` shards, of which those from `start` on are new."""

    order: int
    """Rises with each writer that commits to the folder."""
    series: Series
    stop: int
    start: int

    @property
    def name(self) -> str:
        """That of its file."""
        token, stem, format = self.series
        return f".{token}.{stem}.{format}.{self.start}-{self.stop}.{self.order}.commit"


class Listed(NamedTuple):
    """What a folder's names say of one file."""

    is_ours: bool = False
    """Whether a `Writer` made it, so that it must exist."""
    commit: Commit | None = None
    hidden: str | None = None
    """Its other name, if a commit has not got as far as renaming it."""


class Ledger:
    """What these names in a folder say. `writer_of` reads the token in a shard."""

    def __init__(
        self,
        folder: Location,
        names: Iterable[str],
        writer_of: Callable[[Location], str | None],
    ) -> None:
        self.folder = folder
        self.visible: dict[str, dict[str, int]] = {}
        """For each stem, its shards' names and numbers."""
        self.hidden: dict[Series, set[int]] = {}
        self.next_turn = 0
        """Orders the writers that have no name, without a clock."""
        self._commits: dict[str, list[Commit]] = {}
        self._unfinished: dict[str, list[str]] = {}
        """For each token, its lease and what a kill left half written."""
        for name in names:
            self._enter(name)
        self.latest: dict[str, Commit] = {}
        """For each stem, the commit that counts."""
        for stem, commits in self._commits.items():
            for commit in sorted(commits):
                series, first = commit.series, commit.series.shard(commit.start)
                # An object store renames by copying, so it may hold both for a while.
                if commit.start not in self.hidden.get(series, ()) or (
                    first in self.visible.get(stem, ())
                    and writer_of(folder / first) == series.token
                ):
                    self.latest[stem] = commit

    def _enter(self, name: str) -> None:
        if found := SHARD.fullmatch(name):
            self.visible.setdefault(found["stem"], {})[name] = int(found["number"])
        elif found := _COMMIT.fullmatch(name):
            order, stop, start = map(int, found.group("order", "stop", "start"))
            series = Series(*found.group("token", "stem", "format"))
            commit = Commit(order, series, stop, start)
            self._commits.setdefault(series.stem, []).append(commit)
        elif found := _HIDDEN.fullmatch(name):
            series = Series(*found.group("token", "stem", "format"))
            self.hidden.setdefault(series, set()).add(int(found["number"]))
        elif left := _UNFINISHED.fullmatch(name):
            self._unfinished.setdefault(left["token"], []).append(name)
        if found and found["turn"]:
            self.next_turn = max(self.next_turn, int(found["turn"]) + 1)

    def shards(self) -> Iterator[tuple[str, Listed]]:
        """All that writers have committed, whether or not they are still there."""
        for stem in self.visible.keys() | self.latest.keys():
            visible, commit = self.visible.get(stem, {}), self.latest.get(stem)
            if commit is None:  # of format 1, or copied without it: a gap still shows
                last = max(visible, key=visible.__getitem__)
                series = Series("", stem, last.rpartition(".")[2])
                gaps = set(range(visible[last])) - set(visible.values())
                names = [*visible, *map(series.shard, gaps)]
                yield from ((name, Listed(True)) for name in names)
                continue
            series, hidden = commit.series, self.hidden.get(commit.series, ())
            for number in range(commit.stop):
                other = series.hidden(number) if number in hidden else None
                yield series.shard(number), Listed(True, commit, other)
            if min(self._commits[stem]).series == series:  # or it has replaced them
                yield from (
                    (name, Listed(True, commit)) for name in self._surplus(commit)
                )

    def _surplus(self, commit: Commit) -> set[str]:
        """The shards that have its stem, and are not of it."""
        visible = self.visible.get(commit.series.stem, {})
        ours = commit.series.shard
        return {s for s, n in visible.items() if n >= commit.stop or s != ours(n)}

    def committed(self, series: Series) -> int:
        """How many of its shards count."""
        commit = self.latest.get(series.stem)
        return commit.stop if commit and commit.series == series else 0

    def uncommitted(self, series: Series) -> list[int]:
        """The numbers of its other shards."""
        count = self.committed(series)
        return sorted(n for n in self.hidden.get(series, ()) if n >= count)

    def is_alive(self, token: str) -> bool:
        """Whether this writer may still commit its hidden shards."""
        names = self._unfinished.get(token, ())
        held = (self.folder / name for name in names if name.endswith(leases.SUFFIX))
        return any(map(leases.is_held, held))

    def commit(self, series: Series, stop: int) -> Commit:
        """Make the series, up to this shard, all that its stem has."""
        self.finish(series.stem)
        start, last = self.committed(series), self.latest.get(series.stem)
        if last is not None and last.series == series and start == stop:
            return last
        if self.uncommitted(series) != list(range(start, stop)):
            raise FileNotFoundError(
                f"cannot commit {series.stem} in {self.folder.path}: its earlier shards "
                "were deleted, or another writer has replaced the part; write it again"
            )
        orders = (each.order for own in self._commits.values() for each in own)
        order = last.order if last and start else max(orders, default=0) + 1
        commit = Commit(order, series, stop, start)
        (self.folder / commit.name).write(b"")
        self._commits.setdefault(series.stem, []).append(commit)
        self.latest[series.stem] = commit
        self.finish(series.stem, is_replacing=not start)
        return commit

    def finish(self, stem: str, *, is_replacing: bool = False) -> None:
        """Bring what other tools see in line with the stem's latest commit."""
        if (commit := self.latest.get(stem)) is None:
            return
        series, folder = commit.series, self.folder
        hidden = self.hidden.get(series, set())
        older = [each for each in self._commits[stem] if each < commit]
        renamed = sorted(number for number in hidden if number < commit.stop)
        for number in renamed:
            (folder / series.hidden(number)).move(folder / series.shard(number))
            hidden.remove(number)
        if renamed or older:
            folder.flush()
        if is_replacing or any(each.series != series for each in older):
            for name in self._surplus(commit):
                (folder / name).delete()
                del self.visible[stem][name]
        self._forget(older)

    def _forget(self, commits: list[Commit]) -> None:
        for commit in commits:
            (self.folder / commit.name).delete()
            self._commits[commit.series.stem].remove(commit)

    def discard(self, series: Series) -> None:
        """Delete the shards that a stopped writer did not commit."""
        self.finish(series.stem)
        last, commits = self.latest.get(series.stem), self._commits.get(series.stem, [])
        # First, since without its hidden shards a commit would seem to have been made.
        self._forget(
            [each for each in commits if each.series == series and each != last]
        )
        for number in sorted(self.hidden.pop(series, ()), reverse=True):
            (self.folder / series.hidden(number)).delete()

    def tidy(self) -> None:
        """Finish the commits of writers that were killed, and clear their litter."""
        living = set(filter(self.is_alive, self._unfinished))
        for stem, commit in self.latest.items():
            if commit.series.token not in living:
                with contextlib.suppress(FileNotFoundError):  # another is doing it
                    self.finish(stem)
        for token in self._unfinished.keys() - living:
            for name in self._unfinished.pop(token):
                leases.remove(self.folder / name)
