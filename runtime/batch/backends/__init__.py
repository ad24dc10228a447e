"""The few array operations that batching needs, once for each framework."""

from collections.abc import Sequence
from typing import Any, Protocol

from extgen.runtime.base.tensors import framework_of


class Backend(Protocol):
    """A module of this package. Results keep their inputs' dtype and device."""

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        """Join arrays along a new axis."""

    def concat(self, arrays: Sequence[Any], axis: int) -> Any:
        """Join arrays along an axis that they have."""

    def unstack(self, array: Any, count: int) -> list[Any]:
        """The `count` rows along the first axis."""

    def reshape_leading(self, array: Any, rank: int, sizes: tuple[Any, ...]) -> Any:
        """Replace the first `rank` dimensions."""

    def broadcast(self, array: Any, shape: tuple[Any, ...]) -> Any:
        """Repeat a scalar."""

    def where(self, mask: Any, a: Any, b: Any) -> Any:
        """Pick elements from arrays that broadcast together."""

    def cast(self, array: Any, like: Any) -> Any:
        """The array in the dtype of `like`."""

    def put_rows(self, array: Any, rows: Any, values: Any, may_repeat: bool) -> Any:
        """A copy with `values` broadcast to `array[rows]`. A row's last write wins."""

    def from_numpy(self, array: Any, like: Any) -> Any:
        """A NumPy array as a tensor beside `like`; if that is None, anywhere."""


def backend_named(framework: str | None) -> Backend:
    """The operations of a framework, or of NumPy for None."""
    # Plain import statements, because `torch.compile` can trace those.
    if framework is None:
        from extgen.runtime.batch.backends import for_numpy

        return for_numpy
    if framework == "jax":
        from extgen.runtime.batch.backends import for_jax

        return for_jax
    if framework == "torch":
        from extgen.runtime.batch.backends import for_torch

        return for_torch
    from extgen.runtime.batch.backends import for_tensorflow

    return for_tensorflow


def backend_of(leaf: Any) -> Backend:
    """The operations of the framework that made this leaf."""
    return backend_named(framework_of(leaf))
