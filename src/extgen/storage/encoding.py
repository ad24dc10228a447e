"""Describes a value as a tree of JSON, apart from its arrays."""

import base64
import enum
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from extgen.backends import random_keys
from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.convert.leaf_values import without_tensors
from extgen.convert.packing import Packed, buffer_views
from extgen.introspect.kinds import isnamedtuple
from extgen.runtime.interface import (
    BY_TAG,
    LEAF,
    PER_SAMPLE,
    FieldName,
    FrozenMapping,
    Refusal,
    Shape,
    Structure,
    children_of,
    children_with_leaves,
    class_of,
    describe,
    is_array,
    is_node,
    nested_tuples,
    of_node,
    of_tuple,
    shell_of,
    show,
    split,
    split_node,
    split_tree,
    static_value,
    tag_of,
    with_children,
    with_one_nan,
    wrong_type,
)
from extgen.storage import foreign_nodes
from extgen.storage.array_bytes import pieces_of
from extgen.storage.class_matching import require_loadable
from extgen.storage.dtype_names import encode_dtype
from extgen.storage.named_tuples import are_field_names, saved_name
from extgen.storage.standard_values import encode_standard
from extgen.storage.stored import StoredEnum, StoredOpaque, origin_of
from extgen.storage.strict_json import SURROGATE, write_json
from extgen.storage.tensor_names import key_steps

MOST_LEVELS = 128
"""How deeply values may nest, so that no file can exhaust the reader's stack."""
_USE_PLAIN_VALUES = (
    "mark its field Transient to leave it out, use plain values, tuples, enums or "
    "records, or give its class to extgen.register_composite"
)
_COMMON = (type(None), bool, int, float, str)
RECORD_NAMES = {list: "<list>", dict: "<dict>", OrderedDict: "<OrderedDict>"}
"""Inside a record, each of these is written as a record with the one field `items`."""
_PLAIN_TAGS = {tuple: "tuple", FrozenMapping: "mapping"}
_OUTER_TAGS = {list: "list", dict: "dict", OrderedDict: "dict", defaultdict: "dict"}
FACTORIES = {each.__name__: each for each in (bool, dict, float, int, list, set, str)}
"""Those of a `defaultdict` that a file can name."""

Steps = tuple[str, ...]


