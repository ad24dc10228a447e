"""The cost of passing a record to a jitted function, beside a flax.struct dataclass.

Run it as `python -m benchmarks.jit_call`. The arrays are tiny, so the time is all
dispatch; each figure is the best of many interleaved rounds.
"""

import importlib
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from flax import struct

import extgen

TARGET = 1.2
_ARRAYS = ("obs", "action", "reward", "next_obs", "done")
_ROUNDS, _CALLS = 60, 300

# For each case: the fields beside the five arrays, as a stub declares them.
_CASES = {
    "five arrays": "",
    "five arrays and a str": "env: str = 'cartpole'",
    "five arrays and a float": "discount: float = 0.99",
    "five arrays and a tuple": "window: tuple[int, ...] = (2, 3)",
    "five arrays and an absent optional": "extra: np.ndarray | None = None",
}


def measure() -> list[tuple[str, float, float]]:
    """Each case's label, its ratio to flax.struct, and the most that it may be."""
    extgen.enable("jax")
    arrays = {name: jax.numpy.ones(4) for name in _ARRAYS}
    functions = {
        "in": jax.jit(lambda record: record.reward + 1),
        "in and out": jax.jit(lambda record: record.replace(reward=record.reward + 1)),
    }
    rows = []
    for label, cls in zip(_CASES, _generated_classes(), strict=True):
        pair = cls(**arrays), _flax_twin(cls)(**arrays)
        for direction, function in functions.items():
            ours, theirs = _best_times(function, pair)
            rows.append((f"jitted call, {label}, {direction}", ours / theirs, TARGET))
    return rows


def _generated_classes() -> list[Any]:
    lines = ["import numpy as np", "from extgen import RecordStub"]
    for number, extra in enumerate(_CASES.values()):
        lines.append(f"class Case{number}(RecordStub):")
        lines += [f"    {name}: np.ndarray" for name in _ARRAYS] + [f"    {extra}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jit_cases_stub.py").write_text("\n".join(lines))
        command = [sys.executable, "-m", "extgen", "build", "--quiet"]
        subprocess.run(command, cwd=folder, check=True)
        sys.path.insert(0, folder)
        module = importlib.import_module("jit_cases")
        sys.path.remove(folder)
    return [getattr(module, f"Case{number}") for number in range(len(_CASES))]


def _flax_twin(cls: Any) -> Any:
    fields = extgen.fields(cls)
    declare: Callable[..., Any] = struct.field
    namespace: dict[str, Any] = {
        field.name: declare(pytree_node=not field.static, default=field.default)
        for field in fields
        if not field.required
    }
    namespace["__annotations__"] = {field.name: Any for field in fields}
    return struct.dataclass(type("Twin", (), namespace))


def _best_times(function: Callable[[Any], Any], values: tuple[Any, ...]) -> list[float]:
    best = [math.inf] * len(values)
    for _ in range(_ROUNDS):
        for index, value in enumerate(values):
            jax.block_until_ready(function(value))
            start = time.perf_counter()
            for _ in range(_CALLS):
                result = function(value)
            jax.block_until_ready(result)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


if __name__ == "__main__":
    for label, ratio, target in measure():
        print(f"{label:60} {ratio:5.2f}  (at most {target})")
