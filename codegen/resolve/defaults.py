"""Checks a field's default where it is a literal, and decides how the output gives it."""

import ast
import math
from typing import Any, assert_never

import numpy as np

from extgen.codegen import model
from extgen.codegen.model import Default, Expression, FieldType, Symbol
from extgen.codegen.resolve.expressions import portable, quote
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.names import Place, external_name, suggestion, try_resolve
from extgen.runtime import support
from extgen.runtime.base.errors import FieldTypeError, ShapeError
from extgen.runtime.base.shape import Shape
from extgen.runtime.fields.base import Context

_FIELD_FUNCTIONS = (
    "dataclasses.field",
    "attr.ib",
    "attr.field",
    "attrs.field",
    "flax.struct.field",
)
_PYTHON_TYPES = {
    "int": int,
    "float": float,
    "bool": bool,
    "str": str,
    "bytes": bytes,
    "None": None,
}


def read_default(node: ast.expr, kind: FieldType, path: str, place: Place) -> Default:
    """The default of the field at `path`, such as "Toy.price"."""
    assert place.owner is not None
    owner = place.owner.symbol
    if (
        isinstance(node, ast.Call)
        and external_name(node.func, place) in _FIELD_FUNCTIONS
    ):
        message = f"`{place.brief(node.func)}(...)` has no meaning in a stub"
        raise place.error(
            node,
            message,
            "write the value itself: a default is immutable, so it can be shared",
        )
    if member := _enum_member(node, kind, place):
        return Default(owner, (member,))
    is_lazy = lineage(place.owner).kind == "options"  # made anew for each instance
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        return Default(owner, _lazy(node, place) if is_lazy else None)
    fix = "change the default or the annotation"
    if literal is None:
        fix = "add `| None` to the annotation"
    elif literal is ...:
        fix = "write the default's value, or remove `= ...` for a required field"
    value = _converted(literal, kind, f"the default of {path}", node, place, fix)
    text = _spelled(value)
    if (
        text is not None
        and isinstance(node, ast.Constant)
        and type(value) is type(literal)
    ):
        text = place.text(node)
        text = f"({text})" if "\n" in text else text
    if text is None:
        return Default(owner, _lazy(node, place) if is_lazy else None)
    return Default(owner, (text,))


def check_inherited_default(
    default: Default, kind: FieldType, path: str, node: ast.expr, place: Place
) -> None:
    """Refuse a parent's literal default that the child's narrower type does not take."""
    match default.inline:
        case (str(text),):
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
        return _checker(kind).convert(literal, path, Context())
    except (FieldTypeError, ShapeError) as error:
        raise place.error(node, " ".join(str(error).split()), fix) from None


def _lazy(node: ast.expr, place: Place) -> Expression:
    code = portable(node, place)
    needs_brackets = isinstance(node, ast.Tuple) or "\n" in place.text(node)
    return ("(", *code, ")") if needs_brackets else code


def _enum_member(node: ast.expr, kind: FieldType, place: Place) -> Symbol | None:
    """The default, if it is a member of an enum that the field takes as it is."""
    target = try_resolve(node, place)
    enum = target and target.owner
    if (
        target is None
        or enum is None
        or enum.cls is None
        or lineage(enum).kind != "enum"
    ):
        return None
    name = target.symbol.name.rpartition(".")[2]
    if target.bound is None:
        defined = {n.id for n in ast.walk(enum.cls) if isinstance(n, ast.Name)}
        if name in defined or not name.isupper():
            return None
        message = f"{enum.symbol.name} has no member `{name}`"
        raise place.error(node, message, suggestion(name, defined) + "add it")
    for member in kind.members if isinstance(kind, model.UnionType) else (kind,):
        if getattr(member, "cls", None) == enum.symbol:
            return target.symbol
        if (
            isinstance(member, model.LiteralType)
            and ("enum", target.symbol) in member.members
        ):
            return target.symbol
    return None


def _spelled(value: Any) -> str | None:
    """The literal for a converted value, if it has one."""
    if type(value) is tuple:
        items = [_spelled(item) for item in value]
        return (
            None
            if None in items
            else f"({''.join(f'{item}, ' for item in items)[:-2]}{',' * (len(items) == 1)})"
        )
    if type(value) in (str, bytes):
        return quote(value)
    if type(value) is int and value.bit_length() > 128:
        return hex(value)
    is_number = type(value) in (int, bool) or (
        type(value) is float and math.isfinite(value)
    )
    return repr(value) if is_number or value is None else None


def _checker(kind: FieldType) -> support.FieldType:
    """The run-time type, as far as a literal can tell. No literal is an instance."""
    match kind:
        case model.ScalarType(name):
            return support.Scalar(_PYTHON_TYPES[name])
        case model.LiteralType(members):
            return support.Literal(
                *[
                    ast.literal_eval(m) if isinstance(m, str) else _Named(m)
                    for _, m in members
                ]
            )
        case model.ShapeType():
            return support.ShapeValue()
        case model.DtypeType():
            return support.DtypeValue()
        case model.StaticType():
            return support.Hashable()
        case model.ArrayType(dtype, shape, framework):
            declared: Any = None
            if dtype is not None:
                declared = dtype.detail or vars(np).get(dtype.scalar.name, np.number)
            return support.Array(
                declared, None if shape is None else Shape(*shape), framework=framework
            )
        case model.ClassType(cls):
            return support.OfClass(type(cls.name, (), {}))
        case model.UnionType(inner):
            return support.Union(*map(_checker, inner))
        case model.TupleType(inner):
            return support.Tuple(*map(_checker, inner))
        case model.SequenceType(item):
            return support.Sequence(_checker(item))
        case model.MappingType(key, value):
            return support.Mapping(_checker(key), _checker(value))
    assert_never(kind)


class _Named:
    """Stands in a message for a member of an enum."""

    def __init__(self, symbol: Symbol) -> None:
        self.symbol = symbol

    def __repr__(self) -> str:
        return self.symbol.name
