"""The functions that turn a structure into a flat list, and back."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

from extgen.runtime.base.display import describe
from extgen.runtime.nest.alignment import Alignment
from extgen.runtime.nest.leafless import Leafless, as_records, like_the_rest
from extgen.runtime.nest.outline import IsLeaf, Outline
from extgen.runtime.nest.record_containers import EXPANDED, UNEXPANDED
from extgen.runtime.nest.traversal import collect, collect_with_paths, transform
from extgen.runtime.records.record import Record
from extgen.runtime.tree.array_spec import ArraySpec
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.paths import plain_path
from extgen.runtime.tree.record_spec import NodeSpec

_R = TypeVar("_R", bound=Record)
_S = TypeVar("_S", bound=NodeSpec[Any])
_K = TypeVar("_K")
_V = TypeVar("_V")


def is_nested(
    seq: object, expand_composites: bool = True, is_leaf: IsLeaf = None
) -> bool:
    """Whether nest descends into the value, rather than taking it as a leaf."""
    if is_leaf is not None and is_leaf(seq):
        return False
    return (EXPANDED if expand_composites else UNEXPANDED).of(seq) is not None


def is_sequence(
    seq: object, expand_composites: bool = True, is_leaf: IsLeaf = None
) -> bool:
    """TensorFlow's earlier name for `is_nested`: mappings and records count too."""
    return is_nested(seq, expand_composites, is_leaf)


def flatten(
    structure: object, expand_composites: bool = True, is_leaf: IsLeaf = None
) -> list[Any]:
    """The leaves, depth first: mappings by sorted key, records in declared order.

    With `expand_composites=False`, records, composites and their specs are leaves.
    So is any part for which `is_leaf(part)` is true, inside a record too.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    if is_leaf is not None:
        return Outline(structure, table, is_leaf).leaves
    found: list[Any] = []
    try:
        collect(structure, found, table)
    except RecursionError:
        refuse_cycle_or_depth(structure)
        raise
    return found


def flatten_with_path(
    structure: object, expand_composites: bool = True, is_leaf: IsLeaf = None
) -> list[tuple[tuple[Any, ...], Any]]:
    """`(path, leaf)` for each leaf. A path is a tuple of indexes, keys and field names."""
    table = EXPANDED if expand_composites else UNEXPANDED
    if is_leaf is not None:
        outline = Outline(structure, table, is_leaf)
        return list(zip(map(plain_path, outline.paths), outline.leaves, strict=True))
    found: list[tuple[tuple[Any, ...], Any]] = []
    try:
        collect_with_paths(structure, (), found, table)
    except RecursionError:
        refuse_cycle_or_depth(structure)
        raise
    return found


def flatten_up_to(
    shallow_structure: object,
    input_structure: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> list[Any]:
    """The parts of the input that stand where the shallow structure has its leaves.

    Raises TypeError where the input has a leaf or another type of node instead of the
    shallow structure's node, and ValueError for other lengths, keys or static values.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    alignment = Alignment(table, check_types, True)
    if is_leaf is None:
        return alignment.run(shallow_structure, input_structure)
    outline = Outline(shallow_structure, table, is_leaf)
    return alignment.run_outline(outline, input_structure, alignment.roles())


