"""Runs a function once another library's module is loaded, without loading it."""

import importlib.util
import sys
from collections.abc import Callable
from typing import Any


class _Watcher:
    """A finder for `sys.meta_path`, and the loader of the one module that it waits for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.actions: list[Callable[[], None]] = []
        self._is_searching = False
        self._loader: Any = None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self.name or self._is_searching or not self.actions:
            return None
        self._is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            self._loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: Any) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        while self.actions:
            self.actions.pop(0)()


_watchers: dict[str, _Watcher] = {}


def after_import(name: str, action: Callable[[], None]) -> None:
    """Call `action` now if the module is loaded, and otherwise as soon as it is."""
    if sys.modules.get(name) is not None:
        action()
        return
    if name not in _watchers:
        _watchers[name] = _Watcher(name)
        sys.meta_path.insert(0, _watchers[name])
    _watchers[name].actions.append(action)
