"""Datasets, beside pickle, Hugging Face `datasets` and NumPy.

Files are read from the page cache. Only our writer flushes to the disk.
"""

import itertools
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.cases import Candidate, Case, Statement
from benchmarks.peak_memory import peak_bytes
from benchmarks.processes import ROOT, python
from benchmarks.timing import call_meter
from benchmarks.workloads.records import BatchableStep
from benchmarks.workloads.rows import Sample
from extgen import as_dict
from extgen.tables import Dataset, Writer, to_arrow

_ROWS = 20_000
_LABEL = "20,000 ragged samples"
_SHARD = 1 << 26


def cases() -> Iterator[Case]:
    """At 20,000 rows, and then at 2,000,000."""
    samples = _samples()
    with tempfile.TemporaryDirectory() as name:
        folder, numbers = Path(name), itertools.count()

        def ours() -> Dataset[Sample]:
            return _write(folder / str(next(numbers)), samples)

        def theirs() -> Any:
            return _write_with_datasets(folder / f"{next(numbers)}.arrow", samples)

        candidates = [
            Candidate("extgen", lambda: _plain(ours()[-2]), call_meter(ours)),
            Candidate(
                "datasets", lambda: _plain(theirs()[-2]), call_meter(theirs), 0.5
            ),
        ]
        yield Case("write", _LABEL, candidates, rounds=11)

        small, pickles = ours(), [pickle.dumps(each, 5) for each in samples]
        candidates = [
            _rows("extgen", small.__getitem__),
            _rows("pickle.loads", lambda row: pickle.loads(pickles[row]), 0.5),
            _rows("datasets", theirs().__getitem__, 0.25, burst=20),
        ]
        yield Case("random row", _LABEL, candidates)
        yield _size_case(small, samples)
        yield _take_case(folder / "steps", 1)
        yield _take_case(folder / "spread", 8)

        _hundredfold(folder / "large", samples)
        large = Dataset(folder / "large", Sample, cache_bytes=1 << 31)
        candidates = [
            _rows("extgen", large.__getitem__, count=len(large)),
            _rows("our 20,000", small.__getitem__, 2.0),
        ]
        yield Case("random row", "2,000,000, all in the cache", candidates, rounds=400)
        large = Dataset(folder / "large", Sample)
        candidates[0] = _rows("extgen", large.__getitem__, count=len(large))
        candidates[1] = _rows("our 20,000", small.__getitem__)
        yield Case("random row", "2,000,000, beyond the cache", candidates, rounds=20)
        yield _memory_case(folder / "memory")


def _samples() -> list[Sample]:
    rng = np.random.default_rng(0)
    return [
        Sample(rng.random((n, 4), np.float32), rng.integers(80, size=n), f"{i:012}.jpg")
        for i, n in enumerate(rng.integers(41, size=_ROWS))
    ]


def _plain(row: Any) -> Any:
    fields = row if isinstance(row, dict) else as_dict(row)
    return [np.ravel(fields[name]).tolist() for name in ("boxes", "labels", "file")]


def _write(folder: Path, samples: list[Sample], times: int = 1) -> Dataset[Sample]:
    with Writer(folder, Sample, shard_bytes=_SHARD) as writer:
        for sample in itertools.chain.from_iterable([samples] * times):
            writer.append(sample)
    return Dataset(folder, Sample)


def _write_with_datasets(path: Path, samples: list[Sample]) -> Any:
    """Flat lists, which it writes and reads far quicker than nested ones or `Array2D`."""
    import datasets
    from datasets.arrow_writer import ArrowWriter

    features = datasets.Features(
        boxes=datasets.List(datasets.Value("float32")),
        labels=datasets.List(datasets.Value("int64")),
        file=datasets.Value("string"),
    )
    with ArrowWriter(features=features, path=str(path)) as writer:
        for each in samples:
            writer.write(
                {"boxes": each.boxes.ravel(), "labels": each.labels, "file": each.file}
            )
        writer.finalize()
    return datasets.Dataset.from_file(str(path)).with_format("numpy")


def _rows(
    name: str,
    read: Callable[[int], Any],
    target: float | None = None,
    count: int = _ROWS,
    burst: int = 300,
) -> Candidate:
    """Each reading draws new rows, so that the processor's caches hold none of them."""
    rng = np.random.default_rng(1)

    def meter() -> float:
        rows = rng.integers(count, size=burst).tolist()
        return call_meter(lambda: all(map(read, rows)))() / burst

    return Candidate(name, lambda: _plain(read(count - 2)), meter, target)


def _size_case(dataset: Dataset[Sample], samples: list[Sample]) -> Case:
    raw = sum(s.boxes.nbytes + s.labels.nbytes + len(s.file) for s in samples)
    size = sum(Path(shard).stat().st_size for shard in dataset.shards)
    candidates = [
        Candidate("extgen", dataset.__len__, lambda: size),
        Candidate("the data", samples.__len__, lambda: raw, 1.15),
    ]
    return Case("size of the files", _LABEL, candidates, rounds=1, unit="B")


def _take_case(folder: Path, shards: int) -> Case:
    rng = np.random.default_rng(0)
    obs, next_obs, weights = rng.random((3, _ROWS, 17), np.float32)
    action, reward = rng.integers(6, size=_ROWS), rng.random(_ROWS, np.float32)
    batch = BatchableStep(obs, action, reward, next_obs, weights, 0, "walker")
    with Writer(folder, BatchableStep) as writer:
        for rows in np.split(np.arange(_ROWS), shards):
            writer.extend(batch[rows])
            writer.flush()
    names = {"dataset": Dataset(folder), "arrays": batch.flatten()[0]}
    names["rows"] = rng.integers(_ROWS, size=256)
    ours = Statement("dataset.take(rows)", names)
    candidates = [
        ours.candidate("extgen", answer=lambda s: [*map(bytes, s.run().flatten()[0])]),
        Statement("[array[rows] for array in arrays]", names).candidate(
            "NumPy", 3.0, lambda s: [*map(bytes, s.run())]
        ),
    ]
    label = "20,000 steps of five arrays" + f" in {shards} shards" * (shards > 1)
    return Case("take of 256 rows", label, candidates)


def _hundredfold(folder: Path, samples: list[Sample]) -> None:
    """Shards of the usual size, made without a hundred times the wait."""
    shard = pa.concat_tables([to_arrow(samples)] * 5).combine_chunks()
    folder.mkdir()
    for number in range(20):
        with pa.ipc.new_file(str(folder / f"{number}.arrow"), shard.schema) as file:
            file.write_table(shard)


def _memory_case(folder: Path) -> Case:
    growth = int(python(ROOT, "-m", "benchmarks.table_speed", str(folder), "25"))
    candidates = [
        Candidate("extgen", lambda: len(Dataset(folder)), lambda: growth),
        Candidate("a shard", lambda: 25 * _ROWS, lambda: _SHARD, 4.0),
    ]
    label = "500,000 ragged samples"
    return Case("peak memory, write", label, candidates, rounds=1, unit="B")


def _print_growth(folder: str, times: str) -> None:
    samples = _samples()
    _write(Path(f"{folder}-first"), samples[:9])  # its modules are no part of the data
    before = peak_bytes()
    _write(Path(folder), samples, int(times))
    print(peak_bytes() - before)


if __name__ == "__main__":
    _print_growth(*sys.argv[1:])
