"""Time and peak memory of `save` and `load`, beside the safetensors library.

Run it as `python -m benchmarks.storage_speed`. Times are the best of several interleaved
rounds, with the file in the page cache; both sides flush a save to disk. Peak memory is
the growth of a fresh process's resident size, which needs Linux or macOS.
"""

import math
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from extgen import AnonymousRecord, load, save

SIZES = {"100 MB": (100_000_000, 9), "1 GB": (1_000_000_000, 3)}
"""Bytes of data, and rounds."""
_ARRAYS = 10
_COLUMNS = 500


def _arrays(size: int) -> dict[str, Any]:
    generator = np.random.default_rng(0)
    shape = (size // (_ARRAYS * _COLUMNS * 4), _COLUMNS)
    return {f"w{i}": generator.random(shape, np.float32) for i in range(_ARRAYS)}


def _save_with_library(path: Path, arrays: dict[str, Any]) -> None:
    save_file(arrays, path)
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def _best_times(
    cases: dict[str, Callable[[], object]], rounds: int
) -> dict[str, float]:
    best = dict.fromkeys(cases, math.inf)
    for _ in range(rounds):
        for name, case in cases.items():
            start = time.perf_counter()
            result = case()
            best[name] = min(best[name], time.perf_counter() - start)
            del result  # freeing it is no part of the next case
    return best


def _times(folder: Path, size: int, rounds: int) -> dict[str, float]:
    arrays = _arrays(size)
    record = AnonymousRecord(**arrays)
    ours, theirs = folder / "ours.safetensors", folder / "theirs.safetensors"
    saves: dict[str, Callable[[], object]] = {
        "save": lambda: save(ours, record),
        "their save": lambda: _save_with_library(theirs, arrays),
    }
    loads: dict[str, Callable[[], object]] = {
        "load": lambda: load(ours),
        "their load": lambda: load_file(theirs),
        "mmap": lambda: load(ours, mmap=True),
    }
    return _best_times(saves, rounds) | _best_times(loads, rounds)


def _peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts at the parent's, so it would hide a smaller peak.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _peak_over_data(action: str, path: Path, size: int) -> float:
    """How far one action raises this process's peak, the data included."""
    np.random.default_rng()  # its modules are no part of the data
    before = _peak_bytes()
    if action == "load":
        load(path)
    else:
        arrays = _arrays(size)
        if action == "save of transposed arrays":
            arrays = {name: array.T for name, array in arrays.items()}
        save(path, AnonymousRecord(**arrays))
    return (_peak_bytes() - before) / size


def _in_fresh_process(action: str, path: Path, size: int) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak_over_data, action, path, size).result()


def measure() -> list[tuple[str, float, float]]:
    """Each case's label, its ratio, and the most that the ratio may be."""
    rows = []
    per_byte = []
    for label, (size, rounds) in SIZES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            times = _times(folder, size, rounds)
            per_byte.append({case: took / size for case, took in times.items()})
            for case, yardstick, target in (
                ("save", "their save", 1.5),
                ("load", "their load", 1.5),
                ("mmap", "their load", 1 / 20),
            ):
                ratio = times[case] / times[yardstick]
                rows.append((f"{label}: {case} time / safetensors'", ratio, target))
            for action in ("save of transposed arrays", "save", "load"):
                peak = _in_fresh_process(action, folder / "ours.safetensors", size)
                rows.append((f"{label}: {action}, peak memory / data", peak, 1.1))
    small, large = per_byte
    for case in ("save", "load", "mmap"):
        label = f"{case} time per byte, 1 GB / 100 MB"
        rows.append((label, large[case] / small[case], 1.0))
    return rows


if __name__ == "__main__":
    results = measure()
    for text, found, most in results:
        verdict = "ok" if found <= most else "MISSED"
        print(f"{text:<55} {found:7.3f}  (at most {most:g})  {verdict}")
    sys.exit(any(found > most for _, found, most in results))
