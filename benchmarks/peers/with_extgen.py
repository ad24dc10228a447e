"""extgen: the generated classes."""

from benchmarks.workloads.records import BatchableStep, Episode, Pair, Step
from extgen import assign, spec_of, stack
from extgen.nest import map_structure

__all__ = [
    "BatchableStep",
    "Episode",
    "Pair",
    "Step",
    "assign",
    "map_structure",
    "spec_of",
    "stack",
]
