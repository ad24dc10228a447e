"""Keeps writers out of each other's way, and tells a living one from one that stopped.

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
from collections.abc import Iterator

from extgen.tables.locations import Location

SECONDS_TO_RENEW = 30
SECONDS_TO_LAPSE = 300
_inside: set[tuple[int, str]] = set()


@contextlib.contextmanager
def _lock(path: str, flags: int, *, waits: bool) -> Iterator[bool | None]:
    """Gives whether it was taken; None where there are no such locks."""
    process = os.getpid()
    with contextlib.ExitStack() as held:
        try:
            import fcntl

            held.callback(os.close, descriptor := os.open(path, flags, 0o666))
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            is_taken: bool | None = True
        except (OSError, ImportError) as error:
            is_taken = False if isinstance(error, BlockingIOError) else None
        try:
            yield is_taken
        finally:  # a forked child shares the descriptor, so closing is not enough
            if is_taken and os.getpid() == process:
                fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextlib.contextmanager
def locked(folder: Location) -> Iterator[None]:
    """Keep the machine's other writers out of a local folder."""
    key = threading.get_ident(), folder.path
    with contextlib.ExitStack() as held:
        # A forgotten writer may be collected, and write, while this thread is in here.
        if folder.is_local and key not in _inside:
            _inside.add(key)
            held.callback(_inside.remove, key)
            held.enter_context(_lock(folder.path, os.O_RDONLY, waits=True))
        yield


def _ending() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}.writing"


def _lock_path(lease: Location) -> str:
    elsewhere = os.path.join(tempfile.gettempdir(), f"extgen{lease.name}")
    return lease.path if lease.is_local else elsewhere


@contextlib.contextmanager
def leased(folder: Location, token: str) -> Iterator[None]:
    """A writer's claim to its hidden shards. If it cannot be removed, it lapses."""
    lease, ended = folder / f".{token}.{_ending()}", threading.Event()
    process = os.getpid()

    def renew() -> None:
        with lease.requesting() as system:  # in place, so that the lock stays on it
            system.open_output_stream(lease.path).close()

    def keep_renewing() -> None:
        while not ended.wait(SECONDS_TO_RENEW):
            with contextlib.suppress(OSError):
                renew()

    with _lock(_lock_path(lease), os.O_RDWR | os.O_CREAT, waits=False):
        try:
            renew()
            if not sys.is_finalizing():  # when starting one would hang or raise
                threading.Thread(target=keep_renewing, daemon=True).start()
            yield
        finally:
            ended.set()
            with contextlib.suppress(OSError):
                if os.getpid() == process:
                    remove(lease)


def is_held(lease: Location) -> bool:
    """Whether its writer is alive, or may be."""
    if lease.name.endswith(_ending()):
        with _lock(_lock_path(lease), os.O_RDWR, waits=False) as is_taken:
            if is_taken is not None:
                return not is_taken
    with contextlib.suppress(FileNotFoundError):
        renewed = lease.stamp()[1]
        return renewed is None or time.time() - renewed / 1e9 < SECONDS_TO_LAPSE
    return False


def remove(lease: Location) -> None:
    """Delete it, and its lock."""
    lease.delete()
    with contextlib.suppress(OSError):
        os.unlink(_lock_path(lease))
