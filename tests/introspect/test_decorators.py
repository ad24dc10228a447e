import asyncio
import collections
import functools
import inspect
import pickle
import subprocess
import sys

import pytest

from extgen import introspect
from extgen.decorators import Decorator, make_decorator, rewrap, unwrap
from tests.decorating import BOTH_KINDS, forwarding, plain_wraps, transparent

both_kinds = pytest.mark.parametrize("decorate", BOTH_KINDS)


def add(a: int, b: int = 2) -> int:
    """Add."""
    return a + b


def negate(value):
    return -value


class Doubling(Decorator):
    def __init__(self, target):
        super().__init__("doubling", target)

    def __call__(self, *args, **kwargs):
        return 2 * super().__call__(*args, **kwargs)


def test_make_decorator_returns_the_wrapper_itself():
    def wrapper(*args):
        return add(*args)

    assert make_decorator(add, wrapper) is wrapper


@both_kinds
def test_a_layer_looks_like_its_target(decorate):
    decorated = decorate(add)
    for name in (
        "__name__",
        "__qualname__",
        "__module__",
        "__doc__",
        "__annotations__",
    ):
        assert getattr(decorated, name) == getattr(add, name)
    assert inspect.signature(decorated) == inspect.signature(add)
    assert decorated(1, b=5) == 6


@both_kinds
def test_a_missing_doc_becomes_empty_and_a_given_one_wins(decorate):
    assert decorate(negate).__doc__ == ""
    assert decorate(add, decorator_doc="Other.").__doc__ == "Other."


def test_attributes_are_copied_only_where_the_wrapper_lacks_them():
    def target(): ...

    def wrapper(): ...

    target.shared, target.own, wrapper.shared = "target", "target", "wrapper"
    make_decorator(target, wrapper)
    assert (wrapper.shared, wrapper.own) == ("wrapper", "target")


@both_kinds
def test_both_wrapped_attributes_hold_the_immediate_target(decorate):
    inner = decorate(add)
    outer = decorate(inner)
    assert outer.__wrapped__ is inner
    assert outer.__original_wrapped__ is inner


def test_the_name_defaults_to_the_calling_function():
    assert unwrap(transparent(add))[0][0].decorator_name == "transparent"
    assert unwrap(transparent(add, decorator_name="x"))[0][0].decorator_name == "x"


def test_unwrap_lists_layers_from_the_outermost_in():
    layers, target = unwrap(transparent(Doubling(forwarding(add))))
    names = [layer.decorator_name for layer in layers]
    assert names == ["transparent", "doubling", "forwarding"]
    assert target is add


@pytest.mark.parametrize(
    "obj", [add, 3, None, int, len, Decorator, [].append, staticmethod(add)]
)
def test_unwrap_leaves_the_undecorated_alone(obj):
    layers, target = unwrap(obj)
    assert layers == []
    assert target is obj


def test_unwrap_ignores_wraps():
    wrapped = plain_wraps(add)
    assert unwrap(wrapped) == ([], wrapped)


@both_kinds
def test_a_wraps_layer_does_not_inherit_the_marker(decorate):
    middle = plain_wraps(decorate(add))
    assert unwrap(middle) == ([], middle)
    layers, target = unwrap(decorate(middle))
    assert (len(layers), target) == (1, middle)


def test_a_wrapper_may_already_use_wraps():
    inner = transparent(add)
    layers, target = unwrap(make_decorator(inner, plain_wraps(inner)))
    assert (len(layers), target) == (2, add)


@both_kinds
def test_rewrap_retargets_in_place(decorate):
    inner = decorate(add)
    outer = decorate(inner)
    assert rewrap(outer, add, negate) is outer
    assert outer(3) == -3
    assert unwrap(outer)[1] is inner.__wrapped__ is negate
    assert inner.__original_wrapped__ is add
    assert outer.__name__ == inner.__name__ == "add"


def test_rewrap_leaves_calls_that_bypass_wrapped():
    decorated = make_decorator(add, lambda *args: add(*args))
    assert rewrap(decorated, add, negate)(3) == 5


def test_rewrap_of_the_undecorated():
    assert rewrap(add, add, negate) is negate
    for error in (AssertionError, ValueError):
        with pytest.raises(error, match="is not decorated"):
            rewrap(add, negate, len)


@both_kinds
def test_rewrap_refuses_a_target_outside_the_chain(decorate):
    decorated = decorate(add)
    with pytest.raises(ValueError, match="does not decorate"):
        rewrap(decorated, negate, len)
    assert unwrap(decorated)[1] is add


@both_kinds
def test_rewrap_refreshes_every_signature(decorate):
    outer = decorate(decorate(add))
    rewrap(outer, add, negate)
    assert str(inspect.signature(outer)) == "(value)"
    assert introspect.getfullargspec(outer).args == ["value"]


