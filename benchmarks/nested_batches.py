"""Batches of a transition with a nested record, an optional and an `info` dict.

The peer by hand works on the five bare arrays: it builds no record and checks nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, pad_sequence

import extgen
from benchmarks.answers import plain
from benchmarks.cases import Case, Statement
from benchmarks.workloads.batches import Observation, Sentence, Transition

_ARRAYS = ("position", "velocity", "action", "reward", "cost")
_ROWS = 64
_SENTENCES = 32


def cases() -> Iterator[Case]:
    """tensordict must be beaten at each."""
    names = _transitions()
    stacked = _each("array([row[{1}] for row in rows])")
    yield _case("stack", names, "stack(rows)", stacked, 4)
    yield _case("index a row", names, "batch[10]", _each("{}[10]"), 6)
    by_hand = _each("grid_{}[3, 5]")
    yield _case("one sample of (8, 8)", names, "grid[3, 5]", by_hand, 7)
    yield _case("gather 32 rows", names, "batch[chosen]", _each("{}[chosen]"), 2)
    writes = "; ".join(f"{name}[10] = new_{name}" for name in _ARRAYS)
    yield _case(
        "assign a row", names, "assign(batch, 10, row)", writes, 9, "batch[10] = row"
    )
    yield _case(
        "pad_stack",
        _sentences(),
        "pad_stack(rows)[0]",
        "[pad([row[0] for row in rows], True), pad([row[1] for row in rows], True),"
        " [row[2] for row in rows]]",
        2.5,
        "pad(rows)",
    )


def _each(statement: str) -> str:
    return f"[{', '.join(statement.format(a, n) for n, a in enumerate(_ARRAYS))}]"


def _case(
    operation: str,
    names: list[dict[str, Any]],
    ours: str,
    by_hand: str,
    target: float,
    tensordict: str = "",
) -> Case:
    is_padding = operation == "pad_stack"
    answer = _written if operation == "assign a row" else _result
    peers = ["extgen", "pad_sequence" if is_padding else "NumPy by hand", "tensordict"]
    texts, targets = [ours, by_hand, tensordict or ours], [None, target, 1]
    candidates = [
        Statement(text, own).candidate(peer, most, answer)
        for text, own, peer, most in zip(texts, names, peers, targets, strict=True)
    ]
    workload = (
        f"{_SENTENCES} torch sentences" if is_padding else f"{_ROWS} nested records"
    )
    return Case(operation, workload, candidates, rounds=300)  # to outlast a slow spell


def _result(statement: Statement) -> object:
    return plain(_arrays(statement.run()))


def _written(statement: Statement) -> object:
    exec(statement.text, statement.names)
    return plain(_arrays(statement.names["batch"]))


def _arrays(value: Any) -> Any:
    if isinstance(value, Sentence):
        return [value.source, value.target, list(value.text)]
    if isinstance(value, Transition):
        return value.flatten()[0]
    if not isinstance(value, Mapping):
        return value
    if "text" in value:
        return [value["source"], value["target"], list(value["text"])]
    obs = [value["obs", "position"], value["obs", "velocity"]]
    return [*obs, value["action"], value["reward"], value["info", "cost"]]


def _transitions() -> list[dict[str, Any]]:
    """The names for extgen's statements, for those by hand, and for tensordict's."""
    rng = np.random.default_rng(0)
    shapes = [(8,), (8,), (), (), ()]
    dtypes = [np.float32, np.float32, np.int64, np.float32, np.float32]
    rows = [
        [np.array(99 * rng.random(s), d) for s, d in zip(shapes, dtypes, strict=True)]
        for _ in range(_ROWS + 1)
    ]
    row, chosen = rows.pop(), rng.integers(_ROWS, size=32)
    batch = [np.stack(column) for column in zip(*rows, strict=True)]
    grid = [array.reshape(8, 8, *array.shape[1:]).copy() for array in batch]

    def ours(arrays: list[Any]) -> Transition:
        position, velocity, action, reward, cost = [array.copy() for array in arrays]
        return Transition(
            Observation(position, velocity), action, reward, {"cost": cost}
        )

    def theirs(arrays: list[Any]) -> Any:
        position, velocity, action, reward, cost = map(torch.tensor, arrays)
        obs = {"position": position, "velocity": velocity}
        fields = {
            "obs": obs,
            "action": action,
            "reward": reward,
            "info": {"cost": cost},
        }
        return TensorDict(fields, action.shape)

    def records(make: Any) -> dict[str, Any]:
        made = {"batch": make(batch), "grid": make(grid), "row": make(row)}
        return made | {"rows": [make(each) for each in rows]}

    bare = {
        prefix + name: array
        for prefix, arrays in {"": batch, "grid_": grid, "new_": row}.items()
        for name, array in zip(_ARRAYS, arrays, strict=True)
    }
    return [
        records(ours)
        | {"chosen": chosen, "stack": extgen.stack, "assign": extgen.assign},
        bare | {"chosen": chosen, "rows": rows, "batch": batch, "array": np.array},
        records(theirs) | {"chosen": torch.tensor(chosen), "stack": torch.stack},
    ]


def _sentences() -> list[dict[str, Any]]:
    sizes = np.random.default_rng(0).integers(5, 60, (_SENTENCES, 2)).tolist()
    rows = [(torch.arange(n), torch.arange(m), f"{n} {m}") for n, m in sizes]
    keys = "source", "target", "text"
    dicts = [TensorDict(dict(zip(keys, row, strict=True))) for row in rows]
    return [
        {"rows": [Sentence(*row) for row in rows], "pad_stack": extgen.pad_stack},
        {"rows": rows, "pad": torch.nn.utils.rnn.pad_sequence},
        {"rows": dicts, "pad": pad_sequence},
    ]
