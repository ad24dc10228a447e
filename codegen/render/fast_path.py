"""The inline test of a constructor: true when its arguments can be stored as they are.

It may be false for good arguments, which then take the runtime's general path. It must
never be true for arguments that the general path would convert or refuse.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from extgen.codegen import model
from extgen.codegen.model import Field, FieldType, StubClass, tuple_of
from extgen.codegen.render.annotations import annotation
from extgen.codegen.render.layout import unbracketed
from extgen.codegen.render.naming import Speller
from extgen.runtime import support
from extgen.runtime.base.dtypes import FAMILIES, kinds_in, open_family
from extgen.runtime.base.shape import is_expression, is_variadic, names_in
from extgen.runtime.base.size_expressions import SizeExpression
from extgen.runtime.records.factories import DEFAULT_ATTRIBUTE
from extgen.runtime.tree.cells import PER_SAMPLE

_MOST_INLINE_PARTS = 12  # beyond this a test is no longer readable


@dataclass(frozen=True)
class FastPath:
    conditions: tuple[str, ...]
    """It may be empty, if every field is `Dynamic` or converted."""
    converted: frozenset[str]
    """Fields whose type has no test. They share no sizes, so each is converted alone."""


def fast_path(cls: StubClass, speller: Speller) -> FastPath | None:
    """The class's inline test, or None if every call needs the general path."""
    if cls.deep_freeze and any(each.type.form != "static" for each in cls.fields):
        return None
    builder = _Builder(cls, speller)
    tests: dict[str, str] = {}
    converted = set()
    for each in sorted(cls.fields, key=builder.turn):
        terms = builder.terms(each.type, each.name, binds=True)
        if terms is None and builder.shares_sizes(each):
            return None
        if terms is None:
            converted.add(each.name)
        if _would_share_tensors(each, terms):
            default = f"self.{DEFAULT_ATTRIBUTE}{each.name}"
            terms = [f"{each.name} is not {default}", *(terms or ())]
        if terms:
            tests[each.name] = _all(terms)
    last = builder.postponed_terms()
    if last is None or len(converted) == len(cls.fields):
        return None
    ordered = (
        tests if builder.is_ordered else [f.name for f in cls.fields if f.name in tests]
    )
    return FastPath((*[tests[name] for name in ordered], *last), frozenset(converted))


def _would_share_tensors(field: Field, terms: list[str] | None) -> bool:
    """Whether a default with tensors could pass. The general path copies those."""
    if not (field.default and field.default.may_hold_tensors):
        return False
    unopened = model.ClassType | model.DynamicType
    is_unopened = any(isinstance(part, unopened) for part in field.type.walk())
    return field.type.form not in ("static", PER_SAMPLE) and (is_unopened or not terms)


def all_of(conditions: Sequence[str]) -> str:
    """The test that passes if each condition does."""
    return (
        unbracketed(conditions[0]) if len(conditions) == 1 else " and ".join(conditions)
    )


