"""`extgen stub` on flax.struct, jaxtyping and ExtensionType classes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf

import extgen
from tests.migrating import Migration, outcomes


@pytest.fixture
def migration(tmp_path, monkeypatch):
    return Migration(tmp_path, monkeypatch)


def test_flax_struct(migration):
    stub = migration.stub("""
        from typing import Any
        import jax
        import jax.numpy as jnp
        from flax import struct
        from jaxtyping import Array, Float32

        @struct.dataclass
        class Layer:
            weights: Float32[Array, "n m"]
            bias: jax.Array = 0.5
            activation: Any = struct.field(pytree_node=False, default=jnp.tanh)

            @jax.jit
            def __call__(self, x: Float32[Array, "n"]):
                return self.activation(x @ self.weights + self.bias)

        class Model(struct.PyTreeNode):
            layers: list[Layer]
            rate: float = struct.field(pytree_node=False, default=0.1)

            def loss(self, x):
                for layer in self.layers:
                    x = layer(x)
                return x.sum()

            def trained(self, x):
                slopes = jax.grad(Model.loss)(self, x)
                layers = jax.tree.map(
                    lambda p, g: p - self.rate * g, self.layers, slopes.layers
                )
                return self.replace(layers=layers)
    """)
    assert ["`bias` is not checked: its default" in w for w in stub.warnings] == [True]
    assert 'weights: Float32[Array, "n m"]' in stub.text
    assert 'extgen.enable("jax")' in stub.text
    x = jnp.array([0.1, 0.2])
    old, new = (
        module.Model([module.Layer(jnp.eye(2))] * 2).trained(x).loss(x)
        for module in migration.build()
    )
    np.testing.assert_allclose(new, old, rtol=1e-6)


def test_flax_leaves_that_change_sides_are_marked(migration):
    stub = migration.stub("""
        import jax
        from flax import struct

        @struct.dataclass
        class State:
            step: int
            mask: jax.Array = struct.field(pytree_node=False)
    """)
    assert [each.split(",")[0] for each in stub.warnings] == ["State: `mask` is static"]


def test_a_named_tuple_of_jax_arrays_stays_a_tree(migration):
    stub = migration.stub("""
        import jax, typing

        class Pair(typing.NamedTuple):
            a: jax.Array
    """)
    assert 'extgen.enable("jax")' in stub.text
    pair = migration.build()[1].Pair(jnp.ones(2))
    assert jax.jit(lambda p: p[0].sum())(pair) == 2


@pytest.mark.parametrize(
    ("old", "warning"),
    [
        ('Float[np.ndarray, "*b 3 _"]', ""),
        ('Int[torch.Tensor, "... rows=4"]', ""),
        ('Shaped[Array, ""]', ""),
        ('Bool[Bool[Array, "a"], "b"]', ""),
        ('UInt8[Array, "n-1"]', "no dimension like 'n-1'"),
        ('Num[Array, "#n"]', "no dimension like '#n'"),
        ('Key[Array, ""]', "no dtype is like Key"),
    ],
)
def test_jaxtyping(migration, old, warning):
    stub = migration.stub(f"""
        import dataclasses, numpy as np, torch
        from jaxtyping import Array, Bool, Float, Int, Key, Num, Shaped, UInt8

        @dataclasses.dataclass
        class Box:
            it: {old}
    """)
    new = f"Annotated[{old}, Dynamic]" if warning else old
    assert f"it: {new}\n" in stub.text
    assert [warning in each for each in stub.warnings] == [True] * bool(warning)
    migration.build()


def test_extension_type(migration):
    stub = migration.stub('''
        from typing import Optional, Tuple
        import tensorflow as tf

        class Masked(tf.experimental.ExtensionType):
            """Values, some of them missing."""

            __name__ = "{old}.Masked"

            values: tf.Tensor
            mask: tf.Tensor
            fill: tf.Tensor = 0.0
            labels: Tuple[str, ...] = ["a"]

            def __validate__(self):
                if self.values.shape != self.mask.shape:
                    raise ValueError("shapes differ")

            @property
            def shape(self):
                return self.values.shape

            @tf.function
            def filled(self):
                return tf.where(self.mask, self.values, self.fill)

            def names(self):
                return list(tf.experimental.extension_type.as_dict(self))

            class Spec:
                def rank(self):
                    return len(self.values.shape)

        class Positive(tf.experimental.ExtensionType):
            inner: Masked
            other: Optional["Positive"]

            def __init__(self, values):
                self.inner = Masked(values, values > 0)
                self.other = None

            def total(self):
                return float(tf.reduce_sum(self.inner.filled()))
    ''')
    assert stub.warnings == []
    old, new = migration.build()
    values = tf.constant([1.0, -2.0, 3.0])
    for question in (
        lambda m: m.Positive(values).total(),
        lambda m: (m.Positive(values).inner.shape, m.Positive(values).inner.labels),
        lambda m: m.Positive(values).inner.names(),
        lambda m: m.Masked.Spec.from_value(m.Positive(values).inner).rank(),
    ):
        assert question(new) == question(old)
    assert extgen.registry.name_of(new.Masked) == f"{migration.old_name}.Masked"
    with pytest.raises(ValueError, match="shapes differ"):
        new.Masked(values, tf.constant([True]))


def test_what_only_tensorflow_has_is_marked(migration):
    stub = migration.stub("""
        import tensorflow as tf

        class Box(tf.experimental.BatchableExtensionType):
            rows: tf.RaggedTensor
            shape: tf.TensorShape = (None, 2)
            dtype: tf.DType = tf.int32
    """)
    assert ["it is batchable" in each for each in stub.warnings] == [True]
    box = migration.build()[1].Box(tf.ragged.constant([[1], [2, 3]]))
    assert [leaf.numpy().tolist() for leaf in box.flatten()[0]] == [
        [1, 2, 3],
        [0, 1, 3],
    ]
    assert (box.shape, box.dtype) == ((None, 2), tf.int32)


def test_each_difference_is_as_documented(migration):
    migration.stub("""
        from typing import Tuple, Union
        import jax, tensorflow as tf
        from flax import struct

        @struct.dataclass
        class State:
            step: int
            value: jax.Array

        class Box(tf.experimental.ExtensionType):
            t: tf.Tensor

        class Plain(tf.experimental.ExtensionType):
            n: int = 0
            x: float = 0.0
            names: Tuple[str, ...] = ()
            either: Union[tf.Tensor, str, None] = "a"

        class Number(tf.experimental.ExtensionType):
            n: int

        class Unset(tf.experimental.ExtensionType):
            n: int = 1
            def __init__(self): ...

        class Child(Box):
            def __init__(self):
                super().__init__(tf.ones(2))
    """)
    one = tf.ones(2)
    differences = [
        (lambda m: len(jax.tree.leaves(m.State(1, jnp.ones(2)))), 2, 2),
        (lambda m: len(m.State(1, np.ones(2)).value), 2, 2),
        (lambda m: tf.is_tensor(m.Box([1.0]).t), True, True),
        (lambda m: m.Plain(x=1).x, TypeError, 1.0),
        (lambda m: m.Plain(n=np.int64(1)).n, TypeError, 1),
        (lambda m: m.Plain(n=True).n, True, TypeError),
        (lambda m: m.Plain(names="ab").names, ("a", "b"), TypeError),
        (lambda m: tf.is_tensor(m.Plain(either="a").either), True, False),
        (lambda m: m.Unset().n, ValueError, 1),
        (lambda m: len(m.Child().t), ValueError, 2),
        (lambda m: type(m.Box(one) == m.Box(one)) is bool, False, True),
        (lambda m: len({m.Number(1)}), TypeError, 1),
        (lambda m: tf.nest.flatten(m.Box(one))[0] is one, False, True),
        (
            lambda m: type(m.Box.Spec.from_value(m.Box(one)).t).__name__,
            "TensorSpec",
            "ArraySpec",
        ),
        (lambda m: issubclass(m.Child.Spec, m.Box.Spec), False, True),
    ]
    modules = migration.build()
    found = [outcomes(question, modules) for question, *_ in differences]
    assert found == [expected for _, *expected in differences]
