"""What a field may hold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias, cast

from extgen.codegen.model.calls import Argument, Call, ClassArgument, Thunk, evaluate
from extgen.codegen.model.symbols import (
    SUPPORT,
    Expression,
    Symbol,
    library,
    quote,
    substituted,
)
from extgen.runtime.base.shape import Dimension, is_variadic
from extgen.runtime.fields import base
from extgen.runtime.tree.forms import Form

Dimensions: TypeAlias = tuple[Dimension, ...]


@dataclass(frozen=True)
class Dtype:
    """A NumPy scalar type, and a dtype string where the type alone says too little."""

    scalar: Symbol
    detail: str | None = None

    @property
    def argument(self) -> Argument:
        """Something that `np.dtype` takes."""
        return self.scalar if self.detail is None else quote(self.detail)


@dataclass(frozen=True)
class _Type:
    """What every field type answers for itself."""

    runtime_name: ClassVar[str]
    hint: Expression | None = field(default=None, kw_only=True)
    """What checkers see in its place: a type variable, or a class with its arguments."""

    @property
    def parts(self) -> tuple["FieldType", ...]:
        """The types directly inside it."""
        return ()

    @property
    def alternatives(self) -> tuple["FieldType", ...]:
        """A union's members, or else the type alone."""
        return (cast("FieldType", self),)

    @property
    def is_optional(self) -> bool:
        """Whether None is among its alternatives."""
        return NONE in self.alternatives

    def walk(self) -> list["FieldType"]:
        """The type and every type inside it."""
        inner = [each for part in self.parts for each in part.walk()]
        return [cast("FieldType", self), *inner]

    def mapped(self, change: Callable[["FieldType"], "FieldType"]) -> "FieldType":
        """The type with a change made to each type inside it, and then to itself."""
        kind, parts = cast("FieldType", self), [p.mapped(change) for p in self.parts]
        names = self.__match_args__ if parts else ()
        holds_list = isinstance(kind, UnionType | TupleType)
        given: list[Any] = [tuple(parts)] if holds_list else parts
        return change(replace(kind, **dict(zip(names, given, strict=False))))

    def substituted(self, meanings: Mapping[Symbol, Expression]) -> "FieldType":
        """The type with arguments for its type variables. Only checkers can tell."""

        def change(kind: FieldType) -> FieldType:
            if isinstance(kind, WrittenType):
                kind = replace(kind, annotation=substituted(kind.annotation, meanings))
            return replace(kind, hint=kind.hint and substituted(kind.hint, meanings))

        return self.mapped(change)

    @property
    def names_installed(self) -> bool:
        """Whether only its first use will tell if a part is a class, an array or a tree."""
        return any(isinstance(p, ClassType) and p.may_be_alias for p in self.walk())

    def declaration(self) -> Call:
        """The call that makes its run-time type."""
        return self._call(*[part.declaration() for part in self.parts])

    @cached_property
    def runtime(self) -> base.FieldType:
        """Its run-time type, which knows enough to judge a literal."""
        return cast(base.FieldType, evaluate(self.declaration()))

    @property
    def form(self) -> Form | None:
        """Where its values keep their leaves; None if each record has to remember."""
        return self.runtime.form

    def _call(
        self, *arguments: Argument | None, name: str = "", **keywords: Argument | None
    ) -> Call:
        return Call(
            SUPPORT.member(name or self.runtime_name),
            tuple(each for each in arguments if each is not None),
            tuple((key, each) for key, each in keywords.items() if each is not None),
        )


def _shape_call(shape: Dimensions | None) -> Call | None:
    if shape is None:
        return None
    sizes = [
        "..." if d is ... else quote(d) if isinstance(d, str) else str(d) for d in shape
    ]
    return Call(library("extgen.Shape"), tuple(sizes))


@dataclass(frozen=True)
class ScalarType(_Type):
    runtime_name = "Scalar"
    kind: Literal["int", "float", "bool", "str", "bytes", "None"]

    def declaration(self) -> Call:
        return self._call("None" if self.kind == "None" else library(self.kind))


NONE = ScalarType("None")


@dataclass(frozen=True)
class LiteralType(_Type):
    runtime_name = "Literal"
    members: tuple[tuple[str, str | Symbol], ...]
    """Each member's kind and its source, or "enum" and the member's symbol."""

    def declaration(self) -> Call:
        return self._call(*[member for _, member in self.members])


class ShapeType(_Type):
    runtime_name = "ShapeValue"


class DtypeType(_Type):
    runtime_name = "DtypeValue"


