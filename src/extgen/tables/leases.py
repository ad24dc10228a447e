"""Tells a living writer from one that has stopped.

While it has hidden shards, a writer holds a lock, which the system drops when it dies.
Other machines cannot see that, so it also renews an empty file in its folder.
"""

import contextlib
import os
import platform
import sys
import tempfile
import threading
import time
import zlib

from extgen.tables.locations import Location

SUFFIX = ".writing"
SECONDS_TO_RENEW = 30
SECONDS_TO_LAPSE = 300


def _machine() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _lock_path(lease: Location) -> str:
    if lease.is_local:
        return lease.path
    return os.path.join(tempfile.gettempdir(), f"extgen{lease.name}")


def _lock(descriptor: int) -> None:
    """Raise `BlockingIOError` if it is locked, or another `OSError` if it cannot be."""
    if sys.platform == "win32":
        raise OSError("there are no such locks here")
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Lease:
    """A writer's claim to its hidden shards, until `end`."""

    def __init__(self, folder: Location, token: str) -> None:
        self._lease = folder / f".{token}.{_machine()}{SUFFIX}"
        self._ended = threading.Event()
        self._file = open(_lock_path(self._lease), "wb")  # noqa: SIM115
        with contextlib.suppress(OSError):
            _lock(self._file.fileno())
        try:
            self._renew()
        except BaseException:
            self.end()
            raise
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def _renew(self) -> None:
        if self._lease.is_local:
            os.utime(self._lease.path)
        else:
            self._lease.write(b"")

    def _keep_renewing(self) -> None:
        while not self._ended.wait(SECONDS_TO_RENEW):
            with contextlib.suppress(OSError):
                self._renew()

    def end(self) -> None:
        """Give it up. If the file cannot be deleted, it lapses."""
        self._ended.set()
        self._file.close()
        with contextlib.suppress(OSError):
            remove(self._lease)


def is_held(lease: Location) -> bool:
    """Whether its writer is alive, or may be."""
    if lease.name.endswith(_machine() + SUFFIX):
        try:
            with open(_lock_path(lease), "r+b") as file:
                _lock(file.fileno())
            return False
        except BlockingIOError:
            return True
        except OSError:
            pass
    renewed = lease.info().mtime
    return renewed is not None and time.time() - renewed.timestamp() < SECONDS_TO_LAPSE


def remove(lease: Location) -> None:
    """Delete it, and its lock."""
    lease.delete()
    with contextlib.suppress(OSError):
        os.unlink(_lock_path(lease))
