"""The values whose form names a class. Reading finds only loaded ones, and imports nothing."""

import enum
import functools
import operator
from typing import Any, cast

from extgen.plain.json_values import Step, damaged
from extgen.runtime.interface import BY_TAG, did_you_mean, registry, wrong_type
from extgen.storage import class_matching
from extgen.storage.stored import qualified_name

CLASS = "$class"
"""The key that names a record's or an options object's class, where none is declared."""


def write_enum(member: enum.Enum, path: str) -> str:
    """A member's name."""
    name = member.name or ""  # a combination of flags is "A|B"; no flag has no name
    if read_enum(type(member), name, path) != member:
        raise wrong_type(path, f"{member!r} has no name, so it has no JSON form")
    return name


def read_enum(cls: type[enum.Enum], text: str, path: str) -> Any:
    """The inverse of `write_enum`."""
    is_flag = issubclass(cls, enum.Flag)
    names = (text.split("|") if text else []) if is_flag else [text]
    for name in names:
        if name not in cls.__members__:
            raise wrong_type(
                path,
                f"{cls.__name__} has no member {name!r}",
                f"write one of {', '.join(cls.__members__)}",
            )
    members = [cls[name] for name in names]
    return functools.reduce(operator.or_, members, cls(0)) if is_flag else members[0]


def write_named(value: Any, path: str, write_item: Step) -> Any:
    """An enum's member or a named tuple, with the name of its class."""
    cls, name = type(value), qualified_name(type(value))
    is_enum = isinstance(value, enum.Enum)
    find = class_matching.imported if is_enum else class_matching.imported_named_tuple
    if find(name) is not cls:
        raise wrong_type(
            path,
            f"its class could not be found again as {name!r}",
            "define it at the top of a module",
        )
    if is_enum:
        return {"$enum": [name, write_enum(value, path)]}
    pairs = zip(cls._fields, value, strict=True)
    return {"$namedtuple": [name, {n: write_item(v, f"{path}.{n}") for n, v in pairs}]}


def read_named(tag: str, content: Any, path: str, read_item: Step) -> Any:
    """The inverse of `write_named`."""
    match tag, content:
        case "$enum", [str(name), str(member)]:
            if isinstance(found := class_matching.imported(name), enum.EnumType):
                return read_enum(cast(Any, found), member, path)
        case "$namedtuple", [str(name), dict(fields)]:
            cls = cast(Any, class_matching.imported_named_tuple(name))
            if cls is not None:
                if set(fields) != set(cls._fields):
                    raise damaged(tag, path, f"{name} has the fields {cls._fields}")
                items = [read_item(fields[n], f"{path}.{n}") for n in cls._fields]
                return BY_TAG["namedtuple"].join(cls, None, items)
        case _:
            raise damaged(tag, path, "it takes the name of a class, and a value")
    raise ValueError(
        f"{path}: no loaded {tag[1:]} is {name!r}; import its module first"
    )


def class_name(cls: Any) -> str:
    """The name under which `subclass_named` finds this very class."""
    is_generated = "_schema_" in vars(cls)
    return str(cls._schema_.name) if is_generated else registry.default_name(cls)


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
