"""Conversion to tensors, batch defaults, size expressions and placeholders, for real."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import extgen
from extgen import FieldTypeError, ShapeError

STUB = """
import jax
import tensorflow as tf
import torch

class OfJax(RecordStub):
    x: Annotated[jax.Array, np.int64] = 1
class OfTorch(RecordStub):
    x: Annotated[torch.Tensor, np.int64] = 1
class OfTf(RecordStub):
    x: Annotated[tf.Tensor, np.int64] = 1
class Unions(RecordStub):
    number: torch.Tensor | float = 0.0
    array: tuple[torch.Tensor, ...] | NDArray[np.float32] = ()
    last: Annotated[torch.Tensor, np.float32] | NDArray[np.int8] | None = None

class Bins(RecordStub, batchable=True):
    edges: Annotated[NDArray[np.float32], Shape("2*n+1")]
    counts: Annotated[NDArray[np.float32], Shape("n")] | None = None
    weight: Annotated[NDArray[np.float32], Shape()] = 2.0

class Outer(RecordStub):
    x: NDArray[np.float32]
    inner: Bins
    mask: NDArray[np.float32] | None = None
    named: Mapping[str, NDArray[np.float32]] = {}
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB, frameworks=("jax",))


def test_a_tensor_field_converts_by_the_usual_rules(m):
    for cls, made in [
        (m.OfJax, jax.Array),
        (m.OfTorch, torch.Tensor),
        (m.OfTf, tf.Tensor),
    ]:
        for given in ([], [3], [[1, 2]], [np.array([1], ">i8")], [np.int8(1)]):
            x = cls(*given).validate().x
            assert isinstance(x, made)
            np.testing.assert_array_equal(x, given[0] if given else 1)
        for wrong in (1.5, "1", None):
            with pytest.raises(FieldTypeError):
                cls(wrong)
    with pytest.raises(FieldTypeError, match="jax_enable_x64"):
        m.OfJax(2**40)
    with pytest.raises(FieldTypeError):
        m.OfTorch(jnp.array(1))
    m.OfTorch().x.add_(1)
    assert m.OfTorch().x == 1


def test_a_union_makes_a_tensor_last(m):
    record = m.Unions(1, [1, 2], [1])
    assert [type(each) for each in extgen.as_dict(record).values()] == [
        float,
        np.ndarray,
        np.ndarray,
    ]
    assert m.Unions(last=[0.5]).last.dtype == torch.float32


def test_a_default_joins_the_batchs_framework(m):
    for ones in (jnp.ones, torch.ones, tf.ones):
        batch = m.Bins(ones((4, 3))).validate()
        assert type(batch.weight) is type(batch.edges)
        np.testing.assert_array_equal(batch.weight, [2] * 4)
    assert m.Bins(torch.ones(4, 3, device="meta")).weight.device.type == "meta"
    assert jax.jit(m.Bins)(jnp.ones((4, 3))) == jax.vmap(m.Bins)(jnp.ones((4, 3)))
    signature = [tf.TensorSpec([None, 3])]
    weigh = tf.function(lambda edges: m.Bins(edges).weight, input_signature=signature)
    assert weigh(tf.ones((5, 3))).shape == [5]


def test_symbolic_sizes(m):
    def traced(*shapes):
        scope = jax.export.SymbolicScope()
        sized = [jax.export.symbolic_shape(each, scope=scope) for each in shapes]
        arrays = [jax.ShapeDtypeStruct(each, np.float32) for each in sized]
        return jax.eval_shape(jax.jit(m.Bins), *arrays)

    assert str(traced("b, 2*k+1", "b, k").weight.shape) == "(b,)"
    traced("b, 2*k+1")
    for shapes in (["2*k", "k"], ["2*k"]):
        with pytest.raises(ShapeError, match=r"'2\*n\+1'"):
            traced(*shapes)


def test_torch_compile_with_dynamic_sizes(m):
    graphs = []

    def run(edges, counts):
        weights = m.Bins(edges, counts).weight + m.Bins(edges).weight
        return weights + m.OfTorch().x + m.OfTorch([2]).x

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    compiled = torch.compile(run, backend=backend, fullgraph=True, dynamic=True)
    for rows, n in [(3, 4), (6, 5)]:
        result = compiled(torch.ones(rows, 2 * n + 1), torch.ones(rows, n))
        assert result.tolist() == [7] * rows
    assert len(graphs) == 1
    with pytest.raises(Exception, match=r"ShapeError|2\*n\+1"):
        compiled(torch.ones(3, 8), torch.ones(3, 4))


def test_unchecked_as_in_axes(m):
    record = m.Outer(
        jnp.arange(4.0), m.Bins(jnp.ones((4, 3))), jnp.ones(2), {"a": jnp.ones(4)}
    )

    def total(r):
        return r.x + r.inner.edges.sum() + r.inner.weight + r.mask.sum() + r.named["a"]

    inner = extgen.unchecked(m.Bins, edges=0, weight=0)
    for axes in (
        extgen.unchecked(record, x=0, inner=0, mask=None, named=0),
        extgen.unchecked(record, x=0, inner=inner, mask=None, named={"a": 0}),
    ):
        assert jax.vmap(total, in_axes=(axes,))(record).tolist() == [8, 9, 10, 11]
    axes = extgen.unchecked(m.Outer, x=0, inner=None, mask=1)
    record = record.replace(mask=jnp.ones((2, 4)), named={})
    shapes = jax.vmap(lambda r: r.mask + r.inner.weight.sum(), in_axes=(axes,))(record)
    assert shapes.tolist() == [[9, 9]] * 4


def test_unchecked_as_in_shardings(m):
    mesh = Mesh(np.array(jax.devices()), ("rows",))
    split, whole = (
        NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["rows"], [])
    )
    record = m.Outer(np.ones(4), m.Bins(np.ones((4, 3))), np.ones(3))
    shardings = extgen.unchecked(m.Outer, x=split, inner=split, mask=whole)
    result = jax.jit(lambda r: r, in_shardings=(shardings,))(record)
    assert result.x.sharding == result.inner.weight.sharding == split
    assert result.mask.sharding == whole
