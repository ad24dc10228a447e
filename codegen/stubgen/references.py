"""Makes what the original's names refer to available in the stub."""

import builtins
import enum
import sys
from collections.abc import Iterator
from functools import cache, reduce
from types import ModuleType
from typing import Any

import libcst as cst
import numpy as np

from extgen.codegen.parse.excerpts import descendants
from extgen.codegen.stubgen.draft import Draft, meaning_in, meaning_of
from extgen.codegen.stubgen.imports import Import
from extgen.codegen.stubgen.live_classes import kind_of
from extgen.codegen.stubgen.module_source import UNKNOWN, ModuleSource
from extgen.codegen.stubgen.syntax import (
    assigned,
    changed_in_place,
    only_statement,
    root_name,
)
from extgen.introspect.decorators import unwrap
from extgen.introspect.kinds import isfunction
from extgen.introspect.namespaces import getnamespace, getqualifiedname

_MOST_ELEMENTS_WRITTEN = 64


def converted_name(draft: Draft, value: Any) -> str | None:
    """The stub's name for a class that carried code refers to, if it is converted."""
    value = unwrap(value)[1]
    if not kind_of(value):
        return None
    is_own = value.__module__ in draft.homes and value not in draft.lessons.kept
    return draft.class_name(value) if is_own or value in draft.classes else None


def use(draft: Draft, source: ModuleSource, name: str, at: cst.CSTNode | None) -> str:
    """Convert, import or copy a module's global, and return its name in the stub."""
    key = (source.name, name)
    if key not in draft.used:
        value = source.namespace.get(name, UNKNOWN)
        draft.used[key] = converted_name(draft, value) or _bring(
            draft, source, name, at
        )
    return draft.used[key]


def _bring(
    draft: Draft, source: ModuleSource, name: str, at: cst.CSTNode | None
) -> str:
    value = source.namespace.get(name, UNKNOWN)
    meaning = meaning_in(source, name)
    nodes = sorted(source.bindings.get(name, ()), key=source.line)
    tops = list(dict.fromkeys(map(source.top_statement, nodes)))
    if name.startswith("__") and not nodes:  # such as `__file__` and `__class__`
        return name

    if nodes and all(_is_plain_import(source, node) for node in nodes):
        if (home := _home_of(draft, value)) and home is not source:
            return use(draft, home, value.__name__, at)
        typing = name not in vars(source.module)
        imports = list(_imports_of(source, nodes, name))
        _warn_of_old_classes(draft, source, value, at)
        # Each `import a.b` adds to `a`; otherwise the last binding is the one seen.
        kept = imports[-1:] if imports[-1].member else imports
        return [draft.add_import(each, meaning, typing) for each in kept][-1]

    if value is UNKNOWN and not nodes:
        if not hasattr(builtins, name):
            draft.note(source, at, f"{name} is not defined in the stub; define it")
        return name

    if not nodes:
        for module in source.star_imports():
            if getattr(sys.modules.get(module), name, UNKNOWN) is value:
                return draft.add_import(Import(module, name, name), meaning)

    if source.name in draft.homes:
        if tops and name not in _changed_names(source):
            source.require(name)
            draft.to_copy += [(source, top) for top in tops]
            return draft.claim(name, meaning)
        draft.note(
            source,
            at,
            f"{name} is set or changed while {source.name} runs, so it is imported "
            "from there; move it and the code that changes it",
        )
    _warn_of_old_classes(draft, source, value, at)
    return draft.add_import(Import(source.name, name, name), meaning)


def use_closed_over(draft: Draft, source: ModuleSource, node: cst.Name) -> str:
    """Make a global of a variable of the function in which a class was made."""
    name, value = node.value, source.closed_over[node]
    if converted := converted_name(draft, value):
        return converted
    key = (source.name, f"<locals>.{name}.{id(value)}")
    if key not in draft.used:
        text = None if value is UNKNOWN else literal(draft, source, value)
        if text is None:
            draft.note(
                source, node, f"{name} was a local variable; define it in the stub"
            )
            return draft.claim(name, key)
        if text.isidentifier() and meaning_of(value):
            return text
        draft.used[key] = draft.claim(name, key)
        statement = cst.parse_statement(f"{draft.used[key]} = {text}")
        draft.add(source, (source.line(source.top_statement(node)),), statement)
    return draft.used[key]


def _is_plain_import(source: ModuleSource, node: cst.CSTNode) -> bool:
    if not isinstance(node, cst.Import | cst.ImportFrom):
        return False
    top = source.top_statement(node)
    return isinstance(top, cst.SimpleStatementLine) or source.is_typing_only(node)


