"""`extgen stub` on classes that JAX or PyTorch takes apart, and on their libraries' bases."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import torch
from torch.utils import _pytree as torch_trees

from tests.migrating import Migration, outcomes

X = jnp.array([1.0, 2.0])


@pytest.fixture
def migration(tmp_path, monkeypatch):
    return Migration(tmp_path, monkeypatch)


def assert_same(modules, *questions):
    for question in questions:
        old, new = outcomes(question, modules)
        assert new == old


def leaves(tree):
    pairs = jax.tree.leaves_with_path(tree)
    return [(jax.tree_util.keystr(path), repr(leaf)) for path, leaf in pairs]


def assert_same_leaves(modules, make):
    old, new = (leaves(make(module)) for module in modules)
    assert new == old


@pytest.mark.parametrize(
    "head",
    [
        "@struct.dataclass\nclass Box(Generic[T]):",
        "@chex.dataclass(frozen=True)\nclass Box(Generic[T]):",
        "class Box(NamedTuple, Generic[T]):",
        "class Box(equinox.Module, Generic[T]):",
        "@jax.tree_util.register_dataclass\n@dataclass\nclass Box(Generic[T]):",
    ],
)
def test_a_leaf_stays_a_leaf(migration, head):
    stub = migration.stub(
        "import chex, equinox, jax, numpy as np, optax\n"
        "from dataclasses import dataclass\n"
        "from typing import Any, Generic, NamedTuple, TypeVar\n"
        "from flax import struct\n"
        f"T = TypeVar('T')\n{head}\n"
        "    tree: chex.ArrayTree\n"
        "    array: chex.Array\n"
        "    item: T\n"
        "    either: np.ndarray | list[int]\n"
        "    adam: optax.ScaleByAdamState\n"
        "    anything: Any\n"
        "    info: dict[str, jax.Array]\n"
        "    rate: float\n"
        "    done: bool = None\n"
    )
    assert stub.warnings == []
    assert "tree: Annotated[chex.ArrayTree, Dynamic]" in stub.text
    assert "RecordStub, Generic[T]" in stub.text
    assert 'extgen.enable("jax")' in stub.text
    fields = {
        **{"tree": [X, X], "array": X, "item": {"a": X}, "either": [1, 2]},
        **{"adam": optax.scale_by_adam().init(X), "anything": (X, 3)},
        **{"info": {"b": X}, "rate": 1, "done": True},
    }
    modules = migration.build()
    assert_same_leaves(modules, lambda m: m.Box(**fields))
    assert_same_leaves(modules, lambda m: jax.jit(lambda box: box)(m.Box(**fields)))
    assert type(modules[1].Box(**fields).info) is dict


def test_a_static_field_stays_static_and_its_class_stays_what_it_is(migration):
    stub = migration.stub("""
        from typing import NamedTuple
        import optax
        from flax import struct
        from flax.training import train_state

        class Schedule(NamedTuple):
            decay: float

        class State(train_state.TrainState):
            schedule: Schedule = struct.field(pytree_node=False, default=Schedule(0.5))
            depth: int = struct.field(pytree_node=False, default=2)
            seen: dict = struct.field(default_factory=dict)
    """)
    assert ["no longer derives from TrainState" in w for w in stub.warnings] == [True]
    assert "tx: Annotated[GradientTransformation, Static]" in stub.text
    assert "class Schedule(NamedTuple)" in stub.text
    assert "    depth: int = 2\n" in stub.text
    assert "seen: Annotated[dict, Dynamic] = Factory(dict)" in stub.text

    def trained(module):
        state = module.State.create(apply_fn=abs, params={"w": X}, tx=optax.adam(0.1))
        return jax.jit(lambda s: s.apply_gradients(grads=s.params))(state)

    assert_same_leaves(migration.build(), trained)


def test_what_is_part_of_a_tree_keeps_its_leaves_too(migration):
    migration.write(
        """
        import dataclasses, typing

        class Range(typing.NamedTuple):
            low: float

        @dataclasses.dataclass(frozen=True)
        class Timed:
            time: int
        """,
        "{old}_plain.py",
    )
    stub = migration.stub("""
        import jax
        from flax import struct
        from {old}_plain import Range, Timed

        @struct.dataclass
        class State(Timed):
            range: Range
            score: jax.Array

        @struct.dataclass
        class Counted(State):
            score: int
    """)
    assert "no longer derives from Timed" in stub.warnings[0]
    assert stub.warnings[1:] == [
        "State: `score` is not checked: Counted declares it again"
    ]
    assert_same_leaves(migration.build(), lambda m: m.Counted(1, m.Range(0.5), 3))


def test_chex(migration):
    stub = migration.stub("""
        import chex

        @chex.dataclass
        class Step:
            reward: chex.Array
            count: int = 0

        @chex.dataclass
        class Long(Step):
            age: int = 1

        @chex.dataclass(mappable_dataclass=False)
        class Pair:
            a: int
            b: int
    """)
    assert stub.warnings == []
    modules = migration.build()
    assert_same_leaves(modules, lambda m: m.Long(reward=X).replace(count=2))
    assert_same(
        modules,
        lambda m: (m.Step(reward=X)["count"], list(m.Long(reward=X))),
        lambda m: (len(m.Step(reward=X)), "count" in m.Step(reward=X)),
        lambda m: m.Step(**m.Step(reward=X, count=4)).get("count"),
        lambda m: m.Step(reward=X)["absent"],
        lambda m: m.Long.from_tuple((X, 2, 3)).to_tuple()[1:],
        lambda m: (m.Pair(1, 2).to_tuple(), hasattr(m.Pair, "keys")),
    )


def test_equinox(migration):
    stub = migration.stub("""
        import abc
        from collections.abc import Callable
        import equinox as eqx, jax, jax.numpy as jnp

        class Layer(eqx.Module):
            size: eqx.AbstractVar[int]

            @abc.abstractmethod
            def __call__(self, x): ...

            def __check_init__(self):
                if self.size > 4:
                    raise ValueError("too large")

        class Net(Layer):
            linear: eqx.nn.Linear
            activation: Callable
            scale: jax.Array = eqx.field(converter=jnp.asarray)
            size: int = eqx.field(static=True)

            def __init__(self, size, *, key):
                self.linear = eqx.nn.Linear(2, size, key=key)
                self.activation = jax.nn.tanh
                self.scale = 2.0
                self.size = size

            def __check_init__(self):
                if self.size == 1:
                    raise ValueError("too small")

            def __call__(self, x):
                return self.activation(self.linear(x)).sum() * self.scale
    """)
    assert stub.warnings == [
        "Net: `scale` has a converter, which `replace` does not run"
    ]
    import equinox

    def slopes(module, size=3):
        net = module.Net(size, key=jax.random.key(0))
        return equinox.filter_jit(equinox.filter_grad(lambda net: net(X)))(net)

    modules = migration.build()
    assert_same_leaves(modules, slopes)
    for size in (1, 5):
        assert outcomes(lambda m, n=size: slopes(m, n), modules) == [ValueError] * 2


def test_a_class_with_a_flatten_function_of_its_own(migration):
    stub = migration.stub("""
        import dataclasses, jax

        @jax.tree_util.register_pytree_node_class
        @dataclasses.dataclass
        class Picks:
            rate: float
            name: str

            def tree_flatten(self): return (self.rate,), self.name

            @classmethod
            def tree_unflatten(cls, name, children): return cls(*children, name)

        @dataclasses.dataclass
        class Computes:
            rate: float

        jax.tree_util.register_pytree_node(
            Computes, lambda c: ((c.rate * 2,), None), lambda _, c: Computes(c[0] / 2)
        )
    """)
    assert stub.warnings[0].startswith("Computes: it has a flatten function")
    assert not any("Picks" in each for each in stub.warnings)
    assert jax.tree.leaves(migration.build()[1].Picks(0.5, "a")) == [0.5]


def test_model_output(migration):
    stub = migration.stub("""
        from dataclasses import dataclass
        import torch
        from transformers import Cache
        from transformers.utils import ModelOutput

        @dataclass
        class Scores(ModelOutput):
            loss: torch.FloatTensor | None = None
            logits: torch.FloatTensor = None
            layers: tuple[torch.FloatTensor] | None = None
            memory: Cache | None = None

        @dataclass
        class Ranked(Scores):
            ranks: list[int] | None = None
    """)
    assert "OrderedDict" not in stub.text
    assert 'extgen.enable("torch")' in stub.text
    expected = ["it is a dict", "`logits` is not", "`layers` is not", "it is a dict"]
    for part, warning in zip(expected, stub.warnings, strict=True):
        assert part in warning
    one = torch.ones(1)

    def made(module):
        return module.Ranked(logits=one, layers=(one, one * 2), ranks=[3])

    assert_same(
        migration.build(),
        lambda m: (made(m)[0], made(m)["ranks"], made(m)[1:], made(m).to_tuple()),
        lambda m: (list(made(m)), len(made(m)), "loss" in made(m), dict(made(m))),
        lambda m: (made(m).get("loss", 7), made(m).loss),
        lambda m: made(m)["loss"],
        lambda m: torch_trees.tree_leaves(made(m)),
    )


@pytest.mark.parametrize(
    "head", ["@tensorclass\nclass {}:", "class {}(TensorClass):"], ids=["by", "from"]
)
def test_tensorclass(migration, head):
    stub = migration.stub(
        "import torch\nfrom tensordict import TensorClass, tensorclass\n"
        f"{head.format('Inner')}\n    mask: torch.Tensor\n"
        f"{head.format('Batch')}\n"
        "    image: torch.Tensor\n    inner: Inner\n    name: str = 'a'\n"
        "    def mean_of_first(self): return float(self[0].image.mean())\n"
    )
    assert ["a tensorclass's methods" in each for each in stub.warnings] == [True, True]

    def made(module):
        inner = module.Inner(torch.ones(3, 2), batch_size=[3, 2])
        image = torch.arange(24.0).reshape(3, 2, 4)
        return module.Batch(image, inner, batch_size=[3, 2])

    def seen(batch):
        return tuple(batch.batch_size), batch.image.tolist(), batch.inner.mask.shape

    modules = migration.build()
    for index in (1, np.s_[1:], np.s_[..., 0], torch.tensor([True, False, True])):
        old, new = (seen(made(module)[index]) for module in modules)
        assert new == old
    assert_same(
        modules,
        lambda m: (len(made(m)), made(m)[0].name, made(m).mean_of_first()),
        lambda m: made(m).to(torch.float64).inner.mask.dtype,
        lambda m: [seen(row) for row in made(m)],
    )


def test_an_array_field_that_its_package_gives_a_tree(migration):
    migration.write("from {old} import making", "{old}/__init__.py")
    migration.write(
        """
        from typing import NamedTuple
        import jax
        from flax import struct

        class Spot(NamedTuple):
            x: jax.Array

        @struct.dataclass
        class State:
            pair: jax.Array
            visited: jax.Array
            unseen: jax.Array

        @struct.dataclass
        class Honest:
            stacked: jax.Array
        """,
        "{old}/types.py",
    )
    migration.write(
        """
        import jax.numpy as jnp
        from {old} import types

        class Maker:
            def __call__(self, m):
                visited, rows = None, [jnp.ones(2)]
                visited = self.start
                rows = jnp.stack(rows)
                return types.State((rows, rows), visited=visited, unseen=m), types.Honest(rows)

            def __init__(self):
                self.start = types.Spot(jnp.ones(2))
        """,
        "{old}/making.py",
    )
    stub = migration.stub(target="{old}.types")
    where = f"{migration.old_name}/making.py:10"
    assert stub.warnings == [
        f"State: `pair` is not checked: {where} may give it a tuple",
        f"State: `visited` is not checked: {where} may give it a Spot",
        f"State: `unseen` is not checked: {where} gives the array `pair` a tuple",
    ]
    assert "stacked: jax.Array\n" in stub.text
    old, new = migration.build()
    assert_same_leaves((old.types, new), lambda m: m.State((X, X), m.Spot(X), [X, X]))


def test_a_constructor_that_converts_keeps_its_array_field(migration):
    stub = migration.stub(
        """
        import equinox, jax, jax.numpy as jnp

        class Own(equinox.Module):
            x: jax.Array

            def __init__(self, x):
                self.x = jnp.asarray(x)

        def make():
            return Own([1, 2])
    """,
        "{old}:Own",
    )
    assert "x: jax.Array\n" in stub.text and not stub.warnings


def test_a_class_that_was_one_leaf_is_marked(migration):
    stub = migration.stub("""
        import dataclasses, jax
        from flax import struct

        @dataclasses.dataclass
        class Inputs:
            a: jax.Array

        @struct.dataclass
        class Output:
            inputs: Inputs
    """)
    assert stub.warnings == [
        "Inputs: Output holds it as one leaf, which a record is not"
    ]


def test_an_int_field_does_not_begin_to_size_a_dimension(migration):
    stub = migration.stub("""
        from flax import struct
        from jaxtyping import Array, Float

        @struct.dataclass
        class Buffer:
            items: Float[Array, "size width"]
            marks: Float[Array, "size"]
            size: int
    """)
    assert 'items: Float[Array, "size width"]' in stub.text and not stub.warnings
    modules = migration.build()
    assert_same_leaves(modules, lambda m: m.Buffer(jnp.ones((2, 3)), X, 0))
