"""Follows an expression in a project's source back to where its value may come from.

It goes by names and annotations, so what it finds is evidence, and never proof.
"""

import ast
import builtins
import importlib.util
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from extgen.codegen.stubgen.module_source import UNKNOWN, last_name

_COPIERS = ("replace", "_replace", "evolve", "copy", "deepcopy")
_MOST_STEPS = 8
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(eq=False)
class File:
    """A parsed file, which need not have been imported."""

    path: Path
    module: str
    imports: dict[str, str] = field(default_factory=dict)
    """The full name of what each import binds."""
    loads: set[str] = field(default_factory=set)
    """The full names that its top level imports."""
    words: set[str] = field(default_factory=set)
    """Its names, and each attribute both alone and after its holder."""

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @cached_property
    def packages(self) -> set[str]:
        """The top-level packages that it imports from, anywhere."""
        return {name.partition(".")[0] for name in self.imports.values()}

    def full_name(self, node: ast.AST) -> str:
        """A name or a dotted name, with its import spelled out; else ""."""
        match node:
            case ast.Name(name):
                value = getattr(sys.modules.get(self.module), "__dict__", {}).get(name)
                if type(value) is ModuleType:  # perhaps by a star import
                    return value.__name__
                return self.imports.get(name, f"{self.module}.{name}")
            case ast.Attribute(holder, name) if start := self.full_name(holder):
                return f"{start}.{name}"
        return ""

    def value_of(self, node: ast.AST) -> Any:
        """The object that a global name stands for, if its module is loaded."""
        first, *rest = self.full_name(node).split(".")
        value = sys.modules.get(first, UNKNOWN)
        for count, name in enumerate(rest, 1):
            if not isinstance(value, ModuleType | type):
                return UNKNOWN
            submodule = sys.modules.get(".".join([first, *rest[:count]]), UNKNOWN)
            is_hidden = submodule is not UNKNOWN and count < len(rest)
            value = submodule if is_hidden else vars(value).get(name, submodule)
        if value is UNKNOWN and isinstance(node, ast.Name):
            return getattr(builtins, node.id, UNKNOWN)
        return value


@dataclass(eq=False)
class Scope:
    """A module, a class or a function, with what is assigned in it."""

    file: File
    node: ast.AST
    outer: "Scope | None" = None
    values: dict[str, list[tuple[ast.stmt, ast.expr]]] = field(default_factory=dict)
    loops: dict[str, list[ast.expr]] = field(default_factory=dict)
    """What each of its loop variables goes through."""
    names: set[str] = field(default_factory=set)
    """All that it binds, if it is a function."""
    results: list["Origin"] = field(default_factory=list)
    """What it returns, and says that it does."""
    compared_with_none: set[str] = field(default_factory=set)

    def value_of(self, node: ast.AST) -> Any:
        """As `File.value_of`, unless a local name hides the global."""
        return UNKNOWN if self.is_local(node) else self.file.value_of(node)

    def is_local(self, node: ast.AST) -> bool:
        """Whether a name, or the start of a dotted one, is a function's variable."""
        if isinstance(node, ast.Attribute):
            return self.is_local(node.value)
        is_outer = self.outer is not None and self.outer.is_local(node)
        return is_outer or last_name(node) in self.names

    def full_name(self, node: ast.AST) -> str:
        """As `File.full_name`, unless a local name hides the global."""
        return "" if self.is_local(node) else self.file.full_name(node)

    @property
    def owner(self) -> ast.ClassDef | None:
        """The class around it."""
        if isinstance(self.node, ast.ClassDef):
            return self.node
        return self.outer.owner if self.outer else None


class Origin(NamedTuple):
    """An expression that a value may come from, or else an annotation that it has."""

    node: ast.expr
    scope: Scope
    is_annotation: bool = False
    excludes_none: bool = False
    """On the way here, the code puts something else in place of None."""
    is_end: bool = False
    """It cannot be followed further."""


