"""Records in PyTorch's loaders: `DataLoader`'s collation and pinning, and `torch.load`."""

import enum
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from extgen.batch.stacking import stack
from extgen.convert.anonymous import AnonymousRecord, restore_anonymous
from extgen.convert.leaf_conversion import convert_leaves
from extgen.integrations.unless_field import UnlessField
from extgen.runtime.interface import (
    FrozenMapping,
    Record,
    Shape,
    cell_of,
    shell_of,
    split_node,
)

# Also by the paths that the first release's pickles name.
_ALWAYS_SAFE: list[Any] = [
    Shape,
    FrozenMapping,
    (FrozenMapping, "extgen.runtime.frozen_mapping.FrozenMapping"),
    cell_of,
    restore_anonymous,
    (restore_anonymous, "extgen.runtime.anonymous.restore_anonymous"),
]


def register(cls: Any) -> None:
    """Let a record class be collated, pinned and loaded."""
    if cls is AnonymousRecord:  # which comes once, so it brings what all classes share
        default_collate_fn_map.setdefault(Record, _collate)
        cls.pin_memory = UnlessField("pin_memory", pin_memory)  # type: ignore[attr-defined]
        _mark_safe(_ALWAYS_SAFE)
    elif hasattr(cls, "_schema_"):
        if not hasattr(cls, "pin_memory"):  # the user's own method or field wins
            cls.pin_memory = pin_memory
        _mark_safe([cls, *_enums_named_by(cls._field_types_)])


def _collate(samples: list[Any], *, collate_fn_map: Any = None) -> Any:
    """`stack`, with NumPy's numbers as tensors, as the default `collate_fn` gives them."""
    batch = stack(samples)
    leaves, structure = split_node(batch)
    if not any(isinstance(leaf, np.ndarray) for leaf in leaves):
        return batch
    converted = convert_leaves(leaves, structure, "torch", type(batch).__name__)
    return batch.unflatten(shell_of(structure), converted)


def pin_memory(record: Any) -> Any:
    """A copy whose tensors are in pinned memory. `DataLoader` calls this."""
    leaves, static = record.flatten()
    pinned = [x.pin_memory() if isinstance(x, torch.Tensor) else x for x in leaves]
    return record.unflatten(static, pinned)


def _enums_named_by(table: Any) -> Iterator[type]:
    """The enums in a field table, which cannot be run while its module is loading."""
    names = table.__code__.co_names
    scopes, seen = [table.__globals__], set()
    while scopes:
        scope = scopes.pop()
        for found in [scope[name] for name in names if name in scope]:
            if isinstance(found, enum.EnumType):
                yield found
            elif isinstance(found, (type, types.ModuleType)) and found not in seen:
                seen.add(found)
                scopes.append(vars(found))


def _mark_safe(entries: list[Any]) -> None:
    """Of two classes with one name PyTorch would pick either, so the newer replaces."""
    names = {_pickled_name(entry) for entry in entries}
    known = torch.serialization.get_safe_globals()
    kept = [
        each for each in known if each in entries or _pickled_name(each) not in names
    ]
    if len(kept) < len(known):
        torch.serialization.clear_safe_globals()
    torch.serialization.add_safe_globals([*kept, *entries])


def _pickled_name(entry: Any) -> str:
    if isinstance(entry, tuple):
        return str(entry[1])
    return f"{entry.__module__}.{entry.__qualname__}"
