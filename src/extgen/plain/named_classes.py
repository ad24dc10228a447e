"""The values whose form names a class. Reading finds only loaded ones, and imports nothing."""

import enum
import functools
import operator
from collections.abc import Mapping
from typing import Any

from extgen.plain.json_values import Step, damaged
from extgen.runtime.interface import did_you_mean, field_place, registry, wrong_type
from extgen.storage.class_matching import imported, imported_named_tuple
from extgen.storage.named_tuples import saved_name
from extgen.storage.stored import is_generated

CLASS = "$class"
"""The key that names a record's or an options object's class, where none is declared."""


def write_enum(member: enum.Enum) -> str:
    """A member's name. Flags are "A|B", with any bits that have no name as a number."""
    return member.name or (str(member.value) if member.value else "")


def members_by_text(cls: type[Any]) -> Mapping[str, Any]:
    """An enum's members by name, and by any text that is a value and no other's name."""
    members = cls.__members__ if issubclass(cls, enum.Enum) else {}
    return {x.value: x for x in members.values() if type(x.value) is str} | {**members}


def read_enum(cls: type[Any], text: str, path: str) -> Any:
    """The inverse of `write_enum`."""
    is_flag, known, found = issubclass(cls, enum.Flag), members_by_text(cls), []
    for name in (text.split("|") if text else []) if is_flag else [text]:
        try:
            found.append(cls(int(name)) if is_flag and name.isdigit() else known[name])
        except (KeyError, ValueError):
            fix = f"write one of {', '.join(cls.__members__)}"
            raise wrong_type(
                path, f"{cls.__name__} has no member {name!r}", fix
            ) from None
    return functools.reduce(operator.or_, found, cls(0)) if is_flag else found[0]


def write_named(value: Any, path: str, write_item: Step) -> Any:
    """An enum's member or a named tuple, with the name of its class."""
    cls, name = type(value), saved_name(type(value))
    is_enum = isinstance(value, enum.Enum)
    if (imported if is_enum else imported_named_tuple)(name) is not cls:
        reason = f"its class could not be found again as {name!r}"
        raise wrong_type(path, reason, "define it at the top of a module")
    if is_enum:
        return {"$enum": [name, write_enum(value)]}
    pairs = zip(cls._fields, value, strict=True)
    return {"$namedtuple": [name, {n: write_item(v, f"{path}.{n}") for n, v in pairs}]}


def read_named(tag: str, content: Any, path: str, read_item: Step) -> Any:
    """The inverse of `write_named`."""
    match tag, content:
        case "$enum", [str(name), str(member)]:
            if isinstance(cls := imported(name), enum.EnumType):
                return read_enum(cls, member, path)
        case "$namedtuple", [str(name), dict(fields)]:
            if (cls := imported_named_tuple(name)) is not None:
                if set(fields) != set(cls._fields):
                    raise damaged(tag, path, f"{name} has the fields {cls._fields}")
                items = [
                    read_item(fields[n], field_place(path, n)) for n in cls._fields
                ]
                return tuple.__new__(cls, items)
        case _:
            raise damaged(tag, path, "it takes the name of a class, and a value")
    fix = "import its module first"
    raise ValueError(f"{path}: no loaded {tag[1:]} is {name!r}; {fix}")


def class_name(cls: Any) -> str:
    """The name under which `subclass_named` finds this very class."""
    return registry.name_of(cls) if is_generated(cls) else registry.default_name(cls)


def subclass_named(cls: type[Any], name: object, path: str) -> type[Any]:
    """The class itself or the loaded subclass that has this name."""
    if class_name(cls) == name:
        return cls
    family = [cls]
    for each in family:
        family += each.__subclasses__()
    named = {class_name(each): each for each in family}  # one defined again wins
    if isinstance(name, str) and name in named:
        return named[name]
    fix = did_you_mean(str(name), named, "import its module first")
    raise ValueError(
        f"{path}: {name!r} is not a loaded subclass of {cls.__name__}; {fix}"
    )
