"""Writing a file so that a reader, or a crash, finds it old or new but never partial."""

import errno
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from extgen.storage.partial_files import is_named, partial_file

_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/\d+(/task/\d+)?/fd")
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_IN_USE = (5, 32, 1224)  # Windows' codes for a file that is open or mapped
_PAUSES = (0.02, 0.05, 0.1, 0.3, 0.5)  # in seconds; a virus scanner lets go by then


@contextmanager
def atomic_write(
    path: str | os.PathLike[str], *, even_if_read_only: bool = False
) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` when the block ends without an error.

    A path that `open` would refuse is refused. An existing file keeps its permissions
    and its owner, and a symlink its place: the file that it points to is replaced.
    """
    name = os.fspath(path)
    try:
        old = os.stat(name)
    except (FileNotFoundError, NotADirectoryError):
        old = None
    target = _file_behind(name) if old is None or stat.S_ISREG(old.st_mode) else None
    if target is None:
        # A pipe, a device or a descriptor must not be replaced. `open` refuses the rest.
        with open(name, "wb") as stream:
            yield stream
        return
    if old is not None and not even_if_read_only:
        os.close(os.open(name, os.O_WRONLY))
    with partial_file(target, name, is_private=old is not None) as (partial, file):
        with file:
            if old is not None:
                _inherit(old, target, partial)
            yield file
            file.flush()
            _flush(file.fileno())
            written = os.fstat(file.fileno())
        if not is_named(written, partial):
            reason = f"{partial} was removed while it was being written; try again"
            raise OSError(errno.ENOENT, reason, name)
        _rename(partial, target, name)
    flush_folder(os.path.dirname(target))


def _file_behind(name: str) -> str | None:
    """The path after its symlinks; None if it is not that of a file in a folder."""
    folder, last = os.path.split(name)
    if last in ("", ".", "..") or not os.path.isdir(folder or "."):
        return None
    folder = os.path.realpath(folder)
    if _DESCRIPTOR_FOLDER.fullmatch(folder):
        return None
    if os.path.islink(name):
        return _file_behind(os.path.join(folder, os.readlink(name)))
    return os.path.join(folder, last)


def _inherit(old: os.stat_result, target: str, partial: str) -> None:
    """Give the new file the old one's owner, mode and access lists, as far as allowed."""
    for owner in [(-1, old.st_gid), (old.st_uid, -1)] if hasattr(os, "chown") else []:
        with suppress(OSError):  # only root gives files away
            os.chown(partial, *owner)
    with suppress(OSError):  # some mounts have no modes
        os.chmod(partial, stat.S_IMODE(old.st_mode))
        shutil.copystat(target, partial)
        os.utime(partial)


def _rename(partial: str, target: str, name: str) -> None:
    for pause in (*_PAUSES, None):
        try:
            return os.replace(partial, target)
        except OSError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                cause = (
                    "a file is written under another name and then renamed, so that it "
                    "is never seen in part, and renaming failed here; write it to a "
                    "local folder, and copy it over with shutil.copyfile"
                )
            elif pause is None:
                cause = (
                    "Windows replaces no file that is open or mapped; close it in other "
                    "programs, drop what was loaded from it with mmap=True, or choose "
                    "another name"
                )
            else:
                time.sleep(pause)
                continue
            raise OSError(error.errno, f"{error.strerror}: {cause}", name) from None


def _flush(descriptor: int) -> None:
    """Have a file or a folder survive a power cut, as far as its file system can."""
    if sys.platform == "darwin":  # whose fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):  # some mounts have only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def flush_folder(folder: str) -> None:
    """Until then, a power cut may undo a rename in the folder."""
    with suppress(PermissionError):  # Windows opens no folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)
