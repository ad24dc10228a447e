import numpy as np
import pytest

from tests.nest_containers import STATE_STUB, Point


@pytest.fixture
def states(build):
    return build(STATE_STUB)


@pytest.fixture
def state(states):
    """A record with each kind of part. Its leaves count from 1."""
    return states.State(
        inner=states.Inner(np.array(1)),
        spare=states.Inner(np.array(2), "ft"),
        pair=(np.array(3), 7),
        table={"z": np.array(5), "a": np.array(4)},
        tree={"w": Point(7, [8, None]), "b": states.Inner(np.array(6))},
    )
