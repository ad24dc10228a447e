"""Finds the definitions in other files that a build writes into a module.

Those are constants, type aliases and parents' fields. All else is looked up as it runs.
"""

import ast
from collections import defaultdict
from contextlib import suppress

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.parse.meaning import declaring_parts
from extgen.codegen.parse.sources import EXISTS
from extgen.codegen.resolve.hierarchy import base_target, lineage, top_level_classes
from extgen.codegen.resolve.module_finder import Module
from extgen.codegen.resolve.names import Place, Target, imported

_MARKERS = {"extgen.Dynamic", "extgen.Static"}
_BAKED_CALLS = ("extgen.", "numpy.")


def borrowed_names(stub: Module) -> dict[Module, set[str]]:
    """Each other file, with the dotted names whose definitions the stub's module holds."""
    if sum(each not in (None, EXISTS) for each in stub.finder.inputs.values()) < 2:
        return {}  # the build has read no other file
    search = _Search()
    for target in top_level_classes(stub):
        search.visit_class(target)
    return {m: names for m, names in search.found.items() if m is not stub and names}


class _Search:
    def __init__(self) -> None:
        self.found: dict[Module, set[str]] = defaultdict(set)
        self._followed: set[tuple[Module, str]] = set()

    def _is_new(self, module: Module, name: str) -> bool:
        is_new = name not in self.found[module]
        self.found[module].add(name)
        return is_new

    def visit_class(self, target: Target | None) -> None:
        if not (target and target.cls and target.module and lineage(target).is_stub):
            return
        if not self._is_new(target.module, target.symbol.name):
            return
        for base in target.cls.bases:
            self.visit_class(base_target(base, target.place))
        for part in [*declaring_parts(target.cls), *target.cls.keywords]:
            if isinstance(part, ast.AnnAssign):
                self._visit(part.annotation, Place(target.module, target))
            elif isinstance(part, ast.keyword | ast.Subscript):
                self._visit_values(part, target.place)

    def _visit(self, node: ast.AST, place: Place) -> None:
        match node:
            case ast.Name(name):
                self._follow(place.module, name)
                self._visit_value(place.find(node))
            case ast.Attribute(owner, name):
                target = place.find(owner)
                if target and target.module and not target.symbol.name:
                    self._follow(target.module, name)
                self._visit_value(place.find(node))
            case ast.Constant(str()):
                with suppress(BuildError):
                    self._visit(*place.unquoted(node))
            case ast.Subscript(head, ast.Tuple([kind, *metadata])) if (
                place.external(head) == "typing.Annotated"
            ):
                # With one of these markers, the type is for checkers alone.
                if _MARKERS.isdisjoint(place.external(e) for e in metadata):
                    self._visit(kind, place)
                for each in metadata:
                    named = place.find(each)
                    if not isinstance((named and named.value) or each, ast.Constant):
                        self._visit(each, place)
            case ast.Subscript(head, values) if (
                place.external(head) == "typing.Literal"
            ):
                self._visit_values(values, place)
            case ast.Call(function, arguments, keywords):
                # Other tools' metadata is dropped, and a string here is no quoted type.
                is_spec = getattr(function, "attr", "") == "Spec"
                if is_spec or place.external(function).startswith(_BAKED_CALLS):
                    for given in (*arguments, *keywords):
                        self._visit_values(given, place)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._visit(child, place)

    def _visit_values(self, node: ast.AST, place: Place) -> None:
        if isinstance(node, ast.Name | ast.Attribute | ast.Call):
            self._visit(node, place)
        else:
            for each in ast.iter_child_nodes(node):
                self._visit_values(each, place)

    def _visit_value(self, target: Target | None) -> None:
        if not (target and target.module and target.value):
            return
        is_member = (
            target.owner and target.owner.cls and lineage(target.owner).kind == "enum"
        )
        if not is_member and self._is_new(target.module, target.symbol.name):
            is_value = isinstance(target.value, ast.Constant | ast.Tuple | ast.List)
            visit = self._visit_values if is_value else self._visit
            visit(target.value, target.place)

    def _follow(self, module: Module, name: str) -> None:
        """Note each `A = B` on the way, which resolving a name passes over."""
        if (module, name) in self._followed:
            return
        self._followed.add((module, name))
        for bound in module.bindings.get(name, ()):
            if isinstance(bound.statement, ast.ImportFrom) and bound.alias:
                statement = bound.statement
                source = imported(module, statement.module or "", statement.level)
                if source.module:
                    self._follow(source.module, bound.alias.name)
            elif isinstance(bound.value, ast.Name | ast.Attribute):
                self.found[module].add(name)
                self._visit(bound.value, Place(module))