def _all(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({' and '.join(terms)})"


def _takes_sequences_twice(members: tuple[FieldType, ...]) -> bool:
    """Whether type checkers would narrow one member's parameter by another's test."""
    tuples = sum(isinstance(m, model.TupleType | model.SequenceType) for m in members)
    others = sum(isinstance(m, model.ShapeType | model.ArrayType) for m in members)
    return tuples > 0 and tuples + others > 1


def _names(kind: FieldType) -> list[str]:
    """The named dimensions; twice over in an expression, or among a container's items."""
    shape = getattr(kind, "shape", None) or ()
    own = [name for d in shape for name in names_in(d) * (1 + is_expression(d))]
    inner = [name for part in kind.parts for name in _names(part)]
    repeats = isinstance(kind, model.SequenceType | model.MappingType)
    return own + ([*dict.fromkeys(inner)] * 2 if repeats else inner)


class _Builder:
    def __init__(self, cls: StubClass, speller: Speller) -> None:
        self.speller = speller
        self.type_parameters = cls.type_parameters
        self.batchable = cls.batchable
        uses = Counter(name for each in cls.fields for name in _names(each.type))
        self.size_fields = {each.name for each in cls.fields if each.name in uses}
        self.shared = {
            name for name, count in uses.items() if count > 1
        } | self.size_fields
        self.sizes: dict[str, str] = {}
        self.shapes: dict[model.Dimensions, str] = {}
        self.batch: str | None = None
        self.depth = 0
        self.postponed: list[tuple[str, str]] = []
        """Each size whose expression uses a name that a later field binds."""

    def postponed_terms(self) -> list[str] | None:
        """Their tests; None if only the runtime can find a name's size."""
        if any(self._size(declared) is None for _, declared in self.postponed):
            return None
        return [t for size, d in self.postponed for t in self._compared((d,), [size])]

    def _size(self, declared: object) -> str | None:
        """The code for a dimension's size, if that is known by now."""
        if not isinstance(declared, str):
            return str(declared) if isinstance(declared, int) else None
        if any(name not in self.sizes for name in names_in(declared)):
            return None
        if not is_expression(declared):
            return self.sizes[declared]
        tokens = SizeExpression(declared).tokens
        code = " ".join(self.sizes.get(token, token) for token in tokens)
        return code.replace("( ", "(").replace(" )", ")")

    def _signs(self, shape: model.Dimensions) -> list[str]:
        """A negative `int` field could still add up to a size."""
        used = [name for d in shape if is_expression(d) for name in names_in(d)]
        return [f"{n} >= 0" for n in dict.fromkeys(used) if n in self.size_fields]

    @property
    def is_ordered(self) -> bool:
        """Whether some conditions read what others have checked."""
        return self.batchable or bool(self.shared)

    def turn(self, field: Field) -> int:
        """Fields that give sizes their values go before those that compare with them."""
        if field.name in self.size_fields:
            return 0
        if not isinstance(field.type, model.ArrayType):
            return 4
        if not self.batchable:
            return 2
        if field.type.rank is None:
            return 4
        if field.default is not None:
            # A tensor must fail the test first: `torch.compile` cannot read NumPy's dtypes.
            return 3
        return 2 if field.type.rank else 1

    def shares_sizes(self, field: Field) -> bool:
        in_batch = self.batchable and field.type.form != "static"
        return in_batch or bool(self.shared & {field.name, *_names(field.type)})

    def terms(
        self, kind: FieldType, x: str, *, binds: bool = False
    ) -> list[str] | None:
        """Tests that together pass `x`. Only a whole field `binds` a size."""
        if binds and x in self.size_fields:
            if kind != model.ScalarType("int"):
                return None
            self.sizes[x] = x
        if len(kind.walk()) > _MOST_INLINE_PARTS or self._is_replaced(kind):
            return None
        match kind:
            case model.ScalarType("None"):
                return [f"{x} is None"]
            case model.ScalarType(name):
                # NaN is left to the runtime, which keeps a single NaN object.
                return [
                    self._is(x, self.speller(name)),
                    *([f"{x} == {x}"] * (name == "float")),
                ]
            case model.LiteralType(members):
                return self._literal(members, x)
            case model.ShapeType():
                return [self._is(x, self.speller("extgen.Shape"))]
            case model.DynamicType():
                return []
            case model.ArrayType(framework=None):
                shape = self._shape(kind.shape, x, binds)
                dtype = None if shape is None else self._dtype(kind.dtype, x)
                if shape is None or dtype is None:
                    return None
                return [self._is(x, self.speller.support("_ndarray")), dtype, *shape]
            case model.ClassType(shape=None, spec=None):
                return self._instance(kind, x)
            case model.UnionType(members) if _takes_sequences_twice(members):
                return None
            case model.UnionType(members):
                ordered = sorted(members, key=lambda each: each != model.NONE)
                options = [
                    _all(found) for each in ordered if (found := self.terms(each, x))
                ]
                is_whole = len(options) == len(members) or self.is_ordered
                return [f"({' or '.join(options)})"] if options and is_whole else None
            case model.TupleType() | model.SequenceType():
                return self._tuple(kind, x)
        return None

    def _is_replaced(self, kind: FieldType) -> bool:
        """Whether a base's argument tells checkers that the test could never pass."""
        own = getattr(kind, "cls", model.library("numpy.typing.NDArray"))
        return kind.hint is not None and kind.hint[0] not in (
            own,
            *self.type_parameters,
        )

    def _is(self, x: str, cls: str) -> str:
        return f"{self.speller('type')}({x}) is {cls}"

    def _literal(
        self, members: tuple[tuple[str, str | model.Symbol], ...], x: str
    ) -> list[str] | None:
        sort = members[0][0]
        if sort not in ("str", "bytes", "int") or any(
            each != sort for each, _ in members
        ):
            return None
        return [
            self._is(x, self.speller(sort)),
            f"{x} in {tuple_of(str(m) for _, m in members)}",
        ]

    def _instance(self, kind: model.ClassType, x: str) -> list[str] | None:
        known = kind.kind in ("enum", "record") and kind.cls.home is not None
        if not known or self.speller.spell(kind.cls).deferred:
            return None
        terms = [self._is(x, self.speller.value(kind.cls))]
        if self.batchable and kind.kind == "record":
            return (
                None
                if self.batch is None
                else [*terms, f"{x}.batch_shape == {self.batch}"]
            )
        return terms

    def _tuple(
        self, kind: model.TupleType | model.SequenceType, x: str
    ) -> list[str] | None:
        # Type checkers cannot narrow a tuple's items, so they must need no narrowing.
        if any(
            annotation(p, "parameter") != annotation(p, "stored") for p in kind.parts
        ):
            return None
        terms = [self._is(x, self.speller("tuple"))]
        if isinstance(kind, model.TupleType):
            terms.append(f"{self.speller('len')}({x}) == {len(kind.items)}")
            for index, item in enumerate(kind.items):
                if (found := self.terms(item, f"{x}[{index}]")) is None:
                    return None
                terms += found
            return terms
        self.depth += 1
        name = "_item" if self.depth == 1 else f"_item{self.depth}"
        found = self.terms(kind.item, name)
        self.depth -= 1
        if not found:
            return None if found is None else terms
        cls = found[0].removeprefix(self._is(name, ""))
        if len(found) == 1 and cls.isidentifier():  # a loop in C is a third quicker
            types = f"{self.speller('map')}({self.speller('type')}, {x})"
            return [*terms, f"[*{types}].count({cls}) == {self.speller('len')}({x})"]
        return [
            *terms,
            f"{self.speller('all')}({' and '.join(found)} for {name} in {x})",
        ]

    def _dtype(self, dtype: model.Dtype | None, x: str) -> str | None:
        family = "generic" if dtype is None else dtype.scalar.name
        if dtype is not None and dtype.detail is not None:
            family = open_family(np.dtype(dtype.detail)) or ""
        if family in ("generic", "void", "flexible"):
            return f"not {x}.dtype.hasobject" if family == "generic" else None
        if dtype is None or family in FAMILIES:
            kinds = kinds_in(family)
            return f'{x}.dtype.kind {"==" if len(kinds) == 1 else "in"} "{kinds}"'
        name = f"_{dtype.scalar.name.rstrip('_').upper()}"
        if dtype.detail is None and name in vars(support):
            return f"{x}.dtype == {self.speller.support(name)}"
        outside = replace(self.speller, shadowed=())
        value = f"{outside('numpy.dtype')}({outside.call(dtype.argument)})"
        return f"{x}.dtype == {self.speller.namer.constant(name, value)}"

    def _shape(
        self, shape: model.Dimensions | None, x: str, binds: bool
    ) -> list[str] | None:
        if self.batchable and (shape is None or shape == (...,)):
            if self.batch is None:
                return None
            return [f"{x}.shape[: {self.speller('len')}({self.batch})] == {self.batch}"]
        if shape is None:
            return []
        if self.batchable and any(map(is_variadic, shape)):
            return None
        used = {name for d in shape for name in names_in(d)}
        unbound = (used & self.shared) - self.sizes.keys()
        if not binds and (unbound or (self.batchable and self.batch is None)):
            return None
        if shape in self.shapes:
            return [f"{x}.shape == {self.shapes[shape]}.shape"]
        gap = next((i for i, d in enumerate(shape) if is_variadic(d)), None)
        terms = (
            self._fixed_rank(shape, x)
            if gap is None and not self.batchable
            else self._any_rank(shape, gap, x)
        )
        is_constant = not self.batchable and all(isinstance(d, int) for d in shape)
        if (
            binds
            and not is_constant
            and all(isinstance(d, int) or d in self.shared for d in shape)
        ):
            self.shapes[shape] = x
        return terms

    def _fixed_rank(self, shape: model.Dimensions, x: str) -> list[str]:
        known = [self._size(d) for d in shape]
        if shape and None not in known:
            return [*self._signs(shape), f"{x}.shape == {tuple_of(map(str, known))}"]
        sizes = [
            f"{x}.shape[{i}]" if i else f"{self.speller('len')}({x})"
            for i in range(len(shape))
        ]
        return [f"{x}.ndim == {len(shape)}", *self._compared(shape, sizes)]

    def _any_rank(self, shape: model.Dimensions, gap: int | None, x: str) -> list[str]:
        """With a `...` or "*name" at `gap`, or else with batch dimensions in front."""
        before, after = (0, len(shape)) if gap is None else (gap, len(shape) - gap - 1)
        middle = f"{x}.shape[{before or ''}:{-after or ''}]".removesuffix("[:]")
        sizes = [f"{x}.shape[{i}]" for i in (*range(before), *range(-after, 0))]
        terms = [f"{x}.ndim >= {len(sizes)}"] if sizes else []
        if gap is not None:
            sizes.insert(gap, middle)
        elif self.batch is None:
            self.batch = middle
        else:
            terms.append(f"{middle} == {self.batch}")
        return terms + self._compared(shape, sizes)

    def _compared(self, shape: model.Dimensions, sizes: list[str]) -> list[str]:
        terms = []
        for declared, size in zip(shape, sizes, strict=True):
            if (known := self._size(declared)) is not None:
                terms += [*self._signs((declared,)), f"{size} == {known}"]
            elif is_expression(declared):
                self.postponed.append((size, str(declared)))
            elif isinstance(declared, str) and declared in self.shared:
                self.sizes[declared] = size
        return terms
