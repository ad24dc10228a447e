"""The PPO example learns, and computes on records what it does on flax.struct classes."""

import contextlib
import importlib
import re
import sys
import types
from typing import Any

import jax
import pytest
from flax import struct

import extgen
from tests.frameworks.test_framework_examples import EXAMPLES, run

extgen.enable("jax")


class CartPole(struct.PyTreeNode):
    physics: Any
    time: Any


class Transition(struct.PyTreeNode):
    obs: Any
    action: Any
    log_prob: Any
    value: Any
    reward: Any
    done: Any
    info: Any


class Sample(struct.PyTreeNode):
    transition: Any
    advantage: Any

    def __len__(self):
        return len(self.advantage)

    def __getitem__(self, index):
        return jax.tree.map(lambda x: x[index], self)

    def reshape(self, shape):
        rank = self.advantage.ndim
        return jax.tree.map(lambda x: x.reshape(*shape, *x.shape[rank:]), self)


class TrainState(struct.PyTreeNode):
    apply_fn: Any = struct.field(pytree_node=False)
    optimizer: Any = struct.field(pytree_node=False)
    params: Any
    opt_state: Any
    envs: Any
    key: Any
    step: Any = 0
    info: Any = struct.field(default_factory=dict)


@contextlib.contextmanager
def algorithm(*classes):
    """A fresh copy of the example's `ppo` module, on these classes or on its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES / "ppo")
        if classes:
            named = {cls.__name__: cls for cls in classes}
            sys.modules["agent"] = types.SimpleNamespace(**named)
        try:
            yield importlib.import_module("ppo")
        finally:
            for name in ("agent", "cartpole", "ppo"):
                sys.modules.pop(name, None)


def train(ppo):
    """The state after three updates, and how often the update was traced."""
    traces = []

    @jax.jit
    def update(state):
        traces.append(state)
        return ppo.update(state)

    state = ppo.initial_state(jax.random.key(0))
    for _ in range(3):
        state = update(state)
    return state, len(traces)


def bits(state):
    def data(leaf):
        return jax.random.key_data(leaf) if leaf is state.key else leaf

    return [
        (path, jax.typeof(leaf), data(leaf).tobytes())
        for path, leaf in jax.tree.leaves_with_path(state)
    ]


def test_the_agent_learns_to_keep_the_pole_up(tmp_path):
    lines = run("ppo", tmp_path)
    falls = [int(re.search(r"(\d+) falls in 2048 moves", line)[1]) for line in lines]
    assert falls[0] > 60  # as with random moves: an episode lasts about 22
    assert falls[-1] < 15
    assert lines[-1].startswith("step 1280:")


def test_records_give_the_bits_that_flax_classes_give_and_trace_once():
    with algorithm() as ppo:
        ours, our_traces = train(ppo)
    with algorithm(CartPole, Transition, Sample, TrainState) as ppo:
        ppo.reshape = Sample.reshape
        theirs, their_traces = train(ppo)

    assert isinstance(ours, extgen.Record)
    assert type(theirs) is TrainState
    assert bits(ours) == bits(theirs)
    assert ours.step == 96
    assert (our_traces, their_traces) == (1, 1)


def type_checked():
    return {"agent.py": (EXAMPLES / "ppo/agent.py").read_text()}
