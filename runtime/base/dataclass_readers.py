"""Tells which library asks for `__dataclass_fields__`, where the plain answer misleads it.

With the plain answer, each of these goes wrong in silence:

- DDP and FSDP enter only dataclasses, dicts, lists and tuples. They do not train through
  a tensor in anything else, such as a `FrozenMapping` or a composite.
- `dask.compute` rebuilds a dataclass by calling its class with the fields by position.
- pydantic passes over the hooks of a generic dataclass, and dumps any one field by field.
"""

import functools
import sys
from types import FrameType
from typing import Any, Literal

from extgen.runtime.base.torch_tracing import is_compiling


def reader() -> Literal["parallel torch", "dask", "pydantic"] | None:
    """For a descriptor's `__get__`: who reads it, directly or through `dataclasses`."""
    if is_compiling():
        return None
    frame: FrameType | None = sys._getframe(1).f_back
    while frame is not None and frame.f_globals.get("__name__") == "dataclasses":
        frame = frame.f_back
    module = f"{frame and frame.f_globals.get('__name__')}."
    if module.startswith(("torch.distributed.", "torch.nn.parallel.")):
        return "parallel torch"
    if module.startswith("pydantic."):
        return "pydantic"
    return "dask" if module.startswith("dask.") else None


def new_field(name: str, kind: Any = Any, **options: Any) -> Any:
    """A dataclass's field. Unlike a real one, it may have an array as its default."""
    import dataclasses  # which a generated module does not load

    default = options.pop("default", dataclasses.MISSING)
    field: Any = dataclasses.field(**options)
    dataclasses.make_dataclass(
        "Holder", [("field", kind, field)], init=False, repr=False, eq=False
    )
    field.name, field.default = name, default
    return field


@functools.lru_cache(maxsize=1024)
def plain_field(name: str) -> Any:
    """A field of any type, without a default."""
    return new_field(name)


class OnlyForParallelTorch:
    """The `__dataclass_fields__` of a class that is no dataclass to anything else."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, cls: type) -> Any:
        if reader() != "parallel torch":
            raise AttributeError("__dataclass_fields__")
        return {self._name: plain_field(self._name)}
