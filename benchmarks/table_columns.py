"""What a table's structure costs: nested records beside flat ones, and many columns."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import Candidate, Case
from benchmarks.timing import call_meter
from benchmarks.workloads.rows import Boxes, FlatSample, NestedSample
from extgen import stack
from extgen.tables import Dataset, Writer

_ROWS = 5000


def cases() -> Iterator[Case]:
    """Each candidate writes a new folder."""
    with tempfile.TemporaryDirectory() as name:
        folders = (Path(name, str(number)) for number in itertools.count())

        def written(rows: Any) -> Dataset[Any]:
            with Writer(folder := next(folders), type(rows[0])) as writer:
                writer.extend(rows)
            return Dataset(folder)

        def writes(name: str, rows: Any, target: float | None = None) -> Candidate:
            meter = call_meter(lambda: written(rows))
            return Candidate(name, lambda: _leaves(written(rows)[-2]), meter, target)

        nested, flat = _rows(np.random.default_rng(0).integers(41, size=(_ROWS, 3)))
        candidates = [writes("extgen", nested), writes("our flat ones", flat, 1.5)]
        yield Case("write nested records", "5,000 of six ragged arrays", candidates, 11)

        nested, flat = (stack(rows) for rows in _rows(np.full((_ROWS, 3), 20)))
        candidates = [writes("extgen", nested), writes("our flat one", flat, 1.5)]
        yield Case("write a nested batch", "5,000 of six arrays", candidates, 11)

        def wide(name: str, keys: int, target: float | None = None) -> Candidate:
            part = Boxes([[0, 1, 2, 3]], [4])
            rows = [
                NestedSample(part, None, {f"k{n}": part.labels for n in range(keys)})
            ]
            meter = call_meter(lambda: list(written(rows * 5)))
            return Candidate(name, lambda: _leaves(written(rows)[0])[:3], meter, target)

        candidates = [wide("extgen", 1000), wide("a tenth of the keys", 100, 12)]
        yield Case("write and read", "a dict of 1,000 arrays", candidates, 7)


def _rows(counts: Any) -> tuple[list[NestedSample], list[FlatSample]]:
    rng, nested, flat = np.random.default_rng(1), [], []
    for row in counts:
        parts = [
            (rng.random((n, 4), np.float32), rng.integers(80, size=n)) for n in row
        ]
        others = dict(zip(("boxes", "labels"), parts[2], strict=True))
        nested.append(NestedSample(Boxes(*parts[0]), Boxes(*parts[1]), others))
        flat.append(FlatSample(*parts[0], *parts[1], *parts[2]))
    return nested, flat


def _leaves(record: Any) -> list[Any]:
    return [leaf.tolist() for leaf in record.flatten()[0]]
