"""Decorators that can be listed, seen through and pointed at a new target."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import (
    WRAPPER_ASSIGNMENTS,
    lru_cache,
    partialmethod,
    reduce,
    singledispatchmethod,
)
from inspect import isdatadescriptor
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from extgen.introspect.argspecs import AnyArgSpec, to_signature

_Wrapper = TypeVar("_Wrapper", bound=Callable[..., Any])

_MARKER = "_extgen_decorator"
# What describes one layer of a chain, and so must not spread to the next.
_LAYER_ATTRIBUTES = (_MARKER, "__wrapped__", "__original_wrapped__", "__signature__")
_METHOD_KINDS = (classmethod, staticmethod)
_METHOD_MAKERS = (partialmethod, singledispatchmethod)


class Decorator:
    """One layer of decoration: a callable that stands for its target.

    An instance forwards calls. Derive from it and override `__call__` to act on
    them. As a class attribute it binds the way that its target would.
    """

    # Slots, so that `functools.wraps` over an instance copies none of this.
    __slots__ = (
        "__argspec",
        "__dict__",
        "__doc",
        "__name",
        "__target",
        "__weakref__",
        "_extgen_wrapper",
    )
    __name__: str
    __qualname__: str
    __wrapped__: Any

    def __init__(
        self,
        decorator_name: str,
        target: Any,
        decorator_doc: str = "",
        decorator_argspec: AnyArgSpec | None = None,
    ) -> None:
        if not isinstance(decorator_name, str):
            raise TypeError(
                "the first argument is the decorator's name and the second its "
                f"target, got {decorator_name!r} as the name"
            )
        self.__name = decorator_name
        self.__target = target
        self.__doc = decorator_doc
        self.__argspec = decorator_argspec
        self._extgen_wrapper: Any = self
        _dress(self, self)
        if isdatadescriptor(_innermost(self)):
            self.__class__ = _passing_on_assignment(cast(type, type(self)))

    @property
    def decorator_name(self) -> str:
        """The name of the decorator, as opposed to that of its target."""
        return self.__name

    @property
    def decorator_doc(self) -> str:
        """The docstring that replaces the target's, or an empty string."""
        return self.__doc

    @property
    def decorator_argspec(self) -> AnyArgSpec | None:
        """The parameters that replace the target's, or None."""
        return self.__argspec

    @property
    def decorated_target(self) -> Any:
        """The next layer in. Assigning to it also updates `__wrapped__`."""
        return self.__target

    @decorated_target.setter
    def decorated_target(self, target: Any) -> None:
        if any(layer is self for layer in unwrap(target)[0]):
            raise ValueError(f"{target!r} would come to decorate itself")
        self.__target = target
        self.__wrapped__ = self._extgen_wrapper.__wrapped__ = _function_of(target)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        target = self.__target
        if not isinstance(target, _METHOD_MAKERS):
            return _function_of(target)(*args, **kwargs)
        # These cannot be called until they are bound.
        if isinstance(target.func, staticmethod):
            return target.__get__(None, object)(*args, **kwargs)
        if not args:
            raise TypeError(f"{self!r} needs an instance as its first argument")
        first, *rest = args
        if isinstance(target.func, classmethod):
            return target.__get__(None, first)(*rest, **kwargs)
        return target.__get__(first, type(first))(*rest, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        target = _innermost(self)
        if isinstance(target, _METHOD_MAKERS):
            target = target.func
            if not isinstance(target, _METHOD_KINDS):
                return self if instance is None else MethodType(self, instance)
        if isinstance(target, MethodType) or not hasattr(type(target), "__get__"):
            return self
        owner = owner or type(instance)
        if isinstance(target, _METHOD_KINDS):
            return MethodType(self, owner) if isinstance(target, classmethod) else self
        try:
            result = type(target).__get__(target, instance, owner)
        except TypeError:
            if not callable(target):
                raise
            result = None  # `tf.function` cannot bind what is unhashable, but this can
        if result is target:
            return self
        if not callable(target):  # such as a property, which leaves no call to act on
            return result
        if getattr(result, "__self__", None) is owner:
            return MethodType(self, owner)
        return self if instance is None else MethodType(self, instance)

    def __set_name__(self, owner: type, name: str) -> None:
        if hasattr(type(self.__target), "__set_name__"):
            self.__target.__set_name__(owner, name)

    if sys.version_info >= (3, 14) and not TYPE_CHECKING:

        def __getattr__(self, name):
            if name == "__annotations__":  # they could not be evaluated at first
                return self.__original_wrapped__.__annotations__
            return object.__getattribute__(self, name)

    def __reduce_ex__(self, protocol: Any) -> str | tuple[Any, ...]:
        # Having taken over its target's name, it has to be pickled by that name.
        with suppress(AttributeError, KeyError):
            path = self.__qualname__.split(".")
            if reduce(getattr, path, sys.modules[self.__module__]) is cast(Any, self):
                return self.__qualname__
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.__name!r} of {self.__target!r}>"


def _innermost(target: Any) -> Any:
    while isinstance(target, Decorator):
        target = target.decorated_target
    return target


@lru_cache
def _passing_on_assignment(cls: type) -> type[Decorator]:
    """The subclass for a layer over a property or the like.

    With `__set__` on every layer, no instance could shadow a decorated method.
    """
    if hasattr(cls, "__set__"):
        return cls
    members = {
        "__slots__": (),
        "__module__": cls.__module__,
        "__set__": lambda self, *args: _innermost(self).__set__(*args),
        "__delete__": lambda self, instance: _innermost(self).__delete__(instance),
    }
    return type(cls.__name__, (cls,), members)


