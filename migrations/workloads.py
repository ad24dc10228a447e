"""A seeded piece of work for each package. Run as a module, it prints what comes of one."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np


def _mctx(mctx: Any, jax: Any) -> Iterator[Any]:
    def step(params: Any, key: Any, action: Any, state: Any) -> Any:
        state = jax.numpy.sin(state + action)
        logits = state[:, None] * jax.numpy.arange(4)
        output = {"reward": state, "discount": state**2, "value": -state}
        return mctx.RecurrentFnOutput(prior_logits=logits, **output), state

    key = jax.random.key(0)
    logits, state = jax.random.normal(key, (2, 4)), jax.random.normal(key, (2,))
    root = mctx.RootFnOutput(prior_logits=logits, value=state, embedding=state)
    for policy in (mctx.muzero_policy, mctx.gumbel_muzero_policy):
        output = jax.jit(policy, static_argnums=(3, 4))((), key, root, step, 8)
        yield output, output.search_tree.summary(), dict(output)["action"]


def _flashbax(flashbax: Any, jax: Any) -> Iterator[Any]:
    for make in (flashbax.make_flat_buffer, flashbax.make_prioritised_flat_buffer):
        buffer = make(max_length=8, min_length=2, sample_batch_size=3)
        state = buffer.init({"obs": jax.numpy.zeros(2)})
        for value in range(5):
            state = jax.jit(buffer.add)(state, {"obs": jax.numpy.ones(2) * value})
        yield state, buffer.sample(state, jax.random.key(0))


def _gymnax(gymnax: Any, jax: Any) -> Iterator[Any]:
    key = jax.random.key(0)
    for name in gymnax.registered_envs:
        if "MNIST" not in name:  # which downloads its data
            env, params = gymnax.make(name)
            state = env.reset(key, params)[1]
            action = env.action_space(params).sample(key)
            yield params, env.step(key, state, action, params)


def _xminigrid(xminigrid: Any, jax: Any) -> Iterator[Any]:
    keys = jax.random.split(jax.random.key(0), 2)
    for name in ("MiniGrid-DoorKey-5x5", "MiniGrid-MemoryS8", "XLand-MiniGrid-R1-9x9"):
        env, params = xminigrid.make(name)
        step = jax.jit(jax.vmap(env.step, (None, 0, None)))
        timestep = jax.jit(jax.vmap(env.reset, (None, 0)))(params, keys)
        for action in (0, 1, 0, 3):
            timestep = step(params, timestep, action)
        yield params, timestep


def _stable_baselines3(sb3: Any, torch: Any) -> Iterator[Any]:
    ppo = sb3.PPO("MlpPolicy", "CartPole-v1", n_steps=64, seed=0).learn(128)
    yield ppo.policy.state_dict(), next(ppo.rollout_buffer.get(8))
    for algorithm, task in ((sb3.DQN, "CartPole-v1"), (sb3.SAC, "Pendulum-v1")):
        model = algorithm("MlpPolicy", task, buffer_size=256, batch_size=8, seed=0)
        yield model.learn(128).policy.state_dict(), model.replay_buffer.sample(8)


WORKLOADS: dict[str, tuple[Callable[[Any, Any], Iterator[Any]], str]] = {
    "mctx": (_mctx, "jax"),
    "flashbax": (_flashbax, "jax"),
    "gymnax": (_gymnax, "jax"),
    "xminigrid": (_xminigrid, "jax"),
    "stable_baselines3": (_stable_baselines3, "torch"),
}


def _described(leaf: Any) -> str:
    if "key<" in str(getattr(leaf, "dtype", "")):
        leaf = import_module("jax.random").key_data(leaf)
    array, is_weak = np.asarray(leaf), getattr(leaf, "weak_type", False)
    digest = hashlib.sha256(array.tobytes()).hexdigest()[:16]
    return f"{type(leaf).__name__} {array.dtype} {array.shape} {is_weak=} {digest}"


def main(package: str) -> None:
    workload, framework = WORKLOADS[package]
    results = list(workload(import_module(package), import_module(framework)))
    trees = import_module(
        "jax.tree_util" if framework == "jax" else "torch.utils._pytree"
    )
    for path, leaf in trees.tree_leaves_with_path(results):
        if leaf is not None:
            print(trees.keystr(path), _described(leaf))


if __name__ == "__main__":
    main(sys.argv[1])
