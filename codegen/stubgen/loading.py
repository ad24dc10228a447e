"""Imports the files that are to be converted in place, and finds their classes."""

import ast
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.base.stub_paths import is_stub_path
from extgen.codegen.parse.sources import Sources
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.module_source import Note, head_of, last_name
from extgen.codegen.stubgen.origins import Project
from extgen.codegen.stubgen.source_tree import SourceTree, import_root, source_tree
from extgen.codegen.stubgen.trial_import import Names, import_all, is_loaded
from extgen.runtime.records.schema import has_schema

_MAKERS = {"dataclass", "define", "frozen", "NamedTuple", "PyTreeNode"}
_CALLED_MAKERS = {"namedtuple", "NamedTuple", "make_dataclass"}


class Loaded(NamedTuple):
    """A project, with the modules imported that declare or name its classes."""

    project: Project
    classes: list[type]
    """All that have fields, records included."""
    asked: list[type]
    """Those of the files that were asked for."""
    contents: dict[Path, bytes]
    """Those files, as they were before the import."""
    names: Names
    passed_over: list[Note]


def load(paths: Sequence[Path]) -> Loaded:
    """Raises `BuildError` for a path that is no Python, or that does not import."""
    tree, sources, named = source_tree(paths), Sources(), [p.resolve() for p in paths]
    notes: list[Note] = []
    candidates = []
    for path in tree.asked:
        try:
            module = sources.parse(path).tree
        except BuildError as error:
            if path in named:
                raise
            notes.append(_stays(path, error.diagnostics[0].message))
            continue
        notes += _nested_classes(path, module)
        if not any(map(_may_make_a_class, module.body)):
            continue
        is_script = any(map(_does_work, module.body)) and not tree.importable(path)
        if is_script and path not in named:
            notes.append(_stays(path, "importing it would run it; name it to do so"))
        else:
            candidates.append(path)
    sys.path[:0] = dict.fromkeys(str(import_root(path)) for path in candidates)
    files = _import(tree, candidates, named, notes)
    project = Project(tree.modules)
    wanted = {cls.__name__ for path in files for cls in _classes_of(tree.modules[path])}
    for file in project.files:
        imported = {name.rpartition(".")[2] for name in file.imports.values()}
        is_user = file.path.stem == "__init__" or wanted & (file.words | imported)
        if (
            wanted
            and is_user
            and (tree.importable(file.path) or is_stub_path(file.path))
        ):
            files.append(file.path)
    names = import_all([*dict.fromkeys(tree.modules[path] for path in files)])[1]
    found = {p: _classes_of(name) for p, name in tree.modules.items() if name in names}
    asked = [path for path in tree.asked if found.get(path)]
    return Loaded(
        project,
        [cls for classes in found.values() for cls in classes],
        [cls for path in asked for cls in found[path] if kind_of(cls)],
        {path: sources.read(path) for path in asked},
        names,
        notes,
    )


def _stays(path: Path, reason: str) -> Note:
    return Note(path, 1, f"this file stays as it is: {reason}")


def _classes_of(module: str) -> list[type]:
    values = [
        v for v in vars(sys.modules[module]).values() if issubclass(type(v), type)
    ]
    own = dict.fromkeys(cls for cls in values if cls.__module__ == module)
    return [cls for cls in own if kind_of(cls) or has_schema(cls)]


def _may_make_a_class(node: ast.stmt) -> bool:
    """Asked before a file is imported, which takes time and may have effects."""
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        return last_name(node.value.func) in _CALLED_MAKERS
    if isinstance(node, ast.ClassDef):
        has_fields = any(isinstance(each, ast.AnnAssign) for each in node.body)
        heads = {last_name(head_of(each)) for each in node.bases}
        is_made = bool(node.decorator_list or heads & (_MAKERS | _CALLED_MAKERS))
        return is_made or (has_fields and bool(node.bases))
    return False


def _does_work(node: ast.stmt) -> bool:
    """Whether it is a statement of the kind that scripts have."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return "register" not in ast.unparse(node.value.func)
    return isinstance(node, ast.For | ast.While | ast.With)


def _nested_classes(path: Path, module: ast.Module) -> Iterator[Note]:
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef) and node not in module.body:
            heads = {last_name(head_of(e)) for e in (*node.decorator_list, *node.bases)}
            if heads & _MAKERS:
                reason = "a stub class must be at the top level"
                yield Note(path, node.lineno, f"{node.name} stays as it is: {reason}")


def _import(
    tree: SourceTree, candidates: list[Path], named: list[Path], notes: list[Note]
) -> list[Path]:
    """Those that import. One may need what is not installed, but not all of them."""
    modules = {path: tree.modules[path] for path in candidates}
    tops = {name.partition(".")[0]: p for p, name in modules.items() if "." in name}
    if broken := import_all(list(tops))[0]:
        raise BuildError(
            *(_refusal(tops[e.module], e.module, e.message + e.at) for e in broken)
        )
    reasons = {e.module: e.message + e.at for e in import_all([*modules.values()])[0]}
    errors: dict[Path, Diagnostic] = {}
    for path, name in modules.items():
        file = getattr(sys.modules.get(name), "__file__", None)
        if not is_loaded(name):
            errors[path] = _refusal(path, name, reasons.get(name, "its package fails"))
        elif not file or Path(file).resolve() != path:
            reason = f"Python finds {file or 'another module'} by that name"
            errors[path] = _refusal(path, name, reason)
    notes += [_stays(path, error.message) for path, error in errors.items()]
    imported = [path for path in candidates if path not in errors]
    # After a first run, files that need what is not installed may be all that is left.
    has_others = imported or any(map(is_stub_path, tree.modules))
    if errors and (errors.keys() & named or not has_others):
        raise BuildError(*errors.values())
    return imported


def _refusal(path: Path, module: str, reason: str) -> Diagnostic:
    fix = "make it import, in the environment that extgen runs in; no file has changed"
    return Diagnostic(path, 0, 0, f"cannot import {module}: {reason}", fix)
