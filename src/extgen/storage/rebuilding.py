"""Builds live values from stored ones by field name, guided by the declared types."""

import contextlib
import warnings
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from extgen.backends import random_keys
from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.convert.packing import Packed, pack
from extgen.declarations.candidates import UNDECLARED, Candidates, candidates_of
from extgen.runtime.interface import (
    FieldTypeError,
    Record,
    Refusal,
    ShapeError,
    field_place,
    field_types,
    has_schema,
    matched_names,
    moved,
    registry,
    schema_of,
    show,
    unflatten_node,
    with_one_nan,
    wrong_type,
)
from extgen.storage import class_matching
from extgen.storage.named_tuples import StandIn, last_name, saved_name
from extgen.storage.stored import (
    MAPPINGS,
    SEQUENCES,
    StoredArray,
    StoredEnum,
    StoredNode,
    StoredOpaque,
    is_generated,
    noun,
    place_of,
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
        cls: Any = type(stored)
        if cls is StoredArray:
            if stored.implementation is not None:
                return self._keys(stored.value, stored.implementation, candidates, path)
            return self.array(stored.value, candidates.only(field_types.Array), path)
        if cls in (str, int, float):
            return stored
        match stored:
            case StoredNode(Origin("node")) | StoredOpaque() if not self.anonymous:
                reason = f"a file alone cannot rebuild {noun(stored)}"
                raise wrong_type(path, reason, self.foreign_node_fix)
            case StoredNode():
                declared = candidates.classes()
                if stored.is_packed and issubclass(Packed, (*declared,) or object):
                    return self.packed(self.node(stored, [], path))
                return self.node(stored, declared, path)
            case StoredEnum():
                return self._enum(stored, candidates.classes(), path)
            case StandIn():
                return self._named_tuple(stored, path)
        if cls is frozenset:
            return frozenset(self.static(list(stored), UNDECLARED, path))
        if cls in MAPPINGS:
            keys, values = candidates.of_entries()
            entries = {
                key: self.value(item, values, place_of(path, key))
                for key, item in self.by_key(stored, keys, path).items()
            }
            if cls is defaultdict:
                return defaultdict(stored.default_factory, entries)
            return cls(entries)
        if cls not in SEQUENCES:
            return stored
        pairs = enumerate(zip(stored, candidates.of_items(len(stored)), strict=True))
        items = [self.value(item, own, place_of(path, i)) for i, (item, own) in pairs]
        return deque(items, stored.maxlen) if cls is deque else cls(items)

    def static(self, stored: Any, candidates: Candidates, path: str) -> Any:
        """As `value`, for a key or another place that cannot hold arrays."""
        return self.value(stored, candidates, path)

    def node(self, node: StoredNode, declared: list[type], path: str) -> Any:
        """The record or composite, of whichever class its name and its place imply."""
        if self.anonymous or declared == [AnonymousRecord]:
            return self.as_class(node, AnonymousRecord, path)
        cls = class_matching.named_class(node, declared, path)
        is_open = not declared or {object, Record, AnonymousRecord} & {*declared}
        if cls is None and not is_open:
            cls = self._successor(node, declared, path)
        if cls is None and node.origin is not None:
            self.unknown[node.origin.name] = None
        return self.as_class(node, cls or AnonymousRecord, path)

    def as_class(self, node: StoredNode, cls: Any, path: str) -> Any:
        """The node as an instance of this class, whatever its stored name."""
        if cls is not AnonymousRecord and not class_matching.can_hold(cls, node):
            raise wrong_type(path, f"expected {cls.__name__}, got {noun(node)}")
        schema = schema_of(cls) if has_schema(cls) else None
        saved = self.by_current_names(node, schema, path) if schema else node.fields
        declared, values = candidates_of(schema) if schema else {}, {}
        for name, stored in saved.items():
            is_static = name == "static" and node.kind == "composite"
            build = self.static if is_static else self.value
            candidates = declared.get(name, UNDECLARED)
            values[name] = build(stored, candidates, field_place(path, name))
        if cls is AnonymousRecord:
            return self.anonymous_record(values, node.origin)
        with located(cls, path):
            if schema:
                return self.record(cls, values)
            return self.composite(cls, values["static"], list(values["leaves"]))

    def array(self, array: Any, kinds: list[field_types.Array], path: str) -> Any:
        """What to give the constructor for an array."""
        return array

    def typed_keys(self, words: Any, implementation: str) -> Any:
        """What to give the constructor for keys. Raises a `Refusal` if JAX lacks them."""
        return random_keys.keys_from_words(words, implementation)

    def record(self, cls: Any, values: dict[str, Any]) -> Any:
        """A converted, validated record."""
        return schema_of(cls).construct(cls, values)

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
                "so records are AnonymousRecords and enums and named tuples stand-ins "
                "there; import the modules first, or name the class to load",
                stacklevel=stacklevel + 1,
            )

    def _keys(self, words: Any, name: str, candidates: Candidates, path: str) -> Any:
        """Typed PRNG keys or, until JAX is imported, a record of their words."""
        if not random_keys.can_be_made():
            if candidates.only(field_types.Array):
                reason = "typed random keys need JAX, and loading imports nothing"
                raise wrong_type(path, reason, "import jax first")
            self.unknown["jax:Array"] = None
            return self.anonymous_record({"words": words}, Origin("keys", name))
        try:
            return self.typed_keys(words, name)
        except Refusal as refusal:
            raise wrong_type(path, refusal.reason, refusal.fix) from None

    def _successor(self, node: StoredNode, declared: list[type], path: str) -> type:
        """The declared class for a node that was saved under another name."""
        classes = class_matching.likely_classes(node, declared)
        expected = " or ".join(cls.__name__ for cls in classes or declared)
        problem = f"expected {expected}, got {noun(node)}"
        if not classes:
            raise wrong_type(path, problem)
        if node.origin is not None:
            names = map(registry.name_of, filter(is_generated, declared))
            if set(names) & set(node.origin.bases) and not self.ignore_extra:
                is_local = "<locals>" in node.origin.name  # so no import can give it
                fix = self.foreign_node_fix if is_local else "import its module first"
                raise wrong_type(path, f"{problem}, a subclass", fix)
            if registry.find(node.origin.name) and not self.ignores_names:
                fix = "name the class to load, and stored names are ignored"
                raise wrong_type(path, f"{problem}, which is another class", fix)
        if len(classes) > 1:
            reason = f"{problem}, and neither its name nor its fields say which"
            raise wrong_type(path, reason, "keep a class's first name with `name=`")
        return classes[0]

    def by_current_names(
        self, node: StoredNode, schema: Any, path: str, *, has_like: bool = False
    ) -> dict[str, Any]:
        """The stored value of each field that is to have one."""
        transient = {name for name, kind in schema.fields.items() if kind.is_transient}
        if not transient and list(node.fields) == list(schema.fields):
            return dict(node.fields)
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

    def _named_tuple(self, stored: StandIn, path: str) -> Any:
        name = saved_name(type(stored))
        cls = None if self.anonymous else class_matching.imported_named_tuple(name)
        if cls is None:
            self.unknown[name], cls = None, type(stored)
        fields = self.tuple_fields(stored, cls, path).items()
        items = [self.value(x, UNDECLARED, field_place(path, n)) for n, x in fields]
        return tuple.__new__(cls, items)

    def tuple_fields(self, stored: StandIn, cls: Any, path: str) -> dict[str, Any]:
        """The stored value, or else the default, of each field of a named tuple's class."""
        defaults, saved = getattr(cls, "_field_defaults", {}), stored._asdict()
        extra = "declare it again, or load with ignore_extra=True to drop it"
        fixes: Any = {"extra": None if self.ignore_extra else extra}
        fixes["missing"] = f"give it a default in {cls.__name__}"
        names = matched_names(saved, cls, path, defaults, **fixes)
        return {n: saved[names[n]] if n in names else defaults[n] for n in cls._fields}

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
        fix = "keep that name as an alias"
        raise ValueError(f"{path}: {names} has no member {stored.name!r}; {fix}")

    def by_key(self, mapping: Any, keys: Candidates, path: str) -> dict[Any, Any]:
        """A mapping's stored values, by their live keys."""
        items = {}
        for stored_key, item in mapping.items():
            key = with_one_nan(self.static(stored_key, keys, f"a key of {path}"))
            if key in items:
                raise ValueError(f"{path}: two of its keys become {show(key)}")
            items[key] = item
        return items


def root_name(stored: Any) -> str:
    """What error messages call a whole stored value."""
    origin = stored.origin if isinstance(stored, StoredNode) else None
    return last_name(origin.name) if origin and origin.kind != "node" else "value"


@contextlib.contextmanager
def located(cls: type, path: str) -> Iterator[None]:
    """Make a constructor's error say where in the whole value it happened."""
    try:
        yield
    except Exception as error:
        ours = error if isinstance(error, FieldTypeError | ShapeError) else None
        if ours and (placed := moved(ours, cls.__name__, path)):
            raise placed from None
        if path != cls.__name__:
            error.add_note(f"while building {path}")
        raise
