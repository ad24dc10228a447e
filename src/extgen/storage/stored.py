"""A value as a file describes it: classes go by name, and none has been looked up.

Its containers are the usual ones, and each named tuple is a `StandIn`.
"""

import enum
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from typing import Any

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.runtime.interface import (
    FrozenMapping,
    describe,
    format_path,
    has_schema,
    registry,
    schema_of,
)
from extgen.storage.named_tuples import StandIn, saved_name

MAPPINGS = (dict, FrozenMapping, OrderedDict, Counter, defaultdict)
SEQUENCES = (tuple, list, deque)
FACTORIES = {each.__name__: each for each in (bool, dict, float, int, list, set, str)}
"""Those of a `defaultdict` that a file can name."""


@dataclass(slots=True)
class StoredArray:
    """An array's place. Its `value` is filled in once the whole tree has been checked."""

    value: Any
    implementation: str | None = None
    """That of the typed PRNG keys whose words it holds."""


@dataclass(slots=True)
class StoredNode:
    """A record, or what has the fields that docs/storage.md gives its anonymous form."""

    origin: Origin | None
    fields: dict[str, Any]
    is_packed: bool = False

    @property
    def kind(self) -> str:
        """One of "record", "composite", and "node" for another library's container."""
        return "record" if self.origin is None else self.origin.kind

    def __hash__(self) -> int:  # one without arrays may be a key
        return hash((self.origin, *self.fields.values()))


@dataclass(frozen=True, slots=True)
class StoredOpaque:
    """The name of a function, or of another part of a foreign node that has no tree."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}>"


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
            return StoredEnum(saved_name(cls), value.name)
        parts: list[str | int] = []
        rest = value.value
        for name, flag in cls.__members__.items():
            if flag.value > 0 and flag.value & rest == flag.value:
                parts.append(name)
                rest &= ~flag.value
        return StoredEnum(saved_name(cls), (*parts, rest) if rest else tuple(parts))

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


def parts_of(stored: Any) -> list[tuple[Any, Any]]:
    """Each stored value directly inside one, after its field name, key or index."""
    if isinstance(stored, StoredNode):
        return list(stored.fields.items())
    if isinstance(stored, StandIn):
        return list(stored._asdict().items())
    if type(stored) in MAPPINGS:
        return list(stored.items())
    return list(enumerate(stored)) if type(stored) in SEQUENCES else []


def place_of(path: str, key: Any) -> str:
    """The path of a container's child."""
    try:
        return format_path(path, (key,))
    except ValueError:  # Python prints no int of thousands of digits
        return f"{path}[...]"


def holds(stored: Any, sort: Any) -> bool:
    """Whether a stored value is of this class, or has such a one inside."""
    return isinstance(stored, sort) or any(holds(x, sort) for _, x in parts_of(stored))


def noun(stored: Any) -> str:
    """What error messages call a stored value."""
    match stored:
        case StoredNode(None, fields):
            return f"a record with the fields {list(fields)}"
        case StoredNode(Origin(kind, name)):
            return f"a {name}" if kind == "node" else f"the {kind} {name!r}"
        case StandIn():
            return f"a {saved_name(type(stored))}"
        case StoredOpaque(name):
            return f"the function {name}"
        case StoredArray(value, None):
            return f"an array of {value.dtype} and shape {value.shape}"
        case StoredArray():
            return "random keys"
    if type(stored) in (*MAPPINGS, *SEQUENCES, frozenset):
        return f"a {type(stored).__name__} of {len(stored)} items"
    return describe(stored)


def origin_of(cls: type, static: Any) -> Origin | None:
    """What a file calls a node of this class, which has this static part."""
    if issubclass(cls, AnonymousRecord):
        return None if static[0] is None else Origin(*static[0])
    if cls in registry.composites:
        return Origin("composite", registry.name_of(cls))
    name, *bases = map(registry.name_of, filter(is_generated, cls.__mro__))
    return Origin("record", name, tuple(bases))


def is_generated(cls: type) -> bool:
    """Whether it is a record class from a stub, and not a subclass written by hand."""
    return has_schema(cls) and schema_of(cls).cls is cls
