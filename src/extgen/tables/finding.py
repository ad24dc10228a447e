"""The files that a path, a glob, a URI or a list of them stands for, in order."""

import errno
import fnmatch
import mimetypes
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from pyarrow.fs import FileType

from extgen.runtime.interface import FormatError
from extgen.tables import footers
from extgen.tables.commits import SHARD, Ledger, Listed
from extgen.tables.layout import SUFFIXES
from extgen.tables.locations import Location, locate

_CODECS = ("", ".br", ".brotli", ".gz", ".gzip", ".lz4", ".snappy", ".zst", ".zstd")
_ENDINGS = tuple(suffix + codec for suffix in SUFFIXES for codec in _CODECS)
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
Found = tuple[Listed, Location]
"""A file, and the folder or the start of the glob that it was found in."""


def keys_in(path: str) -> dict[str, Any]:
    """Those of its `key=value` folders."""
    pairs = (name.split("=", 1) for name in path.split("/") if "=" in name[1:])
    return {unquote(k): None if v == _NULL_KEY else unquote(v) for k, v in pairs}


def files_of(source: Any, filesystem: Any) -> list[Found]:
    """The files of a dataset. A data file that would be left out is an error."""
    if isinstance(source, list | tuple | Iterator):
        if not (sources := list(source)):
            raise ValueError("Dataset got an empty list of files")
        return [found for each in sources for found in files_of(each, filesystem)]
    root = given = locate(source, filesystem)
    while (kind := root.kind()) == FileType.NotFound and re.search(r"[*?[]", root.path):
        root = root.parent
    if kind == FileType.File and root == given:
        return [(Listed(given), given.parent)]
    if kind == FileType.Directory:
        pattern = given.path.removeprefix(root.path).strip("/").split("/")
        files = _in_dataset(root) if root == given else [*matching(root, *pattern)]
        if files or root == given:
            distinct = {each.location.path: each for each in files}
            return [(each, root) for each in distinct.values()]
    reason = os.strerror(errno.ENOENT) if root == given else "No data file matches"
    raise FileNotFoundError(errno.ENOENT, reason, given.path)


def _in_dataset(folder: Location) -> list[Listed]:
    found, globs, stray = list(matching(folder, "**")), dict[str, list[str]](), None
    for location, _, _ in found:
        inner = location.parent.path.removeprefix(folder.path)
        if all(keys_in(name) for name in inner.split("/") if name):
            start = folder.path + re.sub("=[^/]*", "=*", inner)
            globs.setdefault(start, []).append(location.name)
        else:
            stray = location
    if stray is not None:
        rest = [f"{start}/{_glob_for(names)}" for start, names in globs.items()]
        fix = "to leave it out" if rest else "for that folder alone"
        raise FormatError(
            f"cannot read {folder.path}: {stray.path.removeprefix(folder.path)[1:]!r} lies "
            "in a folder that is not named key=value, so it may not belong; read "
            f"{folder.path + '/**'!r} for all the files, or "
            f"{rest if rest[1:] else [*rest, stray.parent.path][0]!r} {fix}"
        )
    if not found and (names := [n for n in folder.entries() if _matches(n, "*")]):
        raise FormatError(
            f"cannot read {folder.path}: it has no .arrow or .parquet file, only others "
            f"such as {min(names)!r}; name the folder that holds the shards themselves"
        )
    return found


def _glob_for(names: list[str]) -> str:
    starts = {re.split(r"[^a-zA-Z_-]", name)[0] for name in names}
    suffixes = {os.path.splitext(name)[1] for name in names}
    return "*".join(own.pop() if len(own) == 1 else "" for own in (starts, suffixes))


def matching(
    folder: Location, first: str, *rest: str, only: str = "*"
) -> Iterator[Listed]:
    """The data files that a glob's steps lead to. Folders must match `only` too."""
    if "_delta_log" in (entries := folder.entries()):
        raise FormatError(
            f"cannot read {folder.path}: it is a Delta table, whose files hold deleted "
            "rows too; give from_arrow the table that a reader of Delta makes of it"
        )
    rest = () if (first, *rest) == ("**", "*") else rest
    deeper = (first, *rest) if first == "**" else rest
    for name in sorted(filter(entries.get, entries), key=_in_order):
        if _matches(name, first) and fnmatch.fnmatchcase(name, only):
            if deeper:
                yield from matching(folder / name, *deeper, only=only)
            else:
                yield from _in_dataset(folder / name)
    if first == "**" and rest:
        yield from matching(folder, *rest)
    elif not rest:
        names = [name for name, is_folder in entries.items() if not is_folder]
        if "dataset_info.json" in names:  # Hugging Face's `map` puts its results here
            names = [name for name in names if not name.startswith("cache-")]
        files = {n: Listed(folder / n) for n in names if not SHARD.fullmatch(n)}
        files |= {f.location.name: f for f in Ledger(folder, names).shards()}
        for name in sorted(files, key=_in_order):
            if _matches(name, first) and _is_data(files[name].location):
                yield files[name]


def _matches(name: str, pattern: str) -> bool:
    """A hidden name needs a pattern that starts as it does."""
    is_hidden = name[0] == "." or (name[0] == "_" and "=" not in name)
    if (is_hidden or name == "lost+found") and pattern[0] != name[0]:
        return False
    return fnmatch.fnmatchcase(name, pattern)


def _is_data(file: Location) -> bool:
    if (name := file.name.lower()).endswith(_ENDINGS):
        return True
    if mimetypes.guess_type(name)[0] and not any(s in name for s in SUFFIXES):
        return False
    try:
        with file.open() as opened, file.requesting():
            is_data: bool = opened.read(8).startswith(footers.MARKS)
    except FileNotFoundError:  # a link such as `latest`, whose target is gone
        return False
    if is_data and "." in name:  # such as a backup, or a download that goes on
        raise FormatError(
            f"cannot read {file.parent.path}: {file.name!r} holds Arrow or Parquet data, "
            "but is not named so; rename it, move it, or leave it out with a glob"
        )
    return is_data


def _in_order(name: str) -> tuple[Any, ...]:
    """Puts part-2 before part-10; other tools' files first, and named parts next."""
    kind, number = 0, 0
    if shard := SHARD.fullmatch(name):
        kind, number = 1 if shard["part"] else 2, int(shard["number"])
        name = shard["part"] or shard["stem"]
    parts: list[Any] = re.split(r"([0-9]+)", name)
    parts[1::2] = map(int, parts[1::2])
    return kind, parts, name, number
