"""The rows of the shards in `tables1/`, which have table format 1. Never change them."""

import collections
import enum

import numpy as np

STUB = """
from extgen import Dynamic, PerSample, RecordStub, Shape, Static
from collections.abc import Mapping
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray
from tests.compat.tables1_rows import Access, Split

class Part(RecordStub, name="tables1.Part", batchable=True):
    point: Annotated[NDArray[np.complex64], Shape(2)]
    tag: PerSample[Any]

class Row(RecordStub, name="tables1.Row"):
    masks: Annotated[NDArray[np.bool_], Shape("n", "w")]
    names: Annotated[NDArray[np.str_], Shape("n")]
    when: Annotated[NDArray[np.datetime64], Shape()]
    part: Part | None
    split: Split
    access: Access
    either: int | str
    pair: tuple[float, bytes]
    scores: Mapping[str, tuple[int, ...]]
    static: Annotated[Any, Static]
    tree: Annotated[Any, Dynamic]
"""


class Split(enum.Enum):
    TRAIN = 1
    TEST = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


def rows(module):
    return [
        module.Row(
            np.arange(n * 5).reshape(n, 5) % 2 == 0,
            np.array(["né", "b"][:n], str),
            np.datetime64("NaT" if n == 1 else "2024-02-29", "s"),
            module.Part([1j, n], [n, "a"]) if n else None,
            Split(1 + n % 2),
            Access(3 - n),
            "x" if n else 7,
            (n / 2, b"\xff" * n),
            {"k": (n,) * n},
            [2**70, frozenset({1}), None][n],
            {
                "step": n,
                "w": (np.full(2, n, "f2"), collections.OrderedDict(b=np.ones(n))),
            },
        )
        for n in range(3)
    ]
