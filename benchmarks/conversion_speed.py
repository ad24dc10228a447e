"""Construction from Python's lists and numbers, beside bare calls of `np.array`."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import Case, Statement
from benchmarks.peers import EXTGEN, MSGSPEC
from benchmarks.workloads.values import step

_OURS = "Step(obs, action, reward, next_obs, weights, index, env)"
_DTYPES = {"float32": np.dtype(np.float32), "int64": np.dtype(np.int64)}


def cases() -> Iterator[Case]:
    """The peer casts blindly: it would truncate 2.7, parse text and overflow."""
    arrays = [name for name, value in step().items() if isinstance(value, np.ndarray)]
    for label, size, converted in (
        ("two Python numbers", 8, ["action", "reward"]),
        ("lists of 8 and numbers", 8, arrays),
        ("lists of 1,000 and numbers", 1000, arrays),
    ):
        fields = step(size=size)
        arguments = [
            f"array({name}, {value.dtype})" if name in converted else name
            for name, value in fields.items()
        ]
        names = fields | {name: fields[name].tolist() for name in converted}
        ours = Statement(_OURS, EXTGEN.names | names)
        theirs = Statement(
            f"Step({', '.join(arguments)})",
            MSGSPEC.names | names | _DTYPES | {"array": np.array},
        )
        candidates = [
            ours.candidate("extgen"),
            theirs.candidate("np.array and msgspec"),
        ]
        yield Case("construction", label, candidates)
