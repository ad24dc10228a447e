"""The Python numbers in `Dynamic` fields, for operations that need every leaf's dtype."""

from typing import Any

import numpy as np

from extgen.runtime.base.dtypes import DtypeRule
from extgen.runtime.base.errors import Refusal, wrong_type
from extgen.runtime.tree.structure import Structure, leaf_place, tree_positions

NUMBERS = (bool, int, float, complex)
_ANY_DTYPE = DtypeRule(None)


def numbers_among(
    leaves: list[Any], structure: Structure
) -> dict[int, np.ndarray[Any, Any]]:
    """Each such number of a record as a scalar array, by its position."""
    found = [index for index, leaf in enumerate(leaves) if type(leaf) in NUMBERS]
    arrays = {}
    for position in sorted({*found} & tree_positions(structure)) if found else ():
        from extgen.runtime.base.array_conversion import to_array

        try:
            arrays[position] = to_array(leaves[position], _ANY_DTYPE)
        except Refusal as refusal:
            place = leaf_place(structure, position)
            raise wrong_type(place, refusal.reason, refusal.fix) from None
    return arrays
