"""Records in PyTorch's loaders: `DataLoader`'s collation and pinning, and `torch.load`."""

import contextlib
import enum
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils import collate

import extgen
from extgen.batch.stacking import stack
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_conversion import to_framework
from extgen.integrations.unless_field import UnlessField
from extgen.runtime.interface import (
    FieldType,
    Record,
    field_types,
    has_schema,
    same_rows,
)

# What pickles of records name under `extgen`, and the modules that older ones have for it.
_IN_PICKLES = {
    "FrozenMapping": ("frozen_mapping", "base.frozen_mapping"),
    "restore_anonymous": ("anonymous", "records.anonymous"),
    "cell_of": ("tree.cells",),
    **dict.fromkeys(["Shape", "Snapshot", "lost_cell", "restore_packed"], ()),
    **dict.fromkeys(
        ["DictKeys", "Keys", "NumberType", "AnonymousRecord", "Packed"], ()
    ),
}
_convert_others: Any = collate.default_convert


def register(cls: Any) -> None:
    """Let a record class be collated, pinned and loaded."""
    if cls is AnonymousRecord:  # which comes once, so it brings what all classes share
        collate.default_collate_fn_map.setdefault(Record, _collate)
        # A loader with no batch size has no such table. Workers get a function by name.
        collate.default_convert = _convert
        _convert_others.__module__ = __name__
        _convert_others.__qualname__ = "_convert_others"
        cls.pin_memory = UnlessField("pin_memory", pin_memory)  # type: ignore[attr-defined]
        _mark_safe([dict, list, frozenset, *_our_globals()])
    elif has_schema(cls):
        if not hasattr(cls, "pin_memory"):  # the user's own method or field wins
            cls.pin_memory = pin_memory
        _mark_safe([cls])
        with contextlib.suppress(NameError):  # of a class further down its module
            _mark_safe([*_enums_in(cls._field_types_().values())])


def _collate(samples: list[Any], *, collate_fn_map: Any = None) -> Any:
    return _convert(stack(samples))


def _convert(data: Any) -> Any:
    """PyTorch's `default_convert`: NumPy's numbers as tensors, now in records too."""
    if not isinstance(data, Record):
        return _convert_others(data)
    has_numpy = any(isinstance(x, np.ndarray | np.generic) for x in data.flatten()[0])
    return to_framework(data, "torch") if has_numpy else data


def pin_memory(record: Any) -> Any:
    """A copy whose tensors are in pinned memory. `DataLoader` calls this."""
    leaves, static = record.flatten()
    pinned = [x.pin_memory() if isinstance(x, torch.Tensor) else x for x in leaves]
    return record.unflatten(same_rows(static), pinned)


def _our_globals() -> Iterator[Any]:
    for name, old_modules in _IN_PICKLES.items():
        value = getattr(extgen, name)
        yield value
        if torch.__version__ >= "2.6":  # before it, one pair fails every later load
            yield from [(value, f"extgen.runtime.{old}.{name}") for old in old_modules]


def _enums_in(kinds: Iterable[FieldType]) -> Iterator[type]:
    for kind in kinds:
        if type(kind) is not field_types.Nested:  # whose class may take an import
            yield from [c for c in kind.classes() if isinstance(c, enum.EnumType)]
        declared = getattr(kind, "declared", None)  # of `Static` or `PerSample`
        yield from _enums_in([declared] if declared else kind.parts())


def _mark_safe(entries: list[Any]) -> None:
    """Of two classes with one name PyTorch would pick either, so the newer replaces."""
    names = {_pickled_name(entry) for entry in entries}
    known = torch.serialization.get_safe_globals()
    kept = [
        each for each in known if each in entries or _pickled_name(each) not in names
    ]
    if len(kept) < len(known):
        torch.serialization.clear_safe_globals()
    marked = torch.serialization.get_safe_globals()  # PyTorch 2.4 keeps repeats
    torch.serialization.add_safe_globals([e for e in kept + entries if e not in marked])


def _pickled_name(entry: Any) -> str:
    if isinstance(entry, tuple):
        return str(entry[1])
    return f"{entry.__module__}.{entry.__qualname__}"
