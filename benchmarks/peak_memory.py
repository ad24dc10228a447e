"""How far a save or a load raises a fresh process's resident size. Linux and macOS only."""

import resource
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.processes import ROOT, python
from extgen import AnonymousRecord, load, save

_ARRAYS, _COLUMNS = 10, 500


def weights(size: int) -> dict[str, Any]:
    """Ten matrices that hold `size` bytes in all."""
    generator = np.random.default_rng(0)
    shape = (size // (_ARRAYS * _COLUMNS * 4), _COLUMNS)
    return {f"w{i}": generator.random(shape, np.float32) for i in range(_ARRAYS)}


def peak_in_fresh_process(action: str, path: Path, size: int) -> tuple[int, int]:
    """The growth of the peak, the data included, and the bytes that the file holds."""
    output = python(ROOT, "-m", "benchmarks.peak_memory", action, str(path), str(size))
    growth, held = map(int, output.split())
    return growth, held


def peak_bytes() -> int:
    """The most memory that this process has held."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts at the parent's, so it would hide a smaller peak.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _act(action: str, path: str, size: str) -> None:
    np.random.default_rng()  # its modules are no part of the data
    before = peak_bytes()
    if action == "load":
        record = load(path)
    else:
        arrays = weights(int(size))
        if action == "save of transposed arrays":
            arrays = {name: array.T for name, array in arrays.items()}
        Path(path).unlink(missing_ok=True)
        save(path, AnonymousRecord(**arrays))
        record = load(path, mmap=True)
    print(peak_bytes() - before, sum(leaf.nbytes for leaf in record.flatten()[0]))


if __name__ == "__main__":
    _act(*sys.argv[1:])
