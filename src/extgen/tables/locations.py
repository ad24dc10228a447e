"""A path on some file system, and the few things that datasets do there."""

import contextlib
import errno
import os
import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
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
    def requesting(self) -> Iterator[None]:
        """Give a failure the path, and a number, by which it is told from damage."""
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            usual = errno.ENOENT if type(error) is FileNotFoundError else errno.EIO
            number = getattr(error, "errno", None)
            reason = os.strerror(number) if number else str(error)
            raise OSError(number or usual, reason, self.path) from error

    def info(self) -> Any:
        """Its `pyarrow.fs.FileInfo`, whether or not it exists."""
        with self.requesting():
            return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        """Whether there is anything here."""
        return bool(self.info().type != pafs.FileType.NotFound)

    def entries(self) -> dict[str, bool]:
        """The names in the folder, and whether each is a folder."""
        if self.is_local:  # pyarrow leaves out a broken link, which is a lost shard
            with os.scandir(self.path) as found:
                return {entry.name: entry.is_dir() for entry in found}
        with self.requesting():
            infos = self.filesystem.get_file_info(pafs.FileSelector(self.path))
        return {i.base_name: i.type == pafs.FileType.Directory for i in infos}

    def open(self) -> Any:
        """The file, for reading at any place."""
        with self.requesting():
            return self.filesystem.open_input_file(self.path)

    def write(self, data: Any) -> None:
        """Put the whole file on the disk, or else none of it."""
        if self.is_local:
            with atomic_write(self.path) as file:
                file.write(data)
            return
        try:
            with (
                self.requesting(),
                self.filesystem.open_output_stream(self.path, compression=None) as file,
            ):
                file.write(data)
        except BaseException:
            if len(data):  # an empty file is always whole
                with contextlib.suppress(OSError):
                    self.delete()
            raise

    def move(self, target: "Location") -> None:
        """Replace the target. An object store copies, and then deletes."""
        with self.requesting():
            self.filesystem.move(self.path, target.path)

    def delete(self) -> None:
        """Remove the file, if it is there."""
        with contextlib.suppress(FileNotFoundError), self.requesting():
            self.filesystem.delete_file(self.path)

    def make_folder(self) -> None:
        """Make the folder and its parents, unless they exist."""
        if self.info().type != pafs.FileType.Directory:
            with self.requesting():
                self.filesystem.create_dir(self.path)

    def flush(self) -> None:
        """Put the folder's names on the disk."""
        if self.is_local:
            flush_folder(self.path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep the machine's other writers out of a local folder."""
        if not self.is_local or sys.platform == "win32":
            yield
            return
        import fcntl

        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some mounts have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            with contextlib.suppress(OSError):  # a forked child shares the descriptor
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def locate(path: object, filesystem: Any) -> Location:
    """Where a path or a URI leads, on pyarrow's or fsspec's file system if one is given."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"a dataset's place is a path or a URI, got {describe(path)}"
            + "; for a table in memory, use from_arrow"
            * hasattr(path, "__arrow_c_stream__")
        )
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
        raise TypeError(
            f"filesystem must be pyarrow's or fsspec's, got {describe(filesystem)}"
        )
    if isinstance(filesystem, pafs.LocalFileSystem):
        return Location(LOCAL, os.path.abspath(text).replace(os.sep, "/"))
    return Location(filesystem, text.rstrip("/"))
