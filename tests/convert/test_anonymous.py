"""Records without a stub."""

import copy
import math
import pickle

import numpy as np
import pytest

from extgen import AnonymousRecord, ArraySpec, FieldTypeError, as_dict, nest, spec_of
from tests.stored_samples import assert_identical


def _sample():
    inner = AnonymousRecord(w=np.ones(2, np.float32))
    return AnonymousRecord(z=np.arange(3), a={"k": (inner, 1), 2: None}, nan=math.nan)


def test_fields_are_attributes_and_keep_their_order():
    array = np.arange(2)
    record = AnonymousRecord(z=array, cls="c", values={"b": 1})
    assert record.z is array and record.cls == "c" and "values" in dir(record)
    assert repr(record) == "AnonymousRecord(z=array([0, 1]), cls='c', values={'b': 1})"
    assert list(as_dict(record)) == ["z", "cls", "values"]
    with pytest.raises(AttributeError, match="no field 'y'; it has z, cls, values"):
        _ = record.y


def test_it_is_immutable():
    given = {"k": 1}
    record = AnonymousRecord(table=given)
    given["k"] = 2
    record.__init__(table=3)
    for change in (
        lambda: setattr(record, "table", 1),
        lambda: delattr(record, "table"),
    ):
        with pytest.raises(AttributeError):
            change()
    with pytest.raises(TypeError):
        record.table["k"] = 3
    assert record.table == {"k": 1}


def test_keyword_order_is_no_part_of_the_value():
    x, y = np.ones(1), np.zeros(1)
    one, other = AnonymousRecord(x=x, y=y), AnonymousRecord(y=y, x=x)
    assert one == other != AnonymousRecord(y=x, x=y)
    assert AnonymousRecord(inner=one) == AnonymousRecord(inner=other)
    assert spec_of(one) == spec_of(other)
    summed = nest.map_structure(np.add, other, one)
    assert_identical(summed, AnonymousRecord(y=y, x=2 * x))
    assert hash(AnonymousRecord(a=1, b=2)) == hash(AnonymousRecord(b=2, a=1))
    with pytest.raises(TypeError, match="unhashable"):
        hash(one)


def test_flatten_and_placeholders():
    leaves, static = _sample().flatten()
    assert [leaf.shape for leaf in leaves] == [(2,), (3,)]
    paths = [path for path, _ in nest.flatten_with_path(_sample())]
    assert paths == [("a", "k", 0, "w"), ("z",)]
    hollow = AnonymousRecord.unflatten(static, [None, 0])
    assert hollow.flatten() == ([None, 0], static)
    assert hollow.replace(nan=1.0).flatten()[0] == [None, 0]
    with pytest.raises(FieldTypeError, match=r"^AnonymousRecord.a\['k'\]\[0\].w: exp"):
        hollow.replace(z=1).validate()
    with pytest.raises(ValueError, match="needs 2 leaves, got 1"):
        AnonymousRecord.unflatten(static, [1])


def test_replace():
    record = _sample().replace(z="text", nan=np.float32(1)).validate()
    assert record.z == "text"
    assert [leaf.shape for leaf in record.flatten()[0]] == [(2,), ()]
    with pytest.raises(TypeError, match="'new', which is not a field"):
        record.replace(new=1)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies(clone):
    record = _sample()
    assert clone(record) == record and repr(clone(record)) == repr(record)
    assert clone(spec_of(record)) == spec_of(record)
    assert repr(clone(spec_of(record))) == repr(spec_of(record))


def test_specs():
    inner = AnonymousRecord.Spec(w=ArraySpec([None]))
    fields = {"a": {"k": (inner, 1), 2: None}, "nan": float("nan")}
    spec = AnonymousRecord.Spec(z=ArraySpec(None, int), **fields)
    assert spec.is_compatible_with(_sample()) and spec.a["k"][0] == inner
    assert AnonymousRecord.Spec.from_value(_sample()).is_subtype_of(spec)
    assert not spec.is_compatible_with(_sample().replace(nan=1.0))
    assert spec.from_components(spec.to_components(_sample())) == _sample()
    assert spec.value_type is AnonymousRecord and not hasattr(spec, "absent")
    with pytest.raises(ValueError, match=r"Spec.z: expected a spec"):
        AnonymousRecord.Spec(z=np.ones(1))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"x": ([1],)}, r"x\[0\]: a list is ambiguous"),
        ({"x": {1}}, "unhashable"),
        ({"x": ArraySpec([])}, "a spec is no value"),
        ({"x": np.array([None])}, "Python objects"),
        ({"x": np.ma.array([1])}, "mask"),
        *[({n: 1}, "reserved") for n in ("self", "Spec", "flatten", "value_type")],
        *[({n: 1}, "reserved") for n in ("_x", "__x__", "a b")],
    ],
)
def test_refusals(fields, message):
    with pytest.raises(ValueError, match=message):
        AnonymousRecord(**fields)


def test_a_subclass_is_refused_with_the_fix():
    with pytest.raises(TypeError, match=r"Mine cannot derive from .* RecordStub"):
        type("Mine", (AnonymousRecord,), {})
