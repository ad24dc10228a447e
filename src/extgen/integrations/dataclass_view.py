"""What the `dataclasses` module sees of a record.

Three libraries go wrong in silence with the plain answer, and have no hook that comes
before it. So they alone are recognised, by the module that asks:

- DDP and FSDP do not train through a tensor in a composite, or in any container but a
  tuple, a list or a dict. Only of a record that has one, they see one field of all leaves.
- `dask.compute` would run a custom `__init__` on its own results. It sees no dataclass.
- Nor does pydantic, which would pass over the hooks of a generic one and set no field.
"""

import enum
import sys
from dataclasses import InitVar
from typing import Any

from extgen.convert.anonymous import AnonymousRecord
from extgen.declarations.dataclass_fields import declared_fields, new_field, plain_field
from extgen.declarations.declared_leaves import declared_leaves, require_castable
from extgen.runtime.interface import (
    Cell,
    FrozenMapping,
    Record,
    as_dataclass,
    backend_of,
    has_elements,
    has_schema,
    is_compiling,
    same_rows,
    schema_of,
    shell_of,
    split_node,
)

_ORIGINAL = {
    as_dataclass.ORIGINAL: new_field(as_dataclass.ORIGINAL, InitVar, default=None)
}
_ALL_LEAVES = {as_dataclass.ALL_LEAVES: new_field(as_dataclass.ALL_LEAVES)}
_GO_BETWEENS = ("extgen.", "dataclasses.", "torch.utils._pytree.")
_PARALLEL_TORCH = ("torch.distributed.", "torch.nn.parallel.")
_HOLD_NO_TENSOR = (type(None), int, float, complex, str, bytes, enum.Enum)


def fields_of(record: Any, cls: Any) -> dict[str, Any]:
    """`__dataclass_fields__`, of a record or, if that is None, of its class."""
    reader = caller()
    has_fields = cls is AnonymousRecord or has_schema(cls)
    if reader.startswith(("dask.", "pydantic.")) or not has_fields:
        raise AttributeError("__dataclass_fields__")
    if record is None:
        return declared_fields(schema_of(cls)) if has_schema(cls) else {}
    if reader.startswith(_PARALLEL_TORCH) and not _is_open(record._values_()):
        if has_schema(cls):  # only now, so that no other class pays for it
            as_dataclass.take_original(cls)
        return _ALL_LEAVES | _ORIGINAL
    if cls is AnonymousRecord:
        return {name: plain_field(name) for name in record._values_()} | _ORIGINAL
    fields = declared_fields(schema_of(cls))
    takes_original = hasattr(cls.__init__, as_dataclass.TAKES_ORIGINAL)
    return fields | _ORIGINAL if takes_original else fields


def caller() -> str:
    """The module that called extgen, perhaps through one that walks values, and a dot."""
    frame = None if is_compiling() else sys._getframe(1)
    while frame and f"{frame.f_globals.get('__name__')}.".startswith(_GO_BETWEENS):
        frame = frame.f_back
    return f"{frame and frame.f_globals.get('__name__')}."


def _is_open(value: Any) -> bool:
    """Whether PyTorch finds every tensor in it, and rebuilds it as it was."""
    if type(value) in (dict, FrozenMapping):
        return all(map(_is_open, value.values()))
    if type(value) in (tuple, list):
        return all(map(_is_open, value))
    is_whole = isinstance(value, (Record, *_HOLD_NO_TENSOR)) or type(value) is Cell
    return is_whole or has_elements(value)


def with_leaves(record: Any, leaves: list[Any]) -> Any:
    """Unchecked, as in any transform, but for the casts of mixed precision."""
    before, structure = split_node(record)
    for old, new, leaf in zip(before, leaves, declared_leaves(structure), strict=True):
        if has_elements(old) and new.dtype != old.dtype:
            dtype = backend_of(new).dtype_name(new)
            require_castable(leaf, dtype, type(record).__name__)
    return record.unflatten(same_rows(shell_of(structure)), leaves)