@dataclass(frozen=True)
class WrittenType(_Type):
    """A type whose annotation is for type checkers only: no value is held to it."""

    annotation: Expression
    declared: "FieldType | None" = field(default=None, compare=False)
    """The annotation as a type, where that helps to make values from stored data."""

    def declaration(self) -> Call:
        return self._call(self.declared.declaration() if self.declared else None)


class StaticType(WrittenType):
    """Any hashable. It has a `declared` type if plain data can stand for its values."""

    runtime_name = "Hashable"


class PerSampleType(WrittenType):
    """One Python value for each sample. It has a `declared` type if those are scalars."""

    runtime_name = "PerSampleValues"


@dataclass(frozen=True)
class DynamicType(WrittenType):
    """Any tree, stored as it is given."""

    runtime_name = "Dynamic"
    is_implied: bool = False
    """It comes from a type variable, and not from the marker."""
    may_be_int: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class ArrayType(_Type):
    runtime_name = "Array"
    dtype: Dtype | None = None
    shape: Dimensions | None = None
    framework: str | None = None
    is_array_t: bool = False
    """It was declared as `ArrayT`."""
    indexes: str | None = None
    """The dimension that its values index."""
    is_jaxtyping: bool = field(default=False, compare=False)
    encoded: str | None = None
    """The image format in which tables store it."""

    @property
    def rank(self) -> int | None:
        """How many dimensions it declares; None if it leaves their number open."""
        if self.shape is None or any(map(is_variadic, self.shape)):
            return None
        return len(self.shape)

    def declaration(self) -> Call:
        shape = _shape_call(self.shape)
        options = {
            "framework": self.framework and f'"{self.framework}"',
            "indexes": self.indexes and quote(self.indexes),
            "encoded": self.encoded and quote(self.encoded),
        }
        if self.dtype is None:
            return self._call(shape=shape, name="", **options)
        return self._call(self.dtype.argument, shape, name="", **options)


@dataclass(frozen=True)
class ClassType(_Type):
    """An instance of a class. One that the build cannot read is "unseen"."""

    runtime_name = "OfClass"
    cls: Symbol
    kind: Literal["enum", "text", "options", "record", "composite", "unseen"]
    ancestors: tuple[Symbol, ...] = field(default=(), compare=False)
    batchable: bool = False
    shape: Dimensions | None = None
    spec: Expression | None = None
    may_be_alias: bool = False
    """It is unseen, and may turn out to be an array type or a tree."""
    dtype: Dtype | None = None
    """For such an array type."""
    is_bound: bool = False
    """It is a type variable's bound, so it is a tree unless it is a field type."""

    def declaration(self) -> Call:
        names = {"record": "Nested", "composite": "Nested", "unseen": "Unseen"}
        spec = None if self.spec is None else Thunk(self.spec)
        arguments = ClassArgument(self.cls, self.may_be_alias), _shape_call(self.shape)
        if self.may_be_alias:
            return self._call(
                *arguments,
                name="installed",
                dtype=self.dtype.argument if self.dtype else None,
                spec=spec,
                is_bound="True" if self.is_bound else None,
            )
        return self._call(*arguments, name=names.get(self.kind, ""), spec=spec)


@dataclass(frozen=True)
class UnionType(_Type):
    runtime_name = "Union"
    members: tuple["FieldType", ...]

    @property
    def parts(self) -> tuple["FieldType", ...]:
        return self.members

    alternatives = parts


@dataclass(frozen=True)
class TupleType(_Type):
    runtime_name = "Tuple"
    items: tuple["FieldType", ...]

    @property
    def parts(self) -> tuple["FieldType", ...]:
        return self.items


@dataclass(frozen=True)
class SequenceType(_Type):
    runtime_name = "Sequence"
    item: "FieldType"

    @property
    def parts(self) -> tuple["FieldType", ...]:
        return (self.item,)


class FrozenSetType(SequenceType):
    """Only in what a `StaticType` declares."""

    runtime_name = "FrozenSet"


@dataclass(frozen=True)
class MappingType(_Type):
    runtime_name = "Mapping"
    key: "FieldType"
    value: "FieldType"

    @property
    def parts(self) -> tuple["FieldType", ...]:
        return (self.key, self.value)


FieldType: TypeAlias = (
    ScalarType
    | LiteralType
    | ShapeType
    | DtypeType
    | StaticType
    | DynamicType
    | PerSampleType
    | ArrayType
    | ClassType
    | UnionType
    | TupleType
    | SequenceType
    | MappingType
)
