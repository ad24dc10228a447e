"""Batches of torch tensors, beside the same work written out for each field."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import extgen
from benchmarks.answers import plain
from benchmarks.cases import Case, Statement
from benchmarks.peers import EXTGEN, SLOTS, TENSORDICT, Library
from benchmarks.workloads.values import step

_ARRAYS = [name for name, value in step().items() if isinstance(value, np.ndarray)]
_ROWS = 32


def cases() -> Iterator[Case]:
    """tensordict must be beaten at each; it has no padding of one field alone."""
    yield _case(
        "index a row",
        "batch[10]",
        ("indexing each tensor", _by_hand("batch.{}[10]"), 1.4),
        "batch[10]",
    )
    yield _case(
        "stack",
        "stack(rows)",
        (
            "torch.stack of each column",
            _by_hand("stack([row.{} for row in rows])"),
            1.8,
        ),
        "stack(rows)",
    )
    by_name = ", ".join(f"{name}=from_numpy(arrays.{name})" for name in _ARRAYS)
    yield _case(
        "to_framework, from NumPy",
        "to_framework(arrays, 'torch')",
        ("torch.from_numpy of each", _by_hand("from_numpy(arrays.{})"), 2.5),
        f"Step({by_name}, index=arrays.index, env=arrays.env)",
        workload="one record",
    )
    padded = _by_hand("stack([row.{} for row in ragged])")
    for name in ("obs", "next_obs"):
        column = f"[row.{name} for row in ragged]"
        padded = padded.replace(f"stack({column})", f"pad_sequence({column}, True)")
    yield _case("pad_stack", "pad_stack(ragged)[0]", ("pad_sequence", padded, None))


def _by_hand(leaf: str) -> str:
    return f"Step({', '.join(map(leaf.format, _ARRAYS))}, batch.index, batch.env)"


def _case(
    operation: str,
    ours: str,
    by_hand: tuple[str, str, float | None],
    tensordict: str = "",
    workload: str = f"{_ROWS} torch records",
) -> Case:
    label, text, target = by_hand
    candidates = [
        Statement(ours, _names(EXTGEN)).candidate("extgen", None, _arrays),
        Statement(text, _names(SLOTS)).candidate(label, target, _arrays),
    ]
    if tensordict:
        statement = Statement(tensordict, _names(TENSORDICT))
        candidates.append(statement.candidate("tensordict", 1, _arrays))
    return Case(operation, workload, candidates, rounds=300)


def _arrays(statement: Statement) -> object:
    record = statement.run()  # tensordict keeps a static value for each row
    return [plain(getattr(record, name)) for name in _ARRAYS]


def _names(library: Library) -> dict[str, Any]:
    cls = library.names["BatchableStep" if library is EXTGEN else "Step"]

    def record(fields: dict[str, Any], **more: Any) -> Any:
        return cls(**fields | {n: torch.tensor(fields[n]) for n in _ARRAYS}, **more)

    rows = [step(seed) for seed in range(_ROWS)]
    columns = rows[0] | {key: np.stack([row[key] for row in rows]) for key in _ARRAYS}
    size = {"batch_size": [_ROWS]} if library is TENSORDICT else {}
    holder = cls if library is EXTGEN else SLOTS.names["Step"]
    return library.names | {
        "rows": [record(row) for row in rows],
        "ragged": [record(step(seed, 1 + seed)) for seed in range(_ROWS)],
        "batch": record(columns, **size),
        "arrays": holder(**step()),
        "stack": extgen.stack if library is EXTGEN else torch.stack,
        "from_numpy": torch.from_numpy,
        "pad_sequence": torch.nn.utils.rnn.pad_sequence,
        "pad_stack": extgen.pad_stack,
        "to_framework": extgen.to_framework,
    }
