"""The base classes of batchable records and of their specs."""

from typing import ClassVar, TypeVar

from extgen.runtime.record import Record
from extgen.runtime.record_spec import RecordSpec

_V = TypeVar("_V", covariant=True)


class BatchRecord(Record):
    """A record that is one sample or a batch of them."""

    __slots__ = ()
    _batchable_: ClassVar[bool] = True

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading dimensions that all arrays share; `()` for one sample."""
        return self._schema_.batch_shape(self._values_()) or ()


class BatchSpec(RecordSpec[_V]):
    """The spec of a batchable record."""

    __slots__ = ()
