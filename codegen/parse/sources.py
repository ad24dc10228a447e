"""Reads each file once a run, and fingerprints what a translation depends on."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.stub_paths import is_stub_path
from extgen.codegen.base.text import read_file
from extgen.codegen.parse.source_file import SourceFile, parse_file

EXISTS = "exists"
"""Recorded for a path of which only the existence mattered."""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_current(path: Path, recorded: str | None) -> bool:
    """Whether an input is as it was when a translation recorded it."""
    if recorded is None or recorded == EXISTS:
        return os.path.exists(path) == (recorded == EXISTS)
    try:
        return _digest(path.read_bytes()) == recorded
    except OSError:
        return False


class Sources:
    """The files of one run. An overlay holds files that exist only in memory."""

    def __init__(self, overlay: Mapping[Path, bytes] | None = None) -> None:
        self._data = dict(overlay or {})
        self._exists: dict[Path, bool] = dict.fromkeys(self._data, True)
        self._parsed: dict[Path, SourceFile | BuildError] = {}

    def exists(self, path: Path) -> bool:
        """Whether the file or folder is there."""
        if path not in self._exists:
            self._exists[path] = os.path.exists(path)
        return self._exists[path]

    def read(self, path: Path) -> bytes:
        """The file's bytes, as they were when first read."""
        if path not in self._data:
            self._data[path] = read_file(path)
        return self._data[path]

    def parse(self, path: Path) -> SourceFile:
        """The parsed file. Raises `BuildError`."""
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