@both_kinds
def test_rewrap_replaces_the_middle_of_a_chain(decorate):
    inner = Doubling(add)
    assert rewrap(decorate(inner), inner, negate)(3) == -3


@both_kinds
def test_rewrap_takes_what_unwrap_gave_for_a_bound_method(decorate):
    class Box:
        @decorate
        def get(self):
            return 1

    box = Box()
    rewrap(box.get, unwrap(box.get)[1], lambda self: 2)
    assert box.get() == 2


@both_kinds
def test_rewrap_refuses_a_cycle(decorate):
    outer = decorate(decorate(add))
    with pytest.raises(ValueError, match="decorate itself"):
        rewrap(outer, add, outer)
    assert outer(1) == 3


@pytest.mark.parametrize(
    "name", ["decorator_name", "decorator_doc", "decorator_argspec"]
)
def test_only_the_target_is_writable(name):
    spec = inspect.getfullargspec(add)
    layer = Decorator("name", add, "doc", spec)
    expected = {"decorator_name": "name", "decorator_doc": "doc"}.get(name, spec)
    assert getattr(layer, name) == expected
    with pytest.raises(AttributeError):
        setattr(layer, name, None)
    layer.decorated_target = negate
    assert layer(1) == -1


def test_a_decorator_used_as_a_method_runs_its_own_call():
    class Box:
        size = 3

        @Doubling
        def get(self, extra=0):
            return self.size + extra

    assert Box().get(1) == Box.get(Box(), 1) == 8
    assert str(inspect.signature(Box().get)) == "(extra=0)"


@pytest.mark.parametrize("decorate", [*BOTH_KINDS, lambda f: forwarding(forwarding(f))])
def test_class_and_static_methods_in_either_order(decorate):
    class Base:
        @classmethod
        @decorate
        def class_outside(cls, x):
            return cls, x

        @decorate
        @classmethod
        def class_inside(cls, x):
            return cls, x

        @staticmethod
        @decorate
        def static_outside(x):
            return x

        @decorate
        @staticmethod
        def static_inside(x):
            return x

    class Child(Base): ...

    for owner in (Child, Child()):
        assert owner.class_outside(1) == owner.class_inside(1) == (Child, 1)
        assert owner.static_outside(1) == owner.static_inside(1) == 1
        for kind in (
            "class_outside",
            "class_inside",
            "static_outside",
            "static_inside",
        ):
            assert str(inspect.signature(getattr(owner, kind))) == "(x)"
            for method in (getattr(owner, kind), vars(Base)[kind]):
                layers, target = unwrap(method)
                assert layers
                assert target.__name__ == kind


def test_a_decorator_binds_only_if_its_target_would():
    class Box:
        length = forwarding(len)
        make = forwarding(dict)

    assert (Box().length("ab"), Box().make(self=1)) == (2, {"self": 1})


@both_kinds
def test_coroutines(decorate):
    async def fetch(x):
        return x + 1

    assert asyncio.run(decorate(fetch)(1)) == 2
    assert str(inspect.signature(decorate(fetch))) == "(x)"


@both_kinds
def test_callable_objects_partials_and_bound_methods_as_targets(decorate):
    class Adder:
        def __call__(self, x, y=1):
            return x + y

    for target in (Adder(), Adder().__call__, functools.partial(add, b=1)):
        assert decorate(target)(2) == 3
        assert inspect.signature(decorate(target)) == inspect.signature(target)


def test_a_callable_object_as_the_wrapper():
    decorated = make_decorator(add, functools.partial(add))
    assert decorated.__name__ == "add"
    assert unwrap(decorated)[1] is add


@both_kinds
def test_a_decorated_class_keeps_its_class_methods(decorate):
    pair = decorate(collections.namedtuple("Pair", "a b"))
    assert pair._make([1, 2]) == pair(1, 2) == (1, 2)


def test_a_decorator_pickles_by_name_or_by_value(tmp_path):
    assert pickle.loads(pickle.dumps(forwarding(abs)))(-1) == 1
    script = tmp_path / "script.py"
    script.write_text(
        "import pickle\n"
        "from extgen.decorators import Decorator\n"
        "def f(): ...\n"
        "f = Decorator('d', f)\n"
        "assert pickle.loads(pickle.dumps(f)) is f\n"
    )
    assert subprocess.run([sys.executable, script]).returncode == 0


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="must be callable"):
        make_decorator(add, 3)
    with pytest.raises(TypeError, match="cannot take attributes"):
        make_decorator(add, len)
    with pytest.raises(TypeError, match="decorator's name"):
        Decorator(add, "name")
    with pytest.raises(TypeError, match="an argspec must be"):
        transparent(add, decorator_argspec=["a"])
    with pytest.raises(ValueError, match="more defaults"):
        transparent(add, decorator_argspec=([], None, None, (1,)))
    for wrapper in (add, transparent(negate)):
        with pytest.raises(ValueError, match="already part of a chain"):
            make_decorator(add, wrapper)
