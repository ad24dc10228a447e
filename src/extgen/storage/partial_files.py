"""The hidden file that a write goes to first. The next write reuses a killed one's name.

A writer locks its file, and the system drops the lock when the writer dies.
"""

import errno
import itertools
import os
import platform
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


@contextmanager
def partial_file(
    target: str, name: str, *, is_private: bool
) -> Iterator[tuple[str, BinaryIO]]:
    """A new file beside `target`, and its path. An error in the block removes it.

    It stays locked to the end of the block, even if closed. Errors speak of `name`.
    """
    try:
        # Unlike tempfile, this gives a new file the mode that umask asks for.
        path, descriptor = _claim(target, 0o600 if is_private else 0o666)
    except OSError as error:
        reason = error.strerror
        if error.errno == errno.EACCES and os.path.exists(target):
            reason = (
                f"{reason}: a file is replaced by a new one in its folder, so that it "
                "is never seen in part; make the folder writable, or choose another"
            )
        raise OSError(error.errno, reason, name) from None
    status = os.fstat(descriptor)
    with ExitStack() as held:
        if sys.platform != "win32":  # which renames no file that is open
            held.callback(os.close, os.dup(descriptor))
        try:
            with open(descriptor, "wb") as file:
                yield path, file
        except BaseException:
            with suppress(OSError):
                if is_named(status, path):
                    os.unlink(path)
            raise


def is_named(status: os.stat_result, path: str) -> bool:
    """Whether the path is still that of the file that has this status."""
    try:
        return os.path.samestat(status, os.lstat(path))
    except FileNotFoundError:
        return False


def _claim(target: str, mode: int) -> tuple[str, int]:
    folder, name = os.path.split(target)
    # Machines that share a folder may not share locks, so each has names of its own.
    tag = zlib.crc32(os.fsencode(f"{platform.node()}/{name}"))
    for slot in itertools.count():
        # The name is cut so that a target near the limit on names still has room.
        path = os.path.join(folder, f".{name[:40]}.{tag:08x}.{slot}.tmp")
        with suppress(OSError):
            _remove_if_abandoned(path)
        try:
            descriptor = os.open(path, _NEW, mode)
        except FileExistsError:
            continue
        try:
            is_ours = _lock(descriptor, path)
        except OSError:  # there are no locks here, so nobody can take it for abandoned
            is_ours = True
        if is_ours:
            break
        os.close(descriptor)
    return path, descriptor


def _remove_if_abandoned(path: str) -> None:
    if sys.platform == "win32":  # which removes no file that is open
        os.unlink(path)
        return
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if _lock(descriptor, path):
            os.unlink(path)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, path: str) -> bool:
    """Whether the file is now ours, and still has this path."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return is_named(os.fstat(descriptor), path)
