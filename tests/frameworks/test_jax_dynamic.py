"""Under JAX's transforms, a `Dynamic` field means what a field of a flax class means."""

import collections
from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx, struct
from flax.core import FrozenDict
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import extgen

extgen.enable("jax")

STUB = """
from typing import Annotated, Any

import numpy as np

from extgen import Dynamic, Factory, RecordStub, Shape


class Step(RecordStub, batchable=True):
    reward: Annotated[np.ndarray, Shape()]
    info: Annotated[dict[str, Any], Dynamic]


class State(RecordStub):
    params: Annotated[Any, Dynamic]
    step: Annotated[int, Dynamic] = 0
    info: Annotated[dict[str, Any], Dynamic] = Factory(dict)
    label: str = "run"
"""


class Twin(struct.PyTreeNode):
    params: Any
    step: Any = 0
    info: Any = struct.field(default_factory=dict)
    label: str = struct.field(pytree_node=False, default="run")


Pair = collections.namedtuple("Pair", "second first")


@pytest.fixture(scope="module")
def module(build_once):
    return build_once(STUB)


@pytest.fixture
def record_class(module):
    return module.State


def described(tree):
    """Each leaf's path, class, type as JAX sees it (weak or not) and value."""

    def describe(leaf):
        if not isinstance(leaf, jax.Array):
            return type(leaf), repr(leaf)
        return jax.typeof(leaf), leaf.sharding, leaf.tolist()

    return [(path, describe(leaf)) for path, leaf in jax.tree.leaves_with_path(tree)]


@pytest.fixture
def as_flax(record_class):
    """Runs a function of a class on both, and gives our result if the two agree."""

    def compare(function):
        ours, theirs = function(record_class), function(Twin)
        assert described(ours) == described(theirs)
        return ours

    return compare


def weights():
    return {"w": jnp.arange(4.0), "b": [jnp.ones(2), None]}


def advance(state):
    params = jax.tree.map(lambda x: x * 2, state.params)
    return state.replace(params=params, step=state.step + 1)


def energy(state):
    return sum(jnp.sum(x**2) for x in jax.tree.leaves(state.params))


