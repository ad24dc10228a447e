"""Flatten, rebuild, compare and map over nested containers and records."""

from extgen.runtime.nest.flattening import (
    assert_same_structure,
    flatten,
    flatten_dict_items,
    flatten_up_to,
    flatten_with_path,
    is_nested,
    is_sequence,
    pack_sequence_as,
)
from extgen.runtime.nest.mapping import (
    map_structure,
    map_structure_up_to,
    map_structure_with_path,
)

__all__ = [
    "assert_same_structure",
    "flatten",
    "flatten_dict_items",
    "flatten_up_to",
    "flatten_with_path",
    "is_nested",
    "is_sequence",
    "map_structure",
    "map_structure_up_to",
    "map_structure_with_path",
    "pack_sequence_as",
]
