"""The functions that apply a function to the leaves of one or more structures."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, overload

from extgen.runtime.base.display import describe
from extgen.runtime.nest.alignment import Alignment, Selection
from extgen.runtime.nest.flattening import flatten_with_path
from extgen.runtime.nest.leafless import Leafless, like_the_rest
from extgen.runtime.nest.outline import IsLeaf, Outline
from extgen.runtime.nest.record_containers import EXPANDED, UNEXPANDED
from extgen.runtime.nest.traversal import transform
from extgen.runtime.records.record import Record
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.paths import plain_path
from extgen.runtime.tree.table import ContainerTable

_R = TypeVar("_R", bound=Record)
_K = TypeVar("_K")


@overload
def map_structure(
    func: Callable[..., Any],
    structure: _R,
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: Literal[True] = True,
) -> _R: ...
@overload
def map_structure(
    func: Callable[..., Any],
    structure: dict[_K, Any],
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> dict[_K, Any]: ...
@overload
def map_structure(
    func: Callable[..., Any],
    structure: list[Any],
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> list[Any]: ...
@overload
def map_structure(
    func: Callable[..., Any],
    structure: object,
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def map_structure(
    func: Callable[..., Any],
    *structures: Any,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
    **unknown: Any,
) -> Any:
    """The first structure, with `func(leaf, *matching leaves of the others)` as leaves.

    The others are checked as by `assert_same_structure` before `func` is first called.
    Records are rebuilt unchecked, so `func` may return anything.
    """
    if unknown or not structures or not callable(func):
        raise _bad_call("map_structure", func, unknown)
    table = EXPANDED if expand_composites else UNEXPANDED
    first = structures[0]
    if is_leaf is not None:
        alignment = Alignment(table, check_types, False)
        return _map_outline(_pathless(func), first, structures[1:], alignment, is_leaf)
    if len(structures) > 1:
        func = _with_matches(func, _matches(structures, table, check_types))
    met = Leafless.met
    try:
        result = transform(first, func, table)
    except RecursionError:
        refuse_cycle_or_depth(first)
        raise
    return result if Leafless.met == met else like_the_rest(result)


@overload
def map_structure_with_path(
    func: Callable[..., Any],
    structure: _R,
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: Literal[True] = True,
) -> _R: ...
@overload
def map_structure_with_path(
    func: Callable[..., Any],
    structure: dict[_K, Any],
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> dict[_K, Any]: ...
@overload
def map_structure_with_path(
    func: Callable[..., Any],
    structure: list[Any],
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> list[Any]: ...
@overload
def map_structure_with_path(
    func: Callable[..., Any],
    structure: object,
    /,
    *others: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def map_structure_with_path(
    func: Callable[..., Any],
    *structures: Any,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
    **unknown: Any,
) -> Any:
    """As `map_structure`, but `func` gets each leaf's path as its first argument."""
    if unknown or not structures or not callable(func):
        raise _bad_call("map_structure_with_path", func, unknown)
    table = EXPANDED if expand_composites else UNEXPANDED
    first = structures[0]
    if is_leaf is not None:
        alignment = Alignment(table, check_types, False)
        return _map_outline(func, first, structures[1:], alignment, is_leaf)
    paths = [path for path, _ in flatten_with_path(first, expand_composites)]
    rows = zip(paths, *_matches(structures, table, check_types), strict=True)

    def call(leaf: Any) -> Any:
        path, *others = next(rows)
        return func(path, leaf, *others)

    return map_structure(call, first, expand_composites=expand_composites)