VALUES = {
    "dict": weights,
    "none": lambda: None,
    "number": lambda: 1.5,
    "named tuple": lambda: Pair(jnp.ones(2), (2.0, {})),
    "ordered dict": lambda: collections.OrderedDict(z=jnp.ones(2), a=jnp.zeros(1)),
    "default dict": lambda: collections.defaultdict(list, z=jnp.ones(2), a=3.0),
    "frozen dict": lambda: FrozenDict(z={"w": jnp.ones(2)}, a=jnp.zeros(1)),
    "flax class": lambda: Twin(jnp.ones(2), 1.0),
    "partial": lambda: jax.tree_util.Partial(jnp.add, jnp.ones(2)),
    "equinox": lambda: equinox.nn.Linear(2, 2, key=jax.random.key(0)),
    "nnx": lambda: nnx.state(nnx.Linear(2, 2, rngs=nnx.Rngs(0))),
}
TRANSFORMS = {
    "jit": jax.jit(advance),
    "grad": jax.grad(energy, allow_int=True),
    "checkpoint": jax.grad(jax.checkpoint(energy), allow_int=True),
    "vmap": lambda state: jax.vmap(advance, in_axes=None, axis_size=2)(state),
    "scan": lambda state: jax.lax.scan(lambda s, _: (advance(s), s), state, length=2),
    "cond": lambda state: jax.lax.cond(True, advance, lambda s: s, state),
    "while_loop": lambda state: jax.lax.while_loop(
        lambda s: s.step < 3, advance, state
    ),
    "eval_shape": lambda state: jax.eval_shape(advance, state),
    "device_put": jax.device_put,
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_each_transform_gives_what_it_gives_for_flax(as_flax, transform):
    params = {name: make() for name, make in VALUES.items()}
    result = as_flax(lambda cls: TRANSFORMS[transform](cls(params)))
    state = result[0] if transform == "scan" else result
    assert jax.tree.structure(state.params) == jax.tree.structure(params)


@pytest.mark.parametrize("value", VALUES)
def test_a_field_is_the_value_itself_under_flaxs_paths(as_flax, value):
    params = VALUES[value]()
    state = as_flax(lambda cls: cls(params))
    assert state.params is params
    doubled = as_flax(lambda cls: jax.tree.map(lambda x: x * 2, cls(params)))
    assert type(doubled.params) is type(params)


@pytest.mark.parametrize("value", VALUES)
def test_extgens_own_functions_find_the_leaves_that_jax_finds(record_class, value):
    state = record_class(VALUES[value]())
    leaves, static = state.flatten()
    assert sorted(map(id, leaves)) == sorted(map(id, jax.tree.leaves(state)))
    again = record_class.unflatten(static, leaves)
    assert again == state
    assert described(again) == described(state)
    on_host = jax.tree.leaves(extgen.to_framework(state, "numpy"))
    assert not any(isinstance(leaf, jax.Array) for leaf in on_host)


def test_new_numbers_do_not_trace_again_but_a_new_structure_does(record_class):
    traces = []
    function = jax.jit(lambda state: traces.append(extgen.is_traced(state)))
    state = record_class(weights(), info={"lr": 0.1})
    function(state)
    function(state.replace(step=7, info={"lr": 0.2}))
    assert traces == [True]
    state.info["loss"] = 1.0
    function(state)
    assert traces == [True, True]


def test_python_numbers_stay_weak(as_flax):
    scale = jax.jit(lambda s: s.replace(params=s.params * s.info["lr"] + s.step))
    state = as_flax(lambda cls: scale(cls(jnp.ones(2, jnp.bfloat16), 1, {"lr": 0.5})))
    assert state.params.dtype == jnp.bfloat16
    assert state.step.weak_type


def test_grad_differentiates_numbers_and_refuses_integers_unless_allowed(record_class):
    state = record_class({"x": 3.0})
    with pytest.raises(TypeError, match="allow_int"):
        jax.grad(energy)(state)
    gradient = jax.grad(energy, allow_int=True)(state)
    assert gradient.params == {"x": 6.0}
    assert gradient.step.dtype == jax.dtypes.float0


def test_donation_frees_the_leaves(record_class):
    state = record_class(weights())
    after = jax.jit(advance, donate_argnums=0)(state)
    assert state.params["w"].is_deleted()
    assert after.params["w"].tolist() == [0, 2, 4, 6]


def test_a_record_of_shardings_is_a_prefix(as_flax):
    mesh = Mesh(np.array(jax.devices()), ("x",))
    split, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["x"], []))

    def sharded(cls):
        places = cls(split, whole, whole)
        function = jax.jit(advance, in_shardings=(places,), out_shardings=places)
        return function(cls(weights(), info={"lr": 0.1}))

    state = as_flax(sharded)
    assert (state.params["w"].sharding, state.info["lr"].sharding) == (split, whole)


def test_a_record_of_partition_specs_serves_shard_map(as_flax):
    mesh = Mesh(np.array(jax.devices()), ("x",))

    def sharded(cls):
        specs = cls(PartitionSpec("x"), PartitionSpec())
        function = jax.shard_map(advance, mesh=mesh, in_specs=(specs,), out_specs=specs)
        return jax.jit(function)(cls(weights()))

    assert as_flax(sharded).params["w"].tolist() == [0, 2, 4, 6]


def test_a_record_of_axes_is_a_prefix(as_flax):
    def mapped(cls):
        axes = cls({"w": 0, "b": None}, step=None, info=0)
        state = cls(weights(), info={"seed": jnp.arange(4)})
        return jax.vmap(advance, in_axes=(axes,), out_axes=axes)(state)

    state = as_flax(mapped)
    assert (state.params["w"].shape, state.params["b"][0].shape) == ((4,), (2,))


@pytest.mark.parametrize("kind", [dict, list, type(None)])
def test_is_leaf_stops_inside_a_field_or_at_it(as_flax, kind):
    def names(cls):
        state = cls([weights(), None], info=None)
        return jax.tree.map(
            lambda x: type(x).__name__, state, is_leaf=lambda x: type(x) is kind
        )

    assert kind.__name__ in jax.tree.leaves(as_flax(names))


def test_optax_trains_a_record_and_takes_one_of_labels(as_flax):
    def trained(cls):
        optimizer = optax.multi_transform(
            {"learn": optax.adam(0.5), "keep": optax.set_to_zero()},
            cls({"w": "learn", "b": "keep"}, step="keep"),
        )
        model = cls(weights(), step=0.0)
        updates, moments = optimizer.update(
            jax.grad(energy)(model), optimizer.init(model)
        )
        return optax.apply_updates(model, updates), moments

    model, _ = as_flax(trained)
    np.testing.assert_allclose(model.params["w"], [0, 0.5, 1.5, 2.5], atol=1e-4)
    assert model.params["b"][0].tolist() == [1, 1]


