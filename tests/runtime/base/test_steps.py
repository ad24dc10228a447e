"""An error carries its place as a tuple too."""

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError

STUB = """
class Toy(RecordStub):
    price: Annotated[NDArray[np.float32], Shape()]

class Store(RecordStub):
    toys: tuple[Toy, ...] = ()
    by_key: Mapping[int | str, tuple[int, str]] = {}
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.mark.parametrize("key", [-1, "it's", "a.b[0]"])
def test_keys_and_indexes_are_steps(m, key):
    with pytest.raises(FieldTypeError) as caught:
        m.Store(by_key={key: (1, 2)})
    assert caught.value.steps == ("by_key", key, 1)
    assert caught.value.path == f"Store.by_key[{key!r}][1]"


def test_the_steps_of_a_nested_record_start_at_the_outer_one(m):
    wrong = extgen.unchecked(m.Toy, price=np.ones(2, np.float32))
    with pytest.raises(ShapeError) as caught:
        m.Store((m.Toy(1), wrong)).validate()
    assert caught.value.steps == ("toys", 1, "price")
