"""Reads each file once a run, and fingerprints what a translation depends on."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import is_stub_path

if TYPE_CHECKING:
    from extgen.codegen.parse.source_file import SourceFile

EXISTS = "exists"
"""Recorded for a path of which only the existence mattered."""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(path: Path) -> str | None:
    """A hash of the file's bytes, or None if there is no such file."""
    try:
        return _digest(path.read_bytes())
    except OSError:
        return None


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def is_current(path: Path, recorded: str | None) -> bool:
    """Whether an input is as it was when a translation recorded it."""
    if recorded is None or recorded == EXISTS:
        return _exists(path) == (recorded == EXISTS)
    return fingerprint(path) == recorded


class Sources:
    """The files of one run. An overlay holds files that exist only in memory."""

    def __init__(self, overlay: Mapping[Path, bytes] | None = None) -> None:
        self._data = dict(overlay or {})
        self._exists: dict[Path, bool] = dict.fromkeys(self._data, True)
        self._parsed: dict[Path, SourceFile | BuildError] = {}

    def exists(self, path: Path) -> bool:
        """Whether the file or folder is there."""
        if path not in self._exists:
            self._exists[path] = _exists(path)
        return self._exists[path]

    def read(self, path: Path) -> bytes:
        """The file's bytes, as they were when first read."""
        if path not in self._data:
            try:
                self._data[path] = path.read_bytes()
            except OSError as error:
                message = f"the file cannot be read: {error.strerror}"
                fix = "check that it exists and that you may read it"
                raise BuildError(Diagnostic(path, 1, 1, message, fix)) from None
        return self._data[path]

    def parse(self, path: Path) -> "SourceFile":
        """The parsed file. Raises `BuildError`."""
        from extgen.codegen.parse.source_file import parse_file

        if path not in self._parsed:
            try:
                data = self.read(path)
                self._parsed[path] = parse_file(path, data, is_stub=is_stub_path(path))
            except BuildError as error:
                self._parsed[path] = error
        result = self._parsed[path]
        if isinstance(result, BuildError):
            raise BuildError(*result.diagnostics)
        return result

    def fingerprint(self, path: Path) -> str | None:
        """The fingerprint of the bytes that this run read."""
        return _digest(self._data[path]) if path in self._data else None
