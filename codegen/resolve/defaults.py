"""Checks a field's default where it is a literal, and decides how the output gives it."""

import ast
import math
from typing import Any

from extgen.codegen import model
from extgen.codegen.model import Default, Expression, FieldType, quote, tuple_of
from extgen.codegen.parse.source_file import Excerpt
from extgen.codegen.resolve import dynamic
from extgen.codegen.resolve.carrying import carried
from extgen.codegen.resolve.expressions import portable
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.names import Place, suggestion
from extgen.runtime.base.errors import FieldTypeError, ShapeError
from extgen.runtime.fields.base import Context

_MAKERS = ("extgen.Factory", "dataclasses.field")
_FOREIGN_MAKERS = (
    "attr.Factory",
    "attrs.Factory",
    "attr.ib",
    "attr.field",
    "attrs.field",
    "flax.struct.field",
)
_NEVER_FUNCTIONS = (ast.Constant, ast.Dict, ast.List, ast.Set, ast.Tuple, ast.Starred)


def _given_default(node: ast.expr, place: Place) -> tuple[ast.expr, bool]:
    """The value that a field's right side gives, or else the function that makes it."""
    name = place.called(node)
    match node:
        case ast.Call(_, [function], []) if name == "extgen.Factory":
            return function, True
        case ast.Call(
            _, [], [ast.keyword("default" | "default_factory" as key, value)]
        ) if (name == "dataclasses.field"):
            return value, key == "default_factory"
        case ast.Call() if name == "extgen.Factory":
            fix = "write Factory(f), or Factory(lambda: f(x)) to pass arguments"
            raise place.error(node, "Factory takes one function", fix)
        case ast.Call(function) if name in (*_MAKERS, *_FOREIGN_MAKERS):
            message = f"`{place.brief(function)}(...)` has no meaning in a stub"
            if name in _MAKERS:
                message += ", except with one of `default` and `default_factory` alone"
            fix = "write the value itself, or extgen.Factory(f) to make one for each record"
            raise place.error(node, message, fix)
    return node, False


def read_default(given: ast.expr, kind: FieldType, path: str, place: Place) -> Default:
    """The default of the field at `path`, such as "Toy.price"."""
    assert place.owner is not None
    owner, file = place.owner, place.module.source
    is_lazy = lineage(owner).kind == "options"  # made anew for each instance
    node, is_factory = _given_default(given, place)
    _check_no_maker_inside(node, place)
    if is_factory:
        _check_callable(node, place)
    elif not is_lazy:
        dynamic.check_default(node, kind, place)
    inline = None if is_factory else _inline(node, kind, path, place)
    if inline is None and is_lazy:
        inline = portable(node, place)
        if is_factory or "\n" in place.text(node):
            inline = ("(", *inline, ")()" if is_factory else ")")
    if inline is not None:
        return Default(owner.symbol, inline)
    source = carried(Excerpt(file, [node], *file.span(node)), place.module)
    has_names = any(isinstance(part, ast.Name) for part in ast.walk(node))
    return Default(owner.symbol, None, source, is_factory, has_names and not is_factory)


def _inline(
    node: ast.expr, kind: FieldType, path: str, place: Place
) -> Expression | None:
    """The default as a signature can hold it. A literal is checked here and now."""
    if isinstance(kind, model.PerSampleType):  # the runtime must see it left out
        return None
    if _is_enum_member(node, kind, place):
        return portable(node, place)
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        return None
    if kind.names_installed and not (literal is None and kind.is_optional):
        return None
    fix = "change the default or the annotation"
    if literal is None:
        fix = "add `| None` to the annotation"
    elif literal is ...:
        fix = "write the default's value, or remove `= ...` for a required field"
    value = _converted(literal, kind, f"the default of {path}", node, place, fix)
    text = _spelled(value)
    if text and isinstance(node, ast.Constant) and type(value) is type(literal):
        text = place.text(node)
        text = f"({text})" if "\n" in text else text
    return None if text is None else (text,)


def _check_no_maker_inside(node: ast.expr, place: Place) -> None:
    """Refuse a `Factory` that would be taken for a value."""
    for part in ast.walk(node):
        if not isinstance(part, ast.expr):
            continue
        call, at = place.followed(part)
        if isinstance(call, ast.Call) and at.called(call) in _MAKERS:
            message = f"`{at.brief(call.func)}(...)` must be the whole of a default"
            raise place.error(part, message, "write it out, as in `x: T = Factory(f)`")


def _check_callable(node: ast.expr, place: Place) -> None:
    is_made = place.called(node).startswith(
        ("builtins.dict", "builtins.list", "builtins.set", "builtins.tuple")
    )
    if is_made or isinstance(node, _NEVER_FUNCTIONS):
        text = place.brief(node)
        message = f"`{text}` is not a function that makes the default"
        raise place.error(node, message, f"write `lambda: {ast.unparse(node)}`")


def check_inherited_default(
    default: Default, kind: FieldType, path: str, node: ast.expr, place: Place
) -> None:
    """Refuse a parent's literal default that the child's narrower type does not take."""
    match default.inline:
        case (str(text),) if not kind.names_installed:
            try:
                literal = ast.literal_eval(text)
            except (ValueError, TypeError, SyntaxError):
                return
            fix = "give the field a default of its own"
            _converted(
                literal, kind, f"the inherited default of {path}", node, place, fix
            )


def _converted(
    literal: Any, kind: FieldType, path: str, node: ast.expr, place: Place, fix: str
) -> Any:
    try:
        return kind.runtime.convert(literal, path, Context(keeps_numpy=True))
    except (FieldTypeError, ShapeError) as error:
        raise place.error(node, " ".join(str(error).split()), fix) from None


def _is_enum_member(node: ast.expr, kind: FieldType, place: Place) -> bool:
    """Whether the default is a member of an enum that the field takes as it is."""
    target = place.find(node)
    enum = target and target.owner
    if not (target and enum and enum.cls and lineage(enum).kind == "enum"):
        return False
    name = target.symbol.name.rpartition(".")[2]
    if target.bound is None:
        defined = {n.id for n in ast.walk(enum.cls) if isinstance(n, ast.Name)}
        if name in defined or not name.isupper():
            return False
        message = f"{enum.symbol.name} has no member `{name}`"
        raise place.error(node, message, suggestion(name, defined, "add it"))
    return any(
        getattr(each, "cls", None) == enum.symbol
        or ("enum", target.symbol) in getattr(each, "members", ())
        for each in kind.alternatives
    )


def _spelled(value: Any) -> str | None:
    """The literal for a converted value, if it has one."""
    if type(value) is tuple:
        items = [_spelled(item) for item in value]
        return None if None in items else tuple_of(map(str, items))
    if type(value) in (str, bytes):
        return quote(value)
    if type(value) is int and value.bit_length() > 128:
        return hex(value)
    is_number = type(value) in (int, bool) or (
        type(value) is float and math.isfinite(value)
    )
    return repr(value) if is_number or value is None else None
