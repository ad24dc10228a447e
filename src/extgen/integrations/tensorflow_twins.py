"""A record's *twin*: a `tf.experimental.ExtensionType` with the same fields.

TensorFlow can write a twin's spec into a SavedModel, and read it without extgen. What an
ExtensionType cannot hold is in the twin as text: a static value as `_STATIC` and JSON,
and any other container or composite as a tuple of `_SHELL` and JSON, then its children.
"""

import functools
import re
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from extgen.backends.ragged_and_sparse import to_type_spec
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_conversion import convert_leaves
from extgen.declarations.candidates import candidates_of
from extgen.declarations.generics import erased
from extgen.integrations.static_json import from_json, saved_name, to_json
from extgen.runtime.interface import (
    BY_TAG,
    PER_SAMPLE,
    TREES,
    ArraySpec,
    FrozenMapping,
    NodeSpec,
    Record,
    Snapshot,
    Structure,
    children_of,
    class_of,
    describe,
    dtype_of,
    format_path,
    has_schema,
    map_outermost,
    numbers_among,
    registry,
    schema_of,
    shell_of,
    snapshot_in,
    split_node,
    static_value,
    structure_of,
    tag_of,
    unconverted,
    unflatten_node,
    wrong_type,
)
from extgen.storage.reinterpret import reinterpret

_STATIC = "extgen.static:"
_SHELL = "extgen.shell:"
_MOST_LEVELS = 6  # an ExtensionType's annotation cannot refer to itself
_record_classes: dict[type, type[Record]] = {}


def twin_of(record_or_spec: Any) -> Any:
    """`to_extension_type`."""
    cls = erased(record_or_spec)
    if isinstance(cls, type) and has_schema(cls):
        return _twin_class(cls, tuple(schema_of(cls).fields))
    takes = Record | NodeSpec | ArraySpec | tf.experimental.ExtensionType | tf.TypeSpec
    if not isinstance(record_or_spec, takes) and TREES.of(record_or_spec) is None:
        raise TypeError(
            "to_extension_type takes a record, a spec, a generated class, or containers "
            f"of records and specs; got {describe(record_or_spec)}"
        )
    return _with_twins(record_or_spec)


def record_of(value: Any, cls: type[Record] | None = None) -> Any:
    """`from_extension_type`."""
    if not isinstance(value, tf.experimental.ExtensionType):
        if cls is None and TREES.of(value) is not None:
            return _with_records(value)
        raise TypeError(
            "from_extension_type takes a tf.experimental.ExtensionType or, without "
            f"`cls`, containers of twins; got {describe(value)}"
        )
    if cls is AnonymousRecord:  # at every depth
        return reinterpret(record_of(value), cls)
    target: Any = erased(cls) or _record_classes.get(type(value), AnonymousRecord)
    declared = candidates_of(schema_of(target)) if has_schema(target) else {}
    fields = {
        name: _read(item, name in declared and declared[name].is_tree)
        for name, item in vars(value).items()
        if not name.startswith("_tf_extension_type")
    }
    record = AnonymousRecord._of_(fields, None)
    return record if target is AnonymousRecord else reinterpret(record, target)


