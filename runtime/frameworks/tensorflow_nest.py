"""The protocol by which `tf.nest` sees inside a record. It needs no TensorFlow."""

import functools
import itertools
from typing import Any

from extgen.runtime.tree.exact import Exact

_serial_numbers = itertools.count()


def flatten(record: Any) -> tuple[Exact, tuple[Any, ...]]:
    """The static part, and the leaves followed by a leafless mark."""
    leaves, static = record.flatten()
    exact = Exact(static)
    cls: type = type(record)
    return exact, (*leaves, _mark(cls, exact))


def unflatten(cls: Any, static: Exact, components: tuple[Any, ...]) -> Any:
    """The inverse of `flatten`."""
    return cls.unflatten(static.value, components[:-1])


@functools.lru_cache(maxsize=65536)
def _mark(cls: type, static: Exact) -> tuple[Any, ...]:
    """Empty tuples, nested in a way that only this class and these values have.

    TensorFlow compares structures without their static parts, so `tf.cond` would return
    the wrong branch's. `tf.while_loop` ignores dict keys too, but not nesting.
    """
    digits = f"{next(_serial_numbers):b}"
    return tuple([((),) if digit == "1" else () for digit in digits])
