"""Which classes get `to`. tests/frameworks has what it does to tensors."""

import pytest

STUB = """
class Mixin:
    def to(self, where):
        return where

class Plain(RecordStub):
    label: str

class Arrays(Plain):
    x: np.ndarray

class Holder(RecordStub, batchable=True):
    x: Annotated[np.ndarray, Shape()]

class Nested(RecordStub):
    inner: Holder | None

class Edge(RecordStub):
    x: np.ndarray
    to: int

class LaterEdge(Arrays):
    to: int

class Own(Arrays):
    def to(self, where):
        return where

class Mixed(Arrays, Mixin): ...
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def test_a_class_with_arrays_has_it(m):
    assert not hasattr(m.Plain, "to")
    assert m.Nested(None).to("cpu") == m.Nested(None)
    for record in (m.Arrays("a", [1.0]), m.Holder(1.0), m.Nested(m.Holder(1.0))):
        assert record.to("cpu", non_blocking=True) is record
        with pytest.raises(TypeError, match="has only NumPy arrays"):
            record.to("cpu", "float16")


def test_a_member_of_that_name_wins(m):
    assert m.Edge([1], to=3).to == m.LaterEdge("a", [1], to=3).to == 3
    assert m.Own("a", [1]).to("there") == m.Mixed("a", [1]).to("there") == "there"
