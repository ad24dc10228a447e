"""What was saved in format 2 still loads. Nothing in format2/ is ever regenerated."""

import collections
import datetime as dt
import math
import pathlib
import pickle
import uuid
import zoneinfo
from decimal import Decimal

import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord
from tests.stored_samples import Layers, Moments, assert_identical

FOLDER = pathlib.Path(__file__).with_name("format2")
STUB = """
    from extgen import Dynamic, RecordStub, Static, Transient
    from typing import Annotated, Any

    class State(RecordStub, name="compat2.State"):
        tree: Annotated[Any, Dynamic]
        statics: Annotated[object, Static] = None
        apply: Annotated[object, Static, Transient] = None
    """
pytestmark = pytest.mark.filterwarnings("error")


def saved_state(m):
    zone, offset = zoneinfo.ZoneInfo("Europe/Berlin"), dt.timedelta(hours=-3)
    tree = [
        Moments(np.array(3, np.int32), {"w": np.arange(2.0)}),
        collections.Counter({30: 1, 10: 2}),
        collections.deque([0.5, np.ones(1)], 4),
        collections.defaultdict(list, b=[1], a=[]),
    ]
    statics = (
        *(
            pathlib.Path("a/b"),
            pathlib.PurePosixPath("/c"),
            pathlib.PureWindowsPath("C:/d"),
        ),
        *(uuid.UUID(int=7), Decimal("-1.10"), Moments(1), dt.date(2024, 2, 29)),
        dt.datetime(2023, 10, 29, 2, 30, 0, 5, fold=1, tzinfo=zone),
        *(dt.time(1, 2, tzinfo=dt.timezone(offset, "west")), offset, dt.UTC),
    )
    return m.State(tree, statics)


def saved_nodes(number):
    return Layers(w=np.full(2, number), act=math.tanh)


def test_the_file(build):
    state = saved_state(build(STUB))
    found = extgen.load(FOLDER / "values.safetensors")
    assert_identical(found, state)
    assert found.tree[3].default_factory is list
    again = extgen.dumps(state.replace(apply=len), metadata={"run": "first"})
    assert again == (FOLDER / "values.safetensors").read_bytes()


def test_the_nodes():
    found = extgen.load(FOLDER / "nodes.safetensors", like=saved_nodes(0))
    assert_identical(found, saved_nodes(1))


def test_what_jax_saved():
    found = extgen.load(FOLDER / "jax.safetensors", AnonymousRecord)
    assert found.adam.count == 1 and found.frozen.children["w"].tolist() == [1, 2]
    assert extgen.dumps(found) == (FOLDER / "jax.safetensors").read_bytes()


def test_the_spec_json(build):
    spec = extgen.spec_of(saved_state(build(STUB)))
    assert extgen.spec_from_json((FOLDER / "spec.json").read_text()) == spec


def test_the_pickle_of_a_stand_in():
    found = pickle.loads((FOLDER / "stand_in.pickle").read_bytes())
    assert repr(found) == "namedtuple['gone:Pair'](a=1, b=2)"