class Encoder:
    """One pass over a value. `path` is for errors; `steps` make a tensor's name."""

    format = 1
    """The oldest format that has every tag written so far."""
    _in_record = False
    _in_foreign_node = False

    def array(self, leaf: Any, steps: Steps) -> Any:
        """The tree for one leaf. Raises a `Refusal` that says why it has none."""
        raise NotImplementedError

    def words(self, keys: Any) -> Any:
        """The leaf that holds the words of these typed PRNG keys."""
        return random_keys.key_words(keys)

    def unpacked(self, layout: Any, leaves: list[Any]) -> list[Any]:
        """The leaves of the record inside a packed one."""
        return buffer_views(Packed.unflatten(layout, leaves))

    def is_array(self, leaf: Any) -> bool:
        """Whether a leaf that nothing declares is an array, and not a static value."""
        return is_array(leaf)

    def value(self, value: Any, path: str) -> Any:
        """The tree for a whole value."""
        leaves: list[Any] = []
        try:
            structure = split_tree(value, leaves)
        except RecursionError:
            raise _too_deep(path) from None
        return self.part(leaves, structure, path, ())

    def part(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        """The tree for a flattened value or a part of one."""
        if len(steps) > MOST_LEVELS:
            raise _too_deep(path)
        tag = tag_of(structure)
        if self._is_tensor(structure, leaves):
            return _explained(path, self._tensor, leaves[0], steps)
        if tag in ("leaf", "static"):
            value = leaves[0] if leaves else static_value(structure)
            if leaves and self._in_foreign_node:
                value = foreign_nodes.opaque(value) or value
            return self.static(value, path, len(steps))
        if tag != "node":
            return self._container(leaves, structure, path, steps)
        if class_of(structure) is AnonymousRecord:
            origin = origin_of(AnonymousRecord, shell_of(structure))
            if origin is not None and origin.kind in ("keys", "node"):
                return self._stand_in(leaves, structure, origin, path, steps)
        was_inside, self._in_record = self._in_record, True
        was_foreign, self._in_foreign_node = self._in_foreign_node, False
        if not was_inside:
            leaves = without_tensors(leaves, structure, path)
        tree = self._node(leaves, class_of(structure), shell_of(structure), path, steps)
        self._in_record, self._in_foreign_node = was_inside, was_foreign
        return tree

    def _tensor(self, leaf: Any, steps: Steps) -> Any:
        if not random_keys.is_key_dtype(getattr(leaf, "dtype", None)):
            return self.array(leaf, steps)
        implementation = random_keys.implementation_of(leaf.dtype)
        return self._newer("keys", implementation, self.array(self.words(leaf), steps))

    def _newer(self, *tree: Any) -> list[Any]:
        self.format = 2
        return list(tree)

    def _is_tensor(self, structure: Structure, leaves: list[Any]) -> bool:
        if tag_of(structure) != "leaf":
            return False
        return structure == LEAF or self.is_array(leaves[0])

    def _container(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        cls = class_of(structure)
        if cls not in _PLAIN_TAGS and cls not in (
            RECORD_NAMES if self._in_record else _OUTER_TAGS
        ):
            return self._newer(*self._newer_container(leaves, structure, path, steps))
        if cls in (tuple, list):
            indexes = range(len(children_of(structure)))
            tree = ["tuple", self._children(leaves, structure, indexes, path, steps)]
        else:
            keys = shell_of(structure).order
            items = self._children(leaves, structure, keys, path, steps)
            tree = ["mapping", self._pairs(keys, items, path, len(steps))]
        if cls in _PLAIN_TAGS:
            return tree
        if self._in_record:
            return ["record", RECORD_NAMES[cls], [], [["items", tree]]]
        return [_OUTER_TAGS[cls], tree[1]]

    def _newer_container(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> list[Any]:
        tag, cls, shell = tag_of(structure), class_of(structure), shell_of(structure)
        keys = shell.order if tag == "dict" else [k for k, _ in children_of(structure)]
        if len(set(keys)) < len(keys):
            reason = (
                f"cannot be saved: two children of this {cls.__name__} have one key"
            )
            raise wrong_type(path, reason, joint=" ")
        factory = shell.factory if cls is defaultdict else None
        is_known = tag == "namedtuple" or cls in (deque, Counter, defaultdict)
        is_known &= factory is None or factory in FACTORIES.values()
        was_foreign = self._in_foreign_node
        self._in_foreign_node |= not is_known
        items = self._children(leaves, structure, keys, path, steps)
        self._in_foreign_node = was_foreign
        if tag == "namedtuple":
            return _named_tuple(cls, items, path)
        if cls is deque:
            return ["deque", shell, items]
        pairs = self._pairs(_plain_keys(keys), items, path, len(steps))
        if not is_known:
            static = self.outline(BY_TAG[tag].static_data(shell), path, len(steps) + 1)
            return ["node", saved_name(cls), static, pairs]
        if cls is Counter:
            return ["counter", pairs]
        return ["defaultdict", factory and factory.__name__, pairs]

    def outline(self, data: Any, path: str, depth: int) -> Any:
        """The tree for a foreign node's static data, which is only ever compared."""
        if depth + 2 * foreign_nodes.MOST_LEVELS > MOST_LEVELS:
            raise _too_deep(path)
        inner = depth + 2 * foreign_nodes.MOST_LEVELS
        return foreign_nodes.static_outline(data, lambda x: self.static(x, path, inner))

    def static(self, value: Any, path: str, depth: int) -> Any:
        """The tree for a hashable value that holds no arrays."""
        if depth > MOST_LEVELS:
            raise _too_deep(path)
        kind = type(value)
        if kind is tuple or kind is frozenset:
            pairs = enumerate(value)
            items = [self.static(v, f"{path}[{i}]", depth + 1) for i, v in pairs]
            return [
                kind.__name__,
                items if kind is tuple else sorted(items, key=write_json),
            ]
        if isinstance(value, tuple) and isnamedtuple(kind):
            places = [f"{path}.{name}" for name in kind._fields]
            parts = zip(value, places, strict=True)
            items = [self.static(item, place, depth + 1) for item, place in parts]
            return self._newer(*_named_tuple(kind, items, path))
        if kind is StoredOpaque:
            return self._newer("opaque", value.name)
        if kind is FrozenMapping:
            items = [
                self.static(v, f"{path}[{show(k)}]", depth + 1)
                for k, v in value.items()
            ]
            return ["mapping", self._pairs(list(value), items, path, depth)]
        if is_node(value) and not (flat := split_node(value))[0]:
            return self.part(*flat, path, ("",) * depth)
        if kind not in _COMMON and (
            tree := _explained(path, encode_standard, value, _scalar)
        ):
            return self._newer(*tree)
        return _explained(path, _scalar, value)

    def _node(
        self, leaves: list[Any], cls: Any, static: Any, path: str, steps: Steps
    ) -> Any:
        if cls is Packed:
            leaves = self.unpacked(static, leaves)
            return ["packed", self._node(leaves, static[0], static[1], path, steps)]
        origin = origin_of(cls, static)
        structure = of_node(cls, static, len(leaves))
        is_anonymous = issubclass(cls, AnonymousRecord)
        if origin is not None and origin.kind == "composite":
            if is_anonymous:
                static = _explained(
                    path, _composite_static, cls.unflatten(static, leaves), len(leaves)
                )
            arrays = of_tuple([LEAF] * len(leaves))
            own_static = self.static(
                static, f"the static part of {path}", len(steps) + 1
            )
            return [
                "composite",
                origin.name,
                own_static,
                self.part(leaves, arrays, path, steps)[1],
            ]
        names = list(static[1].order) if is_anonymous else []
        for name, part in () if is_anonymous else children_of(structure):
            kind = cls._schema_.fields[name]
            if not kind.is_transient:
                names.append(str(name))
                if kind.form is None:  # it has a union
                    candidates = cls._schema_.candidates[name]
                    require_loadable(candidates, part, f"{path}.{name}")
        if any(tag_of(part) == PER_SAMPLE for _, part in children_of(structure)):
            leaves, structure = _cells_as_trees(leaves, structure, path)
        items = self._children(leaves, structure, names, path, steps)
        fields = [list(pair) for pair in zip(names, items, strict=True)]
        if origin is None:
            return ["record", None, [], fields]
        return ["record", origin.name, list(origin.bases), fields]

    def _stand_in(
        self,
        leaves: list[Any],
        structure: Structure,
        origin: Origin,
        path: str,
        steps: Steps,
    ) -> Any:
        """The tree that an anonymous record for keys or a foreign node came from."""
        trees = {
            name: self.part(own, part, f"{path}.{name}", steps)
            for name, part, own in children_with_leaves(structure, leaves)
        }
        match origin.kind, trees:
            case "keys", {"words": ["array", *_] as words}:
                return self._newer("keys", origin.name, words)
            case "node", {"static": static, "children": ["mapping", pairs]}:
                return self._newer("node", origin.name, static, pairs)
        reason = f"cannot be saved: it no longer has the fields of a {origin.name}"
        raise wrong_type(path, reason, joint=" ")

    def _children(
        self,
        leaves: list[Any],
        structure: Structure,
        order: Sequence[Any],
        path: str,
        steps: Steps,
    ) -> list[Any]:
        """The tree of each child, in this order rather than that of the leaves."""
        parts = children_with_leaves(structure, leaves)
        children = {key: (own, child) for key, child, own in parts}
        only_arrays = all(self._is_tensor(c, own) for own, c in children.values())
        names = key_steps(_plain_keys(order), holds_only_arrays=only_arrays)
        items = []
        for key, name in zip(order, names, strict=True):
            is_field = tag_of(structure) == "node" or type(key) is FieldName
            step = f".{key}" if is_field else f"[{show(key)}]"
            items.append(self.part(*children[key], path + step, (*steps, name)))
        return items

    def _pairs(
        self, keys: Sequence[Any], items: list[Any], path: str, depth: int
    ) -> Any:
        if len({with_one_nan(key) for key in keys}) < len(keys):
            raise wrong_type(
                path, "cannot be saved: two of its keys are NaN", joint=" "
            )
        return [
            [self.static(key, f"a key of {path}", depth + 1), item]
            for key, item in zip(keys, items, strict=True)
        ]


def _cells_as_trees(
    leaves: list[Any], structure: Structure, path: str
) -> tuple[list[Any], Structure]:
    """A record in which each `PerSample` field is tuples, nested by the batch shape."""
    record = class_of(structure).unflatten(shell_of(structure), leaves)
    values = record._values_()
    opened: list[Any] = []
    parts = {}
    for name, part, own in children_with_leaves(structure, leaves):
        opened += own
        if tag_of(part) == PER_SAMPLE:
            place = f"{path}.{name}"
            nested = nested_tuples(values[name], record.batch_shape, place)
            part = split(nested, "tree", opened, place)
        parts[name] = part
    return opened, with_children(structure, parts)


def _plain_keys(keys: Sequence[Any]) -> list[Any]:
    return [str(key) if type(key) is FieldName else key for key in keys]


def _named_tuple(cls: Any, items: list[Any], path: str) -> list[Any]:
    if not are_field_names(list(cls._fields)):
        reason = f"cannot be saved: {cls._fields} are not the fields of a named tuple"
        raise wrong_type(path, reason, "make it a dict", " ")
    pairs = [list(pair) for pair in zip(cls._fields, items, strict=True)]
    return ["namedtuple", saved_name(cls), pairs]


def _composite_static(record: AnonymousRecord, count: int) -> Any:
    """The static part of an unknown composite, which `replace` may have reshaped."""
    if type(record.leaves) is not tuple or len(record.leaves) != count:
        raise Refusal("a composite's `leaves` must be a tuple of all its arrays")
    return record.static


def _too_deep(path: str) -> ValueError:
    return ValueError(
        f"{path[:60]}... cannot be saved: it contains itself, or is nested more "
        f"than {MOST_LEVELS} levels deep"
    )


def _explained(path: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Refusal as refusal:
        reason = f"cannot be saved: {refusal.reason}"
        raise wrong_type(path, reason, refusal.fix, " ") from refusal.__cause__


def _scalar(value: Any) -> Any:
    """The tree for a static value that has no parts. A subclass would lose its class."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is str:  # JSON would join two lone surrogates into one character
        return (
            ["str", _base64(value.encode("utf-8", "surrogatepass"))]
            if SURROGATE.search(value)
            else value
        )
    if kind is int:  # many parsers read every number as a double
        return value if abs(value) < 2**53 else ["int", hex(value)]
    if kind is float:
        return ["float", repr(value)]
    if kind is complex:
        return ["complex", repr(value.real), repr(value.imag)]
    if kind is bytes:
        return ["bytes", _base64(value)]
    if kind is Shape:
        return ["shape", ["..." if size is ... else size for size in value]]
    if isinstance(value, enum.Enum | StoredEnum):
        stored = StoredEnum.of(value) if isinstance(value, enum.Enum) else value
        return ["enum", stored.enum_name, stored.member]
    if isinstance(value, np.dtype):
        return ["dtype", encode_dtype(value)]
    if isinstance(value, np.generic) and not value.dtype.hasobject:
        array = np.asarray(value)
        return [
            "scalar",
            encode_dtype(array.dtype),
            _base64(b"".join(pieces_of(array))),
        ]
    if is_array(value) or is_node(value):
        raise Refusal(f"a static value cannot hold arrays, got {describe(value)}")
    raise Refusal(f"a file has no way to hold {describe(value)}", _USE_PLAIN_VALUES)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
