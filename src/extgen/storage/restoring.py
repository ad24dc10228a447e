"""Builds a stored value in the classes and containers of another one, `like`."""

import contextlib
import enum
import numbers
import os
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import numpy as np

from extgen.backends.backend import NUMERIC
from extgen.backends.random_keys import is_random_key
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.cells import in_cell
from extgen.convert.leaf_conversion import to_framework
from extgen.convert.packing import Packed, pack, unpack
from extgen.declarations.candidates import UNDECLARED, Candidates
from extgen.runtime.interface import (
    TREES,
    Context,
    FieldName,
    FieldType,
    FieldTypeError,
    FrozenMapping,
    NodeSpec,
    Record,
    ShapeError,
    category_of,
    describe,
    field_place,
    field_types,
    flatten_node,
    form_of,
    format_path,
    has_elements,
    is_array,
    is_node,
    join,
    leaf_paths,
    same_rows,
    schema_of,
    shape_of,
    show,
    split,
    to_numpy,
    unflatten_node,
    with_one_nan,
    wrong_type,
)
from extgen.storage import class_matching, foreign_nodes
from extgen.storage.decoding import decode_tree
from extgen.storage.encoding import Encoder
from extgen.storage.named_tuples import StandIn, last_name, saved_name
from extgen.storage.placement import (
    SAME_AS_SAVED,
    as_array_for,
    placed,
    stands_for_array,
)
from extgen.storage.rebuilding import Rebuilder, located
from extgen.storage.stored import (
    MAPPINGS,
    SEQUENCES,
    StoredArray,
    StoredEnum,
    StoredNode,
    StoredOpaque,
    holds,
    noun,
    place_of,
)

_TAKE_ANY = "or put `...` there to take what the file has"
_PLAIN_MAPPINGS = (dict, OrderedDict, FrozenMapping)
_NUMBERS = (numbers.Number, np.bool_)
_SORTS = (_NUMBERS, (enum.Enum, StoredEnum), str, os.PathLike, tzinfo, np.dtype)
"""Values of two classes stand for each other only within one of these."""


