"""Writing a file so that a reader, or a crash, finds it old or new but never partial."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` when the block ends without an error.

    An existing file keeps its permissions, and a symlink its place: the file that it
    points to is replaced.
    """
    try:
        old_mode = os.stat(path).st_mode
    except FileNotFoundError:
        old_mode = None
    if old_mode is not None and not stat.S_ISREG(old_mode):
        # A pipe or a device has no content to protect, and must not be replaced.
        with open(path, "wb") as stream:
            yield stream
        return

    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    # The name is cut so that a target near the limit on names still has room.
    temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        # Unlike tempfile, a plain open gives a new file the mode that umask asks for.
        with open(temporary, "xb") as file:
            if old_mode is not None:
                with suppress(PermissionError):  # some mounts have no modes
                    os.chmod(temporary, stat.S_IMODE(old_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
