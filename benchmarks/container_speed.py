"""`extgen.nest` on plain dicts, lists and tuples."""

import importlib
from collections.abc import Iterator
from typing import Any

from benchmarks.answers import plain
from benchmarks.cases import Case, Statement
from benchmarks.workloads.values import containers, identity

_LIBRARIES = {
    "extgen": ("extgen", "nest"),
    "JAX": ("jax", "tree_util"),
    "optree": ("optree", "ops"),
    "dm-tree": ("tree", None),
    "tf.nest": ("tensorflow", "nest"),
}
_WORKLOADS = {
    "dict of 5": {name: number for number, name in enumerate("vwxyz")},
    "mixed, 100": containers(100),
    "list of 1,000": list(range(1000)),
}

# For each operation: a statement for each of the libraries above, and the targets.
_OPERATIONS: dict[str, tuple[list[str], dict[str, float]]] = {
    "nest.flatten": (
        ["flatten(tree)", *["tree_leaves(tree)"] * 2, *["flatten(tree)"] * 2],
        {"JAX": 2},
    ),
    "nest.map_structure": (
        [
            "map_structure(function, tree)",
            *["tree_map(function, tree)"] * 2,
            *["map_structure(function, tree)"] * 2,
        ],
        {"JAX": 1.5},
    ),
    "nest.map_structure of two": (
        [
            "map_structure(function, tree, tree)",
            *["tree_map(function, tree, tree)"] * 2,
            *["map_structure(function, tree, tree)"] * 2,
        ],
        {},
    ),
    "nest.pack_sequence_as": (
        [
            "pack_sequence_as(tree, leaves)",
            *["tree_structure(tree).unflatten(leaves)"] * 2,
            "unflatten_as(tree, leaves)",
            "pack_sequence_as(tree, leaves)",
        ],
        {"dm-tree": 0.3},
    ),
}


def cases() -> Iterator[Case]:
    """A case for each operation and workload. Every workload has the targets."""
    for operation, (texts, targets) in _OPERATIONS.items():
        for label, tree in _WORKLOADS.items():
            leaves = [-leaf for leaf in _functions("extgen")["flatten"](tree)]
            names = {"tree": tree, "leaves": leaves, "function": identity}
            candidates = [
                Statement(text, _functions(library) | names).candidate(
                    library, targets.get(library), _answer
                )
                for library, text in zip(_LIBRARIES, texts, strict=True)
            ]
            yield Case(operation, label, candidates)


def _functions(library: str) -> dict[str, Any]:
    package, attribute = _LIBRARIES[library]
    module = importlib.import_module(package)
    return vars(getattr(module, attribute) if attribute else module)


def _answer(statement: Statement) -> object:
    return plain(statement.run(function=lambda *leaves: sum(leaves) + 1))
