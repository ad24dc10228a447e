"""What stubs declare about each leaf of a value: the one walk over declared types."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from extgen.runtime.base.dtypes import DtypeRule, category_of
from extgen.runtime.base.errors import FieldTypeError
from extgen.runtime.fields import containers
from extgen.runtime.fields.arrays import Array
from extgen.runtime.fields.base import FieldType
from extgen.runtime.fields.instances import Nested
from extgen.runtime.tree.structure import Path, Structure, children_of

Kinds = Sequence[FieldType]
"""The types that may apply at one place: several in a union, none outside records."""


class Declared(NamedTuple):
    """The declaration of one leaf."""

    path: Path = ()
    arrays: Sequence[Array] = ()
    """One for each member of a union that the leaf may be; none outside a stub."""
    dtypes: Sequence[DtypeRule] = ()
    """Those of `arrays`, unless the spec of an enclosing field is more exact."""
    owner: Path = ()
    """The innermost record that holds the leaf."""
    enclosing: tuple[tuple[Path, Nested], ...] = ()
    """The type of each nested record on the way, after the path of its own owner."""
    frozen: bool = False
    """Whether a record that holds it has `deep_freeze`."""

    def widened(self, dtype: Any) -> Any:
        """The declared dtype, if it is a wider one of the same sort; else this one."""
        if not isinstance(dtype, np.dtype) or any(r.admits(dtype) for r in self.dtypes):
            return dtype
        for rule in self.dtypes:
            same_sort = category_of(dtype) in rule.categories
            if same_sort and rule.exact is not None and np.can_cast(dtype, rule.exact):
                return rule.exact
        return dtype


def declared_leaves(structure: Structure, kinds: Kinds = ()) -> Iterator[Declared]:
    """The declaration of each leaf, in flattening order. `kinds` may describe the value."""
    return _walk(structure, kinds, (), Declared())


def _walk(
    structure: Structure, kinds: Kinds, path: Path, outer: Declared
) -> Iterator[Declared]:
    kinds = alternatives(kinds)
    if structure[0] == "leaf":
        arrays = [kind for kind in kinds if isinstance(kind, Array)]
        dtypes = [kind.dtype for kind in arrays]
        yield Declared(path, arrays, dtypes, outer.owner, outer.enclosing, outer.frozen)
    elif structure[0] == "node":
        yield from _walk_node(structure, kinds, path, outer)
    else:
        for step, child in children_of(structure):
            if child[1]:
                inner = kinds_inside(kinds, structure, step)
                yield from _walk(child, inner, (*path, step), outer)


def _walk_node(
    structure: Structure, kinds: Kinds, path: Path, outer: Declared
) -> Iterator[Declared]:
    cls = structure[2]
    schema = getattr(cls, "_schema_", None)
    nested = [kind for kind in kinds if isinstance(kind, Nested) and _takes(kind, cls)]
    inner = Declared(
        owner=path,
        enclosing=(*outer.enclosing, *[(outer.owner, kind) for kind in nested[:1]]),
        frozen=outer.frozen or (schema is not None and schema.deep_freeze),
    )
    leaves = (
        leaf
        for step, child in children_of(structure)
        if child[1]
        for leaf in _walk(
            child, [schema.fields[step]] if schema else (), (*path, step), inner
        )
    )
    specs = [kind.spec for kind in nested]
    pinned = [s._leaves_ for s in specs if s and len(s._leaves_) == structure[1]]
    if not pinned or any(spec is None for spec in specs):
        yield from leaves
        return
    for leaf, *types in zip(leaves, *pinned, strict=True):
        yield leaf._replace(dtypes=[DtypeRule(dtype) for _, dtype in types])


def _takes(kind: Nested, cls: type) -> bool:
    with contextlib.suppress(FieldTypeError):  # a union's later class may not exist yet
        return issubclass(cls, kind.resolve())
    return False


def alternatives(kinds: Kinds) -> Kinds:
    """The types with each union replaced by its members."""
    found: list[FieldType] = []
    for kind in kinds:
        is_union = isinstance(kind, containers.Union)
        found += alternatives(kind.parts()) if is_union else [kind]
    return found


def kinds_inside(kinds: Kinds, container: Structure, step: Any) -> Kinds:
    """The types that these, none a union, give to one item of a tuple or a mapping."""
    if container[0] == "mapping":
        return [kind.value for kind in kinds if isinstance(kind, containers.Mapping)]
    return item_kinds(kinds, step, len(container[2]))


def item_kinds(kinds: Kinds, index: int, length: int) -> Kinds:
    """The types that these, none a union, give to one item of a tuple of this length."""
    found = []
    for kind in kinds:
        if isinstance(kind, containers.Sequence):
            found.append(kind.item)
        elif isinstance(kind, containers.Tuple) and len(kind.items) == length:
            found.append(kind.items[index])
    return found
