"""Which modules a module imports as it loads, and which of those imports can wait."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.resolve.bindings import Bound
from extgen.codegen.resolve.module_finder import Module


@dataclass(frozen=True)
class Edge:
    """One import of a module of the project."""

    importer: Module
    bound: Bound
    module: Module

    @property
    def can_wait(self) -> bool:
        """Whether only a stub's annotations use the name, so that the build may defer it."""
        if not self.importer.generated or self.bound.conditional:
            return False
        annotations, code = _names_used(self.importer.source.tree)
        return self.bound.name in annotations and self.bound.name not in code


def import_edges(module: Module) -> list[Edge]:
    """The project's modules that this one imports as it loads."""
    try:
        imports = module.imports
    except BuildError:  # reported where a stub needs something from it
        return []
    edges = [
        Edge(module, b, found)
        for b in imports
        if not b.typing_only and (found := _module_of(module, b))
    ]
    return sorted(edges, key=lambda edge: edge.bound.statement.lineno)


def _module_of(module: Module, bound: Bound) -> Module | None:
    assert bound.alias is not None
    finder, statement = module.finder, bound.statement
    if not isinstance(statement, ast.ImportFrom):
        return finder.find(module, bound.alias.name)
    package = finder.find(module, statement.module or "", statement.level)
    if package is None or bound.name == "*":
        return package
    return finder.submodule(package, bound.alias.name) or package


def routes_back(stub: Module, follow: Callable[[Edge], bool]) -> dict[Module, Edge]:
    """For each module that imports the stub, however indirectly, its next step there."""
    importers: dict[Module, list[Edge]] = {stub: []}
    waiting = [stub]
    while waiting:
        for edge in filter(follow, import_edges(waiting.pop())):
            if edge.module not in importers:
                waiting.append(edge.module)
            importers.setdefault(edge.module, []).append(edge)
    routes: dict[Module, Edge] = {}
    reached = [stub]
    for module in reached:
        for edge in importers[module]:
            if edge.importer not in routes:
                routes[edge.importer] = edge
                reached.append(edge.importer)
    return routes


@lru_cache(maxsize=256)
def _names_used(tree: ast.Module) -> tuple[frozenset[str], frozenset[str]]:
    """The names used in annotations, and those used anywhere else."""
    annotations: set[str] = set()
    code: set[str] = set()
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        match node:
            case ast.Name(name):
                code.add(name)
            case ast.Assign([ast.Name("__all__")], value):
                code.update(_names_in(value))
            case ast.FunctionDef(args=arguments, decorator_list=decorators) if any(
                getattr(each, "attr", "") == "register" for each in decorators
            ):  # singledispatch evaluates the annotations at once
                code.update(_names_in(arguments))
        for part, child in ast.iter_fields(node):
            for each in child if isinstance(child, list) else [child]:
                if isinstance(each, ast.AST) and part in ("annotation", "returns"):
                    annotations.update(_names_in(each))
                elif isinstance(each, ast.AST):
                    waiting.append(each)
    return frozenset(annotations), frozenset(code)


def _names_in(annotation: ast.AST) -> Iterator[str]:
    for node in ast.walk(annotation):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"\w+", node.value)
