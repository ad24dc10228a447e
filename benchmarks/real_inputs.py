"""A batchable record on what users have: tensors, numbers, lists and an environment's steps."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.answers import WrongAnswer, plain
from benchmarks.cases import Case, Statement
from benchmarks.peers import EXTGEN, MSGSPEC, TENSORDICT
from benchmarks.peers.any_arrays import checked_step, holder_of
from benchmarks.workloads import declared
from benchmarks.workloads.values import FIVE, step

_ARRAYS = [name for name, value in step().items() if isinstance(value, np.ndarray)]
_ARGUMENTS = ", ".join(step())
_NUMPY = {
    "array": np.array,
    "float32": np.dtype(np.float32),
    "int64": np.dtype(np.int64),
}
_SAME_CHECKS = "msgspec, same checks"


def _torch(array: Any) -> Any:
    import torch

    return torch.tensor(array)


def _jax(array: Any) -> Any:
    import jax

    return jax.numpy.asarray(array)


def _as(convert: Callable[[Any], Any], fields: dict[str, Any]) -> dict[str, Any]:
    return {
        k: convert(v) if isinstance(v, np.ndarray) else v for k, v in fields.items()
    }


def tensors() -> Iterator[Case]:
    """Construction and `replace`, however the fields are declared."""
    import torch

    for label, convert, declarations in (
        ("torch tensors", _torch, ("NDArray", "torch.Tensor", "ArrayT")),
        ("JAX arrays", _jax, ("NDArray", "jax.Array", "ArrayT")),
    ):
        fields = _as(convert, step())
        peer = checked_step(fields)
        for declaration, text in itertools.product(declarations, _TEXTS):
            operation, ours, theirs = text
            candidates = [
                _checking(ours, declared.STEPS[declaration], fields, convert, "extgen"),
                _checking(theirs, peer, fields, convert, _SAME_CHECKS, 2.5),
            ]
            if convert is _torch and declaration == "NDArray":
                names = _names(TENSORDICT.names["Step"], fields, torch.tensor(2.0))
                by_name = ", ".join(f"{name}={name}" for name in fields)
                by_keyword = Statement(ours.replace(_ARGUMENTS, by_name), names)
                candidates.append(by_keyword.candidate("tensordict, unchecked", 1))
            yield Case(operation, f"{label}, declared as {declaration}", candidates)


_TEXTS = (
    ("construction", f"Step({_ARGUMENTS})", f"Step({_ARGUMENTS})"),
    ("replace", "record.replace(reward=new)", "replace(record, reward=new)"),
)


def _names(cls: Any, fields: dict[str, Any], new: Any) -> dict[str, Any]:
    own = {"Step": cls, "record": cls(**fields), "new": new}
    return MSGSPEC.names | _NUMPY | fields | own


def _checking(
    text: str,
    cls: Any,
    fields: dict[str, Any],
    convert: Callable[[Any], Any],
    name: str,
    target: float | None = None,
) -> Any:
    """A candidate that must also refuse each of the workload's faults."""

    def answer(statement: Statement) -> object:
        for fault in FIVE.faults:
            try:
                cls(**fields | _as(convert, fault))
            except (TypeError, ValueError):
                continue
            raise WrongAnswer(f"{name} takes {fault}")
        return plain(statement.run())

    names = _names(cls, fields, convert(np.array(2, np.float32)))
    return Statement(text, names).candidate(name, target, answer)


