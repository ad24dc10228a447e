"""64-bit NumPy integers on their way into JAX, with x64 off."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax import serialization

import extgen
from extgen import AnonymousRecord, FieldTypeError

extgen.enable("jax")
BIG = 1_700_000_000_000


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        from collections.abc import Mapping

        class Event(RecordStub):
            time: NDArray[np.int64]
            tag: Annotated[Any, extgen.Static] = 1

        class Log(RecordStub):
            last: Event | None = None
            times: tuple[NDArray[np.integer], ...] = ()
            table: Mapping[str, NDArray[np.int64] | None] = {}
            info: Annotated[Any, extgen.Dynamic] = None
    """)


PLACES = {
    "Event.time": lambda m, x: m.Event(x),
    "Event.time, nested": lambda m, x: m.Log(m.Event(x)),
    "Event.time, in a tree": lambda m, x: m.Log(info=[m.Event(x)]),
    "Event.time, negative": lambda m, x: m.Event(-x),
    "Log.times[1]": lambda m, x: m.Log(times=(x * 0, x.astype(np.uint64))),
    "Log.table['a']": lambda m, x: m.Log(table={"a": x, "b": None}),
    "Log.info['t'][0]": lambda m, x: m.Log(info={"t": [x], "n": jnp.arange(2)}),
    "Log.info, a scalar": lambda m, x: m.Log(info=x[1]),
    "AnonymousRecord.t": lambda m, x: AnonymousRecord(t=x),
}


def identity(value):
    return value


WAYS_IN = {
    "jit": jax.jit(identity),
    "device_put": jax.device_put,
    "asarray": lambda record: jax.tree.map(jnp.asarray, record),
    "cond": lambda record: jax.lax.cond(True, identity, identity, record),
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("place", PLACES)
def test_one_that_would_wrap_is_refused_even_once_compiled(m, place, way):
    small, big = (PLACES[place](m, np.array([0, n])) for n in (2**31 - 1, BIG))
    entered = WAYS_IN[way](WAYS_IN[way](small))
    assert jax.tree.all(jax.tree.map(np.array_equal, small, entered))
    with pytest.raises(FieldTypeError, match=f"{BIG} would become .*x64") as caught:
        WAYS_IN[way](big)
    assert caught.value.path == place.partition(",")[0]


def test_vmap_and_scan_refuse_it(m):
    big = m.Event([0, 2**31])
    axes = extgen.unchecked(big, time=0)
    with pytest.raises(FieldTypeError, match=r"Event\.time"):
        jax.vmap(identity, in_axes=(axes,))(big)
    with pytest.raises(FieldTypeError, match=r"Event\.time"):
        jax.lax.scan(lambda carry, event: (carry, event.time), 0, big)


def test_the_fix_works(m):
    with jax.enable_x64():
        assert jax.jit(identity)(m.Event([BIG])).time.tolist() == [BIG]


@pytest.mark.parametrize("place", PLACES)
def test_the_host_keeps_it(m, place):
    big = PLACES[place](m, np.array([0, BIG]))
    assert jax.tree.map(lambda x, y: x + y - y, big, big) == big
    flags = jax.tree.map(lambda _: True, big)
    assert jax.tree.map(lambda x, _: x, big, flags) == big
    assert jax.tree.map(lambda _, x: x, flags, big) == big
    leaves, definition = jax.tree.flatten(big)
    assert pickle.loads(pickle.dumps(definition)).unflatten(leaves) == big
    assert serialization.from_bytes(big, serialization.to_bytes(big)) == big


def test_a_map_over_both_kinds_says_what_to_use(m):
    small, big = m.Event([1]), m.Event([BIG])
    with pytest.raises(ValueError, match=r"Event\.time needs 64 bits: map with extgen"):
        jax.tree.map(np.add, small, big)
    assert extgen.nest.map_structure(np.add, small, big) == m.Event([BIG + 1])


def test_orbax_keeps_it(m, tmp_path):
    big = m.Log(m.Event([BIG]), info={"t": np.array([-BIG])})
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "1", big)
        checkpointer.wait_until_finished()
        for target in (big, jax.tree.map(np.zeros_like, big)):
            assert checkpointer.restore(tmp_path / "1", target) == big


def test_the_end_of_a_very_large_tree_is_looked_at(m):
    log = m.Log(info=[[()] * 100_000, [np.array(BIG)]])
    with pytest.raises(FieldTypeError, match=r"Log.info\[1\]\[0\]"):
        jax.tree.map(jnp.asarray, log)


def test_nested_records_are_flattened_once(m):
    chain = m.Log()
    for _ in range(40):  # which would never end if each level flattened the rest twice
        chain = m.Log(info=[chain, np.ones(1)])
    assert len(jax.tree.leaves(chain)) == 40


@pytest.mark.filterwarnings("ignore:overflow")
def test_jit_overflows_a_wide_float_in_a_record_as_in_a_dict(m):
    huge = np.array([1e300])
    assert jnp.isinf(jax.jit(identity)({"x": huge})["x"]).all()
    assert jnp.isinf(jax.jit(identity)(m.Log(info=huge)).info).all()
