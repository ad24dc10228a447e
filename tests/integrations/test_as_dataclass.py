"""A record is a dataclass to the `dataclasses` module."""

import copy
import dataclasses
import inspect
import json
import pprint

import numpy as np
import pytest

import extgen
from extgen import AnonymousRecord, ShapeError

STUB = """
from collections.abc import Mapping
from typing import Annotated
import numpy as np
from numpy.typing import NDArray
from extgen import Factory, RecordStub, Shape

class Plain(RecordStub):
    x: Annotated[NDArray[np.float32], Shape("n")]
    offset: NDArray[np.float32] = [1, 2]
    names: Mapping[str, int] = Factory(dict)

class Child(Plain, kw_only=True):
    inner: Plain | None = None

class Doubled(RecordStub):
    x: NDArray[np.float32]
    n: int = 0

    def __init__(self, x, n=0):
        self.x = np.asarray(x) * 2
        self.n = n

    def __validate__(self):
        if self.n < 0:
            raise ValueError("n is negative")

class Either(RecordStub):
    a: Annotated[NDArray[np.float32], Shape("n")]
    b: Annotated[NDArray[np.float64], Shape("n")] | NDArray[np.float32]
    c: float | Annotated[NDArray[np.float64], Shape()] = 0.0
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def test_fields(m):
    record = m.Child([1])
    assert dataclasses.is_dataclass(record) and dataclasses.is_dataclass(m.Child)
    x, offset, names, inner = fields = dataclasses.fields(record)
    assert [f.name for f in fields] == [f.name for f in extgen.fields(record)]
    assert [f.kw_only for f in fields] == [
        f.kw_only for f in extgen.fields(record)
    ] and inner.kw_only
    assert x.default is dataclasses.MISSING and offset.default.tolist() == [1, 2]
    assert names.default_factory() == {} and inner.default is None
    assert dataclasses.fields(m.Doubled([1]))[1].type is int
    assert list(m.Doubled.__dataclass_fields__) == ["x", "n"]
    for other in (extgen.Record, extgen.pack(record), record.names, m.Plain.Spec):
        assert not dataclasses.is_dataclass(other)


def test_asdict_and_pprint(m):
    record = m.Child([1], inner=m.Plain([2], names={"a": 1}))
    inner = dataclasses.asdict(record)["inner"]
    assert inner["x"].tolist() == [2] and inner["names"] == {"a": 1}
    assert dataclasses.astuple(m.Doubled(1, 3)) == (2, 3)
    assert pprint.pformat(record, width=10) == repr(record)


REPLACES = [dataclasses.replace, lambda record, **new: record.__replace__(**new)]
REPLACES += [copy.replace] if hasattr(copy, "replace") else []


@pytest.mark.parametrize("replace", REPLACES)
class TestReplace:
    def test_it_converts_and_checks(self, m, replace):
        assert replace(m.Child([1]), x=[3]) == m.Child([3])
        with pytest.raises(ShapeError, match=r"Child\.x"):
            replace(m.Child([1]), x=[[3]])

    def test_a_custom_constructor_does_not_run_again(self, m, replace):
        record = m.Doubled([1])
        assert replace(record) == record
        assert replace(record, n=1) == m.Doubled([1], 1)
        assert replace(record, x=[5], n=1).x.tolist() == [5]
        assert m.Doubled(x=[5], n=1).x.tolist() == [10]
        assert list(inspect.signature(m.Doubled).parameters) == ["x", "n"]
        with pytest.raises(ValueError, match="negative"):
            replace(record, n=-1)
        with pytest.raises(TypeError, match="typo"):
            replace(record, typo=1)

    def test_an_untouched_union_keeps_its_member(self, m, replace):
        record = m.Either([1], np.ones(1), np.array(2.0))
        with pytest.raises(ShapeError, match=r"Either\.b: .* another member"):
            replace(record, a=[1, 2])
        computed = extgen.nest.map_structure(lambda x: x + 1, record)
        assert type(replace(computed, a=[0]).c) is np.ndarray

    def test_an_anonymous_record(self, replace):
        record = AnonymousRecord(x=np.ones(1), **{"class": 1})
        assert [f.name for f in dataclasses.fields(record)] == ["x", "class"]
        assert replace(record, x=2) == AnonymousRecord(x=2, **{"class": 1})
        with pytest.raises(TypeError, match="typo"):
            replace(record, typo=1)


def test_subclasses_that_come_after_a_replace(m):
    dataclasses.replace(m.Either([1], [1]))

    class Checked(m.Either):
        def __validate__(self):
            if self.a[0] < 0:
                raise ValueError("negative")

    class Shifted(m.Plain):
        def __init__(self, x, **rest):
            super().__init__(np.asarray(x) + 1, **rest)

    with pytest.raises(ValueError, match="negative"):
        Checked([-1], [1])
    with pytest.raises(ValueError, match="negative"):
        dataclasses.replace(Checked([1], [1]), a=[-1])
    assert dataclasses.replace(Shifted([1]), offset=[0]).x.tolist() == [2]
    assert dataclasses.replace(m.Either([1], [1]), a=[2]) == m.Either([2], [1])


def test_replacing_changes_no_class(build):
    module = build(STUB)
    for record in (module.Child([1]), module.Doubled([1]), module.Either([1], [1])):
        before = dict(vars(type(record)))
        assert dataclasses.replace(record) == record
        assert vars(type(record)) == before


def test_pytorch_gets_the_plain_answer_for_an_ordinary_record(m):
    record = m.Child([1], names={"a": 1}, inner=m.Plain([2]))
    scope = {"__name__": "torch.distributed.utils", "fields": dataclasses.fields}
    seen = eval("fields(record)", scope, {"record": record})
    assert seen == dataclasses.fields(record)


def test_a_mapping_is_a_dict_that_cannot_change(m):
    names = m.Plain([1], names={"b": 1, "a": 2}).names
    assert isinstance(names, dict) and json.dumps(names) == '{"b": 1, "a": 2}'
    changes = [("__setitem__", "a", 0), ("__delitem__", "a"), ("__ior__", {"c": 0})]
    changes += [("clear",), ("pop", "a"), ("popitem",), ("setdefault", "c")]
    for name, *arguments in [*changes, ("update", {"c": 0}), ("__setitem__", "c", 0)]:
        with pytest.raises(TypeError, match="cannot change; pass a new one"):
            getattr(names, name)(*arguments)
    assert names | {"c": 3} == {"b": 1, "a": 2, "c": 3} and len(names) == 2
    for copied in (copy.copy(names), copy.deepcopy(names)):
        assert type(copied) is type(names) and hash(copied) == hash(names)


def test_a_class_decorator_may_ask_before_other_classes_exist(build):
    module = build("""
        import dataclasses
        from extgen import RecordStub

        def listed(cls):
            cls.NAMES = [field.name for field in dataclasses.fields(cls)]
            return cls

        @listed
        class Chain(RecordStub):
            rest: "Chain | None"
    """)
    assert module.Chain.NAMES == ["rest"]
