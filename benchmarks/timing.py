"""The one way in which anything is timed: interleaved, and the least of many rounds."""

import gc
import time
import timeit
from collections.abc import Callable, Sequence
from typing import Any

Meter = Callable[[], float]
"""Takes one measurement."""

_BURST_SECONDS = 0.001  # short enough that some bursts meet no interruption


def least(meters: Sequence[Meter], rounds: int) -> list[float]:
    """Each meter's least reading. They take turns, so a busy spell slows them all."""
    # Otherwise a full collection visits every object of the frameworks, and is charged
    # to whichever candidate happens to set it off.
    gc.collect()
    gc.freeze()
    try:
        readings = [[meter() for meter in meters] for _ in range(rounds)]
    finally:
        gc.unfreeze()
    return [min(column) for column in zip(*readings, strict=True)]


def statement_meter(statement: str, names: dict[str, Any], number: int = 0) -> Meter:
    """Seconds for one run of a statement, with no call around it and the collector on.

    A reading is the mean of `number` runs: by default, as many as fill a short burst.
    """
    timer = timeit.Timer(statement, gc.enable, globals=names)

    def meter() -> float:
        nonlocal number
        if not number:
            once = min(timer.repeat(3, 1))
            number = max(1, round(_BURST_SECONDS / max(once, 1e-8)))
        timer.timeit(
            1
        )  # or it would pay for the caches that the last candidate emptied
        return timer.timeit(number) / number

    return meter


def call_meter(function: Callable[[], object]) -> Meter:
    """Seconds for one call, without the time that it takes to free the result."""

    def meter() -> float:
        start = time.perf_counter()
        _result = function()
        return time.perf_counter() - start

    return meter
