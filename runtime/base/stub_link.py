"""Ties a generated module to the stub beside it, when it is imported."""

import gc
import os
import zlib
from collections.abc import Collection, Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from extgen.runtime.base.on_demand import CHANGED_STUB

_STEPS = 5  # from a class to the furthest decorated method that is looked for nearby


class StaleModuleError(ImportError):
    """A stub has changed since its module was generated."""

    __module__ = "extgen"


def text_hash(content: bytes) -> str:
    """A quick hash of a file, the same in a checkout with other line ends."""
    content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return f"{zlib.crc32(content):08x}"


def _hash_of(path: str) -> str | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return text_hash(file.read())
    except OSError:
        return None


class Stub:
    """A module's stub. Making this refuses a module that is out of step with it.

    `reads` has the other files whose definitions the build wrote into the module: the
    hash of each one's text, and the meaning of each of those names.
    """

    def __init__(
        self, namespace: dict[str, Any], *, text: str, meaning: str, reads: Any = ()
    ) -> None:
        self._namespace, self._module = namespace, namespace.get("__file__") or ""
        stem = os.path.splitext(self._module)[0]
        paths = (f"{stem}_stub.py", f"{stem}_stub.pyi") if stem else ()
        self._path = next((each for each in paths if _hash_of(each) == text), None)
        self._is_as_built = self._path is not None
        self._changed: Any = None
        if {"site-packages", "dist-packages"} & {*stem.split(os.sep)}:
            return
        if self._path is None and (found := list(filter(_hash_of, paths))):
            self._path = CHANGED_STUB().require_meaning(found, meaning, namespace)
        for relative in reads if self._path else ():
            other = os.path.realpath(os.path.join(os.path.dirname(stem), relative))
            text, meanings = reads[relative]
            if _hash_of(other) not in (text, None):
                CHANGED_STUB().require_same(other, meanings, self._path, namespace)

    def locate(self, here: Any, /, **by_name: dict[int, int]) -> None:
        """Give the user's functions the stub's file and lines.

        Each keyword is a class or a function, with the stub's line for each line of the
        module at which one of the user's functions starts. `here` returns the line that it
        was written on, which shows whether the module has gained a licence or an edit.
        """
        if self._path is None:
            return
        near = [self._namespace.get(name) for name in by_name]
        if self._is_as_built and here() == here.__code__.co_firstlineno:
            lines = {line: each[line] for each in by_name.values() for line in each}
            for function in self._find(lines, near):
                code = function.__code__
                shift = lines[code.co_firstlineno] - code.co_firstlineno
                function.__code__ = _moved(code, self._path, shift)
            return
        if self._changed is None:
            self._changed = CHANGED_STUB().Relocation(self._path, self._module)
        self._changed.apply(self._find(self._changed.lines(by_name), near))

    def _find(self, lines: Collection[int], near: list[Any]) -> set[FunctionType]:
        """The functions that start at these lines, behind whatever decorates them."""
        found: set[FunctionType] = set()
        for step in range(_STEPS + 1):
            if step == _STEPS:  # searching the whole heap takes milliseconds
                near = gc.get_referrers(self._namespace)
            elif step:
                near = [inner for each in near for inner in _held_by(each)]
            for each in near:
                if type(each) is FunctionType and each.__code__.co_firstlineno in lines:
                    is_ours = each.__globals__ is self._namespace
                    if is_ours and each.__code__.co_filename == self._module:
                        found.add(each)
            if len({each.__code__.co_firstlineno for each in found}) == len(lines):
                break
        return found


def _held_by(value: Any) -> Iterable[object]:
    """What a class, a property or a wrapper holds, found without running its code."""
    if type(value) is FunctionType:
        return [*vars(value).values(), *(value.__closure__ or ())]
    if issubclass(type(value), type):
        members = vars(value).values()  # a getter is common, so it saves a step
        return [*members, *[each.fget for each in members if type(each) is property]]
    return () if type(value) is ModuleType else gc.get_referents(value)


def _moved(code: CodeType, file: str, shift: int) -> CodeType:
    line, old = code.co_firstlineno + shift, code.co_consts
    new = [_moved(c, file, shift) if type(c) is CodeType else c for c in old]
    return code.replace(co_filename=file, co_firstlineno=line, co_consts=tuple(new))
