import pytest

STUB = '''
from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from extgen import OptionsStub

checked: list[str] = []


class Threading(OptionsStub):
    workers: int = 4
    """How many threads read at once."""
    priority: float = 1

    def __validate__(self) -> None:
        checked.append("Threading")
        if self.workers < 1:
            raise ValueError("no workers")


class Pinned(Threading):
    workers: int = 1
    core: int = 0


class Pipeline(OptionsStub):
    threading: Threading
    writer: Threading = Threading(workers=2)
    spare: Threading | None = None
    stages: Mapping[str, Threading] = {}
    weights: NDArray[np.float32] = np.ones(2, np.float32)
    patterns: tuple[str, ...] = ()
    limit: int = 16
    next: Pipeline | None = None

    def __validate__(self) -> None:
        checked.append("Pipeline")
        if self.threading.workers > self.limit:
            raise ValueError("over the limit")

    def describe(self) -> str:
        return "a pipeline"


class Range(OptionsStub):
    low: int = 0
    high: int = 10

    def __validate__(self) -> None:
        if self.low > self.high:
            raise ValueError("low is above high")
'''


@pytest.fixture
def loader(build):
    """A generated module of options."""
    return build(STUB)
