"""Pickles of release 0.1 name modules that have moved. paths1/ is never regenerated."""

import pickle

import pytest

import extgen
from extgen import introspect
from extgen.runtime.records.construction import KEEP
from tests.compat.stored_paths import FOLDER, STUBS, public_callables


def unpickled(name):
    return pickle.loads((FOLDER / name).read_bytes())


def test_public_functions_and_classes():
    stored, current = unpickled("functions.pickle"), public_callables()
    assert len(stored) > 80
    assert [name for name in stored if stored[name] is not current[name]] == []


def test_an_enum_that_was_not_imported():
    record = unpickled("unknown_enum.pickle")
    assert (repr(record.level), record.n) == ("<gone:Level.HIGH>", 1)
    with pytest.warns(UserWarning, match="gone:Level"):
        assert extgen.loads(extgen.dumps(record)) == record


def test_what_public_functions_return(build_stored):
    m = build_stored(STUBS)
    field, argspec, keep, error = unpickled("results.pickle")
    assert field == extgen.fields(m.Step)[2]
    assert argspec == introspect.getargspec(lambda a, b=1: 0)
    assert keep is KEEP
    assert (type(error), str(error)) == (extgen.FieldTypeError, "x: wrong")
