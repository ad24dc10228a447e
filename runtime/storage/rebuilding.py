"""Builds live values from stored ones by field name, guided by the declared types."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from extgen.runtime.base.display import show
from extgen.runtime.base.errors import FieldTypeError, ShapeError, moved, wrong_type
from extgen.runtime.convert.packing import Packed, pack
from extgen.runtime.fields.arrays import Array
from extgen.runtime.fields.candidates import UNDECLARED, Candidates
from extgen.runtime.records.anonymous import AnonymousRecord, Origin
from extgen.runtime.records.schema import Schema
from extgen.runtime.storage import class_matching
from extgen.runtime.storage.stored import (
    StoredArray,
    StoredEnum,
    StoredMapping,
    StoredNode,
    StoredPacked,
    StoredSet,
)
from extgen.runtime.tree import registry
from extgen.runtime.tree.nodes import unflatten_node


class Rebuilder:
    """One pass over a stored value. Subclasses say what an array becomes."""

    extra_field_fix = "declare it again, or mark its successor Renamed({name!r})"
    missing_field_fix = 'give it a default, or mark it Renamed("old")'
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
            case StoredArray():
                return self.array(stored.value, candidates.only(Array), path)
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
            raise wrong_type(path, f"expected {cls.__name__}, got {_noun(node)}")
        if not hasattr(cls, "_schema_"):
            is_composite = node.origin is not None and node.origin.kind == "composite"
            fields = {}
            for name, stored in node.fields.items():
                build = self.static if is_composite and name == "static" else self.value
                fields[name] = build(stored, UNDECLARED, f"{path}.{name}")
            if cls is AnonymousRecord:
                return self.anonymous_record(fields, node.origin)
            with _located(cls, path):
                return self.composite(cls, fields["static"], list(fields["leaves"]))
        values = {
            name: self.value(stored, cls._schema_.candidates[name], f"{path}.{name}")
            for name, stored in self._by_current_names(node, cls._schema_, path).items()
        }
        with _located(cls, path):
            return self.record(cls, values)

    def array(self, array: Any, kinds: list[Array], path: str) -> Any:
        """What to give the constructor for an array."""
        return array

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
                "so records are AnonymousRecords and enums stand-ins there; import the "
                "modules first, or name the class to load",
                stacklevel=stacklevel + 1,
            )

    def _successor(self, node: StoredNode, declared: list[type], path: str) -> type:
        """The declared class for a node that was saved under another name."""
        classes = class_matching.likely_classes(node, declared)
        expected = " or ".join(cls.__name__ for cls in classes or declared)
        problem = f"expected {expected}, got {_noun(node)}"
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

    def _by_current_names(
        self, node: StoredNode, schema: Schema, path: str
    ) -> dict[str, Any]:
        names = schema.current_names(node.fields)
        values = {name: node.fields[stored] for name, stored in names.items()}
        used = set(names.values())
        unused = [name for name in node.fields if name not in used]
        for name in () if self.ignore_extra else unused:
            fix = self.extra_field_fix.format(name=name)
            raise ValueError(f"{path}: the class has no field {name!r}; {fix}")
        for name in schema.fields:
            if name not in values and not (
                self.uses_defaults and name in schema.defaults
            ):
                raise ValueError(
                    f"{path}: there is no value for the field {name!r}; "
                    + self.missing_field_fix
                )
        return values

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
        items = {}
        for stored_key, item in stored.pairs:
            key = self.static(stored_key, keys, f"a key of {path}")
            if key in items:
                raise ValueError(f"{path}: two of its keys become {show(key)}")
            items[key] = self.value(item, values, f"{path}[{show(key)}]")
        return stored.cls(items)


def root_name(stored: Any) -> str:
    """What error messages call a whole stored value."""
    origin = stored.origin if isinstance(stored, StoredNode) else None
    return "value" if origin is None else origin.name.rpartition(".")[2]


def _noun(node: StoredNode) -> str:
    if node.origin is None:
        return f"a record with the fields {list(node.fields)}"
    return f"the {node.origin.kind} {node.origin.name!r}"


@contextlib.contextmanager
def _located(cls: type, path: str) -> Iterator[None]:
    """Make a constructor's error say where in the whole value it happened."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FieldTypeError | ShapeError) and (
            located := moved(error, cls.__name__, path)
        ):
            raise located from None
        if path != cls.__name__:
            error.add_note(f"while building {path}")
        raise
