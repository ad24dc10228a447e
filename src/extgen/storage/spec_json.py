"""Specs as JSON, in the tree that saved files use; see docs/file-format.md."""

from collections.abc import Iterator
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
from extgen.declarations.declared_leaves import Declared, declared_leaves
from extgen.runtime.interface import (
    LEAF,
    UNDECLARED,
    ArraySpec,
    Candidates,
    FormatError,
    LeafType,
    NodeSpec,
    Refusal,
    array_spec,
    assign_spec,
    describe,
    explains_depth,
    field_types,
    first_batch_shape,
    form_of,
    make_spec,
    map_outermost,
    spec_fields,
    spec_from_components,
    spec_of,
    structure_of,
)
from extgen.storage.contents import named
from extgen.storage.decoding import decode_tree, malformed, stored_array
from extgen.storage.dtype_names import decode_dtype, encode_dtype
from extgen.storage.encoding import Encoder, Steps
from extgen.storage.header import FORMAT
from extgen.storage.rebuilding import Rebuilder, root_name
from extgen.storage.stored import StoredArray, StoredNode, StoredPacked
from extgen.storage.strict_json import parse_json, write_json

_FORMAT_KEY = "extgen.spec_format"
_JAX_FORMS = {
    "int64": "int32",
    "uint64": "uint32",
    "float64": "float32",
    "complex128": "complex64",
}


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
        raise TypeError(
            f"spec_to_json takes a spec, got {describe(spec)}; extgen.spec_of gives a value's"
        )
    return write_json({_FORMAT_KEY: encoder.format, "spec": tree})


def spec_from_json(text: str | bytes) -> Any:
    """The spec that `spec_to_json` wrote, checked as its constructor would check it.

    Fields go by name, as in `load`. An unknown class gives an anonymous spec and a
    warning, and malformed text a `FormatError`.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"spec_from_json takes JSON text, got {describe(text)}")
    with named("the spec"):
        tree, number = _tree_in(parse_json(text, "its JSON"))
        root = decode_tree(tree, _read_array_spec, number)
        if not isinstance(root, StoredArray | StoredNode | StoredPacked):
            raise FormatError("it describes neither an array nor a record")
    rebuilder = _SpecRebuilder()
    spec = rebuilder.value(root, UNDECLARED, root_name(root))
    rebuilder.warn_of_unknown(stacklevel=2)
    return spec


def _tree_in(document: Any) -> tuple[Any, int]:
    number = document.get(_FORMAT_KEY) if type(document) is dict else None
    if type(number) is int and number > FORMAT:
        raise FormatError(
            f"it has format {number}, and this extgen reads up to format {FORMAT}; "
            "upgrade extgen"
        )
    if type(number) is not int or number < 1 or "spec" not in document:
        raise FormatError("it is not JSON that spec_to_json wrote")
    return document["spec"], number


def _read_array_spec(node: list[Any], implementation: str | None) -> StoredArray:
    match node:
        case [list() | None as shape, written]:
            if all(n is None or (type(n) is int and n >= 0) for n in shape or ()):
                return stored_array(
                    ArraySpec(shape, decode_dtype(written)), implementation
                )
    raise malformed(["array", *node])


class _SpecEncoder(Encoder):
    def array(self, leaf: Any, steps: Steps) -> Any:
        if not isinstance(leaf.dtype, np.dtype):
            raise Refusal(f"{leaf.dtype} is not a NumPy dtype")
        return ["array", leaf.shape, encode_dtype(leaf.dtype)]

    def words(self, keys: Any) -> Any:
        shape = None if keys.shape is None else (*keys.shape, keys.dtype.itemsize // 4)
        return ArraySpec(shape, np.uint32)

    def is_array(self, leaf: Any) -> bool:
        return isinstance(leaf, ArraySpec)

    def unpacked(self, layout: Any, leaves: list[Any]) -> list[Any]:
        return [array_spec(leaf) for leaf in layout[2]]


def _as_declared(field: Any, declared: Iterator[Declared]) -> Any:
    """A spec's field with the declared 64-bit dtypes, in place of JAX's 32-bit forms."""

    def widened(shape: Any, dtype: Any) -> LeafType:
        wide = next(declared).widened(dtype)
        return shape, wide if _JAX_FORMS.get(str(wide)) == str(dtype) else dtype

    def item_as_declared(item: Any, _: str) -> Any:
        if isinstance(item, NodeSpec):
            leaves = tuple([widened(*leaf) for leaf in item._leaves_])
            return make_spec(item._type_, item._static_, leaves)
        is_array = isinstance(item, ArraySpec)
        return array_spec(widened(item.shape, item.dtype)) if is_array else item

    return map_outermost(item_as_declared, field, "")


def _spec_of_default(cls: Any, name: str, batch_shape: tuple[Any, ...]) -> Any:
    default, form = cls._schema_.defaults[name], cls._schema_.fields[name].form
    holder = AnonymousRecord._of_(
        {name: default}, None, {name: form or form_of(default)}
    )
    spec, kind = spec_of(holder), cls._schema_.fields[name]
    if kind.can_repeat() and not kind.batch_shape(default):
        leaves = tuple([(batch_shape + shape, dtype) for shape, dtype in spec._leaves_])
        spec = make_spec(spec._type_, spec._static_, leaves)
    return spec_fields(spec)[name]


class _SpecRebuilder(Rebuilder):
    transient_fix = "give it a default"
    foreign_node_fix = "pickle such a spec instead"

    def typed_keys(self, words: Any, implementation: str) -> Any:
        shape = None if words.shape is None else words.shape[:-1]
        return ArraySpec(shape, random_keys.key_dtype(implementation))

    def value(self, stored: Any, candidates: Candidates, path: str) -> Any:
        takes_specs = candidates.only(field_types.Nested) or isinstance(
            stored, StoredArray
        )
        if candidates.only(field_types.Hashable) and not takes_specs:
            return self.static(stored, candidates, path)
        return super().value(stored, candidates, path)

    def static(self, stored: Any, candidates: Candidates, path: str) -> Any:
        # A record inside a static value is that record, not its spec.
        plain = Rebuilder()
        plain.unknown = self.unknown
        return plain.value(stored, candidates, path)

    def record(self, cls: Any, values: dict[str, Any]) -> Any:
        schema = cls._schema_
        given = [(schema.fields[name], value) for name, value in values.items()]
        batch_shape = first_batch_shape(given) if cls._batchable_ else None
        for name in schema.fields.keys() - values.keys():
            values[name] = _spec_of_default(cls, name, batch_shape or ())
        leaves: list[ArraySpec] = []
        to_check = []
        for name in schema.fields:
            part = split_spec_field(values[name], leaves)
            declared = declared_leaves(part, schema.candidates[name])
            to_check.append(_as_declared(values[name], declared))
        spec = object.__new__(cls.Spec)
        assign_spec(spec, *to_check)
        return spec_from_components(cls, spec._static_, leaves)

    def anonymous_record(self, fields: dict[str, Any], origin: Origin | None) -> Any:
        return anonymous_spec(fields, origin)

    def composite(self, cls: type, static: Any, leaves: list[Any]) -> Any:
        return spec_from_components(cls, static, leaves)

    def packed(self, record: Any) -> Any:
        return Packed.Spec(record)
