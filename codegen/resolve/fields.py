"""Reads one field's declaration, and holds it to the rules for names, children and batches."""

import keyword
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import assert_never

from extgen.codegen import model
from extgen.codegen.model import RECORD, Field, FieldType
from extgen.codegen.parse.outline import Declaration
from extgen.codegen.resolve.annotations import read_annotation
from extgen.codegen.resolve.array_types import numpy_dtype
from extgen.codegen.resolve.defaults import check_inherited_default, read_default
from extgen.codegen.resolve.dynamic import has_dynamic
from extgen.codegen.resolve.metadata import dtype_covers
from extgen.codegen.resolve.names import Place
from extgen.codegen.resolve.narrowing import narrows
from extgen.runtime.base.shape import is_expression, is_variadic, names_in

Problems = Iterator[tuple[str, str, str]]
"""The name of each field that breaks a rule, the message and the fix."""

GENERATED_MEMBERS = frozenset({"Spec", "replace", "validate", "flatten", "unflatten"})
SPEC_MEMBERS = frozenset(
    {
        "component_specs",
        "from_components",
        "from_value",
        "is_compatible_with",
        "is_subtype_of",
        "most_specific_common_supertype",
        "to_components",
        "value_type",
    }
)
_RESERVED_BY_OPTION = {
    "batchable": {"batch_shape", "batch", "unbatch"},
    "by_key": {"from_tuple", "get", "items", "keys", "to_tuple", "values"},
}


def name_problem(
    name: str, is_record: bool, options: Mapping[str, object]
) -> tuple[str, str] | None:
    """Why a field cannot have this name, and the fix."""
    if name.startswith("_"):
        message = f"a field's name cannot start with an underscore: `{name}`"
        bare = name.lstrip("_")
        is_free = bare.isidentifier() and not keyword.iskeyword(bare)
        if not is_free or name_problem(bare, is_record, options):
            bare = f"{bare}_" if bare.isidentifier() else f"x{bare}"
        return message, f"name it `{bare}`, or make it a ClassVar"
    reserved = {"self", *(GENERATED_MEMBERS | SPEC_MEMBERS if is_record else ())}
    fix = f"rename the field, for example to `{name}_`"
    if name in reserved:
        return f"`{name}` is a reserved name", fix
    for option, names in _RESERVED_BY_OPTION.items():
        if options[option] and name in names:
            return f"`{name}` is a reserved name in a {option} class", fix
    return None


def read_field(
    statement: Declaration, inherited: Field | None, kw_only: bool, place: Place
) -> Field:
    """The field that a statement declares, or declares again."""
    assert place.owner is not None
    name, doc = statement.name, statement.doc.literal if statement.doc else None
    annotation = statement.meaning.annotation
    kind, old_names, is_transient = read_annotation(annotation, place)
    path = f"{place.owner.symbol.name}.{name}"
    default = None
    if statement.meaning.value:
        default = read_default(statement.meaning.value, kind, path, place)
    if inherited and not narrows(kind, inherited.type):
        raise place.error(
            annotation,
            f"`{name}` is inherited, and `{place.brief(annotation)}` is not a narrower type",
            "change only its default or its Shape, narrow its type, or add a new field",
        )
    before = inherited or Field(name, kind, kind, kw_only)
    if default is None and before.default is not None:
        check_inherited_default(before.default, kind, path, annotation, place)
    return replace(
        before,
        type=kind,
        default=default or before.default,
        doc=doc or before.doc,
        old_names=tuple(dict.fromkeys(old_names + before.old_names)),
        declared_here=True,
        is_transient=is_transient or before.is_transient,
        declarers=(*before.declarers, place.owner.symbol),
    )


