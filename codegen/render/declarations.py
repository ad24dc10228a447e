"""A field's type as the runtime checks it: an entry of the generated field table."""

from collections.abc import Iterable
from typing import assert_never

from extgen.codegen import model
from extgen.codegen.model import FieldType
from extgen.codegen.render.naming import Speller
from extgen.codegen.resolve.expressions import quote

_CLASS_TYPES = {"enum": "OfClass", "options": "OfClass", "unseen": "Unseen"}


def declaration(kind: FieldType, speller: Speller) -> str:
    """The call that makes the run-time type."""

    def call(name: str, arguments: Iterable[str] = ()) -> str:
        return f"{speller.rt}.{name}({', '.join(arguments)})"

    inner = [declaration(part, speller) for part in model.parts(kind)]
    match kind:
        case model.ScalarType(name):
            return call("Scalar", ["None" if name == "None" else speller(name)])
        case model.LiteralType(members):
            return call("Literal", [speller.code((member,)) for _, member in members])
        case model.ShapeType():
            return call("ShapeValue")
        case model.DtypeType():
            return call("DtypeValue")
        case model.StaticType():
            return call("Hashable")
        case model.DynamicType():
            return call("Dynamic")
        case model.ArrayType(dtype, shape, framework):
            arguments = [] if dtype is None else [dtype_value(dtype, speller)]
            if shape is not None:
                arguments.append(
                    ("" if arguments else "shape=") + _shape(shape, speller)
                )
            return call(
                "Array", arguments + ([f'framework="{framework}"'] if framework else [])
            )
        case model.ClassType(cls, sort):
            arguments = [
                ("" if speller.spell(cls).ready else "lambda: ") + speller.value(cls)
            ]
            if kind.shape is not None:
                arguments.append(_shape(kind.shape, speller))
            if kind.spec is not None:
                arguments.append(f"spec=lambda: {speller.code(kind.spec)}")
            return call(_CLASS_TYPES.get(sort, "Nested"), arguments)
        case model.UnionType():
            return call("Union", inner)
        case model.TupleType():
            return call("Tuple", inner)
        case model.SequenceType():
            return call("Sequence", inner)
        case model.MappingType():
            return call("Mapping", inner)
    assert_never(kind)


def dtype_value(dtype: model.Dtype, speller: Speller) -> str:
    """Something that `np.dtype` takes."""
    return speller.value(dtype.scalar) if dtype.detail is None else quote(dtype.detail)


def _shape(dimensions: model.Dimensions, speller: Speller) -> str:
    spelled = [
        "..." if d is ... else quote(d) if isinstance(d, str) else str(d)
        for d in dimensions
    ]
    return f"{speller('extgen.Shape')}({', '.join(spelled)})"


def tuple_of(items: Iterable[str]) -> str:
    """A tuple display."""
    listed = list(items)
    return f"({', '.join(listed)}{',' if len(listed) == 1 else ''})"
