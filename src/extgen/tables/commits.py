"""Which of a folder's shards are committed, from the names of its files.

A writer's shards start with hidden names. To commit, it makes an empty file whose name
says which shards it has, and then renames them. The first rename is the commit: before
it no reader sees a new row, and after it we read them all, under either name.
"""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from extgen.runtime.interface import FormatError
from extgen.tables import locks
from extgen.tables.footers import Footer, reading
from extgen.tables.locations import Location

_STEM = r"(?P<stem>part-(?:(?P<part>.+)\.shard|(?P<turn>\d{6,})-[0-9a-f]{12}))"
_END = r"\.(?P<format>arrow|parquet)"
_TOKEN = r"\.(?P<token>[0-9a-f]{12})\."
SHARD = re.compile(rf"{_STEM}-(?P<number>\d{{6,9}}){_END}")
_HIDDEN = re.compile(rf"{_TOKEN}(?P<shard>{SHARD.pattern})\.hidden")
_COMMIT = re.compile(
    rf"{_TOKEN}{_STEM}{_END}\.(?P<start>\d+)-(?P<stop>\d+)\.(?P<order>\d+)\.commit"
)
_UNFINISHED = re.compile(rf"\.?{_TOKEN}.*\.(tmp|writing)")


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
    """A file, and what its folder's names say of it."""

    location: Location
    commit: Commit | None = None
    hidden: str | None = None
    """Its other name, if a commit has not got as far as renaming it."""

    def footer(self) -> Footer:
        """That of the file. It is refused unless it is the one that was committed."""
        location, commit, hidden = self
        if hidden is not None:
            with contextlib.suppress(FileNotFoundError):  # it has been renamed since
                return Footer(location.parent / hidden)
        try:
            footer = Footer(location)
            if commit is None or footer.writer == commit.series.token:
                return footer
            reason = (
                "it is not the shard that its writer committed. If its part was being "
                "replaced, open the dataset again; or else"
            )
        except FileNotFoundError:
            if SHARD.fullmatch(location.name) is None:
                raise
            reason = "it is missing from what was committed;"
        fix = "restore it, write its part again, or give Dataset a list of the other files"
        if commit is not None:
            fix += f". To give up all that writer's shards, delete {commit.name} too"
        raise FormatError(f"{reason} {fix}")


def _writer_of(shard: Location) -> str | None:
    with contextlib.suppress(FormatError, FileNotFoundError), reading(shard.path):
        return Footer(shard).writer
    return None


