"""What a stub means, as frozen values: the resolver's output and the renderer's input.

Imports no other folder of codegen.
"""

from extgen.codegen.model.field_types import (
    NONE,
    ArrayType,
    ClassType,
    Dimensions,
    Dtype,
    DtypeType,
    DynamicType,
    FieldType,
    FrozenSetType,
    LiteralType,
    MappingType,
    PerSampleType,
    ScalarType,
    SequenceType,
    ShapeType,
    StaticType,
    TupleType,
    UnionType,
    WrittenType,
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
    ARRAY_T,
    OWN_PARAMETERS,
    RECORD,
    SUPPORT,
    Expression,
    Symbol,
    library,
    quote,
    tuple_of,
)
