"""One random, valid record."""

import string
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from extgen.runtime.interface import FieldType, Record, category_of
from extgen.testing import making
from extgen.testing.making import Rejected, Sizes

_R = TypeVar("_R", bound=Record)
_T = TypeVar("_T")
_TRIES = 100
_LETTERS = np.array(list(string.ascii_lowercase))


def example(
    cls: type[_R],
    batch_shape: Sequence[int] | int = (),
    /,
    *,
    seed: int = 0,
    **sizes_and_fields: object,
) -> _R:
    """A random record that passes its class's checks. One seed always gives the same.

    Keywords give the sizes of named dimensions and the values of fields. Floats lie in
    [0, 1) and integers in 0 to 9. Shapes do not depend on the seed, nor do the static
    fields of a batchable class, so examples can be stacked.
    """
    target = making.record_class(cls, sizes_and_fields, "example")
    values = np.random.default_rng(seed)
    for attempt in range(_TRIES):
        source = _Random(values, attempt)
        try:
            record: _R = making.make(target, source, batch_shape, sizes_and_fields)
            return record
        except Rejected as rejected:
            cause = rejected.__cause__
    raise ValueError(
        f"example: each of {_TRIES} random {target.__name__} records was refused, the "
        f"last with {type(cause).__name__}: {cause}; pass the fields that this is about"
    ) from cause


class _Random:
    """Early attempts agree on all that a stack shares. Then those values vary, then sizes."""

    def __init__(self, values: np.random.Generator, attempt: int) -> None:
        self._values = values
        self._layout = np.random.default_rng(max(attempt - _TRIES // 3, 0))
        self._varies = attempt >= 2 * _TRIES // 3
        self._sizes: dict[str, int] = {}

    def size(self, name: str | None, least: int = 0) -> int:
        if self._varies:
            return int(self._layout.integers(1, 5))
        if name is None:
            return 2
        # Each name has its own, so that a transposed array is noticed.
        return self._sizes.setdefault(name, 3 + len(self._sizes) % 7)

    def rank(self) -> int:
        return int(self._layout.integers(4)) if self._varies else 1

    def pick(self, options: Sequence[_T]) -> _T:
        return self.member(options, True) if self._varies else options[0]

    def keeps_default(self, kind: FieldType) -> bool:
        return self.pick([kind.form == "static", kind.form != "static"])

    def scalar(self, cls: type, shared: bool) -> Any:
        dtype = np.dtype((cls, 5) if cls in (str, bytes) else cls)
        return _array(self._layout if shared else self._values, dtype, ()).item()

    def member(self, options: Sequence[_T], shared: bool) -> _T:
        random = self._layout if shared else self._values
        return options[int(random.integers(len(options)))]

    def array(self, dtype: np.dtype[Any], shape: Sizes, below: int | None) -> Any:
        if below is None:
            return _array(self._values, dtype, shape)
        if not below and 0 not in shape:
            raise ValueError(f"example: {shape} indexes cannot point into a size of 0")
        most = min(max(below, 1), np.iinfo(dtype).max + 1)
        return np.asarray(self._values.integers(most, size=shape)).astype(dtype)


def _array(random: np.random.Generator, dtype: np.dtype[Any], shape: Sizes) -> Any:
    array, category = np.zeros(shape, dtype), category_of(dtype)
    if dtype.names:
        for name in dtype.names:
            array[name] = _array(random, array[name].dtype, array[name].shape)
    elif category in ("str", "bytes"):
        width = min(5, dtype.itemsize // (4 if category == "str" else 1))
        array[...] = random.choice(_LETTERS, (*shape, width)).view(f"U{width}")[..., 0]
    elif category in ("float", "complex"):
        parts = random.random((2, *shape))
        array[...] = parts[0] + 1j * parts[1] if category == "complex" else parts[0]
        array[array == 1] = 0.5  # which rounding made
    elif category != "void":
        numbers = np.asarray(
            random.integers(2 if category == "bool" else 10, size=shape)
        )
        array[...] = numbers.astype(dtype)
    return array
