"""Which frameworks took a class apart as a tree, and which of its fields were leaves."""

import dataclasses
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from extgen.codegen.stubgen.live_annotations import mentioned
from extgen.codegen.stubgen.live_classes import Kind, kind_of
from extgen.codegen.stubgen.live_fields import Field, fields_of, holds_arrays
from extgen.runtime.tree.pytree_nodes import JaxNode, TorchNode

_ON_JAX = {"jax", "chex", "distrax", "equinox", "flax", "haiku", "numpyro", "optax"}


class Tree(NamedTuple):
    """What a class was to the frameworks."""

    frameworks: set[str]
    """Those that have to be told of its record."""
    leaves: list[str] | None
    """The fields that they descended into, in their order. None if it was no tree."""
    is_custom: bool = False
    """It is registered with a function that does more than pick fields."""


def frameworks_among(packages: Iterable[str]) -> set[str]:
    """The frameworks with trees that these packages are, or that they stand on."""
    names = {*packages}
    return names & {"torch"} | {"jax" for _ in names & _ON_JAX}


def tree_of(cls: type, loaded: set[str]) -> Tree:
    """`loaded` are the frameworks that are imported with the class's module."""
    fields = [e for e in fields_of(cls) if e.stored and e.is_leaf is not False]
    leaves = [each.name for each in fields]
    match kind_of(cls):
        case Kind.FLAX | Kind.EQUINOX:
            return Tree({"jax"}, leaves)
        case Kind.CHEX:
            return Tree({"jax"}, sorted(leaves))
        case Kind.TENSORCLASS:
            return Tree({"torch"}, [each.name for each in fields if not _is_text(each)])
        case Kind.OUTPUT:  # which registers itself as late as on first use
            return Tree({"torch"} & sys.modules.keys(), leaves)
        case Kind.NAMED_TUPLE if holds_arrays(cls):
            return Tree(loaded, leaves)
        case Kind.NAMED_TUPLE | None:  # a tree to each of them; None is a record
            return Tree(loaded, leaves if loaded else None)
        case _:
            return _as_registered(cls, leaves)


def _is_text(field: Field) -> bool:
    return all(each in (str, bytes, type(None)) for each in mentioned(field.annotation))


@dataclasses.dataclass(eq=False)
class _Probe:
    name: str


def _as_registered(cls: type, names: list[str]) -> Tree:
    """Flatten a blank instance, since a registration leaves no trace on the class."""
    if_it_raises = Tree(set(), None)
    with suppress(Exception):  # the class's own code runs on values that it never saw
        blank: object = object.__new__(cls)
        for name in names:
            object.__setattr__(blank, name, _Probe(name))
        for node in (JaxNode(), TorchNode()):
            if_it_raises = Tree({node.tag}, names, is_custom=True)
            if node.takes(blank):
                return Tree({node.tag}, [child.name for child in node.split(blank)[0]])
        return Tree(set(), None)
    return if_it_raises
