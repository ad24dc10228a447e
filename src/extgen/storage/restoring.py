"""Builds a stored value in the classes and containers of another one, `like`."""

import collections
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from extgen.backends.random_keys import is_random_key
from extgen.convert.anonymous import AnonymousRecord
from extgen.convert.leaf_conversion import to_framework
from extgen.convert.packing import Packed, pack, unpack
from extgen.runtime.interface import (
    TREES,
    UNDECLARED,
    Candidates,
    Context,
    DtypeRule,
    FieldName,
    FieldTypeError,
    Form,
    FrozenMapping,
    NodeSpec,
    Record,
    Refusal,
    ShapeError,
    category_of,
    describe,
    field_types,
    flatten_node,
    form_of,
    format_path,
    frozen_copy,
    has_elements,
    is_array,
    is_node,
    join,
    leaf_paths,
    registry,
    shape_of,
    show,
    split,
    split_tree,
    to_array,
    to_numpy,
    unflatten_node,
    with_one_nan,
    wrong_type,
)
from extgen.storage import class_matching, foreign_nodes
from extgen.storage.decoding import decode_tree
from extgen.storage.encoding import Encoder
from extgen.storage.named_tuples import last_name, saved_name
from extgen.storage.placement import SAME_AS_SAVED, dtype_for, placed, stands_for_array
from extgen.storage.rebuilding import Rebuilder, located
from extgen.storage.stored import (
    StoredArray,
    StoredDeque,
    StoredForeign,
    StoredKeys,
    StoredMapping,
    StoredNamedTuple,
    StoredNode,
    StoredOpaque,
    StoredPacked,
    holds_arrays,
    noun,
)