class Restorer:
    """One pass over a stored value beside `like`. `plain` loads what has no counterpart."""

    def __init__(self, plain: Rebuilder) -> None:
        self.plain = plain
        self._in_record = False

    def value(self, stored: Any, like: Any, candidates: Candidates, path: str) -> Any:
        """The live value for one place."""
        if like is ...:
            return self.plain.value(stored, candidates, path)
        if isinstance(like, NodeSpec):
            like = like.from_components(like.component_specs)
        if isinstance(stored, StoredOpaque):
            if stored != foreign_nodes.opaque(like) and stored is not like:
                raise _mismatch(stored, like, path)
            return like
        is_counterpart = stands_for_array(like)
        if is_counterpart or isinstance(stored, StoredArray) or is_array(stored):
            return self._array(stored, like, candidates, path)
        if is_node(like):
            return self._node(stored, like, candidates, path)
        if like is not None and TREES.of(like):
            return self._items(stored, like, candidates, path)
        is_declared = bool(candidates.types) and not candidates.is_tree
        has_parts = type(stored) in (*MAPPINGS, *SEQUENCES, StoredNode)
        if has_parts or isinstance(stored, StandIn):
            raise _mismatch(stored, like, path)
        if not (is_declared or _are_of_one_sort(stored, like)):
            raise _mismatch(stored, like, path)
        return self.plain.value(stored, candidates, path)

    def _array(self, stored: Any, like: Any, candidates: Candidates, path: str) -> Any:
        if not isinstance(stored, StoredArray):
            array = as_array_for(stored, like)  # a counter is a number until `jit` ran
        elif stored.implementation is None:
            array = stored.value
        else:
            array = self.plain.value(stored, candidates, path)
        if has_elements(array) and (stands_for_array(like) or has_elements(like)):
            return placed(array, like, path, bool(candidates.only(field_types.Array)))
        is_number = type(array) is np.ndarray and category_of(array.dtype) in NUMERIC
        if isinstance(like, _NUMBERS) and is_number and array.shape == ():
            return array
        raise _mismatch(stored, like, path)

    def _items(self, stored: Any, like: Any, candidates: Candidates, path: str) -> Any:
        container: Any = TREES.of(like)
        cls = type(like)
        children, shell = container.split(like)
        steps = container.steps(cls, shell, len(children))
        saved = self._children(stored, like, container.tag, candidates, path)
        if cls in (*SEQUENCES, Counter) and not like and not holds(stored, StoredArray):
            value = self.plain.value(stored, candidates, path)  # a history, still empty
            return value if type(value) is cls else cls(value)
        self._require_same_steps(saved, steps, path)
        if object in candidates.classes():  # all of a `Static` field is static
            inner = [candidates] * len(children)
        elif container.tag == "tuple":
            inner = candidates.of_items(len(children))
        else:
            inner = [candidates.of_entries()[1]] * len(children)
        items = [
            self.value(saved[with_one_nan(key)], child, own, place_of(path, key))
            for key, child, own in zip(steps, children, inner, strict=True)
        ]
        if isinstance(stored, StoredNode) and cls not in _PLAIN_MAPPINGS:
            self._require_same_static(stored, container.static_data(shell), path)
        return container.join(cls, shell, items)

    def _children(
        self, stored: Any, like: Any, tag: str, candidates: Candidates, path: str
    ) -> dict[Any, Any]:
        """The stored children by step, if `like` is a container that may hold them."""
        cls = type(like)
        if isinstance(stored, StandIn) and tag == "namedtuple":
            _require_same_class(saved_name(type(stored)), cls, path)
            return self.plain.tuple_fields(stored, cls, path)
        if isinstance(stored, StoredNode) and stored.origin and stored.kind == "node":
            if cls not in _PLAIN_MAPPINGS:
                _require_same_class(stored.origin.name, cls, path)
            return self.plain.by_key(stored.fields["children"], UNDECLARED, path)
        if type(stored) in MAPPINGS and isinstance(like, Mapping):
            return self.plain.by_key(stored, candidates.of_entries()[0], path)
        is_sequence = isinstance(like, Sequence) and tag != "namedtuple"
        if type(stored) in SEQUENCES and is_sequence:
            return dict(enumerate(stored))
        raise _mismatch(stored, like, path)

    def _require_same_steps(
        self, saved: dict[Any, Any], steps: Sequence[Any], path: str
    ) -> None:
        wanted = {with_one_nan(step): step for step in steps}
        for key, step in wanted.items():
            if key not in saved:
                reason = "`like` has this, but the file does not"
                fix = "remove it from `like`, and add it after loading"
                raise wrong_type(place_of(path, step), reason, fix)
        may_drop = self.plain.ignore_extra and not isinstance(steps, range)
        for key in () if may_drop else saved:
            if key not in wanted:
                reason = f"the file has {show(key)} here, but `like` does not"
                raise wrong_type(path, reason, f"add it to `like`, {_TAKE_ANY}")

    def _require_same_static(self, stored: StoredNode, data: Any, path: str) -> None:
        if self.plain.ignore_extra:
            return
        given = decode_tree(Encoder().outline(data, path, 0))
        if found := foreign_nodes.innermost_difference(stored.fields["static"], given):
            raise wrong_type(
                path,
                f"the saved {last_name(noun(stored))} had {found[0]!r} in its static "
                f"data, but `like` has {found[1]!r}",
                f"{SAME_AS_SAVED}, or pass ignore_extra=True to use `like`'s",
            )

    def _node(self, node: Any, like: Any, candidates: Candidates, path: str) -> Any:
        if isinstance(like, Packed):
            inside: Any = unpack(to_framework(like, "numpy"))
            packed = pack(self._node(node, inside, UNDECLARED, path))
            ([buffer], layout), ([given], _) = packed.flatten(), like.flatten()
            if isinstance(given, np.ndarray):  # whose size a longer text may change
                return packed
            return Packed.unflatten(layout, [placed(buffer, given, path)])
        cls, declared = type(like), candidates.classes()
        if not isinstance(node, StoredNode) or node.kind == "node":
            raise _mismatch(node, like, path)
        if cls is not AnonymousRecord:
            is_rival = self._in_record and class_matching.is_rival(node, cls, declared)
            if is_rival or not class_matching.can_hold(cls, node):
                raise _mismatch(node, like, path)
        was_inside, self._in_record = self._in_record, True
        try:
            if cls is AnonymousRecord:
                return self._anonymous(node, like, path)
            if isinstance(like, Record):
                return self._record(node, like, path)
            static = self.plain.static(node.fields["static"], UNDECLARED, path)
            arrays = tuple(flatten_node(like)[0])
            leaves = self.value(node.fields["leaves"], arrays, UNDECLARED, path)
            with located(cls, path):
                return unflatten_node(cls, static, list(leaves))
        finally:
            self._in_record = was_inside

    def _anonymous(self, node: StoredNode, like: AnonymousRecord, path: str) -> Any:
        given = like._values_()
        self._require_same_steps(node.fields, list(map(FieldName, given)), path)
        fields = {
            name: self.value(node.fields[name], x, UNDECLARED, field_place(path, name))
            for name, x in given.items()
        }
        return AnonymousRecord._of_(fields, like._origin_)

    def _record(self, node: StoredNode, like: Record, path: str) -> Any:
        schema, given = schema_of(like), like._values_()
        loaded = self.plain.by_current_names(node, schema, path, has_like=True)
        for name, stored in loaded.items():
            kind, place = schema.fields[name], field_place(path, name)
            if isinstance(kind, field_types.PerSampleValues):
                value = self.plain.value(stored, UNDECLARED, place)
                shape = schema.batch_shape(given) or ()
                loaded[name] = in_cell(value, shape, place, Context())
            else:
                loaded[name] = self._field(stored, given[name], kind, place)
        values, forms = map(list, schema.take_apart(like))
        for index, (name, kind) in enumerate(schema.fields.items()):
            if name in loaded:
                values[index] = loaded[name]
            elif kind.is_transient and _is_real(given[name], forms[index]):
                continue
            else:
                values[index] = _default(like, name, loaded, field_place(path, name))
            forms[index] = kind.form or form_of(values[index])
        record = schema.build(type(like), values, forms)
        _validate_if_like_is_valid(record, like, path)
        return record

    def _field(self, stored: Any, given: Any, kind: FieldType, path: str) -> Any:
        candidates = Candidates([kind])
        if kind.form != "static":
            value = self.value(stored, given, candidates, path)
            has_arrays = holds(stored, StoredArray) or _counterparts(given)
            return value if has_arrays else kind.convert(value, path, Context())
        if holds(stored, StoredNode | StandIn):
            # A static value is the file's, but `like` may supply the classes in it.
            with contextlib.suppress(FieldTypeError, ValueError):
                value = self.value(stored, given, candidates, path)
                return kind.convert(value, path, Context())
        return kind.convert(self.plain.value(stored, candidates, path), path, Context())


