"""What kind of thing an object is, underneath its decorators."""

import builtins
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

from extgen.introspect.decorators import unwrap

SPECIAL_BUILTINS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {
        builtin.__name__: builtin
        for builtin in (
            *(dict, enumerate, float, int, len, list),
            *(print, range, tuple, type, zip),
        )
    }
)
"""By name, the builtins that code rewriters usually have to treat apart."""


def isanytargetmethod(obj: object) -> bool:
    """Whether a call gets its first argument from a binding, under layers and partials.

    That holds for whatever is callable but is no plain function: a bound method, a
    class or a callable object.
    """
    target = unwrap(obj)[1]
    if isinstance(target, partial):
        return isanytargetmethod(target.func)
    return callable(target) and not inspect.isfunction(target)


def isbuiltin(obj: object) -> bool:
    """Whether it is a C function, a bound C method or a member of `builtins`."""
    target = unwrap(obj)[1]
    # Underscores hide the module's own name and the prompt's last result.
    return inspect.isbuiltin(target) or any(
        target is value and not name.startswith("_")
        for name, value in list(vars(builtins).items())
    )


def isclass(obj: object) -> bool:
    """Whether it is a class."""
    return inspect.isclass(unwrap(obj)[1])


def isconstructor(obj: object) -> bool:
    """Whether it is a class whose metaclass leaves calls to `type`."""
    target = unwrap(obj)[1]
    return inspect.isclass(target) and type(target).__call__ is type.__call__


def isframe(obj: object) -> bool:
    """Whether it is a frame."""
    return inspect.isframe(unwrap(obj)[1])


def isfunction(obj: object) -> bool:
    """Whether it is a function written in Python."""
    return inspect.isfunction(unwrap(obj)[1])


def isgenerator(obj: object) -> bool:
    """Whether it is a generator."""
    return inspect.isgenerator(unwrap(obj)[1])


def isgeneratorfunction(obj: object) -> bool:
    """Whether it is a function or a method that yields."""
    return inspect.isgeneratorfunction(unwrap(obj)[1])


def islambda(obj: object) -> bool:
    """Whether it was written as a lambda, whatever its name is now."""
    target = unwrap(obj)[1]
    return inspect.isfunction(target) and target.__code__.co_name == "<lambda>"


def ismethod(obj: object) -> bool:
    """Whether it is a bound method written in Python."""
    return inspect.ismethod(unwrap(obj)[1])


def ismodule(obj: object) -> bool:
    """Whether it is a module."""
    return inspect.ismodule(unwrap(obj)[1])


def isnamedtuple(obj: object) -> bool:
    """Whether it is a named tuple class. An instance of one is not."""
    cls = unwrap(obj)[1]
    is_tuple = isinstance(cls, type) and issubclass(cls, tuple)
    names = getattr(cls, "_fields", None) if is_tuple else None
    return isinstance(names, tuple) and all(isinstance(name, str) for name in names)


def isroutine(obj: object) -> bool:
    """Whether it is a function or method of any kind."""
    return inspect.isroutine(unwrap(obj)[1])
