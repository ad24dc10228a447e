"""All that is known of a project's classes: what each is made of, and how it is used."""

import ast
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from extgen.codegen.stubgen.given_values import GivenValues
from extgen.codegen.stubgen.live_annotations import mentioned
from extgen.codegen.stubgen.live_classes import Kind, kind_of, library_name
from extgen.codegen.stubgen.live_fields import Field, contents, fields_of
from extgen.codegen.stubgen.misuses import Misuses
from extgen.codegen.stubgen.module_source import (
    ModuleSource,
    class_node,
    head_of,
    source_of,
)
from extgen.codegen.stubgen.origins import Project
from extgen.codegen.stubgen.pytrees import Tree, frameworks_among, tree_of
from extgen.codegen.stubgen.value_classes import ValueClasses

REGISTRARS = {
    *("jax.register_dataclass", "jax.register_static", "jax.register_pytree_node"),
    *("jax.register_pytree_node_class", "jax.register_pytree_with_keys"),
    "jax.register_pytree_with_keys_class",
}
MAKERS = {
    *("dataclasses.dataclass", "flax.dataclass", "chex.dataclass"),
    *("attr.attrs", "attr.define", "tensordict.tensorclass", *REGISTRARS),
}
"""The decorators that a stub does without."""


@dataclass(frozen=True)
class Layout:
    """What one class is made of."""

    cls: type
    fields: list[Field]
    """All of them, in the original's order."""
    tree: Tree

    @property
    def source(self) -> ModuleSource:
        return source_of(self.cls)

    @functools.cached_property
    def node(self) -> ast.ClassDef | None:
        return class_node(self.cls)

    @property
    def is_by_key(self) -> bool:
        """Whether it is a mapping of its fields."""
        return kind_of(self.cls) is Kind.CHEX and issubclass(self.cls, Mapping)

    @property
    def own_fields(self) -> list[Field]:
        """Those that its own body declares."""
        return [each for each in self.fields if each.owner is self.cls]

    @property
    def decorators(self) -> dict[ast.expr, str]:
        """The library's name for what each one calls."""
        return {e: self._called(e) for e in getattr(self.node, "decorator_list", ())}

    @property
    def registrations(self) -> dict[ast.stmt, str]:
        """The module's statements that tell JAX of the class, and what each calls."""
        return {
            node: name
            for node in self.source.tree.body
            if isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and (name := self._called(node.value)) in REGISTRARS
            and self.cls in map(self.source.value_of, node.value.args[:1])
        }

    def _called(self, node: ast.expr) -> str:
        value = self.source.value_of(head_of(node))
        if value is functools.partial and isinstance(node, ast.Call) and node.args:
            value = self.source.value_of(node.args[0])
        value = getattr(value, "func", value)  # `attrs.frozen` is a partial
        return library_name(value)


class Survey:
    """The evidence about some live classes, and which of them are to become records."""

    def __init__(self, project: Project, classes: Iterable[type]) -> None:
        self.values = ValueClasses(project, classes)
        self.given = GivenValues(self.values)
        self.misuses = Misuses(self.values)
        self.records: list[type] = []
        self._held: dict[Field, list[Any]] = {}
        self._layouts: dict[type, Layout] = {}

    def layout(self, cls: type) -> Layout:
        """Take a class apart."""
        if cls not in self._layouts:
            loaded = frameworks_among(self.values.project.loaded_with(cls.__module__))
            tree = tree_of(cls, loaded)
            fields = [_on_its_side(f, tree.leaves) for f in fields_of(cls)]
            self._layouts[cls] = Layout(cls, fields, tree)
        return self._layouts[cls]

    def held_by(self, field: Field) -> list[Any]:
        """The classes that a field may hold: by its annotation, its default and its uses."""
        if field not in self._held:
            given = [cls for each in self.given.to(field) for cls in each.classes]
            default = field.factory or type(field.default)
            kinds: list[Any] = [*mentioned(field.annotation), *given, default]
            inner = filter(kind_of, kinds) if field.is_leaf is False else ()
            self._held[field] = [*kinds, *(k for cls in inner for k in contents(cls))]
        return self._held[field]

    def parent(self, cls: type) -> type | None:
        """The base that becomes its record's parent. The last, whose fields come first."""
        return next((b for b in reversed(cls.__bases__) if b in self.records), None)


def _on_its_side(field: Field, leaves: list[str] | None) -> Field:
    if leaves is None or not field.stored:
        return replace(field, is_leaf=False if field.is_leaf is False else None)
    return replace(field, is_leaf=field.name in leaves)
