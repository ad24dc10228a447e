"""What earlier builds learnt about each stub, so that unchanged ones are not read again.

The cache only saves time. It trusts contents, never timestamps, of the user's files,
and one that is missing, damaged, unwritable or another version's counts as empty.
"""

import functools
import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from extgen.codegen.build.translator import Outcome
from extgen.codegen.parse.sources import is_current
from extgen.codegen.project.projects import Project
from extgen.storage.atomic_file import atomic_write

CACHE_FOLDER = ".extgen_cache"
_MARKERS = {
    ".gitignore": b"*\n",
    "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n",  # for backup tools
}


def _settings(project: Project) -> str:
    """Those that a module's text depends on."""
    return repr((project.frameworks, project.line_length))


class Cache:
    """The entries kept in one folder. With no folder, it keeps nothing."""

    def __init__(self, parent: Path | None) -> None:
        self._file = None if parent is None else parent / CACHE_FOLDER / "stubs"
        self._entries = json.loads(self._read() or "{}")
        self._is_changed = False
        # Neighbouring stubs probe many of the same paths.
        self._is_current = functools.cache(
            lambda path, recorded: is_current(Path(path), recorded)
        )

    def get(self, stub: Path, project: Project) -> Outcome | None:
        """The stub's last outcome, if nothing that it rests on has changed."""
        settings, source, inputs = self._entries.get(str(stub), (None, None, {}))
        if settings != _settings(project):
            return None
        unchanged = all(self._is_current(*item) for item in inputs.items())
        return Outcome(source, inputs) if unchanged else None

    def put(self, stub: Path, project: Project, outcome: Outcome) -> None:
        """Remember an outcome without errors, in memory until `save`."""
        entry = [_settings(project), outcome.source, outcome.inputs]
        self._is_changed |= self._entries.get(str(stub)) != entry
        self._entries[str(stub)] = entry

    def save(self) -> None:
        """Write the entries of the stubs that still exist."""
        if self._file is None or not self._is_changed:
            return
        kept = {s: entry for s, entry in self._entries.items() if os.path.exists(s)}
        payload = json.dumps(kept, separators=(",", ":")).encode()
        with suppress(OSError):
            self._file.parent.mkdir(exist_ok=True)
            files = {**_MARKERS, self._file.name: _seal(payload) + b"\n" + payload}
            for name, content in files.items():
                path = self._file.with_name(name)
                if path.is_symlink():  # a checkout's link must not redirect a write
                    return
                if path == self._file or not path.exists():
                    with atomic_write(path) as file:
                        file.write(content)

    def _read(self) -> bytes | None:
        _installation()  # now, before the code that it describes is loaded
        if self._file is None or not os.path.isfile(self._file):
            return None
        try:
            seal, _, payload = self._file.read_bytes().partition(b"\n")
        except OSError:
            return None
        return payload if seal == _seal(payload) else None


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_installation() + payload).hexdigest().encode()


@functools.cache
def _installation() -> bytes:
    """Changes whenever extgen's own code does, in an editable install too."""
    package = Path(__file__).parents[2]
    facts = []
    for part in ("codegen", "runtime", "templates"):
        for folder, inner, names in os.walk(os.path.join(package, part)):
            inner[:] = [name for name in inner if name != "__pycache__"]
            for name in names:
                with suppress(OSError):
                    status = os.stat(os.path.join(folder, name))
                    facts.append((folder, name, status.st_size, status.st_mtime_ns))
    return ascii((sys.version, sorted(facts))).encode()
