"""A path on some file system, and the few things that datasets do there."""

import contextlib
import errno
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow.fs as pafs

from extgen.runtime.interface import describe
from extgen.storage.atomic_file import atomic_write, flush_folder

LOCAL = pafs.LocalFileSystem()
_SCHEME = re.compile(r"^[a-zA-Z][a-zA-Z0-9+.-]+://")


class Location(NamedTuple):
    """A file or a folder. Whatever fails here is an `OSError` that names it."""

    filesystem: Any
    path: str

    @property
    def is_local(self) -> bool:
        """Whether Python's own functions reach it."""
        return isinstance(self.filesystem, pafs.LocalFileSystem)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        """The folder that holds it."""
        return Location(self.filesystem, posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, posixpath.join(self.path, name))

    @contextlib.contextmanager
    def requesting(self) -> Iterator[Any]:
        """The file system. A failure gets the path, and a number, which damage lacks."""
        try:
            yield self.filesystem
        except Exception as error:  # fsspec passes on those of any client
            usual = errno.ENOENT if type(error) is FileNotFoundError else errno.EIO
            number = getattr(error, "errno", None)
            reason = os.strerror(number) if number else repr(error)
            raise OSError(number or usual, reason, self.path) from error

    def kind(self) -> Any:
        """Its `pyarrow.fs.FileType`."""
        with self.requesting() as system:
            return system.get_file_info(self.path).type

    def stamp(self) -> tuple[int, int | None]:
        """A file's size, and the time of its last change in nanoseconds, if known."""
        with self.requesting() as system:
            if (info := system.get_file_info(self.path)).type == pafs.FileType.NotFound:
                raise OSError(errno.ENOENT, "")
        return info.size, info.mtime_ns

    def entries(self) -> dict[str, bool]:
        """The names in the folder, and whether each is a folder."""
        if self.is_local:  # pyarrow leaves out a broken link, which is a lost shard
            return {entry.name: entry.is_dir() for entry in os.scandir(self.path)}
        with self.requesting() as system:
            infos = system.get_file_info(pafs.FileSelector(self.path))
        return {i.base_name: i.type == pafs.FileType.Directory for i in infos}

    def open(self) -> Any:
        """The file, for reading at any place."""
        with self.requesting() as system:
            return system.open_input_file(self.path)

    def write(self, *parts: Any) -> None:
        """Put the whole file on the disk, or else none of it."""
        new = atomic_write if self.is_local else self.filesystem.open_output_stream
        try:
            with self.requesting(), new(self.path) as file:
                for part in parts:
                    file.write(part)
        except BaseException:
            if parts:  # an empty file is always whole
                with contextlib.suppress(OSError):
                    self.delete()
            raise

    def move(self, target: "Location") -> None:
        """Replace the target. An object store copies, and then deletes."""
        with self.requesting() as system:
            system.move(self.path, target.path)

    def delete(self) -> None:
        """Remove the file, if it is there."""
        with contextlib.suppress(FileNotFoundError), self.requesting() as system:
            system.delete_file(self.path)

    def flush(self) -> None:
        """Put the folder's names on the disk."""
        if self.is_local:
            flush_folder(self.path)


def locate(path: object, filesystem: Any) -> Location:
    """Where a path or a URI leads, on pyarrow's or fsspec's file system if one is given."""
    if not isinstance(path, str | os.PathLike):
        fix = "; for a table, use from_arrow" * hasattr(path, "__arrow_c_stream__")
        raise TypeError(f"a dataset lies at a path or a URI, got {describe(path)}{fix}")
    text = os.fsdecode(path)
    if filesystem is None:
        is_uri = _SCHEME.match(text)
        filesystem, text = pafs.FileSystem.from_uri(text) if is_uri else (LOCAL, text)
    elif isinstance(filesystem, pafs.FileSystem):
        text = _SCHEME.sub("", text)
    elif hasattr(filesystem, "_strip_protocol"):
        text = filesystem._strip_protocol(text)
        filesystem = pafs.PyFileSystem(pafs.FSSpecHandler(filesystem))
    else:
        raise TypeError(f"filesystem must be pyarrow's or fsspec's, got {filesystem!r}")
    if isinstance(filesystem, pafs.LocalFileSystem):  # even one that would map files
        return Location(LOCAL, os.path.abspath(text).replace(os.sep, "/"))
    return Location(filesystem, text.rstrip("/"))
