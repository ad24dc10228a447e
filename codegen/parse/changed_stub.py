"""What importing a module does if its stub's text is not the one that was built.

This runs in users' programs, so it needs none of the build's tools.
"""

import ast
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.parse.meaning import (
    copies,
    definition_hash,
    first_line,
    meaning_hash,
    statement_pairs,
)
from extgen.codegen.parse.source_file import SourceFile, python_text
from extgen.runtime.base.stub_link import StaleModuleError


def tree_of(path: str | Path) -> ast.Module | None:
    """A file's syntax, or None if it is not Python as it stands."""
    file = Path(path)
    try:
        return SourceFile(file, python_text(file, file.read_bytes())).tree
    except (BuildError, OSError, SyntaxError, RecursionError, MemoryError):
        return None


def require_meaning(stubs: list[str], meaning: str, module: Mapping[str, Any]) -> str:
    """The one of these files of which only the layout has changed."""
    for stub in stubs:
        if (tree := tree_of(stub)) and meaning_hash([tree]) == meaning:
            return stub
    raise _stale(stubs[0], "has changed", module)


def require_same(
    path: str, meanings: Mapping[str, str], stub: str, module: Mapping[str, Any]
) -> None:
    """Refuse a name that the file now defines or imports otherwise.

    One that has left the file is Python's to report, where it is imported.
    """
    tree = tree_of(path)
    for name, meaning in meanings.items():
        if tree and definition_hash(tree, name) not in (meaning, None):
            raise _stale(stub, f"uses `{name}`, which has changed in {path}", module)


def _stale(stub: str, reason: str, module: Mapping[str, Any]) -> StaleModuleError:
    name = Path(module["__file__"]).name
    message = f"{stub} {reason} since {name} was generated; run `extgen build`"
    return StaleModuleError(message, name=module.get("__name__"), path=stub)


class Relocation:
    """The user's functions, compiled again with the places that they now have in the stub."""

    def __init__(self, stub: str, module: str) -> None:
        theirs, ours = (tree_of(path) or ast.Module([], []) for path in (stub, module))
        moved = {}
        for copy in list(copies(theirs, ours)):
            if copy.can_pass_for_the_stubs:
                line = first_line(copy.in_module)
                for pair in statement_pairs(copy):
                    _copy_places(*pair)
                moved[copy.qualified_name, first_line(copy.in_module)] = line
        with warnings.catch_warnings(action="ignore"):  # importing it has shown them
            compiled = compile(ours, stub, "exec", dont_inherit=True)
        self._codes = {
            moved[key]: code
            for code in _nested(compiled)
            if (key := (code.co_qualname, code.co_firstlineno)) in moved
        }

    def lines(self, owners: Collection[str]) -> set[int]:
        """Where the functions of these top-level names start in the module."""
        codes = self._codes.items()
        return {line for line, c in codes if c.co_qualname.partition(".")[0] in owners}

    def apply(self, functions: Iterable[FunctionType]) -> None:
        for function in functions:
            old, new = function.__code__, self._codes[function.__code__.co_firstlineno]
            # An import hook, such as a type checker's, may have added to the function.
            if (new.co_names, new.co_freevars) == (old.co_names, old.co_freevars):
                function.__code__ = new


def _copy_places(ours: ast.AST, theirs: ast.AST) -> None:
    ast.copy_location(ours, theirs)
    children, originals = (
        [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt)]
        for node in (ours, theirs)
    )
    # Where the build has changed a constructor, the parts take the place of the whole.
    if list(map(type, children)) != list(map(type, originals)):
        originals = [theirs] * len(children)
    for child, original in zip(children, originals, strict=True):
        _copy_places(child, original)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)
