"""Ties a generated module to the stub beside it, when it is imported."""

import gc
import os
import zlib
from collections.abc import Collection, Iterable, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from extgen.runtime.base.on_demand import CHANGED_STUB

_INSTALLED = {"site-packages", "dist-packages"}
_NEARBY = 5
"""How many steps from its class a decorated method is looked for."""


class StaleModuleError(ImportError):
    """A stub has changed since its module was generated."""

    __module__ = "extgen"


def text_hash(content: bytes) -> str:
    """A quick hash of a file, the same in a checkout with other line ends."""
    content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return f"{zlib.crc32(content):08x}"


class Stub:
    """A module's stub. Making this refuses a module that is out of step with it.

    `reads` has the other files whose definitions the build wrote into the module: the
    hash of each one's text, and the meaning of each of those names.
    """

    def __init__(
        self,
        namespace: dict[str, Any],
        *,
        text: str,
        meaning: str,
        reads: Mapping[str, tuple[str, Mapping[str, str]]] = {},
    ) -> None:
        self._namespace = namespace
        self._module: str = namespace.get("__file__") or ""
        self._path = ""
        """Empty if there is no stub to lead to."""
        self._is_laid_out_anew = False
        path = f"{os.path.splitext(self._module)[0]}_stub.py"
        found = _hash_of(path) or _hash_of(path := f"{path}i")
        if found is None or not self._module:
            return
        if not _INSTALLED.isdisjoint(path.split(os.sep)):
            self._path = path if found == text else ""
            return
        self._path, self._is_laid_out_anew = path, found != text
        if found != text and not CHANGED_STUB().still_means(path, meaning):
            raise self._stale(f"{path} has changed")
        for relative, (text, meanings) in reads.items():
            folder = os.path.dirname(os.path.realpath(path))
            other = os.path.normpath(os.path.join(folder, relative))
            if _hash_of(other) not in (text, None) and (
                name := CHANGED_STUB().changed_definition(other, meanings)
            ):
                raise self._stale(f"{path} uses `{name}`, which has changed in {other}")

    def _stale(self, reason: str) -> StaleModuleError:
        return StaleModuleError(
            f"{reason} since {os.path.basename(self._module)} was generated; "
            "run `extgen build`",
            name=self._namespace.get("__name__"),
            path=self._path,
        )

    def locate(self, /, **by_name: dict[int, int]) -> None:
        """Give the user's functions the stub's file and lines.

        Each keyword is a class or a function, with the stub's line for each line of the
        module at which one of the user's functions starts.
        """
        if not self._path:
            return
        lines = {
            here: there for each in by_name.values() for here, there in each.items()
        }
        found = self._find(lines, [self._namespace.get(name) for name in by_name])
        if self._is_laid_out_anew:
            self._recompile(found)
            return
        for function in found:
            line = function.__code__.co_firstlineno
            function.__code__ = _moved(
                function.__code__, self._path, lines[line] - line
            )

    def _find(self, lines: Collection[int], near: list[Any]) -> set[FunctionType]:
        """The functions that start at these lines, behind whatever decorates them."""
        found: set[FunctionType] = set()
        for step in range(_NEARBY + 1):
            if step == _NEARBY:  # searching the whole heap takes milliseconds
                near = gc.get_referrers(self._namespace)
            elif step:
                near = [inner for each in near for inner in _held_by(each)]
            found.update(
                [
                    each
                    for each in near
                    if type(each) is FunctionType
                    and each.__code__.co_firstlineno in lines
                    and each.__code__.co_filename == self._module
                    and each.__globals__ is self._namespace
                ]
            )
            if len({each.__code__.co_firstlineno for each in found}) == len(lines):
                break
        return found

    def _recompile(self, functions: set[FunctionType]) -> None:
        codes = CHANGED_STUB().code_at_stubs_lines(self._path, self._module)
        for function in functions:
            old = function.__code__
            new = codes.get((old.co_qualname, old.co_firstlineno), old)
            # An import hook, such as a type checker's, may have added to the function.
            if (new.co_names, new.co_freevars) == (old.co_names, old.co_freevars):
                function.__code__ = new


def _hash_of(path: str) -> str | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return text_hash(file.read())
    except OSError:
        return None


def _held_by(value: Any) -> Iterable[object]:
    """What a class, a property or a wrapper holds, found without running its code."""
    if type(value) is FunctionType:
        return [*vars(value).values(), *(value.__closure__ or ())]
    if issubclass(type(value), type):
        return vars(value).values()  # type: ignore[no-any-return]
    return () if type(value) is ModuleType else gc.get_referents(value)


def _moved(code: CodeType, file: str, shift: int) -> CodeType:
    constants = [
        _moved(each, file, shift) if type(each) is CodeType else each
        for each in code.co_consts
    ]
    return code.replace(
        co_filename=file,
        co_firstlineno=code.co_firstlineno + shift,
        co_consts=tuple(constants),
    )
