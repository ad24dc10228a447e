"""A *structure* is a value without its leaves: hashable, and enough to rebuild it.

Pickles hold structures, so they stay plain tuples. Only this layer builds them or
indexes them by number. The first item is a tag, and the second counts the leaves:

    ("leaf", 1)                   ("tuple", count, children)
    ("leaf", 1, "tree")           ("mapping", count, children, Keys)
    ("static", 0, value)          (tag, count, children, shell, cls)
    ("node", count, cls, static)  ("per_sample", 0, Snapshot)

The second is a leaf of a `Dynamic` field, which need not be an array. The last is any
other container of `table.BY_TAG`.

A record's `static` has one entry for each field that is not simply an array: the value
of a field that cannot hold leaves, and the structure of any other.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

from extgen.runtime import tree
from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.tree.cells import PER_SAMPLE
from extgen.runtime.tree.nodes import Node, flatten_node
from extgen.runtime.tree.paths import FieldName, Path, format_path
from extgen.runtime.tree.statics import statics_equal

Structure: TypeAlias = tuple[Any, ...]

LEAF: Structure = ("leaf", 1)
TREE_LEAF: Structure = ("leaf", 1, "tree")


def of_static(value: Any) -> Structure:
    """The structure of a value that holds no leaves."""
    return ("static", 0, value)


def of_node(cls: type, static: Hashable, count: int) -> Structure:
    """The structure of a record or a composite that is already flattened."""
    return ("node", count, cls, static)


def of_container(
    tag: str, cls: type, shell: Any, children: Iterable[Structure]
) -> Structure:
    """The structure of a container."""
    parts = tuple(children)
    start = (tag, sum([part[1] for part in parts]), parts)
    if tag == "tuple":
        return start
    return (*start, shell) if tag == "mapping" else (*start, shell, cls)


def split_node(value: Any) -> tuple[list[Any], Structure]:
    """A record's or composite's leaves and structure."""
    leaves, static = flatten_node(value)
    return leaves, ("node", len(leaves), type(value), static)


def tag_of(structure: Structure) -> str:
    """What it is: "leaf", "static", "node", "per_sample", or a container's tag."""
    return structure[0]  # type: ignore[no-any-return]


def leaf_count(structure: Structure) -> int:
    """How many leaves it has."""
    return structure[1]  # type: ignore[no-any-return]


def static_value(structure: Structure) -> Any:
    """The value of a static structure; None for any other."""
    return structure[2] if structure[0] == "static" else None


def snapshot_in(structure: Structure) -> Any:
    """The values of a `PerSample` field's structure."""
    return structure[2]


def class_of(structure: Structure) -> Any:
    """The class of a node or a container; None for any other."""
    tag = structure[0]
    if tag == "node":
        return structure[2]
    if tag in ("tuple", "mapping"):
        return tuple if tag == "tuple" else FrozenMapping
    return structure[4] if tag in tree.table.BY_TAG else None


def shell_of(structure: Structure) -> Any:
    """A node's static part, or a container's shell: a mapping's is its `Keys`."""
    return structure[3] if len(structure) > 3 else None


def children_of(structure: Structure) -> list[tuple[Any, Structure]]:
    """Each step into a structure, in flattening order, with the structure there.

    A step is a `FieldName`, an index or a key. A composite's leaves go by index.
    """
    tag, cls = structure[0], class_of(structure)
    if cls is None:
        return []
    if tag != "node":
        steps = tree.table.BY_TAG[tag].steps(
            cls, shell_of(structure), len(structure[2])
        )
        return list(zip(steps, structure[2], strict=True))
    if not issubclass(cls, Node):
        return [(index, LEAF) for index in range(structure[1])]
    parts = cls._structures_(structure[3])
    return [(FieldName(name), part) for name, part in parts.items()]


def _leaves(structure: Structure, prefix: Path) -> list[tuple[Path, Structure]]:
    if structure[0] == "leaf":
        return [(prefix, structure)]
    found = []
    for step, child in children_of(structure):
        if child[1]:
            found += _leaves(child, (*prefix, step))
    return found


def leaf_paths(structure: Structure) -> list[Path]:
    """The path of each leaf, in flattening order."""
    return [path for path, _ in _leaves(structure, ())]


def leaf_place(structure: Structure, position: int) -> str:
    """Where one leaf of a node is, for an error message."""
    return format_path(structure[2].__name__, leaf_paths(structure)[position])


def tree_positions(structure: Structure) -> set[int]:
    """The positions of the leaves that belong to `Dynamic` fields."""
    leaves = _leaves(structure, ())
    return {index for index, (_, leaf) in enumerate(leaves) if leaf == TREE_LEAF}


def differences(
    a: Structure,
    b: Structure,
    same: Callable[[Any, Any], bool] = statics_equal,
    prefix: Path = (),
) -> Iterator[tuple[Path, Structure, Structure]]:
    """The path of each innermost place where two structures differ, and both there."""
    if same(a, b):
        return
    is_inside = False
    if a[0] == b[0] and class_of(a) is class_of(b):
        ours, theirs = dict(children_of(a)), dict(children_of(b))
        if same(tuple(ours), tuple(theirs)):
            for (step, x), y in zip(ours.items(), theirs.values(), strict=True):
                for found in differences(x, y, same, (*prefix, step)):
                    is_inside = True
                    yield found
    if not is_inside:
        yield prefix, a, b


def describe_structure(structure: Structure) -> str:
    """A structure's outermost level, for an error message."""
    tag, cls, shell = structure[0], class_of(structure), shell_of(structure)
    if cls is None:
        return repr(structure[2]) if tag in ("static", PER_SAMPLE) else "an array"
    if tag in ("mapping", "dict"):
        return f"a {tag if tag == 'mapping' else cls.__name__} with keys {list(shell)}"
    if issubclass(cls, Node):
        return f"a {cls.__name__}"
    if tag == "node" or shell is not None:
        return f"a {cls.__name__} with {shell!r}"
    return f"a {cls.__name__} of {len(structure[2])}"
