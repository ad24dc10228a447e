"""What the `dataclasses` module sees of a record.

Three libraries go wrong in silence with the plain answer, and have no hook that comes
before it. So they alone are recognised, by the module that asks. For PyTorch, see
`torch_parallel`. The other two see no dataclass, and each has a test that fails once it
no longer does this to a real one:

- `dask.compute` calls the class with its fields, which runs a custom `__init__` twice.
- pydantic passes over the hooks of a class with type arguments, and would set no field.
"""

import sys
from dataclasses import InitVar
from typing import Any

from extgen.convert.anonymous import AnonymousRecord
from extgen.declarations.dataclass_fields import declared_fields, new_field, plain_field
from extgen.integrations.torch_parallel import needs_all_leaves
from extgen.runtime.interface import as_dataclass, has_schema, is_compiling, schema_of

_ORIGINAL = {
    as_dataclass.ORIGINAL: new_field(as_dataclass.ORIGINAL, InitVar, default=None)
}
_ALL_LEAVES = {as_dataclass.ALL_LEAVES: new_field(as_dataclass.ALL_LEAVES)}
_GO_BETWEENS = ("extgen.", "dataclasses.", "torch.utils._pytree.")


def fields_of(record: Any, cls: Any) -> dict[str, Any]:
    """`__dataclass_fields__`, of a record or, if that is None, of its class."""
    reader = caller()
    has_fields = cls is AnonymousRecord or has_schema(cls)
    if reader.startswith(("dask.", "pydantic.")) or not has_fields:
        raise AttributeError("__dataclass_fields__")
    if record is None:
        return declared_fields(schema_of(cls)) if has_schema(cls) else {}
    if needs_all_leaves(reader, record):
        if has_schema(cls):  # only now, so that no other class pays for it
            as_dataclass.take_original(cls)
        return _ALL_LEAVES | _ORIGINAL
    if cls is AnonymousRecord:
        return {name: plain_field(name) for name in record._values_()} | _ORIGINAL
    fields = declared_fields(schema_of(cls))
    takes_original = hasattr(cls.__init__, as_dataclass.TAKES_ORIGINAL)
    return fields | _ORIGINAL if takes_original else fields


def caller() -> str:
    """The module that called extgen, perhaps through one that walks values, and a dot."""
    frame = None if is_compiling() else sys._getframe(1)
    while frame and f"{frame.f_globals.get('__name__')}.".startswith(_GO_BETWEENS):
        frame = frame.f_back
    return f"{frame and frame.f_globals.get('__name__')}."
