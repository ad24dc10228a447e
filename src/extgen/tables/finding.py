"""The files that a path, a glob, a URI or a list of them stands for, in order."""

import errno
import fnmatch
import mimetypes
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow.fs as pafs

from extgen.runtime.interface import FormatError
from extgen.tables import commits, shards
from extgen.tables.commits import Ledger, Listed
from extgen.tables.layout import SUFFIXES
from extgen.tables.locations import Location, locate

_CODECS = ("br", "brotli", "gz", "gzip", "lz4", "snappy", "zst", "zstd")
_COMPRESSED = tuple(f"{suffix}.{codec}" for suffix in SUFFIXES for codec in _CODECS)
_WILDCARD = re.compile(r"[*?[]")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
Keys = dict[str, str | None]


class Found(NamedTuple):
    """A file, and the folder or the start of the glob that it was found in."""

    location: Location
    listed: Listed
    root: Location

    @property
    def keys(self) -> Keys:
        """Those of the folders on the way from the root, which are columns."""
        return _keys_in(self.location.parent.path.removeprefix(self.root.path))

    @property
    def given_keys(self) -> Keys:
        """Those of the root's own path, which only fill a field."""
        return _keys_in(self.root.path)


def _keys_in(path: str) -> Keys:
    pairs = (name.split("=", 1) for name in path.split("/") if _is_key(name))
    unquote = urllib.parse.unquote
    return {
        unquote(k): None if text == _NULL_KEY else unquote(text) for k, text in pairs
    }


def _is_key(name: str) -> bool:
    return "=" in name[1:] and not name.startswith(".")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) or name == "lost+found"


def files_of(source: Any, filesystem: Any) -> list[Found]:
    """The files of a dataset. A data file that would be left out is an error."""
    if isinstance(source, list | tuple | Iterator):
        sources = list(source)
        if not sources:
            raise ValueError("Dataset got an empty list of files")
        return [found for each in sources for found in files_of(each, filesystem)]
    given = locate(source, filesystem)
    kind = given.info().type
    if kind == pafs.FileType.Directory:
        return _in_dataset(given, given)
    if kind != pafs.FileType.NotFound:
        return [Found(given, Listed(), given.parent)]
    root = given
    while _WILDCARD.search(root.path) and not root.exists():
        root = root.parent
    pattern = given.path.removeprefix(root.path).strip("/").split("/")
    matches = _matching(root, pattern, root) if root != given and root.exists() else ()
    if found := list({each.location.path: each for each in matches}.values()):
        return found
    reason = os.strerror(errno.ENOENT) if root == given else "No data file matches"
    raise FileNotFoundError(errno.ENOENT, reason, given.path)


def _in_dataset(folder: Location, root: Location) -> list[Found]:
    others: list[Location] = []
    found = list(within(folder, root, others))
    for other in others:
        if stray := next(within(other, root), None):
            raise _left_out(folder, found, stray.location)
    if not found and (names := [n for n in folder.entries() if not _is_hidden(n)]):
        raise FormatError(
            f"cannot read {folder.path}: it has no .arrow or .parquet file, only others "
            f"such as {min(names)!r}; name the folder that holds the shards themselves"
        )
    return found


def _left_out(folder: Location, found: list[Found], stray: Location) -> FormatError:
    names: dict[str, list[str]] = {}
    for each in found:
        inner = each.location.parent.path.removeprefix(folder.path)
        names.setdefault(re.sub("=[^/]*", "=*", inner), []).append(each.location.name)
    globs = [f"{folder.path}{inner}/{_glob_for(own)}" for inner, own in names.items()]
    if not globs:
        rest = f"or {stray.parent.path!r} for that folder alone"
    else:
        rest = f"or {globs if globs[1:] else globs[0]!r} to leave it out"
    return FormatError(
        f"cannot read {folder.path}: {stray.path.removeprefix(folder.path)[1:]!r} lies "
        "in a folder that is not named key=value, so it may not belong; read "
        f"{folder.path + '/**'!r} for all the files, {rest}"
    )


