"""`extgen stub --in-place` on classes that JAX or PyTorch takes apart."""

import dataclasses
import inspect
import sys
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import pytest
import torch
from torch.utils import _pytree as torch_trees

import extgen
from tests.migrating import Migration

X = jnp.array([1.0, 2.0])
STATES = """
    import dataclasses, functools
    from typing import Any, Callable, NamedTuple
    import chex, equinox, jax, jax.numpy as jnp
    from flax import struct

    @chex.dataclass(frozen=True)
    class Step:
        reward: chex.Array
        action: int

    class Rule(NamedTuple):
        apply: Callable

    @dataclasses.dataclass(frozen=True)
    class Config:
        sizes: Any = (1, 2)

    class State(struct.PyTreeNode):
        step: Step
        info: jax.Array
        rule: Rule = struct.field(pytree_node=False)
        config: Config = struct.field(pytree_node=False, default=Config())

    class Pair(equinox.Module):
        x: jax.Array
        name: str = equinox.field(static=True, default="a")

    @dataclasses.dataclass
    class Picked:
        x: jax.Array
        n: int

    jax.tree_util.register_dataclass(Picked, ["x"], ["n"])

    def started(env):
        x = jnp.ones(2)
        state = State(Step(reward=x, action=1), env.reset(), Rule(abs))
        return state, Pair(x), Picked(x, 3)
"""


class Env:
    def reset(self):
        return {"lives": 3}


@pytest.fixture
def migration(tmp_path, monkeypatch):
    return Migration(tmp_path, monkeypatch)


@pytest.mark.slow
def test_trees_of_jax(migration):
    unchecked, *left, converted, _, _ = migration.in_place(STATES)
    assert "State.info is not checked: nothing shows that" in unchecked
    assert ["is a static value of State" in each for each in left] == [True, True]
    assert converted.endswith("Step, State, Pair, Picked")
    modules = migration.before_and_after()
    for through in (lambda tree: tree, jax.jit(lambda tree: tree)):
        old, new = (
            jax.tree.leaves_with_path(through(m.started(Env()))) for m in modules
        )
        assert repr(new) == repr(old)
    assert "reward: chex.Array\n" in migration.read("{old}_stub.py")
    step = modules[1].Step
    assert inspect.signature(step).parameters["reward"].annotation == chex.Array
    assert "reward is None" not in migration.read("{old}.py")
    assert dataclasses.replace(step(reward=X, action=1), action=2)["action"] == 2

    # What follows from the fields goes on doing so.
    stub = Path(f"{migration.old_name}_stub.py")
    text = stub.read_text()
    stub.write_text(text.replace("    action:", "    age: int = 0\n    action:"))
    assert migration.run("build")[0] == 0
    step = migration.before_and_after()[1].Step
    made = step(reward=X, action=1, age=5)
    assert step(**made).age == step.from_tuple(made.to_tuple()).age == 5
    stub.write_text(text.replace("by_key=True", "by_key=True, batchable=True"))
    status, errors = migration.run("build")
    assert status == 2 and "batchable" in errors


@pytest.mark.slow
def test_a_named_tuple_of_tensors(migration):
    migration.in_place("""
        from typing import NamedTuple
        import torch

        class Output(NamedTuple):
            hidden: torch.Tensor
            loss: torch.Tensor

        def forward(x):
            return Output(x.clone(), torch.sum(x))
    """)
    old, new = migration.before_and_after()
    assert issubclass(new.Output, extgen.Record)
    x = torch.ones(2, 3)
    for through in (
        torch.vmap,
        lambda f: torch.compile(f, backend="eager", fullgraph=True),
    ):
        before, after = (through(m.forward)(x) for m in (old, new))
        assert type(after) is new.Output
        torch.testing.assert_close(torch_trees.tree_leaves(after), [*before])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            "class Box(NamedTuple):\n    x: torch.Tensor\n"
            "class Data:\n    def __getitem__(self, i): return Box(i)",
            "gives it to a DataLoader",
        ),
        ("class Box(NamedTuple):\n    x: int\nF = torch.jit.script", "TorchScript"),
        ("class Box(NamedTuple):\n    x: int\nimport tree", "uses `tree`"),
        ("@dataclass\nclass Box:\n    x: int\nF = jax.tree.map", "maps trees"),
        (
            "class Box(equinox.Module):\n    x: int\n    def f(self): ...",
            "bound methods",
        ),
        ("class Box(linen.Module):\n    x: int", "Module"),
        (
            "@struct.dataclass\nclass Box:\n    x: list = struct.field(pytree_node=False)",
            "which has no hash",
        ),
        (
            "@jax.tree_util.register_static\n@dataclass(frozen=True)\nclass Box:\n    x: int",
            "registers it as a tree",
        ),
    ],
)
def test_what_stays(migration, code, reason):
    head = "import equinox, jax, torch\nfrom flax import linen, struct\n"
    head += "from dataclasses import dataclass\nfrom typing import NamedTuple\n"
    left, last = migration.in_place(head + code)
    assert reason in left and last == "nothing to convert"
    assert not issubclass(sys.modules[migration.old_name].Box, extgen.Record)
