"""In a class, a `Decorator` binds as its target would."""

import functools
import inspect

import pytest

from extgen.decorators import Decorator, unwrap
from tests.decorating import forwarding


class Listed(Decorator):
    def __init__(self, target):
        super().__init__("listed", target)

    def __call__(self, *args, **kwargs):
        return [super().__call__(*args, **kwargs)]


def echo(*args, **kwargs):
    return args, kwargs


class Unbinding:
    def __call__(self, *args):
        return args

    def __get__(self, instance, owner=None):
        return self


CALLABLES = {
    "function": echo,
    "classmethod": classmethod(echo),
    "staticmethod": staticmethod(echo),
    "partialmethod": functools.partialmethod(echo, 1, key=2),
    "partial classmethod": functools.partialmethod(classmethod(echo), 1),
    "partial staticmethod": functools.partialmethod(staticmethod(echo), 1),
    "singledispatchmethod": functools.singledispatchmethod(echo),
    "dispatching classmethod": functools.singledispatchmethod(classmethod(echo)),
    "cached": functools.cache(echo),
    "bound method": Unbinding().__call__,
    "descriptor that does not bind": Unbinding(),
    "builtin": "{}".format,
}


@pytest.mark.parametrize("target", CALLABLES.values(), ids=CALLABLES)
def test_calls_go_through_every_layer(target):
    class Box:
        bare = target
        decorated = Listed(Listed(target))

    box = Box()
    assert box.decorated(5) == [[box.bare(5)]]
    assert Box.decorated(box, 5) == [[Box.bare(box, 5)]]
    box.decorated = "shadowed"
    assert box.decorated == "shadowed"


def test_a_class_method_written_in_c():
    class Table(dict):
        made = Listed(vars(dict)["fromkeys"])

    assert Table.made("a") == Table().made("a") == [{"a": None}]


def test_a_property_is_read_written_and_deleted():
    stored = [7]
    value = property(
        lambda self: stored[-1],
        lambda self, new: stored.append(new),
        lambda self: stored.pop(),
    )

    class Box:
        open = forwarding(Listed(value))
        fixed = Decorator("noted", property(lambda self: 7))

    box = Box()
    box.open = 8
    assert (box.open, box.fixed, stored) == (8, 7, [7, 8])
    del box.open
    assert stored == [7]
    with pytest.raises(AttributeError, match="no setter"):
        box.fixed = 8
    layers, target = unwrap(Box.open)
    assert isinstance(layers[1], Listed) and target is value
    assert not inspect.isdatadescriptor(Listed(echo))


def test_a_cached_property_learns_its_name():
    class Box:
        once = forwarding(forwarding(functools.cached_property(lambda self: object())))

    box = Box()
    assert box.once is box.once is vars(box)["once"]


def test_a_callable_that_refuses_to_bind_is_bound_by_its_layer():
    class Hashing(Unbinding):
        def __get__(self, instance, owner=None):
            return {instance: self}[instance]

    class Box(list):
        method = forwarding(Hashing())

    assert Box().method(1) == ([], 1)
