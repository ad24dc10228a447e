"""Decides which class a stored name means, given what the field there declares."""

import enum
import sys
from typing import Any

from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import (
    has_schema,
    is_named_tuple_class,
    registry,
    schema_of,
    wrong_type,
)
from extgen.storage.named_tuples import last_name, saved_name
from extgen.storage.stored import StoredEnum, StoredNode, is_generated


def can_hold(cls: type, node: StoredNode) -> bool:
    """Whether the class is a generated one for a record, or a composite for one."""
    if node.kind == "composite":
        return cls in registry.composites
    return node.kind == "record" and has_schema(cls)


def named_class(node: StoredNode, declared: list[type], path: str) -> type | None:
    """The class that has the stored name, if the field takes it."""
    if node.origin is None:
        return None
    name = node.origin.name
    holders = [cls for cls in declared if can_hold(cls, node)]
    if (cls := _declared_as(name, holders, path)) is not None:
        return cls
    found = registry.find(name) or imported(name)
    if found is None or not can_hold(found, node):
        return None
    return found if not declared or issubclass(found, tuple(declared)) else None


def _declared_as(name: str, classes: list[type], path: str) -> type | None:
    # A redefined class has the same name; so has a hand-written subclass, in datasets
    # and in older files.
    named = [cls for cls in classes if registry.name_of(cls) == name]
    return _only([*filter(is_generated, named)][:1] or named, path)


def _only(namesakes: list[type], path: str) -> type | None:
    if len(namesakes) > 1:
        raise wrong_type(
            path,
            f"a file cannot tell {' from '.join(c.__name__ for c in namesakes)}, since "
            "it holds hand-written subclasses under the name of their base",
            "declare them in a stub",
        )
    return namesakes[0] if namesakes else None


def require_loadable(candidates: Candidates, cls: type, path: str) -> None:
    """Refuse a class if its registered name does not tell it from other declared ones."""
    if len(candidates.types) > 1 and has_schema(cls):
        records = [*filter(has_schema, candidates.classes())]
        found = _declared_as(registry.name_of(cls), records, path) or cls
        if found is not cls and cls in records and not is_generated(cls):
            _only([cls, found], path)


def likely_classes(node: StoredNode, declared: list[type]) -> list[type]:
    """The declared classes that a moved, renamed or anonymous node may be."""
    classes = [cls for cls in declared if can_hold(cls, node)]
    if node.origin is not None:
        moved = [cls for cls in classes if _last(cls) == last_name(node.origin.name)]
        classes = moved or classes
    return [cls for cls in classes if _fields_fit(cls, node)] or classes


def _last(cls: type) -> str:
    return last_name(registry.name_of(cls))


def _fields_fit(cls: type, node: StoredNode) -> bool:
    if not has_schema(cls):
        return True
    schema = schema_of(cls)
    names = schema.current_names(node.fields)
    missing = schema.fields.keys() - names.keys() - schema.defaults.keys()
    is_complete = all(schema.fields[name].is_transient for name in missing)
    return len(names) == len(node.fields) and is_complete


def is_rival(node: StoredNode, cls: type, declared: list[type]) -> bool:
    """Whether the node has another class than this one, which its place takes too."""
    saved = named_class(node, declared, "")
    return saved is not None and _last(cls) != _last(saved)


def likely_enums(stored: StoredEnum, declared: list[type]) -> list[type]:
    """The enums that the member may belong to; none if its own is not imported."""
    enums: list[type] = [cls for cls in declared if issubclass(cls, enum.Enum)]
    if named := [cls for cls in enums if saved_name(cls) == stored.enum_name]:
        return named[:1]
    if not enums or object in declared:
        found = imported(stored.enum_name)
        return [found] if isinstance(found, enum.EnumType) else []
    in_module = stored.enum_name.partition(":")[2]
    return [cls for cls in enums if cls.__qualname__ == in_module] or enums


def imported(name: str) -> Any:
    """The class `module:QualName`, if that module is loaded. Looking runs no code."""
    module, _, in_module = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in in_module.split("."):
        found = _members(found).get(part)
    return found if issubclass(type(found), type) else None


def imported_named_tuple(name: str) -> Any:
    """As `imported`, also for one that is bound to another name than its own."""
    if is_named_tuple_class(found := imported(name)):
        return found
    members = list(_members(sys.modules.get(name.partition(":")[0])).values())
    classes = {x for x in members if type(x) is type and is_named_tuple_class(x)}
    named = [cls for cls in classes if saved_name(cls) == name]
    return named[0] if len(named) == 1 else None


def _members(owner: Any) -> Any:
    # Plain attribute access would wake lazy modules, which import others.
    getter: Any = type if issubclass(type(owner), type) else object
    try:
        return getter.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}