def function_of_twins(fn: Callable[..., Any], input_signature: Sequence[Any]) -> Any:
    """`function`."""
    if not isinstance(input_signature, list | tuple):
        # Without one, TensorFlow would trace for the records, and then fail to save.
        raise TypeError(
            "input_signature is a list with a spec for each argument, as in "
            f"[extgen.spec_of(example)]; got {describe(input_signature)}"
        )

    @functools.wraps(fn)
    def with_twins(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _with_records((args, kwargs))
        return _with_twins(fn(*args, **kwargs))

    return tf.function(with_twins, input_signature=_with_twins(input_signature))


@unconverted
def _with_twins(tree: Any) -> Any:
    return map_outermost(_twin_if_ours, tree, "value")


@unconverted
def _with_records(tree: Any) -> Any:
    def record_if_twin(item: Any, _: str) -> Any:
        return record_of(item) if type(item) in _record_classes else item

    return map_outermost(record_if_twin, tree, "value")


def _twin_if_ours(item: Any, place: str) -> Any:
    if isinstance(item, ArraySpec):
        return _tensor_spec(item, place)
    if isinstance(item, NodeSpec):
        structure, place = structure_of(item), f"{item.value_type.__name__}.Spec"
        leaves = [_tensor_spec(each, place) for each in item.component_specs]
        return _Writer(iter(leaves), specs=True).part(structure, place, 0)
    if not isinstance(item, Record):
        return item
    leaves, structure = split_node(item)
    place = type(item).__name__
    for position, number in numbers_among(leaves, structure).items():
        leaves[position] = number  # with the dtype that its spec has
    leaves = convert_leaves(leaves, structure, "tensorflow", place)
    # A dataset's `element_spec` is a record of TensorFlow's specs.
    specs = any(isinstance(leaf, tf.TypeSpec) for leaf in leaves)
    return _Writer(iter(leaves), specs=specs).part(structure, place, 0)


def _tensor_spec(spec: ArraySpec, place: str) -> Any:
    try:
        dtype = tf.string if spec.dtype.kind in "US" else tf.as_dtype(spec.dtype)
    except (TypeError, AttributeError):
        raise wrong_type(place, f"TensorFlow has no {spec.dtype}") from None
    return tf.TensorSpec(spec.shape, dtype)


class _Writer:
    """Makes a twin, or a twin's spec, of a structure and its leaves."""

    def __init__(self, leaves: Iterator[Any], *, specs: bool) -> None:
        self._leaves, self._specs = leaves, specs

    def part(self, structure: Structure, place: str, level: int) -> Any:
        tag, cls, shell = tag_of(structure), class_of(structure), shell_of(structure)
        if tag == "leaf":
            return _tensor(next(self._leaves), place)
        if tag == "static":
            return _static(static_value(structure), place, level)
        if tag == PER_SAMPLE:
            # TensorFlow may move rows, so a twin keeps only a value that all share.
            shared = snapshot_in(structure).shared()
            return _STATIC + to_json(Snapshot(() if shared else None, shared), place)
        is_record = tag == "node" and issubclass(cls, Record)
        if level == _MOST_LEVELS and not (is_record or cls in registry.built_in):
            raise wrong_type(
                place,
                f"a twin's field holds at most {_MOST_LEVELS} levels of containers",
                "make one of the levels a record",
            )
        inner = 0 if is_record else level + 1
        children = {
            step: self.part(child, format_path(place, (step,)), inner)
            for step, child in children_of(structure)
        }
        items = list(children.values())
        if is_record:
            twin = _twin_class(cls, tuple(map(str, children)))
            return (twin.Spec if self._specs else twin)(*items)
        if tag == "node" and cls in registry.built_in:
            if self._specs:
                return to_type_spec(shell, items)
            return unflatten_node(cls, shell, items)
        if cls is tuple:
            return tuple(items)
        if cls is FrozenMapping or cls is dict:
            return {_key(key, place): children[key] for key in shell.order}
        return (_SHELL + to_json((tag, cls, shell), place), *items)


def _tensor(leaf: Any, place: str) -> Any:
    if isinstance(leaf, tf.TypeSpec | tf.RaggedTensor | tf.SparseTensor):
        return leaf
    try:
        return tf.convert_to_tensor(leaf)
    except (TypeError, ValueError, NotImplementedError):
        is_array = isinstance(leaf, np.ndarray)
        raise wrong_type(
            place,
            f"TensorFlow has no tensor for {describe(leaf)}",
            "keep it in another record" if is_array else "",
        ) from None


def _static(value: Any, place: str, level: int) -> Any:
    kind = type(value)
    if kind is str:
        return _key(value, place)
    is_number = (kind is int and abs(value) < 2**63) or (
        kind is float and value == value
    )
    if value is None or kind is bool or is_number:
        return value
    if kind is tuple and level < _MOST_LEVELS:
        return tuple([_static(item, place, level + 1) for item in value])
    if kind is FrozenMapping and level < _MOST_LEVELS:
        return {_key(k, place): _static(v, place, level + 1) for k, v in value.items()}
    return _STATIC + to_json(value, place)


def _key(value: Any, place: str) -> str:
    """A SavedModel's mappings have only text for keys."""
    if type(value) is str and not value.startswith((_STATIC, _SHELL)):
        return value
    return _STATIC + to_json(value, place)


def _read(item: Any, in_tree: bool) -> Any:
    """What a record holds for a part of a twin's field."""
    if isinstance(item, tf.experimental.ExtensionType):
        return record_of(item)
    if isinstance(item, str) and item.startswith(_STATIC):
        return from_json(item.removeprefix(_STATIC))
    if isinstance(item, Mapping):
        entries = {_read(key, False): _read(item[key], in_tree) for key in item}
        return entries if in_tree else FrozenMapping(entries)
    if isinstance(item, tf.DType):
        return dtype_of(tf.TensorSpec((), item))
    if isinstance(item, tf.TensorShape):
        return (...,) if item.rank is None else tuple(item.as_list())
    if not isinstance(item, tuple):
        return item
    children = [_read(each, in_tree) for each in item]
    if not (item and isinstance(item[0], str) and item[0].startswith(_SHELL)):
        return tuple(children)
    tag, cls, shell = from_json(item[0].removeprefix(_SHELL))
    if tag == "node":
        return unflatten_node(cls, shell, children[1:])
    return BY_TAG[tag].join(cls, shell, children[1:])


@functools.cache
def _twin_class(cls: Any, names: tuple[str, ...]) -> Any:
    if has_schema(cls):
        name = saved_name(cls).removeprefix("extgen:")
    elif cls is AnonymousRecord:
        name = ".".join(["AnonymousRecord", *names])
    else:
        raise wrong_type(cls.__name__, "it has no twin", "call extgen.unpack first")

    class Spec:
        def cast(self, value: Any, casting_context: Any) -> Any:
            """How `tf.function` fits an argument to its signature."""
            twin, spec = _with_twins(value), typing.cast(Any, self)
            # TensorFlow would put the signature's static values in place of the twin's.
            if not spec.is_compatible_with(twin):
                raise TypeError(f"expected a value that fits {spec!r}, got {value!r}")
            return tf.TypeSpec.cast(spec, twin, casting_context)

    base = tf.experimental.BatchableExtensionType
    members = {
        "__module__": "extgen.tensorflow",
        "__name__": "extgen." + re.sub(r"[^\w.]", "_", name),
        "__annotations__": dict.fromkeys(names, _any_field()),
        "Spec": Spec,
    }
    try:
        twin = type(base)(cls.__name__, (base,), members)
    except ValueError as error:
        raise wrong_type(cls.__name__, f"it has no twin: {error}") from None
    _record_classes[twin] = cls
    return twin


@functools.cache
def _any_field() -> Any:
    """The record checks its fields, so a twin takes all that an ExtensionType can."""
    union: Any = typing.Union
    composites = tf.RaggedTensor, tf.SparseTensor, tf.experimental.ExtensionType
    plain = (None, bool, int, float, str, *composites)
    anything = union[(*plain, tf.Tensor)]
    for _ in range(_MOST_LEVELS):
        containers = tuple[anything, ...], Mapping[str, anything]  # type: ignore[valid-type]
        anything = union[(*plain, *containers, tf.Tensor)]  # last: it converts a tuple
    return anything
