"""A record as a dataclass, to the `dataclasses` module and so to other libraries.

`dataclasses.replace` calls the class with every field. A constructor for which that is not
what `replace` does takes one more argument, an `InitVar` that brings it the original.
"""

import functools
from types import SimpleNamespace
from typing import Any

from extgen.runtime.base.on_demand import DATACLASSES, TORCH_PARALLEL
from extgen.runtime.records.schema import schema_of

ORIGINAL = "_original_"
ALL_LEAVES = "_all_leaves_"
TAKES_ORIGINAL = "_takes_original_"
"""The attribute of such a constructor, and of a `replace` that calls for one."""

# Not `frozen`, or `torch.compile` would build records as it builds frozen dataclasses.
PARAMETERS = SimpleNamespace(
    **dict.fromkeys(["init", "eq", "match_args", "slots", "weakref_slot"], True),
    **dict.fromkeys(["repr", "order", "unsafe_hash", "frozen", "kw_only"], False),
)


class Fields:
    """`__dataclass_fields__`, worked out on first use."""

    def __get__(self, record: Any, cls: type) -> Any:
        return DATACLASSES().fields_of(record, cls)


def prepare(cls: Any) -> None:
    """Have a new class take the original, if it has its own `__init__` or needs one."""
    if cls.__init__ is not cls._assign_ or hasattr(cls.replace, TAKES_ORIGINAL):
        take_original(cls)


def take_original(cls: Any) -> None:
    """Let the class's constructor stand in for `replace`."""
    init = cls.__init__

    @functools.wraps(init, updated=())
    def constructor(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return fill(self, kwargs) if ORIGINAL in kwargs else init(self, *args, **kwargs)

    if not hasattr(init, TAKES_ORIGINAL):
        setattr(constructor, TAKES_ORIGINAL, True)
        cls.__init__ = constructor


def fill(record: Any, arguments: dict[str, Any]) -> None:
    """Make a new record what `replaced` gives."""
    schema = schema_of(record)
    schema.build(type(record), *schema.take_apart(replaced(**arguments)), record)


def replaced(_original_: Any, **fields: Any) -> Any:
    """What `dataclasses.replace` means by calling the class with these arguments."""
    if ALL_LEAVES in fields:
        return TORCH_PARALLEL().with_leaves(_original_, fields[ALL_LEAVES])
    old = _original_._values_()
    changes = {n: v for n, v in fields.items() if n not in old or v is not old[n]}
    return _original_.replace(**changes)