class Ledger:
    """What these names in a folder say, or all its names."""

    def __init__(self, folder: Location, names: Iterable[str] | None = None) -> None:
        self.folder = folder
        self.visible: dict[str, dict[str, int]] = defaultdict(dict)
        """For each stem, its shards' names and numbers."""
        self.hidden: dict[Series, set[int]] = defaultdict(set)
        self.commits: dict[str, list[Commit]] = defaultdict(list)
        self._unfinished: dict[str, list[str]] = defaultdict(list)
        """For each token, its lease and what a kill left half written."""
        self.next_turn = 0
        """Orders the writers that have no name, without a clock."""
        for name in folder.entries() if names is None else names:
            if found := SHARD.fullmatch(name):
                self.visible[found["stem"]][name] = int(found["number"])
            elif found := _HIDDEN.fullmatch(name):
                series = Series(*found.group(*Series._fields))
                self.hidden[series].add(int(found["number"]))
            elif found := _COMMIT.fullmatch(name):
                series = Series(*found.group(*Series._fields))
                order, stop, start = map(int, found.group("order", "stop", "start"))
                self.commits[series.stem].append(Commit(order, series, stop, start))
            elif left := _UNFINISHED.fullmatch(name):
                self._unfinished[left["token"]].append(name)
            if found and found["turn"]:
                self.next_turn = max(self.next_turn, int(found["turn"]) + 1)
        self.latest: dict[str, Commit] = {}
        """For each stem, the commit that counts."""
        for commit in sorted(itertools.chain(*self.commits.values())):
            series, first = commit.series, commit.series.shard(commit.start)
            # An object store renames by copying, so it may hold both for a while.
            if commit.start not in self.hidden[series] or (
                first in self.visible[series.stem]
                and _writer_of(folder / first) == series.token
            ):
                self.latest[series.stem] = commit

    def shards(self) -> Iterator[Listed]:
        """All that writers have committed, whether or not they are still there."""
        for stem, visible in self.visible.items():
            if visible and stem not in self.latest:  # of format 1, or copied without it
                last = max(visible, key=visible.__getitem__)
                gaps = set(range(visible[last])) - set(visible.values())
                series = Series("", stem, last.rpartition(".")[2])
                for name in [*visible, *map(series.shard, gaps)]:
                    yield Listed(self.folder / name)
        for stem, commit in self.latest.items():
            series = commit.series
            if min(self.commits[stem]).series == series:  # or else it has replaced them
                yield from (Listed(each, commit) for each in self._surplus(commit))
            for number in range(commit.stop):
                is_hidden = number in self.hidden[series]
                hidden = series.hidden(number) if is_hidden else None
                yield Listed(self.folder / series.shard(number), commit, hidden)

    def _surplus(self, commit: Commit) -> list[Location]:
        """The shards that have its stem, and are not of it."""
        return [
            self.folder / name
            for name, number in self.visible[commit.series.stem].items()
            if number >= commit.stop or name != commit.series.shard(number)
        ]

    def committed(self, series: Series) -> int:
        """How many of its shards count."""
        commit = self.latest.get(series.stem)
        return commit.stop if commit and commit.series == series else 0

    def uncommitted(self, series: Series) -> list[int]:
        """The numbers of its other shards."""
        return sorted(n for n in self.hidden[series] if n >= self.committed(series))

    def is_alive(self, token: str) -> bool:
        """Whether this writer may still commit."""
        leases = [n for n in self._unfinished.get(token, ()) if n.endswith(".writing")]
        return any(locks.is_held(self.folder / name) for name in leases)

    def commit(self, series: Series, stop: int) -> Commit:
        """Make the series, up to this shard, all that its stem has."""
        self.finish(stem := series.stem)
        start, last = self.committed(series), self.latest.get(stem)
        if last is not None and last.series == series and start == stop:
            return last
        if self.uncommitted(series) != list(range(start, stop)):
            raise FileNotFoundError(
                f"cannot commit {stem} in {self.folder.path}: its earlier shards were "
                "deleted, or another writer has replaced the part; write it again"
            )
        orders = [each.order for own in self.commits.values() for each in own]
        order = 1 + max(orders, default=0)
        commit = Commit(last.order if last and start else order, series, stop, start)
        (self.folder / commit.name).write()
        self.latest[stem] = commit
        self.finish(stem, is_replacing=not start)
        return commit

    def finish(self, stem: str, *, is_replacing: bool = False) -> None:
        """Bring what other tools see in line with the stem's latest commit."""
        if (commit := self.latest.get(stem)) is None:
            return
        series, folder, own = commit.series, self.folder, self.commits[stem]
        older = [each for each in own if each < commit]
        renamed = sorted(n for n in self.hidden[series] if n < commit.stop)
        for number in renamed:
            (folder / series.hidden(number)).move(folder / series.shard(number))
            self.hidden[series].remove(number)
            self.visible[stem][series.shard(number)] = number
        if renamed or older:
            folder.flush()
        if is_replacing or any(each.series != series for each in older):
            for shard in self._surplus(commit):
                shard.delete()
        for each in older:
            (folder / each.name).delete()
            own.remove(each)

    def discard(self, series: Series) -> None:
        """Delete the shards that a stopped writer did not commit."""
        self.finish(series.stem)
        # First, since without its hidden shards a commit would seem to have been made.
        for commit in self.commits[series.stem]:
            if commit.series == series and commit != self.latest.get(series.stem):
                (self.folder / commit.name).delete()
        for number in sorted(self.hidden.pop(series, ()), reverse=True):
            (self.folder / series.hidden(number)).delete()

    def tidy(self) -> None:
        """Finish the commits of writers that were killed, and clear their litter."""
        for stem, commit in self.latest.items():
            if not self.is_alive(commit.series.token):
                with contextlib.suppress(FileNotFoundError):  # another is doing it
                    self.finish(stem)
        for token in [t for t in self._unfinished if not self.is_alive(t)]:
            for name in self._unfinished.pop(token):
                locks.remove(self.folder / name)
