"""The parameters of a callable, as its decorators present them."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from extgen.introspect.annotations import signature_of
from extgen.introspect.argspecs import ArgSpec, to_legacy, to_signature
from extgen.introspect.decorators import unwrap


def signature(obj: Any, *, follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`, and also for a `classmethod` object."""
    if isinstance(obj, classmethod):
        obj = obj.__func__
    return signature_of(obj, follow_wrapped=follow_wrapped)


def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    """The argspec of the outermost layer that declares one, else the target's.

    As in `inspect`, `self` is kept and `functools.wraps` is not seen through.
    Raises TypeError for what is not callable.
    """
    try:
        return _full_argspec(obj)
    except ValueError as error:
        raise TypeError(str(error)) from error


def getargspec(obj: Any) -> ArgSpec:
    """The legacy `(args, varargs, keywords, defaults)`, keyword-only names in `args`.

    Raises ValueError if a partial binds an unknown keyword, or if a parameter with
    a value precedes one without, which this form cannot express.
    """
    return to_legacy(_full_argspec(obj), obj)


def getcallargs(function: Any, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """What each parameter would be in a call, defaults and `self` included.

    Raises TypeError if the call would.
    """
    bound = signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    target = unwrap(function)[1]
    if callable(target) and not isinstance(target, type):
        call = target if inspect.isroutine(target) else target.__call__
        if inspect.ismethod(call):
            first = next(iter(signature(call.__func__).parameters.values()), None)
            if first is not None and first.kind is not first.VAR_POSITIONAL:
                return {first.name: call.__self__, **bound.arguments}
    return dict(bound.arguments)


def _full_argspec(obj: Any) -> inspect.FullArgSpec:
    layers, target = unwrap(obj)
    for layer in layers:
        if layer.decorator_argspec is not None:
            return _describe(to_signature(layer.decorator_argspec))
    if isinstance(target, classmethod | staticmethod):
        target = target.__func__
    if not callable(target):
        raise TypeError(f"{target!r} is not callable")
    if isinstance(target, partial):
        # `inspect.getfullargspec` lets the `self` of a bound method use up an argument.
        return _describe(signature_of(target))
    entry = _entry_point(target)
    if unwrap(entry)[0]:
        return _full_argspec(entry)
    try:
        return inspect.getfullargspec(target)
    except TypeError as error:
        if not isinstance(error.__cause__, NameError):
            raise
    # From Python 3.14 it evaluates annotations, and has no way to tolerate a name.
    function = target if inspect.isroutine(target) else entry
    function = getattr(function, "__func__", function)
    return _describe(signature_of(function, follow_wrapped=False))


def _entry_point(target: Callable[..., Any]) -> Any:
    """The method that runs when a class or an object is called."""
    if not isinstance(target, type):
        return inspect.getattr_static(type(target), "__call__")
    return next(
        vars(cls)[name]
        for cls in target.__mro__
        for name in ("__new__", "__init__")
        if name in vars(cls)
    )


def _describe(described: inspect.Signature) -> inspect.FullArgSpec:
    def stand_in() -> None: ...

    vars(stand_in)["__signature__"] = described
    return inspect.getfullargspec(stand_in)