def _glob_for(names: list[str]) -> str:
    starts = {re.split(r"[^a-zA-Z_-]", name)[0] for name in names}
    suffixes = {os.path.splitext(name)[1] for name in names}
    return "*".join(own.pop() if len(own) == 1 else "" for own in (starts, suffixes))


def within(
    folder: Location, root: Location, others: list[Location] | None = None
) -> Iterator[Found]:
    """A folder's files, at any depth. With `others`, folders without a key go there."""
    entries = folder.entries()
    if "_delta_log" in entries:
        raise FormatError(
            f"cannot read {folder.path}: it is a Delta table, whose files hold deleted "
            "rows too; give from_arrow the table that a reader of Delta makes of it"
        )
    for name in _folders_in(entries):
        if others is None or _is_key(name):
            yield from within(folder / name, root, others)
        else:
            others.append(folder / name)
    yield from _files_in(folder, entries, root)


def _matching(folder: Location, pattern: list[str], root: Location) -> Iterator[Found]:
    first, *rest = pattern
    if pattern in (["**"], ["**", "*"]):
        yield from within(folder, root)
        return
    entries = folder.entries()
    for name in _folders_in(entries, first):
        if first == "**":
            yield from _matching(folder / name, pattern, root)
        elif rest:
            yield from _matching(folder / name, rest, root)
        else:
            yield from _in_dataset(folder / name, root)
    if first == "**":
        yield from _matching(folder, rest, root)
    elif not rest:
        yield from _files_in(folder, entries, root, first)


def _named(names: Iterable[str], pattern: str) -> list[str]:
    """The names that match, in order. Only a pattern that starts as they do finds hidden ones."""
    found = [name for name in names if fnmatch.fnmatchcase(name, pattern)]
    shown = [n for n in found if not _is_hidden(n) or _is_hidden(pattern) or _is_key(n)]
    return sorted(shown, key=_in_order)


def _folders_in(entries: dict[str, bool], pattern: str = "*") -> list[str]:
    return _named([name for name, is_folder in entries.items() if is_folder], pattern)


def _files_in(
    folder: Location, entries: dict[str, bool], root: Location, pattern: str = "*"
) -> Iterator[Found]:
    names = [name for name, is_folder in entries.items() if not is_folder]
    if "dataset_info.json" in entries:  # Hugging Face's `map` puts its results here too
        names = [name for name in names if not name.startswith("cache-")]
    listed = {name: Listed() for name in names if not commits.SHARD.fullmatch(name)}
    listed |= Ledger(folder, names, shards.writer_of).shards()
    for name in _named(listed, pattern):
        if _is_data(folder / name):
            yield Found(folder / name, listed[name], root)


def _is_data(file: Location) -> bool:
    name = file.name.lower()
    if name.endswith(SUFFIXES + _COMPRESSED):
        return True
    if mimetypes.guess_type(name)[0] and not any(s in name for s in SUFFIXES):
        return False
    with file.open() as opened, file.requesting():
        if shards.format_of(opened.read(8)) is None:
            return False
    if "." in name:  # such as a backup, or a download that goes on
        raise FormatError(
            f"cannot read {file.parent.path}: {file.name!r} holds Arrow or Parquet data, "
            "but is not named so; rename it, move it, or leave it out with a glob"
        )
    return True


def _in_order(name: str) -> tuple[Any, ...]:
    """Puts part-2 before part-10; other tools' files first, and named parts next."""
    if (shard := commits.SHARD.fullmatch(name)) is None:
        return 0, _naturally(name), name
    stem = shard["part"] or shard["stem"]
    return 1 if shard["part"] else 2, _naturally(stem), stem, int(shard["number"])


def _naturally(name: str) -> list[Any]:
    parts: list[Any] = re.split(r"([0-9]+)", name)
    parts[1::2] = map(int, parts[1::2])
    return parts
