"""Calling a jitted function with a record. The arrays are tiny, so it is all dispatch."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
from flax import struct

import extgen
from benchmarks.answers import plain
from benchmarks.cases import Candidate, Case
from benchmarks.timing import call_meter
from benchmarks.workloads import jitted

_CALLS = 100
_WORKLOADS: dict[str, Any] = {
    "five arrays": jitted.Arrays,
    "five arrays and a str": jitted.WithText,
    "five arrays and a float": jitted.WithFloat,
    "five arrays and a tuple": jitted.WithTuple,
    "five arrays and an absent optional": jitted.WithOptional,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "jitted call, record in": lambda record: record.reward + 1,
    "jitted call, record in and out": lambda it: it.replace(reward=it.reward + 1),
}


def cases() -> Iterator[Case]:
    """Each function on each workload, beside a flax.struct dataclass."""
    extgen.enable("jax")
    fields = extgen.fields(jitted.Arrays)
    arrays = {each.name: jax.numpy.full(4, 0.5 + n) for n, each in enumerate(fields)}
    for operation, function in _FUNCTIONS.items():
        for label, cls in _WORKLOADS.items():
            compiled = jax.jit(function)
            candidates = [
                _candidate("extgen", compiled, cls(**arrays), None),
                _candidate("flax.struct", compiled, _flax_twin(cls)(**arrays), 1.2),
            ]
            yield Case(operation, label, candidates)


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


def _candidate(
    name: str, function: Any, record: Any, target: float | None
) -> Candidate:
    def burst() -> None:
        for _ in range(_CALLS):
            result = function(record)
        jax.block_until_ready(result)  # or the next candidate would pay for the rest

    meter = call_meter(burst)
    return Candidate(
        name,
        lambda: plain(jax.tree.leaves(function(record))),
        lambda: meter() / _CALLS,
        target,
    )