def test_equinox_filters_leaves_that_are_no_arrays(as_flax):
    network = equinox.nn.MLP(2, 1, 2, 1, key=jax.random.key(0))

    @equinox.filter_jit
    @equinox.filter_grad
    def gradient(state):
        return state.params(jnp.ones(2))[0]

    found = as_flax(lambda cls: gradient(cls(network)))
    assert found.params.layers[1].bias.tolist() == [1]
    assert found.step is None


def test_jaxs_errors_give_the_path(record_class):
    with pytest.raises(TypeError, match=r"state\.info\['note'\]"):
        jax.jit(advance)(record_class(weights(), info={"note": "text"}))

    def grow(state, _):
        return state.replace(info={"loss": jnp.ones(2)}), None

    with pytest.raises(TypeError, match=r"state\.info\['loss'\]"):
        jax.lax.scan(grow, record_class(None, info={"loss": 0.0}), length=1)


def test_a_number_in_a_batch_holds_for_every_sample_inside_jit_too(module):
    def shuffled(batch):
        return extgen.concat([batch[::-1], extgen.reshape(batch, (-1,))])

    batch = module.Step(jnp.arange(2.0), {"discount": 0.5})
    for function in (shuffled, jax.jit(shuffled)):
        result = function(batch)
        assert result.reward.tolist() == [1, 0, 0, 1]
        assert result.info["discount"].tolist() == [0.5] * 4
    with pytest.raises(extgen.ShapeError, match=r"Step\.info\['discount'\]"):
        jax.jit(shuffled)(batch.replace(info={"discount": jnp.zeros(1)}))


def test_a_batch_with_a_number_is_valid_inside_jit_and_after_it(module):
    batch = module.Step(jnp.arange(2.0), {"discount": 0.5, "lives": 3})
    assert jax.jit(module.Step.validate)(batch).validate().info["lives"] == 3
    with pytest.raises(extgen.ShapeError, match=r"Step\.info\['discount'\]"):
        batch.replace(info={"discount": jnp.zeros(1)}).validate()


@pytest.mark.parametrize("number", [0.5, True])
def test_a_number_holds_for_every_sample_wherever_the_batch_goes_next(module, number):
    batch = module.Step(jnp.arange(2.0), {"k": number})
    assert jax.jit(lambda b: b[1])(batch).info["k"] == number
    out = jax.jit(lambda b: b)(batch)
    for moved in (
        extgen.to_framework(out, "numpy"),
        extgen.to_framework(out, "torch"),
        extgen.loads(extgen.dumps(out)),
    ):
        assert moved.validate()[1].info["k"] == number


@pytest.mark.filterwarnings("ignore:overflow")
def test_jit_unpacks_a_python_float_as_it_would_take_one(module):
    rng = np.random.default_rng(0)
    exact = rng.integers(0, 0x7F7FFFFF, 200, np.uint32).view(np.float32)
    ties = (exact.astype(float) + np.nextafter(exact, np.float32(np.inf))) / 2
    edges = [0.0, 5e-324, 2.0**-150, 1e-45, 1e-40, 3.4028235677973366e38, 1e39, np.inf]
    spread = rng.uniform(1, 2, 200) * 2.0 ** rng.integers(-155, 130, 200)
    numbers = [
        *ties,
        *np.nextafter(ties, 0),
        *np.nextafter(ties, np.inf),
        *edges,
        *spread,
    ]
    unpack = jax.jit(extgen.unpack)
    for number in map(float, [*numbers, *np.negative(edges), -0.1, np.nan]):
        found = unpack(extgen.pack(module.Step(jnp.zeros(()), {"rate": number})))
        assert found.info["rate"].tobytes() == np.float32(number).tobytes(), number
    assert found.info["rate"].weak_type


def test_jit_refuses_a_packed_int_that_could_overflow(module):
    def unpacked(lives):
        step = module.Step(jnp.zeros(()), {"lives": lives})
        return jax.jit(extgen.unpack)(extgen.pack(step))

    with pytest.raises(TypeError, match=r"Step\.info\['lives'\].*pack np\.int32\(it\)"):
        unpacked(3)
    assert unpacked(np.int32(3)).info["lives"] == 3
