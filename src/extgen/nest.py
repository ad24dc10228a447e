"""Flatten, rebuild, compare and map over nested containers and records."""

from extgen import _publish
from extgen.runtime.nest.flattening import (
    assert_same_structure,
    flatten,
    flatten_dict_items,
    flatten_up_to,
    flatten_with_path,
    flatten_with_path_up_to,
    is_nested,
    is_sequence,
    pack_sequence_as,
    unflatten_as,
)
from extgen.runtime.nest.mapping import (
    map_structure,
    map_structure_up_to,
    map_structure_with_path,
    map_structure_with_path_up_to,
)
from extgen.runtime.nest.regrouping import broadcast, reduce, transpose
from extgen.runtime.nest.visiting import MAP_TO_NONE, traverse, traverse_with_path

__all__ = [
    "MAP_TO_NONE",
    "assert_same_structure",
    "broadcast",
    "flatten",
    "flatten_dict_items",
    "flatten_up_to",
    "flatten_with_path",
    "flatten_with_path_up_to",
    "is_nested",
    "is_sequence",
    "map_structure",
    "map_structure_up_to",
    "map_structure_with_path",
    "map_structure_with_path_up_to",
    "pack_sequence_as",
    "reduce",
    "transpose",
    "traverse",
    "traverse_with_path",
    "unflatten_as",
]
_publish(__name__, *__all__)
