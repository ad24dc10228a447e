"""What stubs declare about each leaf of a value: the one walk over declared types."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from extgen.declarations.candidates import UNDECLARED, Candidates, candidates_of
from extgen.runtime.interface import (
    DtypeRule,
    Path,
    Structure,
    category_of,
    children_of,
    class_of,
    field_types,
    format_path,
    has_schema,
    leaf_count,
    schema_of,
    tag_of,
    wrong_type,
)


class Declared(NamedTuple):
    """The declaration of one leaf."""

    path: Path = ()
    arrays: Sequence[field_types.Array] = ()
    """One for each member of a union that the leaf may be; none if it is undeclared."""
    dtypes: Sequence[DtypeRule] = ()
    """Those of `arrays`, unless the spec of an enclosing field is more exact."""
    owner: Path = ()
    """The innermost record that holds the leaf."""
    enclosing: tuple[tuple[Path, field_types.Nested], ...] = ()
    """The type of each nested record on the way, after the path of its own owner."""
    frozen: bool = False
    """Whether a record that holds it has `deep_freeze`."""
    in_tree: bool = False
    """Whether a `Dynamic` field holds it, at any depth."""

    def widened(self, dtype: Any) -> Any:
        """The declared dtype, if it is a wider one of the same sort; else this one."""
        if not isinstance(dtype, np.dtype) or any(r.admits(dtype) for r in self.dtypes):
            return dtype
        for rule in self.dtypes:
            same_sort = category_of(dtype) in rule.categories
            if same_sort and rule.exact is not None and np.can_cast(dtype, rule.exact):
                return rule.exact
        return dtype


def declared_leaves(
    structure: Structure, candidates: Candidates = UNDECLARED
) -> Iterator[Declared]:
    """The declaration of each leaf, in flattening order."""
    return _walk(structure, candidates, (), Declared())


def _walk(
    structure: Structure, candidates: Candidates, path: Path, outer: Declared
) -> Iterator[Declared]:
    tag = tag_of(structure)
    if tag != "leaf" and candidates.is_tree:
        outer = outer._replace(in_tree=True)
    if tag == "leaf":
        arrays = candidates.only(field_types.Array)
        dtypes = [kind.dtype for kind in arrays]
        yield Declared(
            path,
            arrays,
            dtypes,
            outer.owner,
            outer.enclosing,
            outer.frozen,
            outer.in_tree or candidates.is_tree,
        )
    elif tag == "node":
        yield from _walk_node(structure, candidates, path, outer)
    else:
        for step, child, inner in candidates.of_children(structure):
            if leaf_count(child):
                yield from _walk(child, inner, (*path, step), outer)


def _walk_node(
    structure: Structure, candidates: Candidates, path: Path, outer: Declared
) -> Iterator[Declared]:
    cls = class_of(structure)
    schema = schema_of(cls) if has_schema(cls) else None
    nested = [
        k
        for k in candidates.only(field_types.Nested)
        if issubclass(cls, tuple(k.classes()))
    ]
    inner = Declared(
        owner=path,
        enclosing=(*outer.enclosing, *[(outer.owner, kind) for kind in nested[:1]]),
        frozen=outer.frozen or (schema is not None and schema.deep_freeze),
        in_tree=outer.in_tree,
    )
    leaves = (
        leaf
        for step, child in children_of(structure)
        if leaf_count(child)
        for leaf in _walk(
            child,
            candidates_of(schema)[step] if schema else UNDECLARED,
            (*path, step),
            inner,
        )
    )
    specs = [kind.spec for kind in nested]
    pinned = [
        s._leaves_ for s in specs if s and len(s._leaves_) == leaf_count(structure)
    ]
    if not pinned or any(spec is None for spec in specs):
        yield from leaves
        return
    for leaf, *types in zip(leaves, *pinned, strict=True):
        yield leaf._replace(dtypes=[DtypeRule(dtype) for _, dtype in types])


def require_castable(declared: Declared, dtype_name: str, place: str) -> None:
    """Refuse to cast a leaf of the value at `place` to a float that its field forbids."""
    rules = declared.dtypes
    if rules and not any(
        "float" in rule.categories if rule.exact is None else rule.name == dtype_name
        for rule in rules
    ):
        raise wrong_type(
            format_path(place, declared.path),
            f"it is declared {' or '.join(rule.name for rule in rules)}, so it cannot "
            f"be cast to {dtype_name}",
            "declare it np.floating, which takes any float",
        )
