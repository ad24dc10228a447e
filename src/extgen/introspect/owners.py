"""Which class or object a method belongs to."""

import inspect
import sys
from functools import cached_property, partial
from types import MethodType, ModuleType
from typing import Any

from extgen.introspect.decorators import unwrap


def getmro(cls: Any) -> tuple[type, ...]:
    """The method resolution order of the class underneath the decorators."""
    return inspect.getmro(unwrap(cls)[1])


def getdefiningclass(method: Any, owner: Any) -> type:
    """The first class in the MRO of `owner` that defines `method`, else `owner`."""
    mro = getmro(owner)
    function = _function_in(method)
    name = getattr(function, "__name__", None)
    for cls in mro:
        if name in vars(cls):
            return cls
    # A lambda, an alias or a private method is stored under another name.
    return next((cls for cls in mro if _holds(cls, function)), mro[0])


def getmethodself(method: Any) -> Any:
    """The instance or class that a method is bound to, or None."""
    return getattr(unwrap(method)[1], "__self__", None)


def getmethodclass(method: Any) -> type | None:
    """The class that a method belongs to, or None.

    That is the instance's class for a bound method or a callable object, and the
    class that was asked for a class method. A plain or static function does not
    know its class, which is sought among the caller's variables.
    """
    target = unwrap(method)[1]
    if inspect.isfunction(_function_in(target)) and not inspect.ismethod(target):
        caller = sys._getframe(1)
        visible = [*caller.f_locals.values(), *caller.f_globals.values()]
        return _owner_among(visible, _function_in(target))
    if inspect.isroutine(target) and not isinstance(target, partial):
        bound = getmethodself(target)
        if bound is None or isinstance(bound, ModuleType):
            return getattr(target, "__objclass__", None)
        return bound if isinstance(bound, type) else type(bound)
    return type(target) if callable(target) and not inspect.isclass(target) else None


class SuperWrapperForDynamicAttrs:
    """A `super()` object that falls back on the instance for what it lacks."""

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattribute__(self, name: str) -> Any:
        target = object.__getattribute__(self, "_target")
        try:
            return getattr(target, name)
        except AttributeError:
            return getattr(target.__self__, name)


def _owner_among(visible: list[Any], function: Any) -> type | None:
    classes = {
        id(cls): cls
        for value in visible
        for cls in (value if issubclass(type(value), type) else type(value)).__mro__
    }
    owners: list[type] = [cls for cls in classes.values() if _holds(cls, function)]
    if len(owners) > 1:
        home = function.__qualname__.rpartition(".")[0]
        owners = [cls for cls in owners if cls.__qualname__ == home]
    return owners[0] if len(owners) == 1 else None


def _holds(cls: type, function: Any) -> bool:
    return any(_function_in(member) is function for member in list(vars(cls).values()))


def _function_in(member: Any) -> Any:
    """The function at the heart of a method, a property or a decorated one."""
    member = unwrap(member)[1]
    if isinstance(member, MethodType | classmethod | staticmethod):
        return _function_in(member.__func__)
    if isinstance(member, property):
        return _function_in(member.fget)
    if isinstance(member, cached_property):
        return _function_in(member.func)
    return member
