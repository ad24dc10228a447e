"""Changes several files, all or none, even if the process is killed.

A journal says how to undo the changes, and exists only while they are being made. The
writer undoes them after an error, a watching process after a kill, and the next run
after a power cut.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.report import os_failure
from extgen.storage.atomic_file import atomic_write
from extgen.storage.partial_files import partial_file

JOURNAL = ".extgen-undo.json"
UNDONE = "extgen: a conversion was cut off, and its files are back as they were"
_ANY_BYTES = "latin-1"  # a way for JSON to hold them, in which source stays readable


def write_all(contents: Mapping[Path, bytes], root: Path) -> None:
    """Write the files, with the journal in `root`. Raises `BuildError`."""
    entries = []
    for path, new in contents.items():
        old = path.read_bytes().decode(_ANY_BYTES) if path.exists() else None
        entries.append((os.path.relpath(path, root), old, new.decode(_ANY_BYTES)))
    command = [sys.executable, "-BPm", __name__, root]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as watcher:  # type: ignore[call-overload]
        watcher.stdout.readline()  # it is ready
        path = root / JOURNAL
        try:
            _write(path, json.dumps(entries).encode())
            for path, new in contents.items():
                _write(path, new)
            (root / JOURNAL).unlink()
        except OSError as error:
            undo(root)
            fix = "check the disk's free space and the permissions; no file has changed"
            raise BuildError(os_failure(path, "write the file", error, fix)) from None


def undo(root: Path) -> bool:
    """Put back what a journal in this folder lists, if there is one.

    A file that has been edited since is left alone.
    """
    journal = root / JOURNAL
    if not journal.exists():
        return False
    for name, old, new in reversed(json.loads(journal.read_bytes())):
        path = root / name
        _remove_partial(path)
        if path.is_file() and path.read_bytes() == new.encode(_ANY_BYTES):
            if old is None:
                path.unlink()
            else:
                _write(path, old.encode(_ANY_BYTES))
    journal.unlink()
    return True


def _remove_partial(path: Path) -> None:
    """What a killed `atomic_write` left. Claiming its name removes it."""
    with suppress(OSError), partial_file(str(path), str(path), is_private=True) as made:
        os.unlink(made[0])


def _write(path: Path, data: bytes) -> None:
    with atomic_write(path) as file:
        file.write(data)


def _watch(root: Path) -> None:
    """Wait until the writer is done or dead, which closes the pipe either way."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), b"\n")
    sys.stdin.read()
    _remove_partial(root / JOURNAL)
    if undo(root):
        print(UNDONE, file=sys.stderr)


if __name__ == "__main__":
    _watch(Path(sys.argv[1]))
