"""A live module beside its parsed source."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from extgen.codegen.parse.excerpts import code_of, descendants
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.skimming import skimmed
from extgen.codegen.stubgen.syntax import is_typing_block, root_name
from extgen.introspect.annotations import annotations_of
from extgen.introspect.decorators import unwrap
from extgen.introspect.kinds import isfunction
from extgen.introspect.namespaces import getfutureimports, getnamespace
from extgen.introspect.source import getfile, getsource

UNKNOWN: Any = object()
"""The value of an expression that is not a plain reference to something global."""


class SourceWidened(Exception):
    """A source was parsed again with more in it, so its earlier nodes are stale."""


class ModuleSource:
    """Answers what a name in the source means. Without source, the tree is empty."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.name = module.__name__
        try:
            self.path, self._text = Path(getfile(module)).resolve(), getsource(module)
        except (OSError, TypeError):
            self.path, self._text = Path(self.name), ""
        self._wanted = {name for name, it in list(vars(module).items()) if kind_of(it)}
        self._parse()

    def require(self, name: str) -> None:
        """Make sure that a global's definition was parsed, or raise `SourceWidened`."""
        if name in self._blanked:
            self._wanted.add(name)
            self._parse()
            raise SourceWidened

    def _parse(self) -> None:
        text, self._blanked = skimmed(self._text, self._wanted, vars(self.module))
        wrapper = metadata.MetadataWrapper(cst.parse_module(text))
        self.tree = wrapper.module
        self._parents = wrapper.resolve(metadata.ParentNodeProvider)
        self._positions = wrapper.resolve(metadata.PositionProvider)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)

        self.bindings: dict[str, list[cst.CSTNode]] = {}
        """For each global name, the nodes that bind it."""
        self.outer_names: dict[cst.CSTNode, list[str]] = {}
        """For each name or quoted annotation, the global names in it."""
        self.closed_over: dict[cst.CSTNode, Any] = {}
        """The values of the names that `add_closure` found to be a function's variables."""
        self._classes: dict[str, list[cst.ClassDef]] = {}
        self._captures: dict[cst.CSTNode, set[str]] = {}
        for node in self._parents:
            if isinstance(node, cst.ClassDef):
                self._classes.setdefault(self._qualified_name(node), []).append(node)
            elif isinstance(node, cst.MatchAs | cst.MatchStar | cst.MatchMapping):
                name = node.rest if isinstance(node, cst.MatchMapping) else node.name
                around = (
                    n for n in self.ancestors(node) if isinstance(n, cst.FunctionDef)
                )
                if name is not None and (function := next(around, None)):
                    self._captures.setdefault(function, set()).add(name.value)
        for scope in set(self._scopes.values()):
            if scope is not None:
                self._index(scope)

        self.namespace = dict(vars(self.module))
        """The globals, with what is imported only for type checkers."""
        self._run_typing_imports()

    def _index(self, scope: metadata.Scope) -> None:
        if isinstance(scope, metadata.GlobalScope):
            for assignment in scope.assignments:
                assert isinstance(assignment, metadata.Assignment)
                node = assignment.node
                self.bindings.setdefault(assignment.name, []).append(node)
                if isinstance(node, cst.FunctionDef | cst.ClassDef):
                    self.outer_names[node.name] = [assignment.name]
                elif isinstance(node, cst.Name):
                    self.outer_names[node] = [assignment.name]
        for access in scope.accesses:
            outer = [r for r in access.referents if r.scope is scope.globals]
            if isinstance(access.node, cst.BaseString):
                names = self.outer_names.setdefault(access.node, [])
                names += {referent.name.partition(".")[0] for referent in outer}
            elif outer or not access.referents:
                root = root_name(access.node)
                if root and not self._is_local_after_all(root, scope):
                    self.outer_names[root] = [root.value]

    def _is_local_after_all(self, name: cst.Name, scope: metadata.Scope) -> bool:
        """What libcst misses: patterns, and locals that are assigned further down."""
        parent = self._parents[name]
        if isinstance(parent, cst.MatchKeywordElement) and parent.key is name:
            return True
        if any(isinstance(a.scope, metadata.FunctionScope) for a in scope[name.value]):
            return True
        return any(
            name.value in self._captures.get(node, ())
            for node in self.ancestors(name)
            if isinstance(node, cst.FunctionDef)
        )

    def _run_typing_imports(self) -> None:
        for name, nodes in self.bindings.items():
            for node in nodes:
                if name not in self.namespace and self.is_typing_only(node):
                    found = {"__package__": self.module.__package__}
                    # It may name what exists only for checkers.
                    with suppress(Exception):
                        exec(code_of(node), found)
                        self.namespace[name] = found[name]

    def is_typing_only(self, node: cst.CSTNode) -> bool:
        """Whether the node is an import under `if TYPE_CHECKING:`."""
        return isinstance(node, cst.Import | cst.ImportFrom) and any(
            map(is_typing_block, self.ancestors(node))
        )

    def add_closure(self, cls: type) -> None:
        """Find what a class made in a function takes from that function's variables."""
        known = {}
        for member in vars(cls).values():
            member = getattr(member, "fget", None) or getattr(
                member, "__func__", member
            )
            if isfunction(member):
                function = unwrap(member)[1]
                namespace = getnamespace(function)
                for name in namespace.keys() & function.__code__.co_freevars:
                    known[name] = namespace[name]
        node = self.class_node(cls)
        if node is None:
            return
        around = set(self.ancestors(node))
        for scope in {self._scopes.get(each) for each in descendants(node)}:
            for access in scope.accesses if scope else ():
                root = root_name(access.node)
                if (
                    root
                    and node in self.ancestors(root)
                    and any(
                        isinstance(each.scope, metadata.FunctionScope)
                        and each.scope.node in around
                        for each in access.referents
                    )
                ):
                    self.closed_over[root] = known.get(root.value, UNKNOWN)

    def value_of(self, node: cst.CSTNode) -> Any:
        """The live object that a name or a dotted name refers to, else `UNKNOWN`."""
        if isinstance(node, cst.Attribute):
            holder = self.value_of(node.value)
            if isinstance(holder, ModuleType | type):
                return getattr(holder, node.attr.value, UNKNOWN)
        elif isinstance(node, cst.Name):
            if node in self.outer_names:
                return self.namespace.get(node.value, UNKNOWN)
            if node in self.closed_over:
                return self.closed_over[node]
            scope = self._scopes.get(node)
            found = scope[node.value] if scope else ()
            if any(isinstance(each, metadata.BuiltinAssignment) for each in found):
                return getattr(sys.modules["builtins"], node.value)
        return UNKNOWN

    def class_node(self, cls: type) -> cst.ClassDef | None:
        """The `class` statement that made it, if one did."""
        self.require(cls.__qualname__.partition(".")[0])
        candidates = [
            node
            for node in self._classes.get(cls.__qualname__, ())
            # In `class P(namedtuple("P", ...))`, the statement is not the base's.
            if not ("_fields" in vars(cls) and _has_call_as_base(node))
        ]
        own = {*vars(cls), *annotations_of(cls)}
        # Of several definitions, the last whose members the live class has.
        candidates.sort(key=lambda n: (self.names_in(n) <= own, self.line(n)))
        return candidates[-1] if candidates else None

    def names_in(self, node: cst.ClassDef) -> set[str]:
        """The attributes that a class's body binds."""
        prefix = "_" + node.name.value.lstrip("_")
        scope = self._scopes.get(node.body.body[0])
        return {
            prefix + name if name.startswith("__") and not name.endswith("__") else name
            for name in (each.name for each in (scope.assignments if scope else ()))
        }

    def _qualified_name(self, node: cst.ClassDef) -> str:
        parts = [node.name.value]
        for parent in self.ancestors(node):
            if isinstance(parent, cst.ClassDef):
                parts.append(parent.name.value)
            elif isinstance(parent, cst.FunctionDef):
                parts.append(f"{parent.name.value}.<locals>")
        return ".".join(reversed(parts))

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The nodes around this one, from the inside out."""
        while node in self._parents:
            node = self._parents[node]
            yield node

    def top_statement(self, node: cst.CSTNode) -> cst.BaseStatement:
        """The statement of the module that holds the node."""
        top = [node, *self.ancestors(node)][-2]
        assert isinstance(top, cst.BaseStatement)
        return top

    def line(self, node: cst.CSTNode | None) -> int:
        """Where the node starts, or 1 if it is not from this source."""
        return (
            self._positions[node].start.line if node and node in self._positions else 1
        )

    def place_of(self, cls: type) -> tuple[int, int]:
        """Sorts a class by the line where it starts or gets its name, nested ones first."""
        if node := self.class_node(cls):
            return self.line(self.top_statement(node)), -cls.__qualname__.count(".")
        return min(map(self.line, self.bindings.get(cls.__name__, ())), default=1), 0

    def imported_module(self, node: cst.ImportFrom) -> str:
        """The absolute name of the module that the statement imports from."""
        name = get_full_name_for_node(node.module) if node.module else ""
        relative = "." * len(node.relative) + (name or "")
        return importlib.util.resolve_name(relative, self.module.__package__)

    def future_imports(self) -> tuple[str, ...]:
        """The module's `__future__` features, even if it has no function to ask."""
        return getfutureimports(
            FunctionType((lambda: None).__code__, vars(self.module))
        )

    def star_imports(self) -> list[str]:
        """The modules of `from ... import *`, the last first."""
        return [
            self.imported_module(node)
            for node in reversed(list(descendants(self.tree)))
            if isinstance(node, cst.ImportFrom)
            and isinstance(node.names, cst.ImportStar)
        ]


@lru_cache(maxsize=32)
def source_of(module: ModuleType) -> ModuleSource:
    """The module's source, which is not parsed again for the next stub."""
    return ModuleSource(module)


def _has_call_as_base(node: cst.ClassDef) -> bool:
    return any(isinstance(base.value, cst.Call) for base in node.bases)
