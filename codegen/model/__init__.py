"""What a stub means, as frozen values: the resolver's output and the renderer's input.

Imports no other folder of codegen.
"""

from extgen.codegen.model.field_types import (
    ArrayType,
    ClassType,
    Dimensions,
    Dtype,
    DtypeType,
    DynamicType,
    FieldType,
    LiteralType,
    MappingType,
    ScalarType,
    SequenceType,
    ShapeType,
    StaticType,
    TupleType,
    UnionType,
)
from extgen.codegen.model.stubs import (
    Binding,
    Body,
    Default,
    Field,
    Passage,
    StubClass,
    StubImport,
    StubModule,
)
from extgen.codegen.model.symbols import (
    RECORD,
    SUPPORT,
    Expression,
    Symbol,
    library,
    quote,
    tuple_of,
)

__all__ = [
    "RECORD",
    "SUPPORT",
    "ArrayType",
    "Binding",
    "Body",
    "ClassType",
    "Default",
    "Dimensions",
    "Dtype",
    "DtypeType",
    "DynamicType",
    "Expression",
    "Field",
    "FieldType",
    "LiteralType",
    "MappingType",
    "Passage",
    "ScalarType",
    "SequenceType",
    "ShapeType",
    "StaticType",
    "StubClass",
    "StubImport",
    "StubModule",
    "Symbol",
    "TupleType",
    "UnionType",
    "library",
    "quote",
    "tuple_of",
]
