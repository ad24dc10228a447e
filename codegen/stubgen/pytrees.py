"""Which framework took a class apart as a tree, and which of its fields were leaves."""

import dataclasses
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from types import ModuleType
from typing import Any

from extgen.codegen.stubgen.draft import Draft
from extgen.codegen.stubgen.live_annotations import (
    is_array_class,
    mentioned,
    resolve,
    tensor_class,
)
from extgen.codegen.stubgen.live_classes import (
    Kind,
    LiveField,
    fields_of,
    kind_of,
    package_of,
)
from extgen.runtime.tree.pytree_nodes import JaxNode, TorchNode

_FRAMEWORKS: dict[Kind | None, str] = {
    Kind.FLAX: "jax",
    Kind.CHEX: "jax",
    Kind.EQUINOX: "jax",
    Kind.TENSORCLASS: "torch",
}


def framework_of(draft: Draft, cls: type) -> str | None:
    """The framework that has to be told of the record, since it knew the original."""
    kind = kind_of(cls)
    if kind is Kind.NAMED_TUPLE:  # a tree to each of them, so ask which is in use
        tensors = {t[0] for t in map(tensor_class, contents(draft, cls)) if t}
        if "torch" in tensors:
            return "torch"
        return "jax" if "jax" in tensors or _works_with_jax(package_of(cls)) else None
    if kind is Kind.OUTPUT:  # which registers itself as late as on first use
        return "torch" if "torch" in sys.modules else None
    return _FRAMEWORKS.get(kind) or _registration(cls)[0]


def leaf_names(draft: Draft, cls: type) -> list[str] | None:
    """The fields that trees descend into, in their order. None if it is no tree."""
    stored = [field for field in fields_of(cls) if field.stored]
    match kind_of(cls):
        case Kind.CHEX:
            return sorted(field.name for field in stored)
        case Kind.NAMED_TUPLE:
            if not (framework_of(draft, cls) or holds_arrays(draft, cls)):
                return None
        case Kind.TENSORCLASS:
            stored = [f for f in stored if not _is_text(_resolved(draft, f))]
        case Kind.DATACLASS | Kind.ATTRS | Kind.EXTENSION_TYPE:
            if framework_of(draft, cls) is None:
                return None
            if (found := _registration(cls)[1]) is not None:
                return found
    return [field.name for field in stored if field.is_leaf is not False]


def has_own_flattening(cls: type) -> bool:
    """Whether it is registered with a function that does more than pick fields."""
    framework, names = _registration(cls)
    is_plain = kind_of(cls) in (Kind.DATACLASS, Kind.ATTRS)
    return is_plain and framework is not None and names is None


def contents(draft: Draft, cls: type) -> list[Any]:
    """What its annotations mention, and those of the records among that."""
    found, classes = [], [cls]
    for each in classes:
        for field in fields_of(each):
            inner = mentioned(_resolved(draft, field))
            found += inner
            classes += [kind for kind in inner if kind_of(kind) and kind not in classes]
    return found


def holds_arrays(draft: Draft, cls: type) -> bool:
    """Whether its annotations say that it can."""
    return any(map(is_array_class, contents(draft, cls)))


def _resolved(draft: Draft, field: LiveField) -> Any:
    return resolve(draft.source_of(field.owner.__module__), field)


def _is_text(annotation: Any) -> bool:
    return all(each in (str, bytes, type(None)) for each in mentioned(annotation))


@dataclasses.dataclass(eq=False)
class _Probe:
    name: str


@cache
def _registration(cls: type) -> tuple[str | None, list[str] | None]:
    """Flatten a blank instance, since a registration leaves no trace on the class."""
    framework = None
    with suppress(Exception):  # the class's own code runs on values that it never saw
        blank: object = object.__new__(cls)
        for field in fields_of(cls):
            if field.stored:
                object.__setattr__(blank, field.name, _Probe(field.name))
        for node in (JaxNode(), TorchNode()):
            framework = node.tag
            if node.takes(blank):
                return framework, [child.name for child in node.split(blank)[0]]
        framework = None
    return framework, None


def _works_with_jax(package: str) -> bool:
    """Whether a module of the package imports from JAX, or from what requires it."""
    if "jax" not in sys.modules:
        return False
    imported = {
        (value.__name__ if isinstance(value, ModuleType) else package_of(value))
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] == package
        for value in list(vars(module).values())
        if callable(value) or isinstance(value, ModuleType)
    }
    return any(_requires_jax(name.partition(".")[0]) for name in imported)


@cache
def _requires_jax(package: str) -> bool:
    with suppress(metadata.PackageNotFoundError, ValueError):
        return package == "jax" or any(
            re.match(r"jax\b(?!-|.*extra)", requirement)
            for requirement in metadata.requires(package) or ()
        )
    return False
