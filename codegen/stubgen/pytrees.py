"""Which frameworks took a class apart as a tree, and which of its fields were leaves."""

import dataclasses
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

from extgen.codegen.stubgen.live_annotations import mentioned
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.live_fields import Field, fields_of, holds_arrays
from extgen.runtime.tree.pytree_nodes import JaxNode, TorchNode

_ON_JAX = {"jax", "chex", "distrax", "equinox", "flax", "haiku", "numpyro", "optax"}
_FRAMEWORKS: dict[Kind | None, str] = {
    Kind.FLAX: "jax",
    Kind.CHEX: "jax",
    Kind.EQUINOX: "jax",
    Kind.TENSORCLASS: "torch",
}


def frameworks_among(packages: Iterable[str]) -> set[str]:
    """The frameworks with trees that these packages are, or that they stand on."""
    names = {*packages}
    return names & {"torch"} | {"jax" for _ in names & _ON_JAX}


def frameworks_of(cls: type, loaded: Collection[str]) -> set[str]:
    """Those that have to be told of the record. `loaded` are those of the class's module."""
    kind = kind_of(cls)
    if kind in (Kind.NAMED_TUPLE, None):  # a tree to each of them; None is a record
        return {*loaded}
    if kind is Kind.OUTPUT:  # which registers itself as late as on first use
        return {"torch"} & sys.modules.keys()
    return {*filter(None, [_FRAMEWORKS.get(kind) or _registration(cls)[0]])}


def leaf_names(cls: type, frameworks: Collection[str]) -> list[str] | None:
    """The fields that trees descend into, in their order. None if it is no tree."""
    stored = [field for field in fields_of(cls) if field.stored]
    match kind_of(cls):
        case Kind.CHEX:
            return sorted(field.name for field in stored)
        case Kind.NAMED_TUPLE if not (frameworks or holds_arrays(cls)):
            return None
        case None if not frameworks:
            return None
        case Kind.TENSORCLASS:
            stored = [field for field in stored if not _is_text(field)]
        case Kind.DATACLASS | Kind.ATTRS | Kind.EXTENSION_TYPE:
            if not frameworks:
                return None
            if (found := _registration(cls)[1]) is not None:
                return found
    return [field.name for field in stored if field.is_leaf is not False]


def has_own_flattening(cls: type) -> bool:
    """Whether it is registered with a function that does more than pick fields."""
    is_plain = kind_of(cls) in (Kind.DATACLASS, Kind.ATTRS)
    framework, names = _registration(cls) if is_plain else (None, None)
    return framework is not None and names is None


def _is_text(field: Field) -> bool:
    return all(each in (str, bytes, type(None)) for each in mentioned(field.annotation))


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
