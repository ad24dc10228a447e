"""Stacking, indexing and writing into a batch of 256 five-array records."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.answers import plain
from benchmarks.cases import Case, Statement
from benchmarks.peers import EXTGEN, JAX, SLOTS, TENSORDICT, Library
from benchmarks.workloads.values import step

_ROWS = 256
_ARRAYS = [name for name, value in step().items() if isinstance(value, np.ndarray)]
_NAMES = {JAX: "jax.tree.map", SLOTS: "NumPy by hand"}


def stacking() -> list[Case]:
    """`np.array` is the fastest way to stack small arrays, and checks no dtype."""
    statements = {
        EXTGEN: "stack(rows)",
        JAX: "tree_map(lambda *leaves: array(leaves), *rows)",
        SLOTS: _by_hand("array([row.{} for row in rows])"),
        TENSORDICT: "stack(rows)",
    }
    return [_case("stack", statements, {JAX: 0.85}, _stacked)]


def row_index() -> list[Case]:
    """One row."""
    return [_indexing("index a row", "100", {JAX: 0.3})]


def selections() -> list[Case]:
    """Many rows."""
    return [
        _indexing("slice 32 rows", "32:64", {SLOTS: 2}),
        _indexing("gather 32 rows", "chosen", {}),
    ]


def assignment() -> list[Case]:
    """The peers write as they go, and broadcast and cast whatever they are given."""
    statements = {
        EXTGEN: "assign(batch, 100, row)",
        SLOTS: "; ".join(f"batch.{name}[100] = row.{name}" for name in _ARRAYS),
        TENSORDICT: "batch[100] = row",
    }
    return [_case("assign a row", statements, {SLOTS: 6}, _batch_afterwards)]


def _indexing(operation: str, index: str, targets: dict[Library, float]) -> Case:
    statements = {
        EXTGEN: f"batch[{index}]",
        JAX: f"tree_map(lambda leaf: leaf[{index}], batch)",
        SLOTS: _by_hand(f"batch.{{}}[{index}]"),
        TENSORDICT: f"batch[{index}]",
    }
    return _case(operation, statements, targets)


def _by_hand(leaf: str) -> str:
    return f"Step({', '.join(map(leaf.format, _ARRAYS))}, batch.index, batch.env)"


def _case(
    operation: str,
    statements: dict[Library, str],
    targets: dict[Library, float],
    answer: Callable[[Statement], object] = Statement.answer,
) -> Case:
    candidates = [
        Statement(text, _names(library)).candidate(
            _NAMES.get(library, library.label), targets.get(library), answer
        )
        for library, text in statements.items()
    ]
    return Case(operation, f"{_ROWS} records", candidates)


def _names(library: Library) -> dict[str, Any]:
    name = "BatchableStep" if library is EXTGEN else "Step"
    rows = [step(seed) for seed in range(_ROWS)]
    columns = rows[0] | {key: np.stack([row[key] for row in rows]) for key in _ARRAYS}
    if library is TENSORDICT:
        columns["batch_size"] = [_ROWS]
    return library.names | {
        "rows": [library.record(name, row) for row in rows],
        "row": library.record(name, step(_ROWS)),
        "batch": library.record(name, columns),
        "chosen": library.own(np.random.default_rng(0).integers(_ROWS, size=32)),
        "array": np.array,
    }


def _stacked(statement: Statement) -> object:
    # tensordict keeps a static value for each row.
    fields = plain(statement.run()).items()
    return {name: set(it) if type(it) is list else {it} for name, it in fields}


def _batch_afterwards(statement: Statement) -> object:
    exec(statement.text, statement.names)
    return plain(statement.names["batch"])
