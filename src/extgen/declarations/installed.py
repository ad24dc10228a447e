"""Fields whose annotation is an installed package's name, which a build cannot read.

The name is judged by what it holds. Whatever that turns out to be, the generated code
is the same: so a type made here is never plainly an array or static.
"""

import collections.abc
import enum
import numbers
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from extgen.declarations import markers
from extgen.declarations.shape_strings import dimension_of
from extgen.runtime.interface import (
    TENSOR_CLASSES,
    ClassOrThunk,
    Context,
    FieldType,
    Node,
    Shape,
    backends_in_use,
    category_named,
    field_types,
    if_imported,
    registry,
    wrong_type,
)

_FAMILIES = {
    "complex": np.complexfloating,
    "float": np.floating,
    "int": np.signedinteger,
    "int uint": np.integer,
    "uint": np.unsignedinteger,
}


class Member(NamedTuple):
    """One alternative of an annotation."""

    sort: str
    """One of "array", "number", "none", "any", "tree", "class", "other" and "unreadable"."""
    framework: str | None = None
    dtype: Any = None
    shape: Shape | None = None
    cls: Any = None


def installed(
    find: ClassOrThunk,
    shape: Shape | None = None,
    *,
    dtype: Any = None,
    spec: Callable[[], Any] | None = None,
    is_bound: bool = False,
) -> FieldType:
    """The type for what `find` gives. A type variable's bound need not be a field type."""
    try:
        annotation = find if isinstance(find, type) else find()
    except (NameError, ImportError, AttributeError):  # reported if a value needs it
        return field_types.Unseen(find, shape, spec=spec)
    members = members_of(annotation)
    present = [each for each in members if each.sort != "none"]
    absent = [field_types.Scalar(None)] if len(present) < len(members) else []
    sorts = {each.sort for each in present}
    is_checked = shape is not None or dtype is not None
    if "unreadable" in sorts and shape is None:
        return _Unusable(
            f"the dimensions of {annotation!r} have no counterpart in a Shape",
            "give it one, as in Annotated[..., Shape(...)]",
        )
    lenient = {"array", "number", "any", "unreadable"}
    if sorts == {"array"} or (is_checked and sorts <= lenient):
        return field_types.Union(*_arrays(present, shape, dtype), *absent)
    are_classes = sorts == {"class"} and dtype is None
    if are_classes and (not is_bound or all(_is_field_class(m.cls) for m in present)):
        kinds = [field_types.Unseen(each.cls, shape, spec=spec) for each in present]
        return kinds[0] if len(members) == 1 else field_types.Union(*kinds, *absent)
    if is_checked or spec is not None:
        return _Unusable(
            f"its annotation names {annotation!r}, which is not an array type, so it "
            "has no shape or dtype",
            "remove the marker, or declare an array",
        )
    if is_bound or sorts & {"tree", "any", "array"} or sorts == {"number"}:
        return field_types.Dynamic()
    return _Unusable(
        f"its annotation names {annotation!r}, which is not a class, an array type or "
        "a tree of arrays",
        "write Annotated[..., Static] or Annotated[..., Dynamic] around it",
    )


def _is_field_class(cls: type) -> bool:
    for backend in backends_in_use():
        backend.adopt(cls)
    return issubclass(cls, Node | enum.Enum) or cls in registry.composites


def _arrays(
    members: list[Member], shape: Shape | None, dtype: Any
) -> list[field_types.Array]:
    frameworks = {each.framework for each in members}
    framework = frameworks.pop() if len(frameworks) == 1 else None
    declared = [
        (m.dtype if dtype is None else dtype, m.shape if shape is None else shape)
        for m in members
    ]
    return [
        field_types.Array(*each, framework=framework)
        for each in dict.fromkeys(declared)
    ]