class _NotTheTargetError(ValueError, AssertionError):
    """A ValueError like any failed `rewrap`, and what TensorFlow raises there."""


def make_decorator(
    target: Any,
    wrapper: _Wrapper,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: AnyArgSpec | None = None,
) -> _Wrapper:
    """Return `wrapper`, dressed as `target` and recorded as a layer over it.

    The decorator's name defaults to that of the calling function. A given
    docstring or argspec replaces the target's. If `target` is a `classmethod` or
    `staticmethod` object, the result is one too.
    """
    if not callable(wrapper):
        raise TypeError(f"the wrapper must be callable, got {wrapper!r}")
    if not hasattr(wrapper, "__dict__") or isinstance(wrapper, MethodType):
        raise TypeError(
            f"the wrapper {wrapper!r} cannot take attributes; call it from a function "
            "and pass that"
        )
    if wrapper is unwrap(target)[1] or _layer_of(wrapper) is not None:
        raise ValueError(
            f"{wrapper!r} is already part of a chain of decorators; make a new "
            "wrapper for each target, or use rewrap"
        )
    if decorator_name is None:
        decorator_name = sys._getframe(1).f_code.co_name
    layer = Decorator(decorator_name, target, decorator_doc, decorator_argspec)
    layer._extgen_wrapper = wrapper
    _dress(wrapper, layer)
    setattr(wrapper, _MARKER, layer)
    if isinstance(target, _METHOD_KINDS):
        return cast(_Wrapper, type(target)(wrapper))
    return wrapper


def unwrap(decorated: Any) -> tuple[list[Decorator], Any]:
    """The layers of `decorated` from the outermost in, and what they end at.

    Anything else, a `functools.wraps` layer included, gives `([], decorated)`.
    The target of a bound method is bound to the same object.
    """
    layers: list[Decorator] = []
    while (layer := _layer_of(decorated)) is not None:
        layers.append(layer)
        decorated = layer.decorated_target
    if isinstance(decorated, MethodType):
        inner, target = unwrap(decorated.__func__)
        if inner and callable(target):
            return layers + inner, MethodType(target, decorated.__self__)
    elif isinstance(decorated, _METHOD_KINDS):
        inner, target = unwrap(decorated.__func__)
        if layers or inner:
            return layers + inner, target
    return layers, decorated


def rewrap(decorated: Any, previous_target: Any, new_target: Any) -> Any:
    """Put `new_target` where `previous_target` is in a chain, and return the chain.

    Calls change if the wrapper reaches its target through `__wrapped__`. If there
    is no chain, `decorated` must be `previous_target`, and `new_target` is returned.
    """
    layers, _ = unwrap(decorated)
    if not layers:
        if _same(decorated, previous_target):
            return new_target
        raise _NotTheTargetError(
            f"{decorated!r} is not decorated, and is not {previous_target!r}"
        )
    if isinstance(decorated, MethodType):
        # The layers belong to the class, and hold functions rather than methods.
        previous_target, new_target = (
            (
                target.__func__
                if isinstance(target, MethodType)
                and target.__self__ is decorated.__self__
                else target
            )
            for target in (previous_target, new_target)
        )
    for layer in layers:
        target = layer.decorated_target
        if _same(_function_of(target), _function_of(previous_target)):
            if isinstance(target, _METHOD_KINDS):
                new_target = type(target)(_function_of(new_target))
            layer.decorated_target = new_target
            return decorated
    raise ValueError(f"{decorated!r} does not decorate {previous_target!r}")


def _layer_of(candidate: object) -> Decorator | None:
    if isinstance(candidate, Decorator):
        return candidate
    if not callable(candidate):
        return None
    # `functools.wraps`, bound methods and subclasses all show another's marker.
    layer = getattr(candidate, "__dict__", {}).get(_MARKER)
    if isinstance(layer, Decorator) and layer._extgen_wrapper is candidate:
        return layer
    return None


def _function_of(target: Any) -> Any:
    return target.__func__ if isinstance(target, _METHOD_KINDS) else target


def _same(first: object, second: object) -> bool:
    # Each access makes a new bound method.
    return first is second or (isinstance(first, MethodType) and first == second)


def _dress(wrapper: Any, layer: Decorator) -> None:
    """Give `wrapper` the outward appearance of the layer's target."""
    target = _function_of(layer.decorated_target)
    declared = layer.decorator_argspec
    signature = None if declared is None else to_signature(declared)
    for name in WRAPPER_ASSIGNMENTS:
        if name != "__doc__" and hasattr(target, name):
            # Not every wrapper takes every value: a function's name must be text.
            with suppress(AttributeError, TypeError):
                setattr(wrapper, name, getattr(target, name))
    if "__annotations__" not in WRAPPER_ASSIGNMENTS:
        # From Python 3.14 that copies only the means to evaluate them, which is all
        # there is to copy while they name what does not exist yet.
        with suppress(Exception):
            wrapper.__annotations__ = target.__annotations__
    wrapper.__doc__ = layer.decorator_doc or getattr(target, "__doc__", None) or ""
    for name, value in list(getattr(target, "__dict__", {}).items()):
        if name in _LAYER_ATTRIBUTES or hasattr(wrapper, name):
            continue
        if not isinstance(target, type):
            setattr(wrapper, name, value)
        elif not name.startswith("__"):
            # Through the class, so that class methods arrive bound.
            setattr(wrapper, name, getattr(target, name, value))
    wrapper.__wrapped__ = wrapper.__original_wrapped__ = target
    # Without `__signature__`, `inspect` follows `__wrapped__` and so is never stale.
    if signature is not None:
        wrapper.__signature__ = signature
    elif "__signature__" in vars(wrapper):
        del wrapper.__signature__