_TAKE_ANY = "or put `...` there to take what the file has"
_PLAIN_MAPPINGS = (dict, collections.OrderedDict, FrozenMapping)
_PLAIN_SEQUENCES = (tuple, list, collections.deque)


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
        if isinstance(stored, StoredArray) or stands_for_array(like):
            return self._array(stored, like, candidates, path)
        if isinstance(stored, StoredOpaque):
            if stored != like and stored != foreign_nodes.opaque(like):
                raise _mismatch(stored, like, path)
            return like
        if _is_plain_data(stored, like, candidates):
            value = self.plain.value(stored, candidates, path)
            if type(value) in _PLAIN_SEQUENCES and type(like) in (tuple, list):
                return type(like)(value)
            return value
        if is_node(like):
            return self._node(stored, like, candidates, path)
        return self._container(stored, like, candidates, path)

    def _array(self, stored: Any, like: Any, candidates: Candidates, path: str) -> Any:
        if isinstance(stored, StoredKeys):
            array = self.plain.keys(stored, candidates, path)
        elif isinstance(stored, StoredArray):
            array = stored.value
        elif isinstance(stored, numbers.Number | np.generic):
            # A counter is a Python number until `jit` has returned it.
            try:
                rule = DtypeRule(dtype_for(like))
                array = to_array(stored, rule)
            except (Refusal, TypeError):
                raise _mismatch(stored, like, path) from None
        else:
            raise _mismatch(stored, like, path)
        if stands_for_array(like) or isinstance(like, np.generic):
            if has_elements(array):
                is_declared = bool(candidates.only(field_types.Array))
                return placed(array, like, path, is_declared=is_declared)
        elif isinstance(like, numbers.Number) and _is_number(array):
            return array
        raise _mismatch(stored, like, path)

    def _container(
        self, stored: Any, like: Any, candidates: Candidates, path: str
    ) -> Any:
        container = None if like is None else TREES.of(like)
        if container is None:
            raise _mismatch(stored, like, path)
        cls, (children, shell) = type(like), container.split(like)
        steps = container.steps(cls, shell, len(children))
        saved = self._children(stored, like, container.tag, candidates, path)
        self._require_same_steps(saved, steps, path)
        if object in candidates.classes():  # all of a `Static` field is static
            inner = [candidates] * len(children)
        elif container.tag == "tuple":
            inner = candidates.of_items(len(children))
        else:
            inner = [candidates.of_entries()[1]] * len(children)
        items = [
            self.value(
                saved[with_one_nan(step)], child, own, format_path(path, (step,))
            )
            for step, child, own in zip(steps, children, inner, strict=True)
        ]
        if isinstance(stored, StoredForeign) and cls not in _PLAIN_MAPPINGS:
            self._require_same_static(stored, container.static_data(shell), path)
        return container.join(cls, shell, items)

    def _children(
        self, stored: Any, like: Any, tag: str, candidates: Candidates, path: str
    ) -> dict[Any, Any]:
        """The stored children by step, if `like` is a container that may hold them."""
        cls = type(like)
        if isinstance(stored, StoredNamedTuple) and tag == "namedtuple":
            _require_same_class(stored.name, cls, path)
            fields = self.plain.tuple_fields(stored, cls, path)
            defaults = getattr(cls, "_field_defaults", {})
            return {
                name: StoredArray(np.array(x)) if is_array(x) else x
                for name, x in defaults.items()
            } | fields
        if isinstance(stored, StoredForeign):
            if cls not in _PLAIN_MAPPINGS:
                _require_same_class(stored.name, cls, path)
            return self.plain.by_key(stored.pairs, UNDECLARED, path)
        if isinstance(stored, StoredMapping) and isinstance(like, Mapping):
            return self.plain.by_key(stored.pairs, candidates.of_entries()[0], path)
        items = stored.items if isinstance(stored, StoredDeque) else stored
        is_sequence = isinstance(like, Sequence) and tag != "namedtuple"
        if type(items) in (tuple, list) and is_sequence:
            return dict(enumerate(items))
        raise _mismatch(stored, like, path)

    def _require_same_steps(
        self, saved: dict[Any, Any], steps: Sequence[Any], path: str
    ) -> None:
        wanted = {with_one_nan(step): step for step in steps}
        for key, step in wanted.items():
            if key not in saved:
                reason = "`like` has this, but the file does not"
                fix = "remove it from `like`, and add it after loading"
                raise wrong_type(format_path(path, (step,)), reason, fix)
        may_drop = self.plain.ignore_extra and not isinstance(steps, range)
        for key in () if may_drop else saved:
            if key not in wanted:
                reason = f"the file has {show(key)} here, but `like` does not"
                raise wrong_type(path, reason, f"add it to `like`, {_TAKE_ANY}")

    def _require_same_static(self, stored: StoredForeign, data: Any, path: str) -> None:
        if self.plain.ignore_extra:
            return
        given = decode_tree(Encoder().outline(data, path, 0))
        if found := foreign_nodes.innermost_difference(stored.static, given):
            raise wrong_type(
                path,
                f"the saved {last_name(stored.name)} had {found[0]!r} in its static "
                f"data, but `like` has {found[1]!r}",
                f"{SAME_AS_SAVED}, or pass ignore_extra=True to use `like`'s",
            )

    def _node(self, stored: Any, like: Any, candidates: Candidates, path: str) -> Any:
        node = stored.record if isinstance(stored, StoredPacked) else stored
        if isinstance(like, Packed):
            inside: Any = unpack(to_framework(like, "numpy"))
            [buffer], layout = pack(
                self._node(node, inside, UNDECLARED, path)
            ).flatten()
            return Packed.unflatten(layout, [_moved(buffer, like, path)])
        cls = type(like)
        if not isinstance(node, StoredNode) or not (
            cls is AnonymousRecord or class_matching.can_hold(cls, node)
        ):
            raise _mismatch(stored, like, path)
        if self._in_record and class_matching.is_rival(node, cls, candidates.classes()):
            raise _mismatch(stored, like, path)
        was_inside, self._in_record = self._in_record, True
        if cls is AnonymousRecord:
            result = self._anonymous(node, like, path)
        elif isinstance(like, Record):
            result = self._record(node, like, path)
        else:
            static = self.plain.static(node.fields["static"], UNDECLARED, path)
            given = tuple(flatten_node(like)[0])
            leaves = self.value(node.fields["leaves"], given, UNDECLARED, path)
            with located(cls, path):
                result = unflatten_node(cls, static, list(leaves))
        self._in_record = was_inside
        return result

    def _anonymous(self, node: StoredNode, like: AnonymousRecord, path: str) -> Any:
        given = like._values_()
        self._require_same_steps(node.fields, list(map(FieldName, given)), path)
        fields = {
            name: self.value(node.fields[name], value, UNDECLARED, f"{path}.{name}")
            for name, value in given.items()
        }
        return AnonymousRecord._of_(fields, like._origin_)

    def _record(self, node: StoredNode, like: Record, path: str) -> Any:
        cls, schema = type(like), like._schema_
        saved = self.plain.by_current_names(node, schema, path, has_like=True)
        loaded = {
            name: self._field(saved[name], like, name, f"{path}.{name}")
            for name in schema.fields
            if name in saved
        }
        leaves: list[Any] = []
        structures = {}
        for name, given in like._values_().items():
            kind, place = schema.fields[name], f"{path}.{name}"
            form = schema.form(like, name)
            if kind.is_transient and not _is_placeholder(given, form):
                value = given
            else:
                is_saved = name in loaded
                value = (
                    loaded[name] if is_saved else _default(like, name, loaded, place)
                )
                form = kind.form or form_of(value)
            if schema.deep_freeze:
                value = frozen_copy(value, form)
            structures[name] = split(value, form, leaves)
        record = cls.unflatten(schema.static(structures), leaves)
        _validate_if_like_is_valid(record, like, path)
        return record

    def _field(self, stored: Any, like: Record, name: str, path: str) -> Any:
        schema, values = like._schema_, like._values_()
        kind, given = schema.fields[name], values[name]
        if isinstance(kind, field_types.PerSampleValues):
            value = self.plain.value(stored, UNDECLARED, path)
            return kind.in_cell(
                value, schema.batch_shape(values) or (), path, Context()
            )
        value = self.value(stored, given, schema.candidates[name], path)
        if not holds_arrays(stored) and not _holds_arrays(given):
            return kind.convert(value, path, Context())
        return value


