"""Typed keys, other libraries' nodes, and `like=` with each framework's arrays."""

import pickle
import shutil
import subprocess
import sys
import textwrap

import equinox as eqx
import flax
import flax.training.train_state
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import tensorflow as tf
import torch
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import extgen
from extgen import AnonymousRecord, ArraySpec, FieldTypeError, ShapeError, dumps, loads
from tests.docs_runner import ROOT
from tests.stored_samples import forged, parts_of, tensor


@pytest.fixture(scope="module")
def m(build_once):
    stub = """
        from typing import Annotated, Any

        import jax
        import numpy as np
        from numpy.typing import NDArray

        from extgen import Dynamic, RecordStub, Shape

        class Keyed(RecordStub):
            key: jax.Array
            tree: Annotated[Any, Dynamic] = None

        class Wide(RecordStub):
            n: Annotated[NDArray[np.int64], Shape()]
            x: Annotated[NDArray[np.float64], Shape(2)]
        """
    return build_once(stub, frameworks=("jax",))


def python(script, folder, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("impl", ["threefry2x32", "rbg", "unsafe_rbg"])
def test_typed_keys(m, impl):
    key = jax.random.key(7, impl=impl)
    record = m.Keyed(key, {"many": jax.random.split(key, (2, 3))})
    data, packed = dumps(record), extgen.pack(record)
    for found in (
        loads(data),
        loads(data, like=jax.eval_shape(lambda: record)),
        extgen.unpack(pickle.loads(pickle.dumps(packed))),
        extgen.unpack(loads(dumps(packed))),
        jax.jit(extgen.unpack)(extgen.to_framework(packed, "jax")),
        extgen.to_framework(record, "jax"),
    ):
        assert found == record and jax.random.key_impl(found.key) == impl
    assert jax.random.bits(loads(dumps(key))) == jax.random.bits(key)
    for spec in map(extgen.spec_of, (record, packed, key)):
        assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec
        assert pickle.loads(pickle.dumps(spec)) == spec
    assert extgen.spec_of(key).batch(2) == ArraySpec([2], key.dtype)
    with pytest.raises(FieldTypeError, match=r"Keyed\.key: torch cannot read"):
        extgen.unpack(extgen.to_framework(packed, "torch"))


def test_keys_are_not_taken_for_other_keys_or_for_numbers():
    key = jax.random.key(0, impl="rbg")
    for other in (jax.random.key(0, impl="unsafe_rbg"), jax.random.key_data(key), 0):
        for saved, like in [(key, other), (other, key)]:
            with pytest.raises((FieldTypeError, ShapeError), match=r"value\[0\]: "):
                loads(dumps([saved]), like=[like])
    for name, reason in [("later", "upgrade JAX"), ("rbg", "has 4 words")]:
        words = {"k": tensor("U32", [2], 0, 8)}
        with pytest.raises(FieldTypeError, match=reason):
            loads(forged(["keys", name, ["array", "k"]], words, bytes(8), format="2"))


def test_keys_without_jax(tmp_path):
    extgen.save(tmp_path / "f", {"key": jax.random.key(5)})
    script = """
        import sys, warnings, extgen
        from extgen.codegen.commands.cli import main
        with warnings.catch_warnings(record=True) as seen:
            value = extgen.load("f")
        print(value["key"].words, "jax" in sys.modules, "jax:Array" in str(seen[0]))
        extgen.save("g", value)
        main(["show", "g"])
        """
    lines = python(script, tmp_path).splitlines()
    assert (lines[0], lines[-1]) == (
        "[0 5] False True",
        "  'key': threefry2x32 keys (), 8 B",
    )
    assert (tmp_path / "g").read_bytes() == (tmp_path / "f").read_bytes()


@flax.struct.dataclass
class Scaled:
    w: jax.Array
    heads: int = flax.struct.field(pytree_node=False, default=4)


class TorchPair:
    def __init__(self, a, label="pair"):
        self.a, self.label = a, label


torch.utils._pytree.register_pytree_node(
    TorchPair, lambda p: ([p.a], p.label), lambda items, label: TorchPair(*items, label)
)
NODES = {
    "equinox": lambda n: eqx.nn.MLP(2, 2, 2, 1, key=jax.random.key(n)),
    "nnx.State": lambda n: nnx.state(nnx.Dropout(0.1, rngs=nnx.Rngs(n))),
    "nnx module": lambda n: nnx.Linear(2, 2, rngs=nnx.Rngs(n)),
    "FrozenDict": lambda n: flax.core.freeze({"a": {"w": jnp.full(2, n)}}),
    "flax.struct": lambda n: Scaled(jnp.full(2, n)),
    "TrainState": lambda n: flax.training.train_state.TrainState.create(
        apply_fn=lambda x: x, params={"w": jnp.full(2, n, "f")}, tx=optax.adam(0.1)
    ),
    "torch": lambda n: TorchPair(torch.full([2], n)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NODES)
def test_nodes_of_other_libraries(m, name):
    for wrap in (lambda x: x, lambda x: m.Keyed(jnp.zeros(()), [x])):
        saved, like = wrap(NODES[name](1)), wrap(NODES[name](2))
        data = dumps(saved)
        found = loads(data, like=like)
        assert dumps(found) == data != dumps(like)
        assert jax.tree.structure(found) == jax.tree.structure(like)
        with pytest.raises(FieldTypeError, match="pass `like=`"):
            loads(data)
    assert dumps(loads(data, AnonymousRecord)) == data


def test_static_data_that_differs_is_not_taken_from_like():
    one = jnp.ones(1)
    with pytest.raises(FieldTypeError, match=r"\[0\]: .*Scaled had 4 .* has 8; "):
        loads(dumps([Scaled(one)]), like=[Scaled(one, 8)])
    assert loads(dumps(Scaled(one)), like=Scaled(one, 8), ignore_extra=True).heads == 8
    with pytest.raises(FieldTypeError, match=r"had 'pair' .* has 'other'"):
        loads(dumps(TorchPair(one)), like=TorchPair(one, "other"))
    tanh = eqx.nn.MLP(2, 2, 2, 1, jnp.tanh, key=jax.random.key(0))
    with pytest.raises(FieldTypeError, match=r"activation: .* the function relu"):
        loads(dumps(NODES["equinox"](0)), like=tanh)


def test_one_optimisers_state_is_not_taken_for_anothers():
    params = {"w": jnp.ones(2)}
    adam = optax.adam(0.1).init(params)
    assert jax.tree.structure(loads(dumps(adam))) == jax.tree.structure(adam)
    with pytest.raises(FieldTypeError, match=r"ScaleByAdamState.*ScaleByBeliefState"):
        loads(dumps(adam), like=optax.adabelief(0.1).init(params))


@pytest.mark.parametrize("mmap", [False, True])
def test_devices_and_shardings(mmap, tmp_path):
    first, second = jax.devices()
    rows = NamedSharding(Mesh([first, second], "d"), PartitionSpec("d"))
    keys, x = jax.random.split(jax.random.key(0)), np.arange(4, dtype=np.float32)
    extgen.save(tmp_path / "f", [x, x, x, x, keys])
    like = [
        jnp.zeros(4),
        jnp.zeros(4, device=second),
        jnp.zeros(4, device=rows),
        jax.ShapeDtypeStruct((4,), np.float32, sharding=rows),
        jax.device_put(keys[::-1], rows),
    ]
    found = extgen.load(tmp_path / "f", like=like, mmap=mmap)
    assert [each.sharding for each in found] == [each.sharding for each in like]
    assert [each.committed for each in found[:3]] == [False, True, True]
    assert dumps(found) == (tmp_path / "f").read_bytes()


def test_a_scalar_is_as_weakly_typed_as_its_counterpart():
    like = jax.eval_shape(lambda: [0.5, jnp.float32(0)])
    weak, strong = loads(dumps([jnp.asarray(0.1)] * 2), like=like)
    assert weak.weak_type and not strong.weak_type and weak == strong == 0.1


def test_a_record_that_was_vmapped_over_seeds(m):
    def make(seed):
        return m.Wide(seed, jax.random.normal(jax.random.key(seed), (2,)))

    seeds = jax.vmap(make)(jnp.arange(3))
    with pytest.warns(UserWarning, match=r"Wide\.n: .*`like=`"):
        data = dumps(seeds)
    assert parts_of(data)[0]["x"]["dtype"] == "F64"
    for like in (seeds, jax.eval_shape(jax.vmap(make), jnp.arange(3))):
        assert loads(data, like=like) == seeds


def test_jax_never_narrows_a_value(m):
    like = extgen.to_framework(m.Wide(0, [0, 0]), "jax")
    for saved, field in [(m.Wide(2**40, [0, 0]), "n"), (m.Wide(0, [0.1, 0]), "x")]:
        with pytest.raises(FieldTypeError, match=rf"Wide\.{field}: .*jax_enable_x64"):
            loads(dumps(saved), like=like)


def test_torch_and_tensorflow_counterparts():
    half = torch.ones(2, dtype=torch.bfloat16)
    data = dumps(
        [half, np.ones(2, "f"), np.ones(2, "f"), np.ones(2, "f"), np.array("é")]
    )
    like = [0 * half, torch.nn.Parameter(torch.zeros(2)), torch.empty(2, device="meta")]
    found = loads(data, like=[*like, tf.zeros(2), tf.constant("")])
    assert list(map(type, found[:3])) == list(map(type, like))
    assert torch.equal(found[0], half) and found[1].requires_grad and found[2].is_cpu
    assert found[3].numpy().tolist() == [1, 1] and found[4].numpy().decode() == "é"


PPO = """
    import sys
    import jax, ppo, extgen
    from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

    extgen.enable("jax")
    ppo.HORIZON, ppo.EPOCHS, ppo.MINIBATCHES = 8, 1, 2
    resumes = sys.argv[1] == "resume"
    mesh = Mesh(jax.devices(), "envs")
    state = jax.jit(ppo.initial_state)(jax.random.key(99 if resumes else 0))
    state = jax.device_put(state, NamedSharding(mesh, P()))
    state = state.replace(envs=jax.device_put(state.envs, NamedSharding(mesh, P("envs"))))
    shardings = jax.tree.map(lambda x: x.sharding, state)
    update = jax.jit(ppo.update, out_shardings=shardings)
    if resumes:
        state = extgen.load("middle", like=state)
    else:
        state = update(update(state))
        extgen.save("middle", state)
    print([shard.data.shape for shard in state.envs.physics.addressable_shards])
    extgen.save(sys.argv[1], update(update(state)))
    """
TORCH = """
    import sys
    import torch, extgen

    resumes = sys.argv[1] == "resume"
    torch.manual_seed(99 if resumes else 0)
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(), torch.nn.Linear(8, 1)
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [] if resumes else [2, 5, 5])
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule}

    def train_and_save(path):
        for _ in range(4):
            optimizer.zero_grad()
            model(torch.randn(4, 3)).square().mean().backward()
            optimizer.step()
            schedule.step()
        states = {name: part.state_dict() for name, part in parts.items()}
        extgen.save(path, {**states, "random": torch.get_rng_state()})

    if resumes:
        saved = extgen.to_framework(extgen.load("middle"), "torch")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        torch.set_rng_state(saved["random"])
    else:
        train_and_save("middle")
    train_and_save(sys.argv[1])
    print(round(schedule.get_last_lr()[0], 9))
    """


@pytest.mark.parametrize(
    ("script", "output"),
    [(PPO, "[(8, 4), (8, 4)]\n"), (TORCH, "0.0001\n")],
    ids=["ppo", "torch"],
)
def test_training_resumes_in_a_new_process_bit_for_bit(script, output, tmp_path):
    shutil.copytree(ROOT / "example_specs/ppo", tmp_path, dirs_exist_ok=True)
    assert (
        python(script, tmp_path, "whole")
        == python(script, tmp_path, "resume")
        == output
    )
    whole, resumed, middle = [
        (tmp_path / n).read_bytes() for n in ("whole", "resume", "middle")
    ]
    assert whole == resumed != middle


@pytest.mark.filterwarnings("error")
def test_a_stored_checkpoint_still_loads():
    like = {
        "key": jax.random.key(0, impl="rbg"),
        "adam": optax.scale_by_adam().init(jnp.zeros(1)),
        "frozen": flax.core.freeze({"w": jnp.zeros(2, int)}),
    }
    like = AnonymousRecord._of_(like, None)
    found = extgen.load(ROOT / "tests/compat/format2/jax.safetensors", like=like)
    assert found.key == jax.random.key(5, impl="rbg") and found.adam.count == 1
    assert found.frozen["w"].tolist() == [1, 2]
