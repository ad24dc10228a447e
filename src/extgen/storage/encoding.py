"""Describes a value as a tree of JSON, apart from its arrays."""

import enum
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from extgen.backends import random_keys
from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.convert.cells import nested_tuples
from extgen.convert.leaf_values import without_tensors
from extgen.convert.packing import Packed, buffer_views
from extgen.runtime.interface import (
    BY_TAG,
    LEAF,
    PER_SAMPLE,
    ArraySpec,
    FieldName,
    FrozenMapping,
    Refusal,
    Structure,
    children_of,
    class_of,
    describe,
    is_array,
    is_named_tuple_class,
    is_node,
    leaf_count,
    of_container,
    of_node,
    of_static,
    same_rows,
    schema_of,
    shell_of,
    split_tree,
    static_value,
    tag_of,
    with_one_nan,
    wrong_type,
)
from extgen.static_values import TABLE, to_base64, write_node
from extgen.storage import foreign_nodes
from extgen.storage.array_bytes import pieces_of
from extgen.storage.dtype_names import encode_dtype
from extgen.storage.header import FORMAT_OF_TAG
from extgen.storage.named_tuples import are_field_names, saved_name
from extgen.storage.stored import (
    FACTORIES,
    MAPPINGS,
    SEQUENCES,
    StoredEnum,
    StoredOpaque,
    is_generated,
    origin_of,
    place_of,
)
from extgen.storage.strict_json import write_json
from extgen.storage.tensor_names import key_steps

MOST_LEVELS = 128
"""How deeply values may nest, so that no file can exhaust the reader's stack."""
_PLAIN_TAGS: dict[type, str] = {tuple: "tuple", FrozenMapping: "mapping"}
RECORD_NAMES = {list: "<list>", dict: "<dict>", OrderedDict: "<OrderedDict>"}
"""Inside a record, each of these is written as a record with the one field `items`."""

