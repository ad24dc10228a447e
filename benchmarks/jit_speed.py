"""Calling a jitted function with a record. The arrays are tiny, so it is all dispatch."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import optax
from flax import linen, struct

import extgen
from benchmarks.answers import plain
from benchmarks.cases import Candidate, Case
from benchmarks.timing import call_meter
from benchmarks.workloads import jitted

_LEAVES_A_BURST = 500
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
            yield _case(operation, label, function, cls, arrays)
    yield _case(
        "jitted call, record in and out",
        "a train state of 100 leaves",
        lambda state: state.replace(step=state.step + 1),
        jitted.TrainState,
        _train_state_fields(),
    )


def _train_state_fields() -> dict[str, Any]:
    """32 parameters, two moments of each, two counts, the step and a loss."""
    network = linen.Sequential([linen.Dense(4) for _ in range(16)])
    params = network.init(jax.random.key(0), jax.numpy.ones(4))
    schedule = optax.linear_schedule(1e-3, 0.0, 1000)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))
    return {
        "apply_fn": network.apply,
        "optimizer": optimizer,
        "params": params,
        "opt_state": optimizer.init(params),
        "step": jax.numpy.int32(0),
        "info": {"loss": jax.numpy.float32(0.5)},
    }


def _case(
    operation: str, label: str, function: Any, cls: Any, values: dict[str, Any]
) -> Case:
    compiled = jax.jit(function)
    target = 1.1 if operation.endswith("out") and cls is jitted.WithFloat else 1.2
    candidates = [
        _candidate("extgen", compiled, cls(**values), None),
        _candidate("flax.struct", compiled, _flax_twin(cls)(**values), target),
    ]
    return Case(operation, label, candidates)


def _flax_twin(cls: Any) -> Any:
    fields = extgen.fields(cls)
    declare: Callable[..., Any] = struct.field
    namespace: dict[str, Any] = {
        field.name: declare(
            pytree_node=not field.static,
            **({} if field.required else {"default": field.default}),
        )
        for field in fields
    }
    namespace["__annotations__"] = {field.name: Any for field in fields}
    return struct.dataclass(type("Twin", (), namespace))


def _candidate(
    name: str, function: Any, record: Any, target: float | None
) -> Candidate:
    calls = _LEAVES_A_BURST // len(jax.tree.leaves(record))

    def burst() -> None:
        for _ in range(calls):
            result = function(record)
        jax.block_until_ready(result)  # or the next candidate would pay for the rest

    meter = call_meter(burst)
    return Candidate(
        name,
        lambda: plain(jax.tree.leaves(function(record))),
        lambda: meter() / calls,
        target,
    )