def flatten_with_path_up_to(
    shallow_structure: object,
    input_structure: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> list[tuple[tuple[Any, ...], Any]]:
    """As `flatten_up_to`, with each part after its path in the shallow structure."""
    table = EXPANDED if expand_composites else UNEXPANDED
    alignment = Alignment(table, check_types, True)
    outline = Outline(shallow_structure, table, is_leaf)
    parts = alignment.run_outline(outline, input_structure, alignment.roles())
    return list(zip(map(plain_path, outline.paths), parts, strict=True))


def assert_same_structure(
    nest1: object,
    nest2: object,
    check_types: bool = True,
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> None:
    """Check that two structures differ only in their leaves.

    Raises TypeError for different types of node, unless `check_types` is false, and
    ValueError for a leaf against a node, different lengths or keys, or records of
    different classes or static values. The message has the first mismatch's path.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    alignment = Alignment(table, check_types, False)
    if is_leaf is None:
        alignment.run(nest1, nest2)
    else:
        alignment.run_outline(Outline(nest1, table, is_leaf), nest2, alignment.roles())


@overload
def pack_sequence_as(
    structure: _R, flat_sequence: Sequence[Any], expand_composites: Literal[True] = True
) -> _R: ...
@overload
def pack_sequence_as(
    structure: _S,
    flat_sequence: Sequence[ArraySpec],
    expand_composites: Literal[True] = True,
) -> _S: ...
@overload
def pack_sequence_as(
    structure: NodeSpec[_V],
    flat_sequence: Sequence[Any],
    expand_composites: Literal[True] = True,
) -> _V: ...
@overload
def pack_sequence_as(
    structure: dict[_K, Any],
    flat_sequence: Sequence[Any],
    expand_composites: bool = True,
) -> dict[_K, Any]: ...
@overload
def pack_sequence_as(
    structure: list[Any], flat_sequence: Sequence[Any], expand_composites: bool = True
) -> list[Any]: ...
@overload
def pack_sequence_as(
    structure: object,
    flat_sequence: Sequence[Any],
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any: ...
def pack_sequence_as(
    structure: Any,
    flat_sequence: Sequence[Any],
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> Any:
    """The structure with these leaves in place of its own: the inverse of `flatten`.

    Records are rebuilt unchecked. A record's spec gives a spec if its new leaves are
    all `ArraySpec`s, and otherwise a record.
    """
    table = EXPANDED if expand_composites else UNEXPANDED
    cls = type(flat_sequence)
    if cls is not list and cls is not tuple and not _is_flat_sequence(flat_sequence):
        raise TypeError(
            f"flat_sequence must be a list or a tuple of leaves, got "
            f"{describe(flat_sequence)}; write `list(it)`, or `[it]` for one leaf"
        )
    met = Leafless.met
    if is_leaf is not None:
        outline = Outline(structure, table, is_leaf)
        if len(outline.leaves) != len(flat_sequence):
            raise _wrong_count(len(outline.leaves), flat_sequence)
        result = outline.rebuild(flat_sequence)
        return result if Leafless.met == met else _settled(result, flat_sequence)
    # `next` takes each old leaf as its default, which the chain's end never lets it use.
    remaining = iter(flat_sequence)
    take = functools.partial(next, itertools.chain(remaining, _END))
    try:
        result = transform(structure, take, table)
        if next(remaining, _END) is _END:
            return result if Leafless.met == met else _settled(result, flat_sequence)
    except _TooFewLeaves:
        pass
    except RecursionError:
        refuse_cycle_or_depth(structure)
        raise
    raise _wrong_count(len(flatten(structure, expand_composites)), flat_sequence)


unflatten_as = pack_sequence_as  # dm-tree's name


def _settled(result: Any, flat_sequence: Sequence[Any]) -> Any:
    return like_the_rest(result) if len(flat_sequence) else as_records(result)


def _wrong_count(count: int, flat_sequence: Sequence[Any]) -> ValueError:
    return ValueError(
        f"the structure has {count} {'leaf' if count == 1 else 'leaves'}, "
        f"but flat_sequence has {len(flat_sequence)}"
    )


def _is_flat_sequence(value: object) -> bool:
    is_node = is_nested(value, expand_composites=False)
    return is_node and hasattr(value, "__len__") and not isinstance(value, Mapping)


class _TooFewLeaves(Exception):
    pass


class _End:
    def __iter__(self) -> Iterator[Any]:
        raise _TooFewLeaves


_END = _End()


def flatten_dict_items(
    dictionary: Mapping[Any, Any],
    expand_composites: bool = True,
    is_leaf: IsLeaf = None,
) -> dict[Any, Any]:
    """A dict in which each leaf of a tuple key has the matching leaf of its value.

    `{("a", "b"): [1, 2], "c": [3]}` becomes `{"a": 1, "b": 2, "c": [3]}`.
    `is_leaf` is about the values.
    """
    if not isinstance(dictionary, Mapping):
        raise TypeError(
            f"flatten_dict_items takes a mapping, got {describe(dictionary)}"
        )
    flat = {}
    for key, value in dictionary.items():
        keys, values = [key], [value]
        if is_nested(key, expand_composites=False):
            keys = flatten(key, False)
            values = flatten(value, expand_composites, is_leaf)
        if len(keys) != len(values):
            raise ValueError(
                f"the key {key!r} has {len(keys)} leaves, but its value has {len(values)}"
            )
        for flat_key, flat_value in zip(keys, values, strict=True):
            if flat_key in flat:
                raise ValueError(f"the key {flat_key!r} comes twice once keys are flat")
            flat[flat_key] = flat_value
    return flat
