"""The compiled flattening for JAX gives what the layout gives."""

import itertools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import extgen
from extgen.integrations.layouts import layout_of

extgen.enable("jax")

STUB = """
    class Inner(RecordStub):
        x: NDArray[Any]

    class Choices(RecordStub):
        first: NDArray[Any] | str | None
        scale: float
        second: NDArray[Any] | str | None
        third: Inner | None

    class Empty(RecordStub):
        pass
"""


def choices(m):
    # The texts are those of forms, which lie beside them in the static part.
    members = [jnp.ones(2), "static", "leaf", None]
    values = members, [0.5, 0.0, -0.0], members, [m.Inner(np.ones(3)), None]
    return [m.Choices(*each) for each in itertools.product(*values)]


@pytest.mark.parametrize("order", [1, -1])
def test_any_number_of_structures_come_back_as_they_were(build, order):
    m = build(STUB)
    layout = layout_of(m.Choices, opens_trees=False)
    records = choices(m)[::order]
    definitions = [jax.tree.structure(each) for each in records]
    assert len(set(definitions)) == len(records)
    for record, first in zip(records, definitions, strict=True):
        leaves, definition = jax.tree.flatten(record)
        assert definition == first
        static = pickle.loads(pickle.dumps(definition)).node_data()[1]
        assert repr(static) == repr(layout.flatten(record)[1])
        rebuilt = definition.unflatten(leaves)
        assert rebuilt == record and repr(rebuilt) == repr(record)


def test_a_record_without_fields_goes_through_jit_twice(build):
    m = build(STUB)
    identity = jax.jit(lambda record: record)
    assert identity(identity(m.Empty())) == m.Empty()