class Project:
    """Every node of some files, each with its scope. `files` gives their modules' names."""

    def __init__(self, files: Mapping[Path, str]) -> None:
        self.files: list[File] = []
        self.nodes: list[tuple[ast.AST, Scope]] = []
        self._functions: dict[str, list[Scope]] = defaultdict(list)
        self._calls: dict[str, list[tuple[ast.Call, Scope]]] = defaultdict(list)
        self._attributes: dict[str, list[Origin]] = defaultdict(list)
        for path, module in files.items():
            with (
                suppress(OSError, SyntaxError, ValueError, RecursionError),
                warnings.catch_warnings(action="ignore"),  # such as a user's "\d"
            ):
                self._add(File(path, module), ast.parse(path.read_bytes()))

    def _add(self, file: File, tree: ast.Module) -> None:
        self.files.append(file)
        nodes: list[tuple[ast.AST, Scope]] = [(tree, Scope(file, tree))]
        for node, scope in nodes:
            self._index(node, scope)
            if isinstance(node, ast.ClassDef | _Function | ast.Lambda):
                scope = Scope(file, node, scope)
                if isinstance(node, _Function):
                    self._functions[node.name].append(scope)
                    if node.returns is not None:
                        scope.results.append(Origin(node.returns, scope, True))
            nodes += [(child, scope) for child in ast.iter_child_nodes(node)]
        self.nodes += nodes

    def _index(self, node: ast.AST, scope: Scope) -> None:
        file = scope.file
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) if hasattr(
                scope.node, "args"
            ):
                scope.names.add(name)
            case ast.Name(name):
                file.words.add(name)
            case ast.Attribute(holder, name):
                file.words |= {name, f"{last_name(holder)}.{name}"}
            case ast.Return(ast.expr() as value):
                scope.results.append(Origin(value, scope))
            case ast.Call(function):
                self._calls[last_name(function)].append((node, scope))
            case ast.Compare(ast.Name(name), _, [ast.Constant(None)]):
                scope.compared_with_none.add(name)
            case ast.Import(aliases):
                for each in aliases:
                    name = each.name if each.asname else each.name.partition(".")[0]
                    file.imports[each.asname or name] = name
                    file.loads |= set() if scope.outer else {each.name}
            case ast.ImportFrom(module, aliases, level):
                package = file.module.rpartition(".")[0]
                package = file.module if file.path.stem == "__init__" else package
                with suppress(ImportError):
                    relative = "." * level + (module or "")
                    start = importlib.util.resolve_name(relative, package)
                    for each in aliases:
                        name = f"{start}.{each.name}"
                        file.imports[each.asname or each.name] = name
                        file.loads |= set() if scope.outer else {name}
            case ast.Assign(targets, value):
                for target in targets:
                    self._bind(target, value, node, scope)
            case ast.For(ast.Name(name), it) | ast.comprehension(ast.Name(name), it):
                scope.loops.setdefault(name, []).append(it)
            case ast.AugAssign(target, operator, value):
                self._bind(target, ast.BinOp(target, operator, value), node, scope)
            case ast.AnnAssign(target, annotation, assigned):
                if isinstance(scope.node, ast.ClassDef):
                    declared = Origin(annotation, scope, True)
                    self._attributes[last_name(target)].append(declared)
                elif assigned is not None:
                    self._bind(target, assigned, node, scope)

    def _bind(
        self, target: ast.expr, value: ast.expr, at: ast.stmt, scope: Scope
    ) -> None:
        match target:
            case ast.Name(name):
                scope.values.setdefault(name, []).append((at, value))
            case ast.Attribute(ast.Name("self"), name):
                self._attributes[name].append(Origin(value, scope))
            case ast.Tuple(items):
                for index, item in enumerate(items):
                    part = ast.Subscript(value, ast.Constant(index), ast.Load())
                    self._bind(item, part, at, scope)

    def loaded_with(self, module: str) -> set[str]:
        """The top-level packages that importing one of these modules imports."""
        files = {each.module: each for each in self.files}
        seen, waiting = set(), [module]
        while waiting:
            name = waiting.pop()
            if name and name not in seen:
                seen.add(name)
                waiting.append(name.rpartition(".")[0])
                waiting += files[name].loads if name in files else ()
        return {name for name in seen if "." not in name and name in sys.modules}

    def origins(self, node: ast.expr, scope: Scope) -> list[Origin]:
        """The expression itself, and all that it can be followed to."""
        return list(self._follow(Origin(node, scope), set(), _MOST_STEPS))

    def _follow(self, at: Origin, seen: set[Origin], steps: int) -> Iterator[Origin]:
        if at in seen:
            return
        seen.add(at)
        if at.is_annotation or not steps:
            earlier = []
        elif isinstance(at.node, ast.Subscript):
            holders = self._follow(Origin(at.node.value, at.scope), seen, steps - 1)
            earlier = [part for each in holders for part in _item(each, at.node.slice)]
        else:
            earlier = list(self._earlier(at.node, at.scope))
        yield at._replace(is_end=not earlier)
        for each in earlier:
            each = each._replace(excludes_none=at.excludes_none or each.excludes_none)
            yield from self._follow(each, seen, steps - 1)

    def _earlier(self, node: ast.expr, scope: Scope) -> Iterator[Origin]:
        match node:
            case ast.Name(name):
                is_filled = name in scope.compared_with_none and name in scope.values
                for each in self._variable(node, scope):
                    is_outer = each.is_annotation or each.scope is not scope
                    yield each._replace(excludes_none=is_filled and is_outer)
            case ast.IfExp(test, one, other):
                tested = scope.compared_with_none if type(test) is ast.Compare else ()
                for e in (one, other):
                    yield Origin(e, scope, excludes_none=last_name(e) in tested)
            case ast.BoolOp(_, [*earlier, last]):
                yield from (Origin(e, scope, excludes_none=True) for e in earlier)
                yield Origin(last, scope)
            case ast.Attribute(holder, name) if scope.value_of(holder) is UNKNOWN:
                found = self._attributes.get(name, [])
                own = [each for each in found if each.scope.owner is scope.owner]
                declared = {ast.dump(e.node): e for e in found if e.is_annotation}
                if last_name(holder) == "self" and own:
                    yield from own
                elif len(declared) == 1:  # whatever holds it, all classes agree
                    yield from declared.values()
            case ast.Call(function, given) if last_name(function) in _COPIERS:
                original = given[0] if given else getattr(function, "value", function)
                yield Origin(original, scope)
            case ast.Call(function) if called := self._function(function, scope):
                yield from called.results

    def _function(self, name: ast.expr, scope: Scope) -> Scope | None:
        """The project's function that is called, if its name leaves no doubt."""
        found = self._functions.get(last_name(name), [])
        full_name = scope.full_name(name)
        is_method = isinstance(name, ast.Attribute) and (
            scope.value_of(name.value) is UNKNOWN
            and all(scope.full_name(name.value) != each.file.module for each in found)
        )
        if is_method:
            found = [each for each in found if each.owner is not None]
            if last_name(getattr(name, "value", name)) == "self":
                found = [each for each in found if each.owner is scope.owner] or found
        else:
            package = full_name.partition(".")[0]
            found = [e for e in found if e.file.package == package]
            found = [each for each in found if each.file is scope.file] or found
        return found[0] if len(found) == 1 else None

    def _variable(self, name: ast.Name, scope: Scope) -> Iterator[Origin]:
        assigned = scope.values.get(name.id, [])
        body = getattr(scope.node, "body", None)
        above = [each for each in assigned if (each[0].end_lineno or 0) < name.lineno]
        last = max(above, key=lambda each: each[0].lineno, default=None)
        if last is not None and isinstance(body, list) and last[0] in body:
            yield Origin(last[1], scope)  # which hides all that came before it
            return
        yield from (Origin(value, scope) for _, value in assigned)
        parameters = getattr(scope.node, "args", None)
        if parameters and is_parameter(name.id, scope):
            yield from self._parameter(name.id, parameters, scope)
        elif not assigned and name.id not in scope.names and scope.outer is not None:
            yield from self._variable(name, scope.outer)

    def _parameter(
        self, name: str, of: ast.arguments, scope: Scope
    ) -> Iterator[Origin]:
        assert scope.outer is not None
        if name == "self" and scope.owner is not None:
            yield Origin(ast.Name(scope.owner.name), scope, True)
            return
        positional = [*of.posonlyargs, *of.args]
        defaults: dict[ast.arg, ast.expr | None] = {
            **dict(zip(positional[::-1], of.defaults[::-1], strict=False)),
            **dict(zip(of.kwonlyargs, of.kw_defaults, strict=True)),
        }
        parameter = next(each for each in _all_of(of) if each.arg == name)
        if parameter.annotation is not None:
            yield Origin(parameter.annotation, scope, True)
        if (default := defaults.get(parameter)) is not None:
            yield Origin(default, scope.outer)
        names = [each.arg for each in positional if each.arg not in ("self", "cls")]
        for call, caller in self._calls.get(getattr(scope.node, "name", ""), ()):
            value = arguments_by_name(call, names).get(name)
            if value is not None and self._function(call.func, caller) is scope:
                yield Origin(value, caller)


def arguments_by_name(call: ast.Call, positional: list[str]) -> dict[str, ast.expr]:
    """What a call plainly passes for each parameter."""
    given = {each.arg: each.value for each in call.keywords if each.arg}
    for name, value in zip(positional, call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        given[name] = value
    return given


def is_parameter(name: str, scope: Scope) -> bool:
    """Whether the scope is a function with a plain parameter of that name."""
    parameters = getattr(scope.node, "args", None)
    return parameters is not None and name in [e.arg for e in _all_of(parameters)]


def _all_of(parameters: ast.arguments) -> list[ast.arg]:
    return [*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs]


def _item(holder: Origin, index: ast.expr) -> Iterator[Origin]:
    """One item of a tuple, or of its annotation."""
    node, position = holder.node, getattr(index, "value", -1)
    if isinstance(node, ast.Subscript) and last_name(node.value).lower() == "tuple":
        node = node.slice
    if isinstance(node, ast.Tuple) and position in range(len(node.elts)):
        item = node.elts[position]
        if getattr(item, "value", None) is not ...:
            yield holder._replace(node=item, is_end=False)
