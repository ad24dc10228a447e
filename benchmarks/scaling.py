"""Ten times the leaves must cost at most about ten times the time."""

import gc
import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.answers import require
from benchmarks.cases import Candidate, Case, Statement
from benchmarks.peers import EXTGEN
from benchmarks.timing import statement_meter
from benchmarks.workloads.values import containers, episode, identity
from extgen import nest

_TARGET = 11
_SMALLER = "a tenth of the leaves"

# For each operation: its statement, and a condition on the result.
_ON_RECORDS = {
    "construction": ("Episode(value.steps, tables)", "result == twin"),
    "flatten": ("value.flatten()", "len(result[0]) == count"),
    "unflatten": ("Episode.unflatten(static, leaves)", "result == twin"),
    "map": ("map_structure(identity, value)", "result == twin"),
    "spec and its hash": ("hash(spec_of(value))", "result == hash(spec_of(twin))"),
    "equality": ("value == twin", "result is True"),
    "pickle round trip": ("loads(dumps(value, 5))", "result == twin"),
}
_ON_CONTAINERS = {
    "nest.flatten": ("flatten(value)", "result == leaves"),
    "nest.map_structure": ("map_structure(identity, value)", "result == value"),
    "nest.map_structure of two": (
        "map_structure(identity, value, value)",
        "result == value",
    ),
    "nest.pack_sequence_as": ("pack_sequence_as(value, leaves)", "result == value"),
}


def cases() -> Iterator[Case]:
    """Each operation at two sizes, then a map that is large enough to show the collector."""
    records = [_record_names(steps) for steps in (320, 32)]
    for operation, texts in _ON_RECORDS.items():
        yield _case(operation, "record of 1,760 leaves", texts, records)
    trees = [_container_names(leaves) for leaves in (100_000, 10_000, 1000)]
    for operation, texts in _ON_CONTAINERS.items():
        yield _case(operation, "10,000 leaves", texts, trees[1:])

    operation = "nest.map_structure"
    case = _case(operation, "100,000 leaves", _ON_CONTAINERS[operation], trees[:2])
    yield replace(case, rounds=20)
    paused = [_without_collector(each) for each in case.candidates]
    yield Case(operation, "100,000 leaves, collector off", paused, rounds=20)


def _record_names(steps: int) -> dict[str, Any]:
    value, twin = (EXTGEN.record("Episode", episode(steps=steps)) for _ in range(2))
    leaves, static = value.flatten()
    return EXTGEN.names | {
        "value": value,
        "twin": twin,
        "tables": dict(value.tables),
        "leaves": leaves,
        "static": static,
        "count": steps * 5 + steps // 2,
        "identity": identity,
        "dumps": pickle.dumps,
        "loads": pickle.loads,
    }


def _container_names(leaves: int) -> dict[str, Any]:
    names = {"value": containers(leaves), "leaves": list(range(leaves))}
    return vars(nest) | names | {"identity": identity}


def _case(
    operation: str, label: str, texts: tuple[str, str], sizes: list[dict[str, Any]]
) -> Case:
    text, condition = texts

    def candidate(
        name: str, names: dict[str, Any], runs: int, target: float | None
    ) -> Candidate:
        def answer() -> None:
            result = Statement(text, names).run()
            holds = Statement(condition, names).run(result=result)
            require(holds, f"{operation}, {label}: it is false that {condition}")

        return Candidate(name, answer, statement_meter(text, names, runs), target)

    # Both readings last as long, or interruptions would fall mostly on the larger.
    large, small = sizes
    candidates = [
        candidate("extgen", large, 1, None),
        candidate(_SMALLER, small, 10, _TARGET),
    ]
    return Case(operation, label, candidates)


def _without_collector(candidate: Candidate) -> Candidate:
    def meter() -> float:
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return candidate.meter()
        finally:
            gc.set_threshold(*thresholds)

    return replace(candidate, meter=meter)