Steps = tuple[str, ...]
_Parts = dict[Any, tuple[list[Any], Structure]]
"""The leaves and the structure of each child, by its key."""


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

    def value(self, value: Any, path: str) -> Any:
        """The tree for a whole value."""
        try:
            flat = _flattened(value)
        except RecursionError:
            raise _too_deep(path) from None
        return self.part(*flat, path, ())

    def part(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        """The tree for a flattened value or a part of one."""
        if len(steps) > MOST_LEVELS:
            raise _too_deep(path)
        tag = tag_of(structure)
        if _is_tensor(leaves, structure):
            return self._tensor(leaves[0], path, steps)
        if tag in ("leaf", "static"):
            value = leaves[0] if leaves else static_value(structure)
            if leaves and self._in_foreign_node:
                value = foreign_nodes.opaque(value) or value
            return self.static(value, path, len(steps))
        before = self._in_record, self._in_foreign_node
        write = self._node if tag == "node" else self._container
        tree = write(leaves, structure, path, steps)
        self._in_record, self._in_foreign_node = before
        return self._noted(tree)

    def _noted(self, tree: Any) -> Any:
        if type(tree) is list:
            self.format = max(self.format, FORMAT_OF_TAG.get(tree[0], 1))
        return tree

    def _tensor(self, leaf: Any, path: str, steps: Steps) -> Any:
        try:
            if not random_keys.is_key_dtype(getattr(leaf, "dtype", None)):
                return self.array(leaf, steps)
            name = random_keys.implementation_of(leaf.dtype)
            return self._noted(["keys", name, self.array(self.words(leaf), steps)])
        except Refusal as refusal:
            raise _refused(path, refusal.reason, refusal.fix) from refusal.__cause__

    def _container(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        tag, cls, shell = tag_of(structure), class_of(structure), shell_of(structure)
        children = list(_children_with_leaves(structure, leaves))
        parts = {key: (own, child) for key, child, own in children}
        if len(parts) < len(children):
            raise _refused(path, f"two children of this {cls.__name__} have one key")
        if tag in ("mapping", "dict"):  # in its own order, not that of the leaves
            parts = {key: parts[key] for key in shell.order}
        factory = shell.factory if cls is defaultdict else None
        is_known = cls in (*MAPPINGS, *SEQUENCES)
        is_known &= factory is None or factory in FACTORIES.values()
        self._in_foreign_node |= not is_known and tag != "namedtuple"
        items = self._children(parts, path, steps)
        if tag == "namedtuple":
            return _named_tuple(cls, items, path)
        if cls is deque:
            return ["deque", shell, items]
        if cls not in (tuple, list):
            if len(set(map(with_one_nan, keys := _plain_keys(parts)))) < len(parts):
                raise _refused(path, "two of its keys are NaN")
            place, pairs = f"a key of {path}", zip(keys, items, strict=True)
            items = [[self.static(key, place, len(steps) + 1), x] for key, x in pairs]
        if not is_known:
            static = self.outline(BY_TAG[tag].static_data(shell), path, len(steps) + 1)
            return ["node", saved_name(cls), static, items]
        if cls is defaultdict:
            return ["defaultdict", factory and factory.__name__, items]
        if cls in RECORD_NAMES and self._in_record:
            inner = ["tuple" if cls is list else "mapping", items]
            return ["record", RECORD_NAMES[cls], [], [["items", inner]]]
        return [_PLAIN_TAGS.get(cls) or cls.__name__.lower(), items]

    def outline(self, data: Any, path: str, depth: int) -> Any:
        """The tree for a foreign node's static data, which is only ever compared."""
        if (inner := depth + 2 * foreign_nodes.MOST_LEVELS) > MOST_LEVELS:
            raise _too_deep(path)
        return foreign_nodes.static_outline(data, lambda x: self.static(x, path, inner))

    def static(self, value: Any, path: str, depth: int) -> Any:
        """The tree for a hashable value that holds no arrays."""
        if depth > MOST_LEVELS:
            raise _too_deep(path)
        kind = type(value)
        if kind is frozenset:
            items = self.static(tuple(value), path, depth)[1]
            return ["frozenset", sorted(items, key=write_json)]
        if kind in (tuple, FrozenMapping) or is_named_tuple_class(kind):
            container = BY_TAG[_PLAIN_TAGS.get(kind, "namedtuple")]
            children, shell = container.split(value)
            opened = of_container(container.tag, kind, shell, map(of_static, children))
            return self.part([], opened, path, ("",) * depth)
        if is_node(value) and not (flat := _flattened(value))[0]:
            return self.part(*flat, path, ("",) * depth)
        try:
            return self._noted(write_node(value) if kind in TABLE else _scalar(value))
        except Refusal as refusal:
            raise _refused(path, refusal.reason, refusal.fix) from None

    def _node(
        self, leaves: list[Any], structure: Structure, path: str, steps: Steps
    ) -> Any:
        cls, static = class_of(structure), shell_of(structure)
        origin = None if cls is Packed else origin_of(cls, static)
        if origin is not None and origin.kind in ("keys", "node"):
            return self._stand_in(_fields(leaves, structure, path), origin, path, steps)
        if not self._in_record:
            leaves = without_tensors(leaves, structure, path)
        self._in_record, self._in_foreign_node = True, False
        if cls is Packed:
            if isinstance(leaves[0], ArraySpec):
                leaves = [ArraySpec(*leaf) for leaf in static[2]]
            else:
                leaves = buffer_views(Packed.unflatten(static, leaves))
            inside = of_node(static[0], static[1], len(leaves))
            return ["packed", self._node(leaves, inside, path, steps)]
        if origin is not None and origin.kind == "composite":
            if cls is AnonymousRecord:  # which `replace` may have reshaped
                record = cls.unflatten(static, leaves)
                static, given = record.static, record.leaves
                if type(given) is not tuple or len(given) != len(leaves):
                    raise _refused(path, "`leaves` must be a tuple of all its arrays")
            own = self.static(static, f"the static part of {path}", len(steps) + 1)
            flat = of_container("tuple", tuple, None, [LEAF] * len(leaves))
            arrays = self.part(leaves, flat, path, steps)
            return ["composite", origin.name, own, arrays[1]]
        parts = _fields(leaves, structure, path)
        pairs = zip(parts, self._children(parts, path, steps), strict=True)
        name, bases = (origin.name, origin.bases) if origin else (None, ())
        if origin and cls is not AnonymousRecord and not is_generated(cls):
            name, bases = saved_name(cls), (origin.name, *bases)
        return ["record", name, list(bases), [[str(key), item] for key, item in pairs]]

    def _stand_in(self, parts: _Parts, origin: Origin, path: str, steps: Steps) -> Any:
        """The tree that an anonymous record for keys or a foreign node came from."""
        trees = {n: self.part(*parts[n], f"{path}.{n}", steps) for n in parts}
        match origin.kind, trees:
            case "keys", {"words": ["array", *_] as words}:
                return ["keys", origin.name, words]
            case "node", {"static": static, "children": ["mapping", pairs]}:
                return ["node", origin.name, static, pairs]
        raise _refused(path, f"it no longer has the fields of a {origin.name}")

    def _children(self, parts: _Parts, path: str, steps: Steps) -> list[Any]:
        only_arrays = all(_is_tensor(*part) for part in parts.values())
        names = key_steps(_plain_keys(parts), holds_only_arrays=only_arrays)
        return [
            self.part(*parts[key], place_of(path, key), (*steps, name))
            for key, name in zip(parts, names, strict=True)
        ]


def _flattened(value: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, split_tree(value, leaves)


def _is_tensor(leaves: list[Any], structure: Structure) -> bool:
    """A leaf that nothing declares may be a static value."""
    if tag_of(structure) != "leaf":
        return False
    return structure == LEAF or is_array(leaves[0]) or isinstance(leaves[0], ArraySpec)


def _fields(leaves: list[Any], structure: Structure, path: str) -> _Parts:
    """Those that a file holds, in declared order. `PerSample` values are nested tuples."""
    cls, static = class_of(structure), shell_of(structure)
    parts = {
        n: (own, part) for n, part, own in _children_with_leaves(structure, leaves)
    }
    if cls is AnonymousRecord:
        return {FieldName(name): parts[name] for name in static[1].order}
    for name, kind in schema_of(cls).fields.items():
        if kind.is_transient:
            del parts[name]
        elif kind.form == PER_SAMPLE:
            record = cls.unflatten(same_rows(static), leaves)
            place = place_of(path, FieldName(name))
            nested = nested_tuples(record._values_()[name], record.batch_shape, place)
            parts[name] = _flattened(nested)
    return parts


def _plain_keys(parts: _Parts) -> list[Any]:
    return [str(key) if type(key) is FieldName else key for key in parts]


def _named_tuple(cls: Any, items: list[Any], path: str) -> list[Any]:
    if not are_field_names(list(cls._fields)):
        reason = f"{cls._fields} are not the fields of a named tuple"
        raise _refused(path, reason, "make it a dict")
    pairs = [list(pair) for pair in zip(cls._fields, items, strict=True)]
    return ["namedtuple", saved_name(cls), pairs]


def _too_deep(path: str) -> ValueError:
    return ValueError(
        f"{path[:60]}... cannot be saved: it contains itself, or is nested more "
        f"than {MOST_LEVELS} levels deep"
    )


def _refused(path: str, reason: str, fix: str = "") -> Exception:
    return wrong_type(path, f"cannot be saved: {reason}", fix, " ")


def _scalar(value: Any) -> Any:
    """The tree for a static value that has no parts, and no row in the table."""
    if isinstance(value, enum.Enum | StoredEnum):
        stored = StoredEnum.of(value) if isinstance(value, enum.Enum) else value
        return ["enum", stored.enum_name, stored.member]
    if isinstance(value, StoredOpaque):
        return ["opaque", value.name]
    if isinstance(value, np.dtype):
        return ["dtype", encode_dtype(value)]
    if isinstance(value, np.generic) and not value.dtype.hasobject:
        array = np.asarray(value)
        data = b"".join(pieces_of(array))
        return ["scalar", encode_dtype(array.dtype), to_base64(data)]
    if is_array(value) or is_node(value):
        raise Refusal(f"a static value cannot hold arrays, got {describe(value)}")
    return write_node(value)


def _children_with_leaves(
    structure: Structure, leaves: list[Any]
) -> Iterator[tuple[Any, Structure, list[Any]]]:
    """As `children_of`, with each child's share of the leaves."""
    start = 0
    for step, child in children_of(structure):
        yield step, child, leaves[start : start + leaf_count(child)]
        start += leaf_count(child)
