"""Fields that are annotated with the aliases of chex, optax, JAX and jaxtyping."""

import importlib
import pickle

import jax
import jax.numpy as jnp
import jaxtyping
import numpy as np
import optax
import pytest

import extgen
from extgen import FieldTypeError, ShapeError
from extgen.declarations.installed import installed
from extgen.runtime.interface import Context
from tests.conftest import PRELUDE

STUB = """
from typing import Generic, TypeVar

import chex
import jax
import jaxtyping
import optax

A = TypeVar("A", bound=chex.Array)
P = TypeVar("P", bound=optax.Params)
Tx = TypeVar("Tx", bound=optax.EmptyState)

class State(RecordStub):
    key: chex.PRNGKey
    board: chex.Array
    params: optax.Params
    opt_state: optax.OptState
    extras: chex.ArrayTree | None = None
    step: chex.Numeric = 0
    rate: jax.typing.ArrayLike = 0.5
    mask: chex.Array | None = None
    layers: tuple[chex.ArrayTree, ...] = ()

class Typed(RecordStub):
    tree: jaxtyping.PyTree[jaxtyping.Float[jaxtyping.Array, "n"]]
    bare: jaxtyping.PyTree
    key: jaxtyping.PRNGKeyArray

class Step(RecordStub, batchable=True):
    obs: Annotated[chex.Array, np.float32, Shape("n")]
    reward: Annotated[chex.Numeric, Shape()]
    mask: Annotated[chex.Array | None, Shape("n")] = None
    info: chex.ArrayTree = None

class Defaults(RecordStub, batchable=True):
    x: Annotated[chex.Array, Shape()]
    step: chex.Numeric = 0
    info: chex.ArrayTree = extgen.Factory(dict)
    layers: tuple[optax.Params, ...] = (1,)
    weight: Annotated[chex.Array, Shape()] = 1.0

class Bounded(RecordStub, Generic[A, P, Tx]):
    x: Annotated[A, Shape(2)]
    params: P | None
    tx: Tx

class Neither(RecordStub):
    dtype: chex.ArrayDType | None = None
    shape: chex.Shape | None = None
    tree: Annotated[chex.ArrayTree, Shape(2)] | None = None
    tx: optax.GradientTransformation | None = None
"""


@pytest.fixture(scope="module")
def m(build_once):
    build_once.files({"aliased_stub.py": PRELUDE + STUB}, frameworks=("jax",))
    return importlib.import_module("aliased")


@pytest.fixture
def state(m):
    params = {"w": jnp.ones(2), "b": (jnp.zeros(()), 1.0)}
    return m.State(jax.random.PRNGKey(0), [1, 2], params, optax.adam(0.1).init(params))


def test_a_tree_alias_has_its_default_in_a_batchable_class(m):
    for x in (np.ones(()), np.ones(3)) * 3:
        record = m.Defaults(x)
        assert (record.step, record.info, record.layers) == (0, {}, (1,))
        assert record.weight.shape == x.shape
        assert record.info is not m.Defaults(x).info


def test_an_array_alias_converts_and_a_tree_alias_keeps(state):
    assert state.board.tolist() == [1, 2] and type(state.step) is int
    pair = [np.ones(2), np.ones(2)]
    changed = state.replace(extras=pair, layers=[pair], key=jax.random.key(0))
    assert changed.extras is pair and changed.layers[0] is pair
    with pytest.raises(FieldTypeError, match=r"State\.board: expected array, got dict"):
        state.replace(board={"a": 1})


def test_jax_sees_the_leaves_of_the_values(state):
    values = list(extgen.as_dict(state).values())
    ours, theirs = jax.tree.leaves(state), jax.tree.leaves(values)
    assert [*map(id, ours)] == [*map(id, theirs)] == [*map(id, state.flatten()[0])]


