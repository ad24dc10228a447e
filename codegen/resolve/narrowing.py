"""Whether a child class may give an inherited field this type."""

from dataclasses import replace

from extgen.codegen import model
from extgen.codegen.model import FieldType, Symbol
from extgen.codegen.resolve.metadata import dtype_covers

_ANYTHING = (
    "typing.Any",
    "builtins.object",
    "typing.Hashable",
    "collections.abc.Hashable",
)


def narrows(child: FieldType, parent: FieldType) -> bool:
    """Whether every value of the child's type is one of the parent's, shapes aside."""
    match child, parent:
        case model.PerSampleType(), _:
            return isinstance(parent, model.PerSampleType)
        case _, model.DynamicType():
            return True
        case model.UnionType(members), _:
            return all(narrows(member, parent) for member in members)
        case model.LiteralType(members), _ if len(members) > 1:
            return all(narrows(model.LiteralType((each,)), parent) for each in members)
        case _, model.UnionType(members):
            return any(narrows(child, member) for member in members)
        case model.LiteralType((member,)), model.LiteralType(members):
            return member in members
        case model.LiteralType(((kind, _),)), model.ScalarType():
            return kind == parent.kind
        case model.LiteralType(((_, Symbol() as member),)), model.ClassType(cls):
            return cls.member(member.name.rpartition(".")[2]) == member
        case model.ArrayType(), model.ArrayType():
            return (parent.is_array_t or child.framework == parent.framework) and (
                parent.dtype is None
                or (child.dtype is not None and dtype_covers(parent.dtype, child.dtype))
            )
        case model.ClassType(), model.ClassType():
            any_record = parent.cls == model.RECORD and child.kind == "record"
            return any_record or parent.cls in (child.cls, *child.ancestors)
        case model.SequenceType() | model.TupleType(), model.SequenceType(item):
            return all(narrows(each, item) for each in child.parts)
        case model.TupleType(ours), model.TupleType(theirs):
            return len(ours) == len(theirs) and all(map(narrows, ours, theirs))
        case model.MappingType(), model.MappingType():
            return child.key == parent.key and narrows(child.value, parent.value)
        case _, model.StaticType((Symbol() as wide,)) if wide.dotted in _ANYTHING:
            return child.form == "static"
    return replace(child, hint=None) == replace(parent, hint=None)