def python_values() -> Iterator[Case]:
    """The peer casts blindly: it would truncate 2.7, parse text and overflow."""
    for label, size, converted, target in (
        ("Python numbers", 8, ["action", "reward"], 2.5),
        ("lists of 8", 8, _ARRAYS, 4),
        ("lists of 1,000", 1000, _ARRAYS, None),
    ):
        fields = step(size=size)
        given = {name: fields[name].tolist() for name in converted}
        cast = {name: f"array({name}, {fields[name].dtype})" for name in converted}
        texts = {
            "construction": (
                f"Step({_ARGUMENTS})",
                f"Step({', '.join(cast.get(name, name) for name in fields)})",
            ),
            "replace": (
                f"record.replace({', '.join(f'{name}={name}' for name in given)})",
                f"replace(record, {', '.join(f'{n}={c}' for n, c in cast.items())})",
            ),
        }
        classes = declared.STEPS["NDArray"], checked_step(fields)
        for operation, pair in texts.items():
            ours, theirs = (
                Statement(text, _names(cls, fields, None) | given)
                for text, cls in zip(pair, classes, strict=True)
            )
            candidates = [
                ours.candidate("extgen"),
                theirs.candidate("np.array and msgspec", target),
            ]
            yield Case(operation, label, candidates)


def harder_tensors() -> Iterator[Case]:
    """Construction from torch tensors, of records that are less plain."""
    fields = _as(_torch, step())
    steps = declared.STEPS["NDArray"], checked_step(fields)
    holders = declared.Holder, holder_of(steps[1], fields["reward"])
    for label, bonus in (
        ("a nested record and an optional", fields["reward"]),
        ("a nested record and an absent optional", None),
    ):
        ours, theirs = (
            Statement(
                "Holder(step, value, bonus)",
                {
                    "Holder": holder,
                    "step": cls(**fields),
                    "value": fields["reward"],
                    "bonus": bonus,
                },
            )
            for cls, holder in zip(steps, holders, strict=True)
        )
        candidates = [
            ours.candidate("extgen", None, _held),
            theirs.candidate(_SAME_CHECKS, 2, _held),
        ]
        yield Case("construction", f"torch tensors, {label}", candidates)

    for label, count in (("one of 40 shapes", 40), ("a new shape each time", 5000)):
        sized = [_torch(np.zeros(size, np.float32)) for size in range(count)]
        text = f"Step({_ARGUMENTS})".replace("weights", "next(sizes)")
        ours, theirs = (
            Statement(text, fields | {"Step": cls, "sizes": itertools.cycle(sized)})
            for cls in steps
        )
        candidates = [ours.candidate("extgen"), theirs.candidate(_SAME_CHECKS)]
        yield Case("construction", f"torch tensors, {label}", candidates)


def _held(statement: Statement) -> object:
    holder = statement.run()
    return plain([holder.step, holder.value, holder.bonus])


_LOOP = """
obs, _ = env.reset(seed=0)
for row in range(200):
    action = row % 2
    next_obs, reward, terminated, _, _ = env.step(action)
    {write}
    obs = env.reset()[0] if terminated else next_obs
"""


def cartpole() -> Iterator[Case]:
    """Two hundred steps of Gymnasium's CartPole, each written into a buffer."""
    import gymnasium

    import extgen

    def collected(statement: Statement) -> object:
        exec(statement.text, statement.names)
        return plain([statement.names[f"all_{name}"] for name in columns])

    columns = ["obs", "action", "reward", "next_obs", "terminated"]
    writes = {
        "extgen": f"assign(buffer, row, Transition({', '.join(columns)}, 7, 'cartpole'))",
        "bare NumPy writes": "; ".join(f"all_{name}[row] = {name}" for name in columns),
    }
    candidates = []
    for name, write in writes.items():
        buffer = extgen.zeros(declared.Transition, 200, d=4, index=7, env="cartpole")
        names = EXTGEN.names | {
            f"all_{each}": getattr(buffer, each) for each in columns
        }
        names |= {
            "env": gymnasium.make("CartPole-v1"),
            "buffer": buffer,
            "Transition": declared.Transition,
        }
        statement = Statement(_LOOP.format(write=write), names)
        candidates.append(
            statement.candidate(name, None if name == "extgen" else 1.9, collected)
        )
    yield Case("step, construct and assign", "200 steps of CartPole", candidates)
