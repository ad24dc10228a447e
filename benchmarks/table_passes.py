"""Passes over Parquet that is larger than the cache, single columns, and their growth."""

import concurrent.futures
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.answers import plain
from benchmarks.cases import Candidate, Case
from benchmarks.peak_memory import peak_bytes
from benchmarks.processes import ROOT, python
from benchmarks.timing import call_meter
from benchmarks.workloads.records import BatchableStep
from extgen import AnonymousRecord
from extgen.tables import Dataset, Writer, to_arrow

_CACHE = 1 << 25
_WIDTH = 256
_ROW_BYTES = 3 * 4 * _WIDTH
_SIZE = 256
_TENFOLD = 13.0


def cases() -> Iterator[Case]:
    """The quick ones come first."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _column_cases(folder)
        yield from _growth_cases(folder)
        yield _pass_case(folder / "steps")
        yield from _memory_cases(folder / "steps")


def _called(
    name: str, call: Callable[[], Any], target: float | None = None
) -> Candidate:
    return Candidate(name, lambda: plain(call()), call_meter(call), target)


def _column_cases(folder: Path) -> Iterator[Case]:
    rng, ours, theirs = np.random.default_rng(0), folder / "ours", folder / "theirs.pq"
    with Writer(ours, AnonymousRecord, format="parquet") as writer:
        for label in rng.integers(1000, size=5000).tolist():
            writer.append(AnonymousRecord(image=rng.bytes(10_000), label=label))
    pq.write_table(pq.read_table(ours).replace_schema_metadata(), theirs)
    for label, path in [("our", ours), ("pyarrow's", theirs)]:
        yield _column_case(path, f"5,000 images in {label} Parquet")


def _column_case(path: Path, label: str) -> Case:
    candidates = [
        _called("extgen", lambda: Dataset(path).column("label").to_numpy()),
        _called(
            "pyarrow", lambda: pq.read_table(path, columns=["label"])[0].to_numpy(), 2.0
        ),
    ]
    return Case("open, and read the labels", label, candidates)


def _steps(count: int, width: int, first: int = 0) -> BatchableStep:
    rng = np.random.default_rng(first)
    obs, next_obs, weights = rng.random((3, count, width), np.float32)
    action, reward = np.arange(first, first + count), rng.random(count, np.float32)
    return BatchableStep(obs, action, reward, next_obs, weights, 0, "walker")


def _actions(batches: Iterable[Any]) -> Any:
    return np.sort(np.concatenate([batch.action for batch in batches]))


def _growth_cases(folder: Path) -> Iterator[Case]:
    def candidate(name: str, rows: int, shards: int, groups: int) -> Candidate:
        (own := folder / f"{rows}-{shards}-{groups}").mkdir(exist_ok=True)
        table = to_arrow(_steps(rows, 4))
        for number in range(shards):
            pq.write_table(table, own / f"{number}.parquet", rows // groups)

        def run() -> float:
            found = _actions(Dataset(own, BatchableStep).batches(_SIZE, seed=0))
            return len(found) / (rows * shards)

        return _called(name, run, _TENFOLD)

    for what, small, large in [
        ("rows", (20_000, 1, 1), (200_000, 1, 1)),
        ("shards", (100, 30, 1), (100, 300, 1)),
        ("row groups", (2000, 1, 200), (20_000, 1, 2000)),
    ]:
        candidates = [candidate("extgen", *large), candidate("a tenth of them", *small)]
        yield Case("open and shuffle", f"ten times the {what}", candidates, rounds=5)


def _pass_case(folder: Path) -> Case:
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    import datasets

    count = _CACHE // _ROW_BYTES
    with Writer(folder, BatchableStep, format="parquet") as writer:
        for number in range(10):
            writer.extend(_steps(count, _WIDTH, number * count))

    def ours(seed: int | None) -> Any:
        dataset = Dataset(folder, BatchableStep, cache_bytes=_CACHE)
        return _actions(dataset.batches(_SIZE, seed=seed))

    def theirs() -> Any:
        """Its buffer holds as many rows as our window."""
        rows = datasets.IterableDataset.from_parquet(
            str(folder / "*.parquet"), cache_dir=str(folder.parent / "cache")
        )
        rows = rows.shuffle(seed=0, buffer_size=count // 3).with_format("numpy")
        return _actions(AnonymousRecord(action=b["action"]) for b in rows.iter(_SIZE))

    candidates = [
        _called("extgen", lambda: ours(0)),
        _called("our pass in order", lambda: ours(None), 2.0),
        _called("datasets", theirs, 0.5),
    ]
    return Case("shuffled pass", "Parquet of ten times the cache", candidates, rounds=3)


def _memory_cases(folder: Path) -> Iterator[Case]:
    """Beside the cache lies the row group being decoded, and what the allocator keeps."""
    output = python(ROOT, "-m", "benchmarks.table_passes", str(folder))
    peaks = map(int, output.split())
    for name, target in [("peak allocated, read", 1.3), ("peak memory, read", None)]:
        candidates = [
            Candidate("extgen", bool, next(peaks).__float__),
            Candidate("the cache", bool, _CACHE.__float__, target),
        ]
        label = "Parquet of ten times the cache"
        yield Case(name, label, candidates, rounds=1, unit="B")


def _print_growth(folder: str) -> None:
    """For a shuffled pass, a scattered `take`, and rows at random on eight threads."""
    Dataset(folder, BatchableStep, cache_bytes=0).take([0, 1])  # which loads modules
    before = peak_bytes()
    dataset = Dataset(folder, BatchableStep, cache_bytes=_CACHE)
    rows = np.random.default_rng(0).integers(len(dataset), size=200).tolist()
    _actions(dataset.batches(_SIZE, seed=0))
    dataset.take(rows)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(dataset.__getitem__, rows))
    print(pa.default_memory_pool().max_memory(), peak_bytes() - before)


if __name__ == "__main__":
    _print_growth(*sys.argv[1:])