def size_problems(fields: Collection[Field], is_record: bool) -> Problems:
    """The sizes that cannot be checked."""
    dimensions = [
        (f, [d for part in f.type.walk() for d in getattr(part, "shape", None) or ()])
        for f in fields
    ]
    fixed = {d for _, own in dimensions for d in own}
    fixed |= {f.name for f, _ in dimensions if any(map(_is_int, f.type.alternatives))}
    used = {n for _, own in dimensions for d in own for n in names_in(d)}
    for each, _ in dimensions:
        is_dynamic = isinstance(each.type, model.DynamicType)
        if each.name in used and is_dynamic and may_be_int(each):
            message = f'`{each.name}` is Dynamic, so it may be traced and cannot give the dimension "{each.name}" its size'
            fix = f"declare `{each.name}: int`, or give the dimension another name"
            yield each.name, message, fix
            return
    for each, own in dimensions:
        for expression in dict.fromkeys(filter(is_expression, own)):
            loose = [name for name in names_in(expression) if name not in fixed]
            if not is_record:
                message = (
                    f'"{expression}" cannot be checked, since options share no sizes'
                )
                yield each.name, message, "write None, or use a record"
            elif loose:
                message = f'"{expression}" cannot be solved, since nothing gives the size of `{loose[0]}`'
                fix = (
                    f'use "{loose[0]}" alone in a Shape, or declare `{loose[0]}: int`; '
                    "for a constant, write its value"
                )
                yield each.name, message, fix


def may_be_int(field: Field) -> bool:
    """Whether `int` is among the alternatives of its annotation, and not inside one."""
    if isinstance(field.type, model.DynamicType):
        return field.type.may_be_int
    return any(map(_is_int, field.type.alternatives))


def _is_int(kind: FieldType) -> bool:
    if isinstance(kind, model.LiteralType):
        return any(sort == "int" for sort, _ in kind.members)
    return kind == model.ScalarType("int")


def option_problems(fields: Collection[Field]) -> Problems:
    """What an options class cannot declare."""
    for each in [field for field in fields if field.declared_here]:
        start = f"the option `{each.name}`"
        if each.is_transient:
            yield each.name, f"{start} cannot be Transient", "remove `Transient`"
        elif has_dynamic(each.type):
            fix = "declare what it holds, or use a record"
            yield each.name, f"{start} cannot be Dynamic", fix
        elif each.default is None and getattr(each.type, "kind", "") != "options":
            fix = "give it one, or write `| None = None`"
            yield each.name, f"{start} has no default", fix


def record_problems(fields: Collection[Field]) -> Problems:
    """What a record cannot hold, be renamed from, or take in this order."""
    users = {each.name: each.name for each in fields}
    defaulted: Field | None = None
    for each in fields:
        name = each.name
        for part in each.type.walk():
            for problem, fix in _part_problems(part, fields):
                yield name, f"`{name}` {problem}", fix
        for old in each.old_names:
            if users.setdefault(old, name) != name or old == name:
                message = f"`{name}` cannot be renamed from `{old}`, which `{users[old]}` uses"
                yield name, message, "remove that name from Renamed(...)"
        if each.kw_only:
            continue
        if each.default is None and defaulted is not None:
            message = f"the required field `{name}` follows `{defaulted.name}`, which has a default"
            fix = "move it up, give it a default, or give the class `kw_only=True`"
            yield name if each.declared_here else defaulted.name, message, fix
        defaulted = defaulted or (each if each.default else None)


def _part_problems(
    part: FieldType, fields: Iterable[Field]
) -> Iterator[tuple[str, str]]:
    if isinstance(part, model.ClassType) and part.kind == "options":
        fix = "declare them as a record"
        yield "holds options, which are mutable, and a record is not", fix
    if not isinstance(part, model.ArrayType):
        return
    if part.encoded and not _fits_png(part):
        yield (
            "is Encoded, but PNG cannot hold such an array",
            'declare uint8 with Shape("h", "w", 3) and 1 to 4 channels, or uint8, '
            'uint16 or bool with Shape("h", "w")',
        )
    if part.indexes is None:
        return
    if part.dtype is None or not dtype_covers(numpy_dtype("integer"), part.dtype):
        yield "has Indexes, but is not an array of ints", "declare an integer dtype"
    elif not any(
        part.indexes in each.type.runtime.dimension_names()
        or (each.name == part.indexes and each.type == model.ScalarType("int"))
        for each in fields
    ):
        fix = "name a dimension of one of its arrays, or an `int` field"
        yield f"indexes {part.indexes!r}, which the class does not have", fix


