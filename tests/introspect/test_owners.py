import builtins
import functools

import pytest

from extgen import introspect
from tests.decorating import BOTH_KINDS, transparent

both_kinds = pytest.mark.parametrize("decorate", BOTH_KINDS)


def function(): ...


class Grandparent:
    def oldest(self): ...

    @classmethod
    def make(cls): ...

    @staticmethod
    def static(): ...

    @transparent
    def decorated(self): ...

    @property
    def size(self): ...

    def __private(self): ...


class Parent(Grandparent):
    def inherited(self): ...

    def overridden(self):
        return "parent"


class Child(Parent):
    def overridden(self):
        return "child"

    @classmethod
    def make(cls): ...

    def __call__(self): ...


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (Child.inherited, Parent),
        (Child.overridden, Child),
        (function, Child),
        (Child.oldest, Grandparent),
        (Child().inherited, Parent),
        (Child.make, Child),
        (Child.static, Grandparent),
        (Child().decorated, Grandparent),
        (Child.size, Grandparent),
        (Child._Grandparent__private, Grandparent),
    ],
)
def test_getdefiningclass(method, expected):
    assert introspect.getdefiningclass(method, Child) is expected


def test_getmethodself():
    child = Child()
    assert introspect.getmethodself(child.inherited) is child
    assert introspect.getmethodself(child.decorated) is child
    assert introspect.getmethodself(transparent(child.inherited)) is child
    assert introspect.getmethodself(child.make) is Child
    assert introspect.getmethodself(function) is None
    assert introspect.getmethodself(len) is builtins


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (Child().oldest, Child),
        (Child().decorated, Child),
        (Parent.make, Parent),
        (Child(), Child),
        (functools.partial(function), functools.partial),
        ([].append, list),
        (str.upper, str),
        (Child.oldest, Grandparent),
        (Child.decorated, Grandparent),
        (Child.static, Grandparent),
        (function, None),
        (len, None),
        (Child, None),
        (3, None),
    ],
)
def test_getmethodclass(method, expected):
    assert introspect.getmethodclass(method) is expected


def test_an_owner_must_be_visible_to_the_caller():
    def make():
        class Hidden:
            @staticmethod
            def static(): ...

        return Hidden

    box = [make()]
    found = introspect.getmethodclass(box[0].static)
    assert found is None
    instance = box[0]()
    assert introspect.getmethodclass(box[0].static) is type(instance)


def test_of_several_owners_the_defining_one_wins():
    class Borrower:
        shared = function

    class Definer:
        def method(self): ...

        shared = function

    Borrower.method = Definer.method
    assert introspect.getmethodclass(Borrower.method) is Definer
    assert introspect.getmethodclass(function) is None


def test_a_function_of_a_module_has_no_class_at_top_level():
    namespace = {}
    source = "import json, extgen\nfound = extgen.introspect.getmethodclass(json.dumps)"
    exec(source, namespace)
    assert namespace["found"] is None


@both_kinds
def test_getmro_unwraps(decorate):
    assert introspect.getmro(decorate(Child)) == (Child, Parent, Grandparent, object)


def test_super_wrapper_falls_back_on_the_instance():
    child = Child()
    child.dynamic, child._target = 1, 2
    wrapper = introspect.SuperWrapperForDynamicAttrs(super(Child, child))
    assert wrapper.overridden() == "parent"
    assert (wrapper.dynamic, wrapper._target) == (1, 2)
    assert wrapper.__call__ == child.__call__
    assert not hasattr(wrapper, "missing")
