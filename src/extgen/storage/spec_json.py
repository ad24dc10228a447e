"""Specs as JSON, in the tree that saved files use; see docs/file-format.md."""

from typing import Any

import numpy as np

from extgen.backends import random_keys
from extgen.convert.anonymous import (
    AnonymousRecord,
    Origin,
    anonymous_spec,
    split_spec_field,
)
from extgen.convert.packing import Packed
from extgen.declarations.candidates import UNDECLARED, Candidates, candidates_of
from extgen.declarations.declared_leaves import Declared, declared_leaves
from extgen.runtime.interface import (
    LEAF,
    ArraySpec,
    FormatError,
    NodeSpec,
    Refusal,
    assign_spec,
    describe,
    explains_depth,
    field_types,
    form_of,
    join,
    schema_of,
    spec_fields,
    spec_from_components,
    spec_of,
    structure_of,
)
from extgen.storage.contents import named
from extgen.storage.decoding import decode_tree
from extgen.storage.dtype_names import decode_dtype, encode_dtype
from extgen.storage.encoding import Encoder, Steps
from extgen.storage.header import require_known_format
from extgen.storage.rebuilding import Rebuilder, root_name
from extgen.storage.stored import StoredArray, StoredNode
from extgen.storage.strict_json import parse_json, write_json

_FORMAT_KEY = "extgen.spec_format"
_NARROWED = ("int32 int64", "uint32 uint64", "float32 float64", "complex64 complex128")
"""What JAX holds in place of a declared dtype, and that dtype."""


@explains_depth
def spec_to_json(spec: ArraySpec | NodeSpec[Any]) -> str:
    """The spec of an array, a record or a composite as JSON text."""
    encoder = _SpecEncoder()
    if isinstance(spec, ArraySpec):
        tree = encoder.part([spec], LEAF, "the spec", ())
    elif isinstance(spec, NodeSpec):
        path = f"{spec.value_type.__name__}.Spec"
        tree = encoder.part(spec.component_specs, structure_of(spec), path, ())
    else:
        fix = "extgen.spec_of gives a value's"
        raise TypeError(f"spec_to_json takes a spec, got {describe(spec)}; {fix}")
    return write_json({_FORMAT_KEY: encoder.format, "spec": tree})


def spec_from_json(text: str | bytes) -> Any:
    """The spec that `spec_to_json` wrote, checked as its constructor would check it.

    Fields go by name, as in `load`. An unknown class gives an anonymous spec and a
    warning, and malformed text a `FormatError`.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"spec_from_json takes JSON text, got {describe(text)}")
    with named("the spec"):
        document = parse_json(text, "its JSON")
        number = document.get(_FORMAT_KEY) if type(document) is dict else None
        if type(number) is int:
            require_known_format(number)
        if type(number) is not int or number < 1 or "spec" not in document:
            raise FormatError("it is not JSON that spec_to_json wrote")
        root = decode_tree(document["spec"], _read_array_spec, number)
        if not isinstance(root, StoredArray | StoredNode):
            raise FormatError("it describes neither an array nor a record")
    rebuilder = _SpecRebuilder()
    spec = rebuilder.value(root, UNDECLARED, root_name(root))
    rebuilder.warn_of_unknown(stacklevel=2)
    return spec


def _read_array_spec(node: list[Any]) -> StoredArray | None:
    match node:
        case [list() | None as shape, written]:  # `ArraySpec` checks the sizes
            return StoredArray(ArraySpec(shape, decode_dtype(written)))
    return None


class _SpecEncoder(Encoder):
    def array(self, leaf: Any, steps: Steps) -> Any:
        if not isinstance(leaf.dtype, np.dtype):
            raise Refusal(f"{leaf.dtype} is not a NumPy dtype")
        return ["array", leaf.shape, encode_dtype(leaf.dtype)]

    def words(self, keys: Any) -> Any:
        shape = None if keys.shape is None else (*keys.shape, keys.dtype.itemsize // 4)
        return ArraySpec(shape, np.uint32)


def _as_declared(spec: ArraySpec, declared: Declared) -> ArraySpec:
    """The spec with the declared 64-bit dtype, in place of JAX's 32-bit form."""
    wide = declared.widened(spec.dtype)
    return ArraySpec(spec.shape, wide) if f"{spec.dtype} {wide}" in _NARROWED else spec


def _spec_of_default(cls: Any, name: str, batch_shape: tuple[Any, ...]) -> Any:
    default, kind = schema_of(cls).defaults[name], schema_of(cls).fields[name]
    forms = {"": kind.form or form_of(default)}
    holder = spec_of(AnonymousRecord._of_({"": default}, None, forms))
    leading = batch_shape if kind.can_repeat() and not kind.batch_shape(default) else ()
    specs = [ArraySpec(leading + x.shape, x.dtype) for x in holder.component_specs]
    holder = spec_from_components(AnonymousRecord, holder._static_, specs)
    return spec_fields(holder)[""]


class _SpecRebuilder(Rebuilder):
    transient_fix = "give it a default"
    foreign_node_fix = "pickle such a spec instead"

    def typed_keys(self, words: Any, implementation: str) -> Any:
        shape = None if words.shape is None else words.shape[:-1]
        return ArraySpec(shape, random_keys.key_dtype(implementation))

    def value(self, stored: Any, candidates: Candidates, path: str) -> Any:
        takes_specs = type(stored) is StoredArray or candidates.only(field_types.Nested)
        if candidates.only(field_types.Hashable) and not takes_specs:
            return self.static(stored, candidates, path)
        return super().value(stored, candidates, path)

    def static(self, stored: Any, candidates: Candidates, path: str) -> Any:
        # A record inside a static value is that record, not its spec.
        plain = Rebuilder()
        plain.unknown = self.unknown
        return plain.value(stored, candidates, path)

    def record(self, cls: Any, values: dict[str, Any]) -> Any:
        schema = schema_of(cls)
        given = dict.fromkeys(schema.fields) | values
        batch_shape = schema.batch_shape(given) if cls._batchable_ else None
        for name in schema.fields.keys() - values.keys():
            values[name] = _spec_of_default(cls, name, batch_shape or ())
        leaves: list[ArraySpec] = []
        for name, candidates in candidates_of(schema).items():
            start, structure = len(leaves), split_spec_field(values[name], leaves)
            if own := leaves[start:]:
                wide = map(_as_declared, own, declared_leaves(structure, candidates))
                values[name] = join(structure, wide, spec_from_components)
        spec = object.__new__(cls.Spec)
        assign_spec(spec, *[values[name] for name in schema.fields])
        return spec_from_components(cls, spec._static_, leaves)

    def anonymous_record(self, fields: dict[str, Any], origin: Origin | None) -> Any:
        return anonymous_spec(fields, origin)

    def composite(self, cls: type, static: Any, leaves: list[Any]) -> Any:
        return spec_from_components(cls, static, leaves)

    def packed(self, record: Any) -> Any:
        return Packed.Spec(record)