def members_of(annotation: Any, enclosing: tuple[Any, ...] = ()) -> list[Member]:
    """What a live annotation admits, with its unions and aliases opened."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if any(annotation is each for each in enclosing):
        return [Member("tree")]

    def opened(*inner: Any) -> list[Member]:
        return [m for each in inner for m in members_of(each, (*enclosing, annotation))]

    if annotation is Any:
        return [Member("any")]
    if isinstance(annotation, str | typing.ForwardRef):  # how a tree names itself
        return [Member("tree" if enclosing else "other")]
    if isinstance(annotation, typing.TypeVar):
        return opened(*annotation.__constraints__ or [annotation.__bound__ or Any])
    if origin is typing.Annotated:
        return [_marked(each, arguments[1:]) for each in opened(arguments[0])]
    if origin in (typing.Union, types.UnionType):
        return opened(*arguments)
    if isinstance(annotation, typing.NewType):
        return opened(annotation.__supertype__)
    if hasattr(annotation, "__value__"):  # made by a `type` statement
        value = annotation.__value__
        is_generic = arguments and getattr(value, "__parameters__", ())
        if origin is not None and any(origin is each for each in enclosing):
            return [Member("tree")]
        inner = value[arguments] if is_generic else value
        return members_of(inner, (*enclosing, origin or annotation))
    if origin is np.ndarray:
        scalar = next(iter(typing.get_args(arguments[-1])), None)
        scalar = typing.get_origin(scalar) or scalar
        is_dtype = isinstance(scalar, type) and issubclass(scalar, np.generic)
        return [Member("array", dtype=scalar if is_dtype else None)]
    cls = origin or annotation
    if annotation is None or cls is types.NoneType:
        return [Member("none")]
    if not isinstance(cls, type):
        return [Member("other")]
    if _is_field_class(cls):
        return [Member("class", cls=cls)]
    if issubclass(cls, collections.abc.Iterable) and arguments:
        items = [{each.sort for each in opened(argument)} for argument in arguments]
        holds = any(
            each & {"array", "tree", "unreadable"} or each == {"any"} for each in items
        )
        return [Member("tree" if holds else "other")]
    if hasattr(cls, "array_type"):  # jaxtyping's, which only annotates arrays
        return [_narrowed(each, cls) for each in opened(cls.array_type)]
    return [Member("other") if origin else _member_for_class(cls)]


def _narrowed(member: Member, cls: Any) -> Member:
    """With the dtype and shape of a jaxtyping type. A key's shape may be a batch's."""
    names = cls.dtypes if isinstance(cls.dtypes, tuple) else ()
    if member.sort != "array" or "prng_key" in names:
        return member
    try:
        shape = Shape(*map(dimension_of, cls.dim_str.split()))
    except ValueError:  # no counterpart, so the field must say what it takes
        return member._replace(sort="unreadable")
    sorts = {category_named(name) for name in names}
    scalar = "bool_" if sorts == {"bool"} else names[0] if len(names) == 1 else ""
    family = _FAMILIES.get(" ".join(sorted(sorts)), np.number if sorts else None)
    return member._replace(dtype=getattr(np, scalar, family), shape=shape)


def _framework_of_class(cls: type) -> str | None:
    for framework, dotted in TENSOR_CLASSES.items():
        if if_imported(framework, dotted.partition(".")[2]) in cls.__mro__:
            return framework
    return None


def _member_for_class(cls: type) -> Member:
    framework = _framework_of_class(cls)
    if framework or cls is np.ndarray or issubclass(cls, np.generic):
        return Member("array", framework)
    if cls in (bool, int, float, complex) or cls.__module__ == numbers.__name__:
        return Member("number")
    try:
        takes_containers = isinstance({}, cls) or isinstance([], cls)
    except TypeError:  # a protocol or a TypedDict
        takes_containers = False
    return Member("tree") if takes_containers else Member("class", cls=cls)


def _marked(member: Member, metadata: tuple[Any, ...]) -> Member:
    for item in metadata:
        if item is markers.Dynamic or item is markers.Static:
            return Member("tree" if item is markers.Dynamic else "other")
        if isinstance(item, Shape):
            member = member._replace(shape=item)
        elif isinstance(item, type) and issubclass(item, np.generic):
            member = member._replace(dtype=item)
    return member


class _Unusable(FieldType):
    """Refuses every value, with the reason that the annotation is no field type."""

    form = None

    def __init__(self, reason: str, fix: str) -> None:
        self._reason, self._fix = reason, fix

    def convert(self, value: Any, path: str, context: Context) -> Any:
        raise wrong_type(path, self._reason, self._fix)

    def may_take(self, value: Any, context: Context) -> bool:
        return value is not None

    def describe(self) -> str:
        return "no field type"
