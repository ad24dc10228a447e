import builtins
import collections
import functools
import math
import typing

import numpy as np
import pytest

from extgen import introspect
from tests.decorating import BOTH_KINDS, forwarding

both_kinds = pytest.mark.parametrize("decorate", BOTH_KINDS)
Pair = collections.namedtuple("Pair", "a b")


def function(): ...


class Box:
    def method(self): ...


@both_kinds
def test_islambda(decorate):
    (renamed,) = [lambda: 0]
    renamed.__name__ = "renamed"
    assert introspect.islambda(lambda: 0)
    assert introspect.islambda(decorate(lambda: 0))
    assert introspect.islambda(renamed)
    assert not introspect.islambda(function)
    assert not introspect.islambda(functools.partial(lambda: 0))


def test_isnamedtuple():
    class Typed(typing.NamedTuple):
        a: int

    class Child(Pair): ...

    ListFields = type("ListFields", (tuple,), {"_fields": ["a"]})

    class NumberFields(tuple):
        _fields = (1,)

    class NotTuple:
        _fields = ("a",)

    assert all(map(introspect.isnamedtuple, [Pair, Typed, Child]))
    others = [Pair(1, 2), tuple, ListFields, NumberFields, NotTuple, tuple[int]]
    assert not any(map(introspect.isnamedtuple, others))


@pytest.mark.parametrize("obj", [len, math.sin, [].append, int, ValueError, None])
def test_builtins(obj):
    assert introspect.isbuiltin(obj)


@pytest.mark.parametrize(
    "obj", [str.upper, np.add, lambda: 0, 1, 0.0, np.zeros(3), "", "builtins"]
)
def test_isbuiltin_goes_by_identity(obj):
    assert introspect.isbuiltin(obj) is False


def test_the_last_result_at_the_prompt_is_not_a_builtin(monkeypatch):
    monkeypatch.setattr(builtins, "_", function, raising=False)
    assert not introspect.isbuiltin(function)


@both_kinds
@pytest.mark.parametrize(
    ("target", "kinds"),
    [
        (Box, {"isclass"}),
        (function, {"isfunction", "isroutine"}),
        (len, {"isbuiltin", "isroutine"}),
        (Box().method, {"ismethod", "isroutine"}),
        (math, {"ismodule"}),
        ({}, set()),
    ],
)
def test_predicates_unwrap_first(decorate, target, kinds):
    names = ["isclass", "isfunction", "isbuiltin", "isroutine", "ismethod", "ismodule"]
    decorated = decorate(forwarding(target))
    assert {name for name in names if getattr(introspect, name)(decorated)} == kinds


@both_kinds
def test_a_decorated_bound_method_is_a_method(decorate):
    class Decorated:
        @decorate
        def method(self): ...

    assert introspect.ismethod(Decorated().method)
    assert not introspect.isfunction(Decorated().method)
    assert not introspect.ismethod(Decorated.method)


def test_special_builtins():
    names = "dict enumerate float int len list print range tuple type zip"
    expected = {name: getattr(builtins, name) for name in names.split()}
    assert expected == introspect.SPECIAL_BUILTINS


@pytest.mark.parametrize("decorate", [lambda target: target, *BOTH_KINDS])
def test_constructors_generators_and_bound_targets(decorate):
    class Calling(type):
        def __call__(cls): ...

    def counting():
        yield 1

    bound = collections.Counter().update
    assert introspect.isconstructor(decorate(Box))
    for other in (Calling("Made", (), {}), function, bound):
        assert not introspect.isconstructor(decorate(other))
    assert introspect.isgeneratorfunction(decorate(counting))
    assert introspect.isgenerator(decorate(counting)())
    assert not introspect.isgeneratorfunction(decorate(function))
    assert not introspect.isgenerator(decorate(counting))
    for target in (bound, Box, functools.partial(bound)):
        assert introspect.isanytargetmethod(decorate(target))
    for target in (function, functools.partial(function), 3):
        assert not introspect.isanytargetmethod(decorate(target))
