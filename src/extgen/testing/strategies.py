"""Records for Hypothesis, which is imported only when a strategy is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from extgen.runtime.interface import FieldType, Record, category_of, is_long_double
from extgen.testing import making
from extgen.testing.making import Rejected, Sizes

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_R = TypeVar("_R", bound=Record)
_T = TypeVar("_T")
_LARGEST_SIZE = 4
_LARGEST_RANK = 2


def records(
    cls: type[_R], batch_shape: object = (), /, **sizes_and_fields: object
) -> "SearchStrategy[_R]":
    """A Hypothesis strategy for records that pass their class's checks.

    The arguments are those of `example`, and each may be a strategy. Sizes run from 0 to
    4, and every member of a union comes up. Floats are finite, so a record equals its copy.
    """
    try:
        from hypothesis import reject
        from hypothesis import strategies as st
    except ModuleNotFoundError as error:
        message = "records needs Hypothesis; run `pip install hypothesis`"
        raise ModuleNotFoundError(message, name=error.name) from error
    target = making.record_class(cls, sizes_and_fields, "records")

    def record(draw: Any) -> Any:
        def drawn(value: object) -> Any:
            return draw(value) if isinstance(value, st.SearchStrategy) else value

        keywords = {name: drawn(value) for name, value in sizes_and_fields.items()}
        try:
            return making.make(target, _Drawn(draw), drawn(batch_shape), keywords)
        except Rejected:
            reject()

    record.__name__ = f"records_of_{target.__name__}"  # as Hypothesis reports it
    return st.composite(record)()


class _Drawn:
    """Choices that Hypothesis makes, and so can shrink."""

    def __init__(self, draw: Any) -> None:
        from hypothesis import strategies
        from hypothesis.extra import numpy

        self._draw, self._st, self._arrays = draw, strategies, numpy

    def size(self, name: str | None, least: int = 0) -> int:
        return self.pick(range(least, _LARGEST_SIZE + 1))

    def rank(self) -> int:
        return self.pick(range(_LARGEST_RANK + 1))

    def pick(self, options: Sequence[_T]) -> _T:
        return options[self._draw(self._st.integers(0, len(options) - 1))]  # type: ignore[no-any-return]

    def keeps_default(self, kind: FieldType) -> bool:
        return self.pick([True, False, False])

    def scalar(self, cls: type, shared: bool) -> Any:
        if cls is float:
            return self._draw(self._st.floats(allow_nan=False, allow_infinity=False))
        return self._draw(self._st.from_type(cls))

    def member(self, options: Sequence[_T], shared: bool) -> _T:
        return self.pick(options)

    def array(self, dtype: np.dtype[Any], shape: Sizes, below: int | None) -> Any:
        st, category = self._st, category_of(dtype)
        if dtype.names or category == "void":
            array = np.zeros(shape, dtype)
            for name in dtype.names or ():
                array[name] = self.array(array[name].dtype, array[name].shape, None)
            return array
        drawn = dtype.newbyteorder("=")
        if below is not None:
            if not below and 0 not in shape:
                raise Rejected
            items = st.integers(0, min(max(below - 1, 0), np.iinfo(dtype).max))
        elif dtype.isbuiltin == 2:  # one of `ml_dtypes`, which Hypothesis does not know
            drawn = np.dtype(np.float32)
            items = st.floats(0.25, 1, width=32) | st.floats(1, 3, width=32)
        else:
            drawn = np.dtype(category) if is_long_double(dtype) else drawn
            items = self._arrays.from_dtype(
                drawn,
                alphabet=st.characters(codec="utf-8"),
                allow_nan=False,
                allow_infinity=False,
            )
            if category in ("datetime", "timedelta"):
                drawn, items = np.dtype(np.int64), st.integers(-(2**31), 2**31)
        array = self._draw(self._arrays.arrays(drawn, shape, elements=items))
        return array.astype(dtype, copy=False)