def _fits_png(array: model.ArrayType) -> bool:
    if array.rank == 3 and array.shape and array.shape[2] in (1, 2, 3, 4):
        return array.dtype == numpy_dtype("uint8")
    gray = [numpy_dtype(name) for name in ("uint8", "uint16", "bool_")]
    return array.rank == 2 and array.dtype in gray


def batch_problems(
    fields: Collection[Field], cls: str, is_batchable: bool, are_all_read: bool
) -> Problems:
    """What a class cannot hold because it is batchable, or because it is not."""
    is_fixed = not are_all_read or any(_fixes_batch_shape(f.type) for f in fields)
    for each in fields:
        name = each.name
        if is_batchable and (problem := _batch_problem(each.type, is_fixed)):
            yield name, f"{cls} is batchable, but `{name}` {problem[0]}", problem[1]
        elif not is_batchable and isinstance(each.type, model.PerSampleType):
            fix = "give the class `batchable=True`, or declare the value's own type"
            yield name, f"`{name}` is PerSample, but {cls} is not batchable", fix


def _fixes_batch_shape(kind: FieldType) -> bool:
    """Whether every value of the type tells a batchable class its batch shape."""
    match kind:
        case model.ArrayType():
            return kind.rank is not None
        case model.ClassType():
            return kind.batchable or (kind.may_be_alias and kind.shape is not None)
        case model.TupleType(items):
            return any(map(_fixes_batch_shape, items))
        case model.UnionType(members):
            return all(map(_fixes_batch_shape, members))
        case model.SequenceType() | model.MappingType():  # which may be empty
            return False
        case model.ScalarType() | model.LiteralType() | model.ShapeType():
            return False
        case model.DtypeType() | model.WrittenType():
            return False
    assert_never(kind)


def _batch_problem(kind: FieldType, is_shape_fixed: bool) -> tuple[str, str] | None:
    """Why a batchable class cannot have a field of this type, and the fix."""
    anchor = "add a field that fixes the batch shape: a required array with a Shape"
    no_rank = 'remove the `...` or "*name": batch dimensions need no declaring'
    for part in kind.walk():
        match part:
            case model.DynamicType() if not is_shape_fixed:
                return "is Dynamic, and no field fixes the batch shape", anchor
            case model.PerSampleType() if not is_shape_fixed:
                return "is PerSample, and no field fixes the batch shape", anchor
            case model.ArrayType(shape=None) if not is_shape_fixed:
                fix = 'declare one sample\'s, as in Annotated[..., Shape("d")]'
                return "has no Shape", f"{fix}; or {anchor}"
            case model.ArrayType(rank=None) if not is_shape_fixed:
                return "has no fixed rank", f"{no_rank}; or {anchor}"
            case model.ClassType(shape=shape) if any(map(is_variadic, shape or ())):
                return "has no fixed rank", no_rank
            case model.ClassType(cls, form="node", batchable=False) if cls != RECORD:
                fix = f"give {cls.name} `batchable=True`"
                if part.kind == "composite":
                    fix = f"write Annotated[{cls.name}, Dynamic] if its arrays start with the batch shape, or else hold it outside the batch"
                    fix += "" if is_shape_fixed else f"; either way, {anchor}"
                return f"holds {cls.name}, which is not batchable", fix
            case model.UnionType(members) if _has_rival_ranks(members):
                fix = "give them one rank, or use a field for each"
                return "has alternatives of different ranks", fix
    return None


def _has_rival_ranks(members: Iterable[FieldType]) -> bool:
    """Whether one value could fit two members that would read different batch shapes."""
    seen: dict[object, set[int]] = {}
    for member in members:
        ranks = {
            len(part.shape or ())
            for part in member.walk()
            if isinstance(part, model.ArrayType | model.ClassType)
            and part.form != "static"
        }
        sort = (
            model.SequenceType
            if isinstance(member, model.TupleType)
            else getattr(member, "cls", type(member))
        )
        if ranks and seen.setdefault(sort, ranks) != ranks:
            return True
    return False
