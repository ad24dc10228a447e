"""A decorator that checks a function's arguments against specs."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, TypeVar, cast

from extgen.convert.argument_checks import check_argument, require_spec
from extgen.introspect.annotations import signature_of
from extgen.introspect.decorators import make_decorator
from extgen.runtime.interface import did_you_mean

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Check = Callable[[tuple[Any, ...], dict[str, Any]], None]

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_KEYWORD = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def accepts(*specs: object, **named_specs: object) -> Callable[[_Function], _Function]:
    """Check arguments against specs on each call. Nothing is converted.

    Specs go with the parameters in order, after a leading `self` or `cls`, or by
    name. Each is a spec, a tuple, list or dict of specs, or None for no check. That
    of `*args` or `**kwargs` applies to each item. A default of None stays allowed.

    A call raises `ShapeError` or `FieldTypeError` before the function runs.
    """
    for spec in (*specs, *named_specs.values()):
        require_spec(spec)

    def decorate(function: _Function) -> _Function:
        target: Any = function
        if isinstance(target, classmethod | staticmethod):
            target = target.__func__
        if isinstance(target, type) or not callable(target):
            raise TypeError(
                f"accepts decorates a function or a method, not {target!r}; put it "
                "directly above the `def`"
            )
        name = getattr(target, "__qualname__", type(target).__qualname__) + "()"
        parameters = signature_of(target).parameters
        checks = [
            _checker(name, parameters, key, spec)
            for key, spec in _by_parameter(name, parameters, specs, named_specs).items()
            if spec is not None
        ]

        def call(*args: Any, **kwargs: Any) -> Any:
            for check in checks:
                check(args, kwargs)
            return wrapper.__wrapped__(*args, **kwargs)

        async def call_and_wait(*args: Any, **kwargs: Any) -> Any:
            return await call(*args, **kwargs)

        is_async = any(map(inspect.iscoroutinefunction, (target, target.__call__)))
        wrapper: Any = call_and_wait if is_async else call
        return cast(_Function, make_decorator(function, wrapper, "accepts"))

    return decorate


def _by_parameter(
    function: str,
    parameters: Mapping[str, Parameter],
    specs: tuple[object, ...],
    named_specs: dict[str, object],
) -> dict[str, object]:
    names = list(parameters)
    if names[:1] in (["self"], ["cls"]):
        del names[0]
    if len(specs) > len(names):
        raise TypeError(
            f"accepts got {len(specs)} specs, but {function} has only the parameters "
            f"{names}"
        )
    chosen = dict(zip(names, specs, strict=False))
    for name in named_specs:
        if name in chosen:
            raise TypeError(f"accepts got two specs for {name!r} of {function}")
        if name not in parameters:
            hint = did_you_mean(name, parameters, f"it has {names}")
            raise TypeError(f"{function} has no parameter {name!r}; {hint}")
    return chosen | named_specs


def _checker(
    function: str, parameters: Mapping[str, Parameter], name: str, spec: object
) -> _Check:
    """Finds one parameter's values without `Signature.bind`, which is far slower.

    A malformed call passes through, and the function refuses it in its own words.
    """
    parameter = parameters[name]
    place = f"{function} argument {name}"
    index = list(parameters).index(name)
    keywords = {key for key, other in parameters.items() if other.kind in _KEYWORD}
    by_position, by_keyword = parameter.kind in _POSITIONAL, name in keywords
    optional = parameter.default is None
    if not optional and parameter.default is not Parameter.empty:
        check_argument(f"the default of {place}", spec, parameter.default)

    def check_one(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if by_position and index < len(args):
            value = args[index]
        elif by_keyword and name in kwargs:
            value = kwargs[name]
        else:
            return
        if not (optional and value is None):
            check_argument(place, spec, value)

    def check_rest(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for offset, value in enumerate(args[index:]):
            check_argument(f"{place}[{offset}]", spec, value)

    def check_keywords(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for key, value in kwargs.items():
            if key not in keywords:
                check_argument(f"{place}[{key!r}]", spec, value)

    if parameter.kind is Parameter.VAR_POSITIONAL:
        return check_rest
    return check_keywords if parameter.kind is Parameter.VAR_KEYWORD else check_one