def _default(like: Record, name: str, loaded: dict[str, Any], path: str) -> Any:
    """The default of a field that the file lacks, with its arrays as in `like`."""
    if name not in like._schema_.defaults:
        reason = "it is Transient, and `like` only describes its value"
        fix = "put a real value in that field of `like`, or give it a default"
        raise wrong_type(path, reason, fix)
    default, given = like._schema_.default_beside(name, loaded), like._values_()[name]
    if given is ...:
        return default
    ours: list[Any] = []
    theirs: list[Any] = []
    structure = split_tree(default, ours)
    if not any(map(is_array, ours)) and not _holds_arrays(given):
        return default
    steps = leaf_paths(structure)
    if steps != leaf_paths(split_tree(given, theirs)):
        reason = "the file lacks this field, and its default is unlike `like`'s value"
        raise wrong_type(path, reason, "leave the field at its default in `like`")
    for index, (leaf, other) in enumerate(zip(ours, theirs, strict=True)):
        is_numbers = is_array(leaf) and not is_random_key(leaf)
        if is_numbers and stands_for_array(other):
            leaf = to_numpy(leaf)
            shape: Any = shape_of(other) or ()
            ends_alike = shape[max(len(shape) - leaf.ndim, 0) :] == leaf.shape
            if ends_alike and None not in shape:
                leaf = np.broadcast_to(leaf, shape)
            place = format_path(f"the default of {path}", steps[index])
            ours[index] = placed(np.array(leaf), other, place, is_declared=True)
    return join(structure, iter(ours))


def _is_plain_data(stored: Any, like: Any, candidates: Candidates) -> bool:
    """Whether `like` has nothing to say here: a list of losses may have any length."""
    is_declared = bool(candidates.types) and not candidates.is_tree
    is_leaf = not is_node(like) and (like is None or TREES.of(like) is None)
    if not (
        is_leaf or is_declared or type(like) in (*_PLAIN_SEQUENCES, collections.Counter)
    ):
        return False
    if holds_arrays(stored) or _holds_arrays(like):
        return False
    return not _lines_up(stored, like)


def _lines_up(stored: Any, like: Any) -> bool:
    """Whether `like` may supply classes or `Transient` values inside plain data."""
    if isinstance(stored, StoredNamedTuple):
        return stored.name == saved_name(type(like))
    if isinstance(stored, StoredNode) and hasattr(like, "_schema_"):
        name = stored.origin and stored.origin.name
        return name == registry.name_of(type(like))
    if isinstance(stored, StoredMapping) and type(like) is FrozenMapping:
        keys = [key for key, _ in stored.pairs]
        return all(type(key) in (str, int) for key in keys) and set(keys) == set(like)
    is_sequence = type(stored) in (tuple, list) and type(like) in _PLAIN_SEQUENCES
    return is_sequence and len(stored) == len(like)


def _holds_arrays(like: Any) -> bool:
    return bool(_counterparts(like))


def _is_placeholder(like: Any, form: Form) -> bool:
    """Whether it is `...`, or only describes some of its arrays."""
    arrays = [] if form == "static" else _counterparts(like)
    return like is ... or not all(map(has_elements, arrays))


def _counterparts(like: Any) -> list[Any]:
    """The arrays in it, and what stands for arrays."""
    leaves: list[Any] = []
    split_tree(like, leaves)
    return [x for x in leaves if stands_for_array(x) or isinstance(x, NodeSpec)]


def _is_number(array: Any) -> bool:
    sorts = ("bool", "int", "uint", "float", "complex")
    return getattr(array, "shape", None) == () and category_of(array.dtype) in sorts


def _moved(buffer: Any, like: Packed[Any], path: str) -> Any:
    """A packed record's buffer, where that of `like` is. Text may change its size."""
    [given], _ = like.flatten()
    return buffer if isinstance(given, np.ndarray) else placed(buffer, given, path)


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
