"""What each kind of field costs construction and batches, for each array, beside a flat class."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import extgen
from benchmarks.cases import Candidate, Case
from benchmarks.timing import statement_meter
from benchmarks.workloads import batches

_ROWS = 64
_OPERATIONS = {
    "construction": "make(vector, scalar)",
    "stack": "stack(rows)",
    "pad_stack": "pad_stack(rows)[0]",
    "index a row": "batch[10]",
    "gather 32 rows": "batch[chosen]",
    "assign a row": "assign(batch, 10, row)",
}
# Each makes a record of four values from a vector and a scalar, but the last.
_KINDS: dict[str, Callable[[Any, Any], Any]] = {
    "tuples": lambda v, s: batches.Tuples((v, v), (s, s)),
    "a mapping": lambda v, s: batches.Mappings({"a": v, "b": v}, s, s),
    "unions": lambda v, s: batches.Unions(v, v, s, s),
    "text": lambda v, s: batches.Text(v, v, "abc", "def"),
    "Python numbers": lambda v, s: batches.Numbers(v, v, {"lives": 3, "time": 0.5}),
    "deep_freeze": lambda v, s: batches.Frozen(v, v, s, s),
    "__validate__": lambda v, s: batches.Validated(v, v, s, s),
    "cached_property": lambda v, s: batches.Cached(v, v, s, s),
    "50 fields": lambda v, s: batches.Wide(*[v, s] * 25),
}
# Their constructors do more than check: they copy, or run the user's code.
_WORK_IN_CONSTRUCTION = ("deep_freeze", "__validate__")


def cases() -> Iterator[Case]:
    """No ordinary class may cost three times what the flat one does."""
    for framework in ("numpy", "torch", "jax"):
        rounds = 15 if framework == "jax" else 80
        for kind, make in _KINDS.items():
            flat = _names(lambda v, s: batches.Flat(v, v, s, s), framework)
            names, arrays = _names(make, framework), 50 if kind == "50 fields" else 4
            for operation, text in _OPERATIONS.items():
                is_fixed = framework == "jax" or kind == "deep_freeze"
                if not (is_fixed and operation == "assign a row"):
                    ours = _candidate("extgen", text, names, arrays, None)
                    works = (
                        operation == "construction" and kind in _WORK_IN_CONSTRUCTION
                    )
                    unit = _candidate(
                        "a flat class", text, flat, 4, None if works else 3
                    )
                    workload = f"{kind}, {framework}, for each array"
                    yield Case(operation, workload, [ours, unit], rounds=rounds)


def _candidate(
    name: str, text: str, names: dict[str, Any], arrays: int, target: float | None
) -> Candidate:
    def first_vectors() -> object:
        result = eval(text, names) or names["batch"]
        return np.asarray(result.flatten()[0][0]).tolist()

    meter = statement_meter(text, names)
    return Candidate(name, first_vectors, lambda: meter() / arrays, target)


def _names(make: Callable[[Any, Any], Any], framework: Any) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    rows = [
        make(
            *extgen.to_framework(
                [rng.random(n, np.float32) for n in (8, ())], framework
            )
        )
        for _ in range(_ROWS)
    ]
    names: dict[str, Any] = {"rows": rows, "row": rows[0], "batch": extgen.stack(rows)}
    chosen = extgen.to_framework(rng.integers(_ROWS, size=32), framework)
    vector, scalar = extgen.to_framework([np.ones(n, "f4") for n in (8, ())], framework)
    names |= {"make": make, "vector": vector, "scalar": scalar, "chosen": chosen}
    return names | {n: getattr(extgen, n) for n in ("stack", "pad_stack", "assign")}
