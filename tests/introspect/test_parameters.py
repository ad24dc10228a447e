import collections
import inspect
from functools import partial

import pytest

from extgen import introspect
from tests.decorating import BOTH_KINDS, plain_wraps

both_kinds = pytest.mark.parametrize("decorate", BOTH_KINDS)
OldArgSpec = collections.namedtuple("OldArgSpec", "args varargs keywords defaults")


def everything(a: int, b=2, *rest, c=3, **more) -> str: ...


def three(a, b, c=3): ...


@both_kinds
def test_getfullargspec_is_the_targets(decorate):
    expected = inspect.getfullargspec(everything)
    assert introspect.getfullargspec(decorate(decorate(everything))) == expected


@both_kinds
def test_the_outermost_declared_argspec_wins(decorate):
    inner = decorate(len, decorator_argspec=inspect.getfullargspec(three))
    declared = inspect.getfullargspec(everything)
    outer = decorate(decorate(inner, decorator_argspec=declared))
    assert introspect.getfullargspec(outer) == declared
    assert introspect.getfullargspec(decorate(inner)).args == ["a", "b", "c"]


@both_kinds
@pytest.mark.parametrize(
    "declared",
    [
        inspect.signature(three),
        inspect.getfullargspec(three),
        OldArgSpec(["a", "b", "c"], None, None, (3,)),
    ],
)
def test_a_declared_argspec_gives_one_answer(decorate, declared):
    decorated = decorate(decorate(everything, decorator_argspec=declared))
    assert introspect.signature(decorated) == inspect.signature(three)
    assert inspect.signature(decorated) == inspect.signature(three)
    assert introspect.getfullargspec(decorated) == inspect.getfullargspec(three)
    assert introspect.getargspec(decorated) == (["a", "b", "c"], None, None, (3,))
    assert introspect.getcallargs(decorated, 1, 2) == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("decorate", [*BOTH_KINDS, lambda function: function])
def test_self_is_kept(decorate):
    class Box:
        @decorate
        def __init__(self, size): ...

        @decorate
        def __call__(self, x): ...

        @decorate
        def method(self, y): ...

        @classmethod
        @decorate
        def make(cls, z): ...

    box = Box(1)
    assert introspect.getfullargspec(Box).args == ["self", "size"]
    assert introspect.getfullargspec(box).args == ["self", "x"]
    assert introspect.getfullargspec(box.method).args == ["self", "y"]
    assert introspect.getfullargspec(vars(Box)["make"]).args == ["cls", "z"]
    assert str(introspect.signature(vars(Box)["make"])) == "(cls, z)"
    assert introspect.getcallargs(box.method, 1) == {"self": box, "y": 1}
    assert introspect.getcallargs(decorate(box.method), 1) == {"self": box, "y": 1}
    assert introspect.getcallargs(box, 1) == {"self": box, "x": 1}
    assert introspect.getcallargs(Box.make, 1) == {"cls": Box, "z": 1}
    assert introspect.getcallargs(Box, 1) == {"size": 1}
    assert introspect.getfullargspec(partial(box.method, 1)).args == []


def test_getfullargspec_does_not_see_through_wraps():
    spec = introspect.getfullargspec(plain_wraps(three))
    assert spec[:3] == ([], "args", "kwargs")


@both_kinds
def test_a_partials_keywords_become_keyword_only(decorate):
    spec = introspect.getfullargspec(partial(decorate(three), b=5))
    assert (spec.args, spec.kwonlyargs) == (["a"], ["b", "c"])
    assert spec.kwonlydefaults == {"b": 5, "c": 3}


@pytest.mark.parametrize("obj", [3, None, partial(three, unknown=1)])
def test_getfullargspec_refuses_what_cannot_be_called(obj):
    with pytest.raises(TypeError):
        introspect.getfullargspec(obj)


def test_getargspec_folds_keyword_only_names():
    spec = introspect.getargspec(everything)
    assert spec == (["a", "b", "c"], "rest", "more", (2, 3))
    assert spec._fields == OldArgSpec._fields
    assert introspect.getargspec(lambda a: 0).defaults is None


def test_getargspec_of_a_partial():
    assert introspect.getargspec(partial(three, 1)) == (["b", "c"], None, None, (3,))
    spec = introspect.getargspec(partial(three, b=5))
    assert spec == (["a", "b", "c"], None, None, (5, 3))


@pytest.mark.parametrize(
    "obj", [partial(three, unknown=1), partial(three, a=1), lambda a=1, *, b: 0]
)
def test_getargspec_refuses_what_it_would_misstate(obj):
    with pytest.raises(ValueError):
        introspect.getargspec(obj)


@both_kinds
def test_getcallargs_binds_as_a_call_does(decorate):
    arguments = introspect.getcallargs(decorate(everything), 1, 2, 3, function=4)
    assert arguments == {"a": 1, "b": 2, "rest": (3,), "c": 3, "more": {"function": 4}}
    for args, kwargs in [((1,), {}), ((1, 2, 3, 4), {}), ((1, 2), {"a": 1})]:
        with pytest.raises(TypeError):
            introspect.getcallargs(decorate(three), *args, **kwargs)
