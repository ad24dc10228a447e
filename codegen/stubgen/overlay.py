"""Has a process import other text for some modules than their files hold."""

import linecache
import sys
from collections.abc import Mapping
from importlib import machinery
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path


class Overlay:
    """Each of these modules keeps its file as `__file__`, but is read from a copy."""

    def __init__(self, files: Mapping[str, tuple[Path, bytes]], folder: Path) -> None:
        self._copies = {name: folder / f"{name}.py" for name in files}
        self.originals: dict[Path, Path] = {}
        """The file that each copy stands for."""
        for name, (path, content) in files.items():
            self._copies[name].write_bytes(content)
            self.originals[self._copies[name]] = path

    def install(self) -> None:
        """Use both of Python's hooks, since a package may put its own first in either."""
        hook = machinery.FileFinder.path_hook(
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (self._loader, machinery.SOURCE_SUFFIXES),  # type: ignore[arg-type]
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        sys.meta_path.insert(0, self)
        sys.path_hooks.insert(0, hook)
        sys.path_importer_cache.clear()
        for copy, path in self.originals.items():  # for code that reads its own source
            lines = decode_source(copy.read_bytes()).splitlines(keepends=True)
            linecache.cache[str(path)] = (0, None, lines, str(path))

    def find_spec(self, name: str, *_: object) -> machinery.ModuleSpec | None:
        if name not in self._copies:
            return None
        path = self.originals[self._copies[name]]
        return spec_from_file_location(name, path, loader=self._loader(name, path))

    def _loader(self, name: str, path: str | Path) -> machinery.SourceFileLoader:
        # A hook like jaxtyping's keeps nothing of a loader but its name and its path.
        return machinery.SourceFileLoader(name, str(self._copies.get(name, path)))
