"""A value as a file describes it: classes go by name, and none has been looked up."""

import enum
from dataclasses import dataclass
from typing import Any

from extgen.runtime.records.anonymous import AnonymousRecord, Origin
from extgen.runtime.tree.registry import composites, module_name, name_of


@dataclass(slots=True)
class StoredArray:
    """An array's place. Its `value` is filled in once the whole tree has been checked."""

    value: Any


@dataclass(slots=True)
class StoredMapping:
    """A `dict`, an `OrderedDict` or a `FrozenMapping`. Its keys may not be hashable yet."""

    pairs: list[tuple[Any, Any]]
    cls: Any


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

    enum_name: str
    """`module:QualName`."""
    member: str | tuple[str | int, ...]
    """For a flag, the names of its members, and any other bits as an int."""

    @staticmethod
    def of(value: enum.Enum) -> "StoredEnum":
        """How a file holds this member."""
        cls = type(value)
        if not isinstance(value, enum.Flag):
            return StoredEnum(enum_name(cls), value.name)
        parts: list[str | int] = []
        rest = value.value
        for name, flag in cls.__members__.items():
            if flag.value > 0 and flag.value & rest == flag.value:
                parts.append(name)
                rest &= ~flag.value
        return StoredEnum(enum_name(cls), (*parts, rest) if rest else tuple(parts))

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


def enum_name(cls: type) -> str:
    """The name under which an enum is saved."""
    return f"{module_name(cls)}:{cls.__qualname__}"


def origin_of(cls: type, static: Any) -> Origin | None:
    """What a file calls a node of this class, which has this static part."""
    if issubclass(cls, AnonymousRecord):
        return None if static[0] is None else Origin(*static[0])
    if cls in composites:
        return Origin("composite", name_of(cls))
    name, *bases = [name_of(each) for each in cls.__mro__ if "_schema_" in vars(each)]
    return Origin("record", name, tuple(bases))
