"""Time and peak memory of `save` and `load`, beside the safetensors library.

Files are read from the page cache, and both sides flush a save to disk.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from benchmarks.answers import require
from benchmarks.cases import Candidate, Case
from benchmarks.peak_memory import peak_in_fresh_process, weights
from benchmarks.timing import call_meter
from extgen import AnonymousRecord, as_dict, load, save

_TARGETS = {"save": 1.5, "load": 1.5, "load with mmap": 1 / 20}
_SMALL, _LARGE = 100_000_000, 1_000_000_000


def cases() -> Iterator[Case]:
    """At 100 MB, and then at 1 GB, where a byte must cost no more."""
    with tempfile.TemporaryDirectory() as name:
        small = _Files(Path(name), _SMALL)
        for operation in _TARGETS:
            yield Case(operation, "100 MB", small.candidates(operation), rounds=9)
        yield from small.memory_cases("100 MB")

        large = _Files(Path(name), _LARGE)
        for operation in _TARGETS:
            tenfold = _tenfold(small.candidates(operation)[0])
            candidates = [*large.candidates(operation), tenfold]
            yield Case(operation, "1 GB", candidates, rounds=3)
        yield from large.memory_cases("1 GB")


class _Files:
    """One set of arrays, and a file of them for each side. `save` comes first."""

    def __init__(self, folder: Path, size: int) -> None:
        self.size, self.arrays = size, weights(size)
        self.ours = folder / f"ours_{size}.safetensors"
        self.theirs = folder / f"theirs_{size}.safetensors"

    def candidates(self, operation: str) -> list[Candidate]:
        """Ours and the library's."""
        ours: Callable[[], Any]
        if operation == "save":
            ours, theirs = self._save, self._save_with_library
        else:
            mmap = operation == "load with mmap"
            ours, theirs = lambda: load(self.ours, mmap=mmap), self._load_with_library
        return [
            Candidate("extgen", lambda: self._check(ours()), call_meter(ours)),
            Candidate(
                "safetensors",
                lambda: self._check(theirs()),
                call_meter(theirs),
                _TARGETS[operation],
            ),
        ]

    def memory_cases(self, label: str) -> Iterator[Case]:
        """Peak memory beside the size of the data."""
        for action in ("load", "save", "save of transposed arrays"):
            yield self._memory_case(action, label)

    def _memory_case(self, action: str, label: str) -> Case:
        path = self.ours if action == "load" else self.theirs  # which is now spare
        runs: list[tuple[int, int]] = []

        def run() -> tuple[int, int]:
            if not runs:  # memory does not vary, so one run serves as check and figure
                runs.append(peak_in_fresh_process(action, path, self.size))
            return runs[0]

        candidates = [
            Candidate("extgen", lambda: run()[1], lambda: run()[0]),
            Candidate("the data", lambda: self.size, lambda: self.size, 1.1),
        ]
        return Case(f"peak memory, {action}", label, candidates, rounds=1, unit="B")

    def _save(self) -> Any:
        save(self.ours, AnonymousRecord(**self.arrays))
        return self.ours

    def _save_with_library(self) -> Any:
        save_file(self.arrays, self.theirs)
        with open(self.theirs, "rb+") as file:
            os.fsync(file.fileno())
        return self.theirs

    def _load_with_library(self) -> Any:
        return load_file(self.theirs)

    def _check(self, result: Any) -> list[str]:
        if isinstance(result, Path):
            result = load_file(result)
        found = result if isinstance(result, dict) else as_dict(result)
        for name, array in self.arrays.items():
            require(np.array_equal(found[name], array), f"{name} came back changed")
        return sorted(found)


def _tenfold(small: Candidate) -> Candidate:
    name = "ten times our 100 MB"
    return replace(small, name=name, meter=lambda: 10 * small.meter(), target=1.0)
