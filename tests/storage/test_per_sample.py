"""Files, plain data and the test helpers keep `PerSample` values, or refuse lost ones."""

import copy
import pickle

import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord, ShapeError, dumps, loads, nest
from extgen.options import merge_options
from extgen.testing import assert_close, example

pytestmark = pytest.mark.filterwarnings("error")
FILES = ["a", "b", "c"]


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        class Row(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape()]
            file: extgen.PerSample[str]

        class Frozen(RecordStub, deep_freeze=True):
            rows: Row

        class Later(RecordStub):
            rows: Row
            added: Row = extgen.Factory(lambda: Row([1, 2], ["p", "q"]))

        class Settings(OptionsStub):
            rows: Row | None = None
        """)


ROUTES = {
    "load": lambda m, b: loads(dumps(b)),
    "like": lambda m, b: loads(dumps(b), like=b[::-1]),
    "like a map": lambda m, b: loads(dumps(b), like=nest.map_structure(np.copy, b)),
    "like a spec": lambda m, b: loads(dumps(b), like=extgen.spec_of(b)),
    "like, frozen": lambda m, b: loads(dumps(m.Frozen(b)), like=m.Frozen(b)).rows,
    "packed": lambda m, b: extgen.unpack(loads(dumps(extgen.pack(b)))),
    "anonymous": lambda m, b: loads(dumps(loads(dumps(b), AnonymousRecord))),
    "spec": lambda m, b: extgen.spec_from_json(extgen.spec_to_json(extgen.spec_of(b))),
    "reinterpret": lambda m, b: extgen.reinterpret(b, m.Row),
    "plain data": lambda m, b: extgen.from_dict(m.Row, extgen.to_dict(b)),
    "pickle": lambda m, b: pickle.loads(pickle.dumps(m.Frozen(b))).rows,
    "copied options": lambda m, b: copy.copy(m.Settings(rows=b)).rows,
    "merged options": lambda m, b: merge_options(m.Settings(), m.Settings(rows=b)).rows,
    "example": lambda m, b: example(m.Frozen, rows=b).rows,
}


@pytest.mark.parametrize("route", ROUTES)
def test_the_values_stay(m, route):
    assert list(ROUTES[route](m, m.Row([1, 2, 3], FILES)).file) == FILES


def test_a_default_keeps_its_values_beside_like(m):
    rows = m.Row([1, 2, 3], FILES)
    found = loads(dumps(m.Frozen(rows)), like=m.Later(rows))
    assert list(found.added.file) == ["p", "q"]


def test_lost_values_are_never_written(m, tmp_path):
    batch = m.Row([1, 2, 3], FILES)
    lost = nest.map_structure(lambda x: x[::-1], batch)
    message = r"Row\.file: .* may have moved the rows .* `replace`"
    for write in (dumps, extgen.to_dict):
        with pytest.raises(ShapeError, match=message):
            write(lost)
    with pytest.raises(ShapeError, match=r"value\['k'\]\.file: "):
        extgen.save(tmp_path / "f", {"k": lost})
    assert not list(tmp_path.iterdir())
    assert loads(dumps(lost.replace(file=FILES[::-1]))) == batch[::-1]


def test_lost_values_are_not_close_to_any(m):
    batch = m.Row([1, 2, 3], FILES)
    assert_close(batch, m.Row([1, 2, 3.000001], FILES))
    with pytest.raises(AssertionError, match=r"Row\.file: <values that a map parted"):
        assert_close(nest.map_structure(np.copy, batch), batch)
