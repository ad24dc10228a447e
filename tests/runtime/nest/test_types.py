"""What type checkers make of nest's results."""

from tests.conftest import PRELUDE

STUB = "class Toy(RecordStub):\n    price: NDArray[np.float32]\n"
USAGE = """
from typing import Any, assert_type

import numpy as np

from extgen import ArraySpec, nest
from nested import Toy

toy = Toy([1.0])
toys = {"a": toy}
spec = Toy.Spec.from_value(toy)
assert_type(nest.map_structure(np.add, toy, toy), Toy)
assert_type(nest.map_structure_with_path(lambda path, leaf: leaf, toy), Toy)
assert_type(nest.map_structure_up_to(toy, np.negative, toy), Toy)
assert_type(nest.map_structure(repr, toy, expand_composites=False), Any)
assert_type(nest.map_structure(np.negative, toys), dict[str, Any])
assert_type(nest.pack_sequence_as(toy, nest.flatten(toy)), Toy)
assert_type(nest.pack_sequence_as(spec, [np.ones(1)]), Toy)
assert_type(nest.pack_sequence_as(spec, [ArraySpec([None])]), Toy.Spec)
assert_type(nest.pack_sequence_as(spec, nest.flatten(toy)), Any)
assert_type(nest.unflatten_as(toy, nest.flatten(toy, is_leaf=callable)), Toy)
assert_type(nest.map_structure(repr, toy, is_leaf=lambda part: part is toy), Any)
assert_type(nest.map_structure_with_path_up_to(toy, max, toy), Toy)
assert_type(nest.broadcast(0, toy), Toy)
assert_type(nest.reduce(lambda total, leaf: total + len(leaf), toy, 0), int)
print(nest.map_structure(np.negative, toy).prize)  # wrong: "prize"
"""


def type_checked():
    return {"nested_stub.py": PRELUDE + STUB, "nested_uses.py": USAGE}
