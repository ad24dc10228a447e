"""What importing a module does if its stub's text is not the one that was built.

This runs in users' programs, so it needs none of the build's tools.
"""

import ast
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.parse.meaning import (
    Copy,
    copies,
    definition_hash,
    first_line,
    meaning_hash,
    statement_pairs,
)
from extgen.codegen.parse.source_file import SourceFile, python_text


def tree_of(path: str) -> ast.Module | None:
    """A file's syntax, or None if it is not Python as it stands."""
    file = Path(path)
    try:
        return SourceFile(file, python_text(file, file.read_bytes())).tree
    except (BuildError, OSError, SyntaxError, RecursionError, MemoryError):
        return None


def still_means(stub: str, meaning: str) -> bool:
    """Whether only the stub's layout has changed."""
    tree = tree_of(stub)
    return tree is not None and meaning_hash([tree]) == meaning


def changed_definition(path: str, meanings: Mapping[str, str]) -> str | None:
    """The first of these names that the file now defines otherwise.

    One that has left the file may have moved unchanged, so it does not count.
    """
    tree = tree_of(path)
    for name, meaning in meanings.items() if tree else ():
        assert tree is not None
        if definition_hash(tree, name) not in (meaning, None):
            return name
    return None


def code_at_stubs_lines(stub: str, module: str) -> dict[tuple[str, int], CodeType]:
    """The user's functions as the stub lays them out, by name and line in the module."""
    theirs, ours = tree_of(stub), tree_of(module)
    if theirs is None or ours is None:
        return {}
    moved = {}
    for copy in list(copies(theirs, ours)):
        if copy.can_pass_for_the_stubs:
            line = first_line(copy.in_module)
            _move(copy)
            moved[copy.qualified_name, first_line(copy.in_module)] = line
    with warnings.catch_warnings(action="ignore"):  # importing it has shown them
        compiled = compile(ours, stub, "exec", dont_inherit=True)
    return {
        (code.co_qualname, moved[key]): code
        for code in _nested(compiled)
        if (key := (code.co_qualname, code.co_firstlineno)) in moved
    }


def _move(copy: Copy) -> None:
    """Give the module's nodes the places of the stub's."""
    for ours, theirs in statement_pairs(copy):
        _copy_places(ours, theirs)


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
