"""Conversions between `inspect.Signature` and the older argument specs."""

from inspect import FullArgSpec, Parameter, Signature
from typing import Any, NamedTuple


class ArgSpec(NamedTuple):
    """The four-field description of parameters that `inspect` once offered."""

    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


ArgSpec.__module__ = "extgen"


AnyArgSpec = Signature | FullArgSpec | ArgSpec


def to_signature(spec: AnyArgSpec) -> Signature:
    """The signature that an argument spec of any generation describes."""
    if isinstance(spec, Signature):
        return spec
    # By length, since other libraries have tuple classes of their own for both.
    if not isinstance(spec, tuple) or len(spec) not in (4, 7):
        raise TypeError(
            "an argspec must be an inspect.Signature, an inspect.FullArgSpec or a "
            f"four-field ArgSpec, got {spec!r}"
        )
    items: list[Any] = [*spec, None, None, None]
    args, varargs, varkw, last, keyword_only, keyword_defaults, annotations = items[:7]
    last = last or ()
    if len(last) > len(args):
        raise ValueError(f"an argspec has more defaults than arguments: {spec!r}")
    defaults = dict(zip(args[len(args) - len(last) :], last, strict=True))
    defaults.update(keyword_defaults or {})
    annotations = annotations or {}
    groups = (
        (Parameter.POSITIONAL_OR_KEYWORD, args),
        (Parameter.VAR_POSITIONAL, [varargs] if varargs else []),
        (Parameter.KEYWORD_ONLY, keyword_only or []),
        (Parameter.VAR_KEYWORD, [varkw] if varkw else []),
    )
    parameters = [
        Parameter(
            name,
            kind,
            default=defaults.get(name, Parameter.empty),
            annotation=annotations.get(name, Parameter.empty),
        )
        for kind, names in groups
        for name in names
    ]
    returned = annotations.get("return", Signature.empty)
    return Signature(parameters, return_annotation=returned)


def to_legacy(spec: FullArgSpec, owner: object) -> ArgSpec:
    """Fold keyword-only parameters into `args`. `owner` is named in the error."""
    parameters = to_signature(spec).parameters
    names = [*spec.args, *spec.kwonlyargs]
    optional: list[str] = []
    for name in names:
        if parameters[name].default is not Parameter.empty:
            optional.append(name)
        elif optional:
            # `defaults` lines up with the end of `args`, so it would be misread.
            raise ValueError(
                f"an ArgSpec cannot describe {owner!r}: {optional[0]!r} has a value "
                f"but the later {name!r} has none; use getfullargspec or signature"
            )
    defaults = tuple(parameters[name].default for name in optional)
    return ArgSpec(names, spec.varargs, spec.varkw, defaults or None)