def _imports_of(
    source: ModuleSource, nodes: list[cst.CSTNode], name: str
) -> Iterator[Import]:
    for node in nodes:
        assert isinstance(node, cst.Import | cst.ImportFrom)
        assert not isinstance(node.names, cst.ImportStar)
        for alias in node.names:
            imported = alias.evaluated_name
            if (alias.evaluated_alias or imported.partition(".")[0]) != name:
                continue
            if isinstance(node, cst.Import):
                yield Import(imported, None, name)
            else:
                yield Import(source.imported_module(node), imported, name)


def _home_of(draft: Draft, value: Any) -> ModuleSource | None:
    """Where a class or function is copied from, so that it is not also imported."""
    if meaning_of(value) and getattr(value, "__module__", None) in draft.homes:
        home = draft.source_of(value.__module__)
        if home.namespace.get(getattr(value, "__name__", "")) is value:
            return home
    return None


@cache
def _changed_names(source: ModuleSource) -> set[str]:
    """The globals whose value is not simply what their own statements make."""
    changed = set()
    for top in source.tree.body:
        for node in descendants(top):
            if isinstance(node, cst.Global):
                changed |= {item.name.value for item in node.names}
            holders = [*changed_in_place(node)]
            if only_statement(top) is node:
                holders += [t for t in assigned(node) if isinstance(t, cst.Attribute)]
            for root in map(root_name, holders):
                if root is not None and root in source.outer_names:
                    changed.add(root.value)
    return changed


def _warn_of_old_classes(
    draft: Draft, source: ModuleSource, value: Any, at: cst.CSTNode | None
) -> None:
    """Note an imported object that is, or makes, an instance of an original class."""
    seen: list[Any] = [type(value)]
    if isfunction(value):
        value = unwrap(value)[1]
        namespace = getnamespace(value)
        seen = [namespace.get(name) for name in value.__code__.co_names]
    for cls in seen:
        if kind_of(cls) and cls in draft.classes:
            what = getattr(value, "__name__", "a constant")
            draft.note(
                source,
                at,
                f"{what} is imported, and still uses the original {cls.__name__}",
            )


def name_of(draft: Draft, source: ModuleSource, value: Any) -> str | None:
    """An expression for a live class or function, spelled as the source would."""
    if converted := converted_name(draft, value):
        return converted
    qualified = getattr(value, "__qualname__", "")
    if getattr(builtins, qualified, UNKNOWN) is value:
        return qualified
    dotted = getqualifiedname(source.namespace, value, max_depth=1)
    if dotted is None:
        module = sys.modules.get(getattr(value, "__module__", ""))
        parts = qualified.split(".")
        if reduce(lambda at, p: getattr(at, p, None), parts, module) is not value:
            return None
        assert module is not None
        if module.__name__ not in draft.homes and not kind_of(vars(module)[parts[0]]):
            return ".".join([draft.need(module.__name__, parts[0]), *parts[1:]])
        source, dotted = draft.source_of(module.__name__), qualified
    root, dot, rest = dotted.partition(".")
    if rest and (home := _home_of(draft, value)):
        return use(draft, home, value.__name__, None)
    name = use(draft, source, root, None)
    # Unlike a method's annotation, this one is needed at run time.
    draft.imports |= {each for each in draft.typing_imports if each.name == name}
    return name + dot + rest


def literal(draft: Draft, source: ModuleSource, value: Any) -> str | None:
    """An expression that makes an equal value, if there is an exact one."""
    kind = type(value)
    if kind is float and not np.isfinite(value):
        return f'float("{value}")'
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if isinstance(value, enum.Enum):
        holder = name_of(draft, source, kind)
        return (
            f"{holder}.{value.name}" if holder and value.name.isidentifier() else None
        )
    if kind in (tuple, list, dict):
        parts = [v for pair in value.items() for v in pair] if kind is dict else value
        texts = [literal(draft, source, part) for part in parts]
        if None in texts:
            return None
        if kind is dict:
            pairs = zip(texts[::2], texts[1::2], strict=True)
            return "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
        items = ", ".join(map(str, texts))
        return f"[{items}]" if kind is list else f"({items}{',' * (len(texts) == 1)})"
    if kind is np.ndarray:
        if (
            not 0 < value.size <= _MOST_ELEMENTS_WRITTEN
            or value.dtype.kind not in "biuf"
        ):
            return None
        numpy = draft.need("numpy", name="np")
        elements = literal(draft, source, value.tolist())
        return elements and f'{numpy}.array({elements}, dtype="{value.dtype}")'
    if isinstance(value, ModuleType):
        return draft.need(value.__name__) if "." not in value.__name__ else None
    return name_of(draft, source, value) if meaning_of(value) else None