@pytest.mark.parametrize(
    "rebuild",
    [
        lambda s: type(s).unflatten(*reversed(s.flatten())),
        lambda s: pickle.loads(pickle.dumps(s)),
        lambda s: jax.tree.map(lambda x: x, s),
        lambda s: extgen.loads(extgen.dumps(s)),
    ],
)
def test_a_rebuilt_record_has_the_same_structure(state, rebuild):
    state = state.replace(opt_state=(1, np.ones(2)), mask=[True], layers=[None, 2])
    rebuilt = rebuild(state).validate()
    assert jax.tree.structure(rebuilt) == jax.tree.structure(state)
    assert extgen.spec_of(rebuilt) == extgen.spec_of(state)


def test_it_is_a_carry(state):
    def step(s, _):
        updates, opt_state = optax.adam(0.1).update(s.params, s.opt_state)
        params = optax.apply_updates(s.params, updates)
        key = jax.random.split(s.key)[0]
        return (
            s.replace(key=key, params=params, opt_state=opt_state, step=s.step + 1),
            0,
        )

    final, _ = jax.lax.scan(step, state, length=3)
    assert final.step == 3 and final.params["w"][0] < 0.8


def test_jaxtypings_aliases(m):
    typed = m.Typed({"a": jnp.ones(2)}, [1, 2], jax.random.key(0))
    assert len(jax.tree.leaves(typed)) == 4
    with pytest.raises(FieldTypeError, match=r"Typed\.key"):
        typed.replace(key={})


def test_an_installed_jaxtyping_alias_is_checked(m):
    def field(annotation, shape=None):
        kind = installed(lambda: annotation, shape)
        return lambda value: kind.convert(value, "A.x", Context())

    points = field(jaxtyping.Float[np.ndarray, "n 3"] | None)
    assert points([[1, 2, 3]]).dtype == np.float64 and points(None) is None
    with pytest.raises(ShapeError, match=r"A\.x: expected shape \('n', 3\)"):
        points([[1.0, 2.0]])
    with pytest.raises(FieldTypeError, match="float is never converted to int"):
        field(jaxtyping.Int32[np.ndarray, "..."])([1.5])
    assert field(jaxtyping.Bool[np.ndarray, ""])(True).dtype == bool
    assert field(jaxtyping.Shaped[np.ndarray, "_"])(["a"]).dtype.kind == "U"
    broadcast = jaxtyping.Float[np.ndarray, "#n"]
    with pytest.raises(FieldTypeError, match=r"no counterpart.*Shape\(\.\.\.\)"):
        field(broadcast)([1.0])
    assert field(broadcast, extgen.Shape(...))([1.0]).shape == (1,)
    keys = jax.random.split(jax.random.PRNGKey(0))
    assert m.Typed({}, [], keys).key is keys


def test_in_a_batch(m):
    row = m.Step([1, 2], 1.5, [True, False], {"lives": 3})
    batch = extgen.stack([row, row, row])
    assert batch.batch_shape == (3,) and batch.obs.dtype == np.float32
    assert batch[1].info["lives"] == 3
    assert jax.vmap(lambda s: s.replace(reward=s.obs.sum()))(batch).reward[0] == 3
    with pytest.raises(ShapeError, match=r"Step\.mask: dimension 'n'"):
        row.replace(mask=[True])


def test_as_a_bound(m):
    bounded = m.Bounded([1, 2], {"w": 1.0}, optax.EmptyState())
    assert len(jax.tree.leaves(bounded)) == 2
    with pytest.raises(ShapeError, match=r"Bounded\.x"):
        bounded.replace(x=[1])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("dtype", "f4", "not a class, an array type or a tree"),
        ("shape", (1, 2), "not a class, an array type or a tree"),
        ("tree", [1, 2], "has no shape or dtype"),
        ("tx", optax.sgd(1), "is not a record.*Static"),
    ],
)
def test_anything_else_is_refused_by_the_fields_name(m, name, value, message):
    with pytest.raises(FieldTypeError, match=rf"Neither\.{name}: .*{message}"):
        m.Neither(**{name: value})
