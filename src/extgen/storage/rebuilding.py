"""Builds live values from stored ones by field name, guided by the declared types."""

import collections
import contextlib
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from extgen.backends import random_keys
from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.convert.packing import Packed, pack
from extgen.runtime.interface import (
    BY_TAG,
    UNDECLARED,
    Candidates,
    FieldTypeError,
    FrozenMapping,
    Refusal,
    Schema,
    ShapeError,
    field_types,
    matched_names,
    moved,
    registry,
    show,
    unflatten_node,
    with_one_nan,
    wrong_type,
)
from extgen.storage import class_matching
from extgen.storage.named_tuples import stand_in
from extgen.storage.stored import (
    StoredArray,
    StoredDeque,
    StoredEnum,
    StoredForeign,
    StoredKeys,
    StoredMapping,
    StoredNamedTuple,
    StoredNode,
    StoredOpaque,
    StoredPacked,
    StoredSet,
    noun,
)


class Rebuilder:
    """One pass over a stored value. Subclasses say what an array becomes."""

    extra_field_fix = "declare it again, or mark its successor Renamed({name!r})"
    missing_field_fix = 'give it a default, or mark it Renamed("old")'
    transient_fix = "pass `like=` a value that has it, or give it a default"
    foreign_node_fix = "pass `like=` a value that has one there"
    uses_defaults = True

    def __init__(self, cls: type | None = None, *, ignore_extra: bool = False) -> None:
        self.anonymous = cls is AnonymousRecord
        """No class is looked up, so nothing is unknown either."""
        self.ignores_names = cls is not None and cls is not Packed
        self.ignore_extra = ignore_extra
        self.unknown: dict[str, None] = {}

    def value(self, stored: Any, candidates: Candidates, path: str) -> Any:
        """The live value for one place."""
        match stored:
            case StoredKeys():
                return self.keys(stored, candidates, path)
            case StoredNamedTuple():
                return self._named_tuple(stored, path)
            case StoredDeque():
                items = self.value(stored.items, UNDECLARED, path)
                return collections.deque(items, stored.maxlen)
            case StoredForeign() | StoredOpaque() if not self.anonymous:
                reason = f"a file alone cannot rebuild {noun(stored)}"
                raise wrong_type(path, reason, self.foreign_node_fix)
            case StoredForeign():
                children = StoredMapping(stored.pairs, FrozenMapping)
                fields = {"static": stored.static, "children": children}
                node = StoredNode(Origin("node", stored.name), fields)
                return self.as_class(node, AnonymousRecord, path)
            case StoredArray():
                return self.array(
                    stored.value, candidates.only(field_types.Array), path
                )
            case StoredNode():
                return self.node(stored, candidates.classes(), path)
            case StoredEnum():
                return self._enum(stored, candidates.classes(), path)
            case StoredMapping():
                return self._mapping(stored, candidates, path)
            case StoredSet():
                return frozenset(self.static(stored.items, UNDECLARED, path))
            case StoredPacked():
                declared = candidates.classes()
                stays_packed = not declared or issubclass(Packed, tuple(declared))
                record = self.node(
                    stored.record, [] if stays_packed else declared, path
                )
                return self.packed(record) if stays_packed else record
        if type(stored) not in (tuple, list):
            return stored
        inner = candidates.of_items(len(stored))
        items = [self.value(v, inner[i], f"{path}[{i}]") for i, v in enumerate(stored)]
        return type(stored)(items)

    def static(self, stored: Any, candidates: Candidates, path: str) -> Any:
        """As `value`, for a key or another place that cannot hold arrays."""
        return self.value(stored, candidates, path)

    def node(self, node: StoredNode, declared: list[type], path: str) -> Any:
        """The record or composite, of whichever class its name and its place imply."""
        if self.anonymous or declared == [AnonymousRecord]:
            return self.as_class(node, AnonymousRecord, path)
        cls = class_matching.named_class(node, declared, path)
        if cls is None and not class_matching.takes_anonymous(declared):
            cls = self._successor(node, declared, path)
        if cls is None and node.origin is not None:
            self.unknown[node.origin.name] = None
        return self.as_class(node, cls or AnonymousRecord, path)

    def as_class(self, node: StoredNode, cls: Any, path: str) -> Any:
        """The node as an instance of this class, whatever its stored name."""
        if cls is not AnonymousRecord and not class_matching.can_hold(cls, node):
            raise wrong_type(path, f"expected {cls.__name__}, got {noun(node)}")
        if not hasattr(cls, "_schema_"):
            is_composite = node.origin is not None and node.origin.kind == "composite"
            fields = {}
            for name, stored in node.fields.items():
                build = self.static if is_composite and name == "static" else self.value
                fields[name] = build(stored, UNDECLARED, f"{path}.{name}")
            if cls is AnonymousRecord:
                return self.anonymous_record(fields, node.origin)
            with located(cls, path):
                return self.composite(cls, fields["static"], list(fields["leaves"]))
        values = {
            name: self.value(stored, cls._schema_.candidates[name], f"{path}.{name}")
            for name, stored in self.by_current_names(node, cls._schema_, path).items()
        }
        with located(cls, path):
            return self.record(cls, values)

    def array(self, array: Any, kinds: list[field_types.Array], path: str) -> Any:
        """What to give the constructor for an array."""
        return array

    def keys(self, stored: StoredKeys, candidates: Candidates, path: str) -> Any:
        """Typed PRNG keys or, until JAX is imported, a record of their words."""
        if "jax" not in sys.modules:
            if candidates.only(field_types.Array):
                reason = "typed random keys need JAX, and loading imports nothing"
                raise wrong_type(path, reason, "import jax first")
            self.unknown["jax:Array"] = None
            origin = Origin("keys", stored.implementation)
            return self.anonymous_record({"words": stored.value}, origin)
        try:
            return self.typed_keys(stored.value, stored.implementation)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from None

    def typed_keys(self, words: Any, implementation: str) -> Any:
        """What to give the constructor for keys. Raises a `Refusal` if JAX lacks them."""
        return random_keys.keys_from_words(words, implementation)

    def record(self, cls: Any, values: dict[str, Any]) -> Any:
        """A converted, validated record."""
        return cls._schema_.construct(cls, values)

    def anonymous_record(self, fields: dict[str, Any], origin: Origin | None) -> Any:
        """A record that has no class here."""
        return AnonymousRecord._of_(fields, origin)

    def composite(self, cls: type, static: Any, leaves: list[Any]) -> Any:
        """An instance of a third-party class."""
        return unflatten_node(cls, static, leaves)

    def packed(self, record: Any) -> Any:
        """The record, packed again."""
        return pack(record)

    def warn_of_unknown(self, stacklevel: int) -> None:
        """Give one warning for all the classes and enums that were not found."""
        if self.unknown and not self.anonymous:
            warnings.warn(
                f"no imported class has the name {', '.join(map(repr, self.unknown))}, "
                "so records are AnonymousRecords and enums and named tuples stand-ins there; import the "
                "modules first, or name the class to load",
                stacklevel=stacklevel + 1,
            )

    def _successor(self, node: StoredNode, declared: list[type], path: str) -> type:
        """The declared class for a node that was saved under another name."""
        classes = class_matching.likely_classes(node, declared)
        expected = " or ".join(cls.__name__ for cls in classes or declared)
        problem = f"expected {expected}, got {noun(node)}"
        if not classes:
            raise wrong_type(path, problem)
        if node.origin is not None:
            names = [registry.name_of(c) for c in declared if hasattr(c, "_schema_")]
            if set(names) & set(node.origin.bases) and not self.ignore_extra:
                raise wrong_type(
                    path, f"{problem}, a subclass", "import its module first"
                )
            if registry.find(node.origin.name) and not self.ignores_names:
                fix = "name the class to load, and stored names are ignored"
                raise wrong_type(path, f"{problem}, which is another class", fix)
        if len(classes) > 1:
            raise wrong_type(
                path,
                f"{problem}, and neither its name nor its fields say which",
                "keep a class's first name with `name=` in its stub",
            )
        return classes[0]

    def by_current_names(
        self, node: StoredNode, schema: Schema, path: str, *, has_like: bool = False
    ) -> dict[str, Any]:
        """The stored value of each field that is to have one."""
        transient = {name for name, kind in schema.fields.items() if kind.is_transient}
        optional = {*schema.defaults, *(transient if has_like else ())}
        optional = optional if self.uses_defaults else set()
        names = matched_names(
            node.fields,
            schema.cls,
            path,
            optional,
            extra=None if self.ignore_extra else self.extra_field_fix,
            missing=self.missing_field_fix,
            transient=self.transient_fix,
        )
        outdated = transient & optional  # in a file from before they were Transient
        return {n: node.fields[old] for n, old in names.items() if n not in outdated}

    def _named_tuple(self, stored: StoredNamedTuple, path: str) -> Any:
        cls: Any = class_matching.imported_named_tuple(stored.name)
        is_known = not self.anonymous and cls is not None
        saved = self.tuple_fields(stored, cls, path) if is_known else stored.fields
        values = {n: self.value(v, UNDECLARED, f"{path}.{n}") for n, v in saved.items()}
        if not is_known:
            self.unknown[stored.name] = None
            return stand_in(stored.name, tuple(values), values.values())
        values = getattr(cls, "_field_defaults", {}) | values
        return BY_TAG["namedtuple"].join(cls, None, [values[n] for n in cls._fields])

    def tuple_fields(
        self, stored: StoredNamedTuple, cls: Any, path: str
    ) -> dict[str, Any]:
        """The stored values for a named tuple's class. Any others have defaults."""
        drop = "declare it again, or load with ignore_extra=True to drop it"
        names = matched_names(
            stored.fields,
            cls,
            path,
            getattr(cls, "_field_defaults", ()),
            extra=None if self.ignore_extra else drop,
            missing=f"give it a default in {cls.__name__}",
        )
        return {name: stored.fields[old] for name, old in names.items()}

    def _enum(self, stored: StoredEnum, declared: list[type], path: str) -> Any:
        classes = class_matching.likely_enums(stored, declared)
        members = []
        for cls in classes:
            with contextlib.suppress(KeyError, ValueError):
                members.append(stored.member_of(cls))
        if len(members) == 1:
            return members[0]
        if not classes or self.anonymous:
            self.unknown[stored.enum_name] = None
            return stored
        names = " or ".join(cls.__name__ for cls in classes)
        if members:
            raise ValueError(f"{path}: {stored!r} could be a member of {names}")
        raise ValueError(
            f"{path}: {names} has no member {stored.name!r}; keep that name as an alias"
        )

    def _mapping(self, stored: StoredMapping, candidates: Candidates, path: str) -> Any:
        keys, values = candidates.of_entries()
        items = {
            key: self.value(item, values, f"{path}[{show(key)}]")
            for key, item in self.by_key(stored.pairs, keys, path).items()
        }
        if stored.cls is collections.defaultdict:
            return collections.defaultdict(stored.factory, items)
        return stored.cls(items)

    def by_key(
        self, pairs: list[tuple[Any, Any]], keys: Candidates, path: str
    ) -> dict[Any, Any]:
        """A mapping's stored values, by their live keys."""
        items = {}
        for stored_key, item in pairs:
            key = with_one_nan(self.static(stored_key, keys, f"a key of {path}"))
            if key in items:
                raise ValueError(f"{path}: two of its keys become {show(key)}")
            items[key] = item
        return items


def root_name(stored: Any) -> str:
    """What error messages call a whole stored value."""
    origin = stored.origin if isinstance(stored, StoredNode) else None
    return "value" if origin is None else origin.name.rpartition(".")[2]


@contextlib.contextmanager
def located(cls: type, path: str) -> Iterator[None]:
    """Make a constructor's error say where in the whole value it happened."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FieldTypeError | ShapeError) and (
            placed := moved(error, cls.__name__, path)
        ):
            raise placed from None
        if path != cls.__name__:
            error.add_note(f"while building {path}")
        raise
