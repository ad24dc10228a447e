"""A value as a file describes it: classes go by name, and none has been looked up."""

import enum
from dataclasses import dataclass
from typing import Any

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.runtime.interface import describe, registry


@dataclass(slots=True)
class StoredArray:
    """An array's place. Its `value` is filled in once the whole tree has been checked."""

    value: Any


@dataclass(slots=True)
class StoredKeys(StoredArray):
    """An array of typed PRNG keys, whose `value` is their words."""

    implementation: str


@dataclass(slots=True)
class StoredMapping:
    """A mapping of a class that the format knows. Its keys may not be hashable yet."""

    pairs: list[tuple[Any, Any]]
    cls: Any
    factory: type | None = None
    """A `defaultdict`'s."""


@dataclass(slots=True)
class StoredDeque:
    """A `deque`."""

    items: list[Any]
    maxlen: int | None


@dataclass(slots=True)
class StoredNamedTuple:
    """A named tuple, whose class is named `module:QualName`."""

    name: str
    fields: dict[str, Any]


@dataclass(slots=True)
class StoredForeign:
    """Any other container, which only a `like` of its class can rebuild."""

    name: str
    static: Any
    """An outline of what else it held, to compare with `like`."""
    pairs: list[tuple[Any, Any]]


@dataclass(frozen=True, slots=True)
class StoredOpaque:
    """The name of a function, or of another part of a foreign node that has no tree."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}>"


@dataclass(slots=True)
class StoredSet:
    """A `frozenset`, whose items may not be hashable yet."""

    items: list[Any]


@dataclass(slots=True)
class StoredNode:
    """A record, or a composite with the two fields `static` and `leaves`."""

    origin: Origin | None
    fields: dict[str, Any]


@dataclass(slots=True)
class StoredPacked:
    """A packed record."""

    record: StoredNode


@dataclass(frozen=True, slots=True)
class StoredEnum:
    """An enum's member by name. It stays in a loaded value if the enum is not imported.

    Pickles name this class.
    """

    __module__ = "extgen"
    enum_name: str
    """`module:QualName`."""
    member: str | tuple[str | int, ...]
    """For a flag, the names of its members, and any other bits as an int."""

    @staticmethod
    def of(value: enum.Enum) -> "StoredEnum":
        """How a file holds this member."""
        cls = type(value)
        if not isinstance(value, enum.Flag):
            return StoredEnum(qualified_name(cls), value.name)
        parts: list[str | int] = []
        rest = value.value
        for name, flag in cls.__members__.items():
            if flag.value > 0 and flag.value & rest == flag.value:
                parts.append(name)
                rest &= ~flag.value
        return StoredEnum(qualified_name(cls), (*parts, rest) if rest else tuple(parts))

    @property
    def name(self) -> str:
        """The member's name."""
        if isinstance(self.member, str):
            return self.member
        return "|".join(map(str, self.member)) or "0"

    def member_of(self, cls: Any) -> enum.Enum:
        """The member of this name in that enum. Raises KeyError or ValueError."""
        if isinstance(self.member, str):
            return cls[self.member]  # type: ignore[no-any-return]
        if not issubclass(cls, enum.Flag):
            raise KeyError(self.name)
        bits = 0
        for part in self.member:
            bits |= cls[part].value if isinstance(part, str) else part
        return cls(bits)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<{self.enum_name}.{self.name}>"


def qualified_name(cls: type) -> str:
    """The name under which a class that is in no registry is saved."""
    return f"{registry.module_name(cls)}:{cls.__qualname__}"


def parts_of(stored: Any) -> list[tuple[Any, Any]]:
    """Each stored value directly inside one, after its field name, key or index."""
    match stored:
        case StoredNode() | StoredNamedTuple():
            return list(stored.fields.items())
        case StoredMapping() | StoredForeign():
            return stored.pairs
        case StoredPacked():
            return parts_of(stored.record)
        case StoredDeque():
            return list(enumerate(stored.items))
    return list(enumerate(stored)) if type(stored) in (tuple, list) else []


def holds_arrays(stored: Any) -> bool:
    """Whether a stored value is an array, or has one inside."""
    if isinstance(stored, StoredArray):
        return True
    return any(holds_arrays(part) for _, part in parts_of(stored))


def noun(stored: Any) -> str:
    """What error messages call a stored value."""
    match stored:
        case StoredNode(None, fields):
            return f"a record with the fields {list(fields)}"
        case StoredNode(Origin(kind, name)):
            return f"the {kind} {name!r}"
        case StoredPacked(record):
            return noun(record)
        case StoredNamedTuple(name) | StoredForeign(name):
            return f"a {name}"
        case StoredOpaque(name):
            return f"the function {name}"
        case StoredKeys():
            return "random keys"
        case StoredArray(value):
            return f"an array of {value.dtype} and shape {value.shape}"
        case StoredMapping():
            return "a dict"
        case StoredDeque() | list() | tuple():
            kind = "deque" if type(stored) is StoredDeque else type(stored).__name__
            return f"a {kind} of {len(parts_of(stored))} items"
    return "a frozenset" if type(stored) is StoredSet else describe(stored)


def origin_of(cls: type, static: Any) -> Origin | None:
    """What a file calls a node of this class, which has this static part."""
    if issubclass(cls, AnonymousRecord):
        return None if static[0] is None else Origin(*static[0])
    if cls in registry.composites:
        return Origin("composite", registry.name_of(cls))
    name, *bases = [
        registry.name_of(each) for each in cls.__mro__ if "_schema_" in vars(each)
    ]
    return Origin("record", name, tuple(bases))