def _is_real(like: Any, form: Any) -> bool:
    """Whether it is more than `...`, or a description of arrays."""
    arrays = [] if form == "static" else _counterparts(like)
    return like is not ... and all(map(has_elements, arrays))


def _default(like: Record, name: str, loaded: dict[str, Any], path: str) -> Any:
    """The default of a field that the file lacks, with its arrays as in `like`."""
    schema, given = schema_of(like), like._values_()[name]
    if name not in schema.defaults:
        reason = "it is Transient, and `like` only describes its value"
        fix = "put a real value in that field of `like`, or give it a default"
        raise wrong_type(path, reason, fix)
    default = schema.default_beside(name, loaded)
    if given is ... or not (_counterparts(default) or _counterparts(given)):
        return default
    ours: list[Any] = []
    theirs: list[Any] = []
    steps = leaf_paths(structure := split(default, "tree", ours))
    if steps != leaf_paths(split(given, "tree", theirs)):
        reason = "the file lacks this field, and its default is unlike `like`'s value"
        raise wrong_type(path, reason, "leave the field at its default in `like`")
    for index, (leaf, other) in enumerate(zip(ours, theirs, strict=True)):
        if is_array(leaf) and not is_random_key(leaf) and stands_for_array(other):
            leaf = to_numpy(leaf)
            shape: Any = shape_of(other) or ()
            ends_alike = shape[max(len(shape) - leaf.ndim, 0) :] == leaf.shape
            if ends_alike and None not in shape:
                leaf = np.broadcast_to(leaf, shape)
            place = format_path(f"the default of {path}", steps[index])
            ours[index] = placed(np.array(leaf), other, place, is_declared=True)
    return join(same_rows(structure), iter(ours))


def _are_of_one_sort(stored: Any, like: Any) -> bool:
    if stored is None or like is None or type(stored) is type(like):
        return True
    return any(isinstance(stored, each) and isinstance(like, each) for each in _SORTS)


def _counterparts(like: Any) -> list[Any]:
    """The arrays in it, and what stands for arrays."""
    leaves: list[Any] = []
    split(like, "tree", leaves)
    return [x for x in leaves if stands_for_array(x) or isinstance(x, NodeSpec)]


def _validate_if_like_is_valid(record: Record, like: Record, path: str) -> None:
    """A `like` that was vmapped, or holds placeholders, sets the class's rules aside."""
    try:
        with located(type(record), path):
            record.validate()
    except Exception as error:
        try:
            like.validate()
        except Exception as its_own:
            if isinstance(error, FieldTypeError | ShapeError | type(its_own)):
                return
        raise


def _require_same_class(name: str, cls: type, path: str) -> None:
    """Optimisers' states often differ in nothing but their class."""
    if name == saved_name(cls) or (found := class_matching.imported(name)) is cls:
        return
    if found is not None or last_name(name) != last_name(saved_name(cls)):
        raise wrong_type(
            path,
            f"the file has a {name}, but `like` has a {saved_name(cls)}",
            f"{SAME_AS_SAVED}; if the class was renamed, keep its old name as an alias",
        )


def _mismatch(stored: Any, like: Any, path: str) -> FieldTypeError:
    reason = f"the file has {noun(stored)}, but `like` has {describe(like)}"
    return wrong_type(path, reason, f"{SAME_AS_SAVED}, {_TAKE_ANY}")
