"""Describing a notebook's live names as source, which is all that a build can read."""

import ast
import re
import sys
import typing
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

UNSEEN_MODULE = "_extgen_notebook"
"""Has no source, so what comes from it is checked when the cell's classes are made."""

_COMMON_HOMES = ("extgen", "numpy.typing", "numpy", "collections.abc", "typing")
_CONSTANT_TYPES = (int, str, bytes, bool, type(None))
_ANNOTATION_PACKAGES = ("extgen", "types", "typing", "typing_extensions")


class Preamble(NamedTuple):
    """The names that a cell takes from the notebook."""

    imports: dict[str, str]
    """An import statement for each name."""
    definitions: dict[str, str]
    """An assignment for each alias and constant, after those that it uses."""


def preamble_of(
    cell: str,
    other_names: set[str],
    namespace: Mapping[str, Any],
    history: Sequence[str],
    stub_modules: Mapping[type, str],
) -> Preamble:
    """Say where each name of `namespace` comes from, if the cell may use it or
    it is among `other_names`.

    `stub_modules` gives the stub of each class that an earlier cell generated.
    """
    preamble = Preamble({}, {})
    seen = set()

    def describe(names: Iterable[str]) -> None:
        for name in sorted(names):
            if name in seen or name not in namespace or name.startswith("__"):
                continue
            seen.add(name)
            value = namespace[name]
            if statement := _import_of(name, value, history, stub_modules):
                preamble.imports[name] = statement
            elif expression := _expression_of(name, namespace, history):
                describe(_words(expression))
                preamble.definitions[name] = f"{name} = ({expression})"
            else:
                preamble.imports[name] = f"from {UNSEEN_MODULE} import {name}"

    describe((_words(cell) | other_names) - names_bound_in(cell))
    return preamble


def overwritten_names(code: str, cell: str, namespace: Mapping[str, Any]) -> set[str]:
    """The notebook's names that a cell's generated code, unasked, would give new values."""
    own = names_bound_in(cell)
    overwritten = set()
    for statement in map(ast.unparse, ast.parse(code).body):
        names = (names_bound_in(statement) - own) & set(namespace)
        if not names:
            continue
        # The generator's imports and constants are harmless to run, and most often
        # give what they gave in an earlier cell.
        trial = {name: namespace[name] for name in _words(statement) & set(namespace)}
        is_same = False
        if not _words(statement) & own:
            with suppress(Exception):
                exec(statement, trial)
                is_same = True
        overwritten |= {n for n in names if not is_same or trial[n] is not namespace[n]}
    return overwritten


def names_bound_in(source: str) -> set[str]:
    """The names that a module's top level assigns, defines or imports."""
    import symtable

    try:
        symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()  # the build will say what is wrong
    return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def names_declared_with(cell: str, aliases: str) -> set[str]:
    """The names from elsewhere in a cell, outside its functions' bodies, or its aliases."""
    tree = ast.parse(cell)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [ast.Pass()]
    tree.body += [s for s in ast.parse(aliases).body if isinstance(s, ast.Assign)]
    return _words(ast.unparse(tree)) - names_bound_in(cell)


def _words(source: str) -> set[str]:
    """Every identifier, those in quoted annotations included."""
    return set(re.findall(r"[^\W\d]\w*", unicodedata.normalize("NFKC", source)))


def _import_of(
    name: str, value: object, history: Sequence[str], stub_modules: Mapping[type, str]
) -> str | None:
    if isinstance(value, ModuleType):
        is_importable = sys.modules.get(value.__name__) is value
        return f"import {value.__name__} as {name}" if is_importable else None
    if isinstance(value, type) and value in stub_modules:
        return f"from {stub_modules[value]} import {value.__name__} as {name}"
    if type(value) in _CONSTANT_TYPES:
        return None
    for home, original in _possible_homes(name, value, history):
        # vars, because getattr can make a module import, warn or raise.
        members = vars(sys.modules[home]) if home in sys.modules else {}
        if home != "__main__" and members.get(original) is value:
            return f"from {home} import {original} as {name}"
    return None


def _possible_homes(
    name: str, value: object, history: Sequence[str]
) -> Iterator[tuple[str, str]]:
    for statement in _statements_about(name, history):
        if isinstance(statement, ast.ImportFrom) and statement.module:
            for alias in statement.names:
                if name == (alias.asname or alias.name):
                    yield statement.module, alias.name
    original = value.__name__ if isinstance(value, type) else name
    for home in _COMMON_HOMES:
        yield home, original
    if isinstance(value, type):
        yield value.__module__, original


def _expression_of(
    name: str, namespace: Mapping[str, Any], history: Sequence[str]
) -> str | None:
    """Source for a constant or an alias that gives exactly the value it has now."""
    value = namespace[name]
    if _is_constant(value):
        return repr(value)
    package = type(value).__module__.partition(".")[0]
    if package not in _ANNOTATION_PACKAGES and typing.get_origin(value) is None:
        return None
    if callable(value) and not hasattr(value, "__or__"):
        return None
    for statement in _statements_about(name, history):
        if (expression := _assigned_to(name, statement)) is None:
            continue
        # A name in it may have been given another value since the cell ran.
        with suppress(Exception):
            if eval(expression, dict(namespace)) == getattr(value, "__value__", value):
                return expression
    return None


def _is_constant(value: object) -> bool:
    if type(value) is tuple:
        return len(value) <= 64 and all(type(item) in _CONSTANT_TYPES for item in value)
    if isinstance(value, int):
        return type(value) in _CONSTANT_TYPES and value.bit_length() <= 64
    return type(value) in _CONSTANT_TYPES and sys.getsizeof(value) < 1000


def _assigned_to(name: str, statement: ast.stmt) -> str | None:
    """The expression in `name = ...`, `name: TypeAlias = ...` or `type name = ...`."""
    targets = [getattr(statement, part, None) for part in ("target", "name")]
    targets += getattr(statement, "targets", [])
    value = getattr(statement, "value", None)
    is_ours = any(isinstance(node, ast.Name) and node.id == name for node in targets)
    return ast.unparse(value) if is_ours and value is not None else None


def _statements_about(name: str, history: Sequence[str]) -> Iterator[ast.stmt]:
    """The top-level statements of the cells that mention a name, the latest first."""
    for source in reversed(history):
        if name in source:
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                yield from reversed(ast.parse(source).body)