@overload
def map_structure_up_to(
    shallow_structure: _R,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    expand_composites: Literal[True] = True,
) -> _R: ...
@overload
def map_structure_up_to(
    shallow_structure: dict[_K, Any],
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> dict[_K, Any]: ...
@overload
def map_structure_up_to(
    shallow_structure: list[Any],
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    expand_composites: bool = True,
) -> list[Any]: ...
@overload
def map_structure_up_to(
    shallow_structure: object,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def map_structure_up_to(
    shallow_structure: Any,
    func: Callable[..., Any],
    *structures: Any,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
    **unknown: Any,
) -> Any:
    """The shallow structure, with `func(*parts of the structures there)` as leaves.

    Each structure is checked as by `flatten_up_to` before `func` is first called.
    """
    if unknown or not structures or not callable(func):
        raise _bad_call("map_structure_up_to", func, unknown)
    alignment = Alignment(
        EXPANDED if expand_composites else UNEXPANDED, check_types, True
    )
    if is_leaf is not None:
        call = _pathless(func)
        return _map_outline(call, shallow_structure, structures, alignment, is_leaf)
    parts = [
        alignment.run(shallow_structure, each, position)
        for position, each in enumerate(structures, 1)
    ]
    rows = zip(*parts, strict=True)
    return map_structure(
        lambda _: func(*next(rows)),
        shallow_structure,
        expand_composites=expand_composites,
    )


@overload
def map_structure_with_path_up_to(
    shallow_structure: _R,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = False,
    expand_composites: Literal[True] = True,
) -> _R: ...
@overload
def map_structure_with_path_up_to(
    shallow_structure: object,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = False,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def map_structure_with_path_up_to(
    shallow_structure: Any,
    func: Callable[..., Any],
    *structures: Any,
    check_types: bool = False,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
    **unknown: Any,
) -> Any:
    """The shallow structure, with `func(path, *parts of the structures there)` as leaves.

    As in dm-tree, the structures need only have those paths: their containers may be
    longer and of other types. `check_types=True` checks them as `flatten_up_to` does.
    """
    if unknown or not structures or not callable(func):
        raise _bad_call("map_structure_with_path_up_to", func, unknown)
    table = EXPANDED if expand_composites else UNEXPANDED
    alignment = (Alignment if check_types else Selection)(table, check_types, True)
    return _map_outline(func, shallow_structure, structures, alignment, is_leaf)


def _map_outline(
    func: Callable[..., Any],
    first: Any,
    others: Sequence[Any],
    alignment: Alignment,
    is_leaf: IsLeaf,
) -> Any:
    """Any of the maps. `func` takes a path, and no leaf of a shallow structure."""
    outline = Outline(first, alignment.table, is_leaf)
    columns = [] if alignment.up_to else [outline.leaves]
    for position, other in enumerate(others, len(columns) + 1):
        columns.append(alignment.run_outline(outline, other, alignment.roles(position)))
    rows = zip(map(plain_path, outline.paths), *columns, strict=True)
    leaves, met = [func(*row) for row in rows], Leafless.met
    result = outline.rebuild(leaves)
    return result if Leafless.met == met else like_the_rest(result)


def _pathless(func: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *leaves: func(*leaves)


def _matches(
    structures: Sequence[Any], table: ContainerTable, check_types: bool
) -> list[list[Any]]:
    """The leaves of each structure but the first, in the order of the first's."""
    alignment = Alignment(table, check_types, False)
    matches = []
    for index in range(1, len(structures)):
        matches.append(alignment.run(structures[0], structures[index], index + 1))
    return matches


def _with_matches(
    func: Callable[..., Any], matches: list[list[Any]]
) -> Callable[[Any], Any]:
    """A function of each leaf of the first structure in turn."""
    if len(matches) == 1:
        others = iter(matches[0])
        return lambda leaf: func(leaf, next(others))
    rows = zip(*matches, strict=True)
    return lambda leaf: func(leaf, *next(rows))


def _bad_call(name: str, func: object, unknown: dict[str, Any]) -> Exception:
    """The errors, and their types, are those of `tf.nest`."""
    if not callable(func):
        return TypeError(f"{name}: func must be callable, got {describe(func)}")
    if unknown:
        return ValueError(
            f"{name} has no keyword {next(iter(unknown))!r}, only check_types, "
            "expand_composites and is_leaf; use functools.partial to pass one to func"
        )
    return ValueError(f"{name} needs at least one structure")
