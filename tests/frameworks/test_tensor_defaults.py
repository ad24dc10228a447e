"""A default that holds tensors: no record can change it for the next."""

import jax
import jax.numpy as jnp
import numpy as np
import pydantic
import pytest
import tensorflow as tf
import torch

import extgen

STUB = """
import jax
import jax.numpy as jnp
import tensorflow as tf
import torch
from extgen import Dynamic, RecordStub, Shape
from collections.abc import Mapping
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

ZEROS = torch.zeros(2)
Row = Annotated[NDArray[np.float32], Shape(2)]

class Inner(RecordStub, batchable=True):
    total: Annotated[torch.Tensor, Shape(2)] = (0, 0)

class Alone(RecordStub):
    total: torch.Tensor = torch.zeros(2)
class Beside(RecordStub):
    name: str = ""
    total: torch.Tensor = ZEROS
class AnyArray(RecordStub):
    total: Row | None = ZEROS
class Frozen(RecordStub, deep_freeze=True):
    total: Row = ZEROS
class InMapping(RecordStub):
    name: str = ""
    totals: Mapping[str, Row] = {"a": ZEROS}
class InTuple(RecordStub):
    totals: tuple[torch.Tensor, ...] = (ZEROS,)
class InRecord(RecordStub):
    inner: Inner = Inner()
class InTree(RecordStub):
    state: Annotated[Any, Dynamic] = (ZEROS, None)
class InBatch(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()] = 0
    inner: Inner = Inner()
class Child(InRecord):
    name: str = ""
class Custom(InRecord):
    def __init__(self) -> None:
        super().__init__()
class CustomBeside(Beside):
    def __init__(self) -> None:
        super().__init__("a")
class CustomBatch(InBatch):
    def __init__(self, x: float = 0) -> None:
        super().__init__(x)

class Trained(RecordStub):
    weights: torch.Tensor = torch.nn.Parameter(torch.ones(2))
    bias: torch.Tensor = torch.ones(2, requires_grad=True)
class Counter(RecordStub):
    count: tf.Tensor = tf.Variable(0.0)

class State(RecordStub):
    weights: jax.Array
    step: jax.Array = jnp.zeros((), jnp.int32)
    rate: jax.Array = jnp.asarray(0.5)
    key: jax.Array = jax.random.key(0)

class Old(RecordStub):
    name: str
"""
CLASSES = "Alone Beside AnyArray Frozen InMapping InTuple InRecord InTree InBatch"


@pytest.fixture(scope="module")
def m(build_once):
    extgen.enable("jax")
    extgen.enable("torch")
    return build_once(STUB)


@pytest.mark.parametrize(
    "name", [*CLASSES.split(), "Child", "Custom", "CustomBeside", "CustomBatch"]
)
def test_a_write_reaches_no_later_record(m, name):
    for _ in range(4):  # a constructor learns from its first calls
        [tensor] = [x for x in getattr(m, name)().flatten()[0] if torch.is_tensor(x)]
        assert tensor.tolist() == [0, 0]
        tensor.add_(5)


def test_an_argument_is_not_copied(m):
    inner, total = m.Inner(), torch.ones(2)
    for _ in range(4):
        assert m.InRecord(inner).inner is inner and m.Alone(total).total is total


def test_a_batch_repeats_it(m):
    for cls in (m.InBatch, m.CustomBatch):
        assert cls(np.ones(3)).inner.total.shape == (3, 2)


def test_a_copy_can_be_trained(m):
    record = m.Trained()
    assert isinstance(record.weights, torch.nn.Parameter)
    (record.weights + record.bias).sum().backward()
    torch.optim.SGD(record.flatten()[0], lr=1).step()
    assert record.weights.tolist() == record.bias.tolist() == [0, 0]
    assert m.Trained().weights.tolist() == m.Trained().bias.tolist() == [1, 1]


def test_a_variable_is_copied(m):
    m.Counter().count.assign_add(1)
    assert m.Counter().count == 0 == tf.function(lambda: m.Counter().count)()


def test_it_is_described_as_a_default(m):
    [field] = extgen.fields(m.Frozen)
    assert (field.default.tolist(), field.default_factory) == ([0, 0], None)
    schema = pydantic.TypeAdapter(m.Frozen).json_schema()
    assert schema["properties"]["total"]["default"] == [0, 0]


def test_a_file_that_lacks_the_field_gets_a_copy(m):
    data = extgen.dumps(m.Old("a"))
    extgen.loads(data, m.Beside).total.add_(5)
    assert extgen.loads(data, m.Beside).total.tolist() == [0, 0]


def test_compiled_code_gets_a_copy(m):
    @torch.compile(backend="eager", fullgraph=True)
    def added(x):
        return m.Beside().total.add_(x)

    assert [added(torch.ones(2)).tolist() for _ in range(2)] == [[1, 1], [1, 1]]


def test_donating_a_record_leaves_the_default(m):
    step = jax.jit(lambda s: s.replace(step=s.step + 1), donate_argnums=0)
    assert [int(step(m.State(jnp.ones(2))).step) for _ in range(3)] == [1, 1, 1]
    assert m.State(jnp.ones(2)).rate.weak_type
    assert int(jax.jit(m.State)(jnp.ones(2)).step) == 0
