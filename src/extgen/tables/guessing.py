"""Says what a column holds: by its note if that fits its type, else by its field."""

import enum
from typing import Any

import pyarrow as pa

from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import PER_SAMPLE, field_types, schema_of
from extgen.tables import buffers, elements
from extgen.tables.declared import is_open, items_of, record_classes, scalar_types
from extgen.tables.layout import CHOICE_PREFIX, Note

_SCALARS = {cls.__name__: cls for cls in (bool, int, float, str, bytes)}


def sort_of(kind: Any, note: Note, kinds: Candidates) -> str:
    """How to read a column of this Arrow type: a note's sort, or "unsure" for bytes."""
    rank, inner = buffers.rank_and_inner(kind)
    # Other tools keep a table's metadata when they replace a column.
    possible = _possible_sorts(kind, inner)
    if note.sort in possible:
        return note.sort
    arrays, is_struct = kinds.only(field_types.Array), pa.types.is_struct(kind)
    if "image" in possible and any(each.encoded or is_struct for each in arrays):
        return "image"
    if is_struct:
        return _of_struct([field.name for field in kind], kinds)
    arrays = arrays if "array" in possible else []
    if not rank:
        return _of_scalar(kind, kinds, arrays)
    takes_mapping = kinds.is_tree or kinds.only(field_types.Mapping)
    if "mapping" in possible and (pa.types.is_map(kind) or takes_mapping):
        return "dict" if kinds.is_tree else "mapping"
    has_tuple = items_of(kinds).types
    fit = [a for a in arrays if not a.has_rank or (a.shape and a.shape.rank == rank)]
    if fit or (arrays and not has_tuple):
        return "array"
    if any(each.form == PER_SAMPLE for each in kinds.types):
        return "list"
    # An inner list may be ragged, unless it has a fixed size or lies in a tree of arrays.
    item = getattr(kind, "value_type", kind)
    is_even = rank == 1 or pa.types.is_fixed_size_list(item)
    if elements.are_numbers(inner) and (kinds.is_tree or (is_even and not kinds.types)):
        return "array"
    return "list" if kinds.is_tree else "tuple"


def note_for_choice(name: str, kinds: Candidates) -> tuple[Note, Candidates]:
    """What the name of a choice's field tells, if the metadata has been dropped."""
    label = name.removeprefix(CHOICE_PREFIX)
    if label in _SCALARS:
        return Note(), Candidates([field_types.Scalar(_SCALARS[label])])
    if label.rstrip("_") == "image":
        return Note(), kinds
    if label[-1:] == "d" and label[:-1].rpartition("_")[2].isdigit():
        return Note("array"), kinds
    named = [k for k in kinds.types if label in [c.__name__ for c in k.classes()]]
    if named:
        return Note(), Candidates(named)
    return Note("tuple" if label.startswith("tuple") else label), kinds


def _possible_sorts(kind: Any, inner: Any) -> set[str]:
    if pa.types.is_struct(kind):
        is_image = sorted(field.name for field in kind) == ["bytes", "path"]
        return {"record", "choice", "tuple", "dict", *["image"] * is_image}
    sorts = {"array"} if elements.are_elements(inner) else set()
    if buffers.is_list(kind):
        return {*sorts, "tuple", "list", *["mapping", "dict"] * _has_entries(kind)}
    if buffers.is_text(kind):
        sorts |= {"enum", "flag"}
    if buffers.is_bytes(kind):
        sorts |= {"encoded", "image"}
    return sorts | {"scalar"}


def _has_entries(kind: Any) -> bool:
    return pa.types.is_map(kind) or (
        pa.types.is_struct(kind.value_type)
        and sorted(field.name for field in kind.value_type) == ["key", "value"]
    )


def _of_struct(names: list[str], kinds: Candidates) -> str:
    classes = [c for c in kinds.classes() if not issubclass(c, enum.Enum)]
    fields = {name for c in record_classes(kinds) for name in schema_of(c).fields}
    if len(names) > 1 and all(
        name.startswith(CHOICE_PREFIX) and name not in fields for name in names
    ):
        return "choice"
    is_numbered = bool(names) and set(names) == set(map(str, range(len(names))))
    if is_numbered and (is_open(kinds) or kinds.only(field_types.Tuple)):
        return "tuple"
    if kinds.is_tree:
        return "dict"
    if not classes and kinds.only(field_types.Mapping):
        return "mapping"
    return "tuple" if not classes and kinds.only(field_types.Tuple) else "record"


def _of_scalar(kind: Any, kinds: Candidates, arrays: list[field_types.Array]) -> str:
    own: type = object
    if buffers.is_text(kind) or buffers.is_bytes(kind):
        own = str if buffers.is_text(kind) else bytes
    if elements.are_numbers(kind) or pa.types.is_decimal(kind):
        is_int = pa.types.is_integer(kind)
        own = int if is_int else bool if pa.types.is_boolean(kind) else float
    if own in scalar_types(kinds):
        return "scalar"
    members = {str: enum.Enum, int: enum.IntEnum | enum.IntFlag}.get(own, ())
    if any(issubclass(cls, members) for cls in kinds.classes()):
        return "enum"
    is_exact = any(each.dtype.exact is not None for each in arrays)
    if arrays and (is_exact or own is not bytes):  # which may be an encoded value
        return "array"
    return "unsure" if own is bytes else "scalar"
