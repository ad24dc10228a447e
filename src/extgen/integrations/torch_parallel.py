"""Records in DDP and FSDP, which ask no registry and say in no way that it is they.

They enter only tuples, lists, dicts and dataclasses, and silently do not train through a
tensor in anything else, such as a composite. So to them alone, a record that has one is
a dataclass with one field of all its leaves.
"""

import enum
from typing import Any

from extgen.declarations.declared_leaves import declared_leaves, require_castable
from extgen.runtime.interface import (
    Cell,
    FrozenMapping,
    Record,
    backend_of,
    has_elements,
    same_rows,
    shell_of,
    split_node,
)

_MODULES = ("torch.distributed.", "torch.nn.parallel.")
_HOLD_NO_TENSOR = (type(None), int, float, complex, str, bytes, enum.Enum)


def needs_all_leaves(reader: str, record: Any) -> bool:
    """Whether the module that asks is one of theirs, and would miss a tensor."""
    return reader.startswith(_MODULES) and not _is_open(record._values_())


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
