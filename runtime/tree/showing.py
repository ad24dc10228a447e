"""The reprs of records, specs and options: on one line, with large arrays summarised."""

from collections.abc import Mapping
from typing import Any

from extgen.runtime import tree
from extgen.runtime.base.display import show
from extgen.runtime.base.frozen_mapping import FrozenMapping
from extgen.runtime.base.tensors import is_array
from extgen.runtime.tree.forms import split_tree
from extgen.runtime.tree.nodes import is_node
from extgen.runtime.tree.paths import FieldName

_BRACKETS: dict[type, str] = {tuple: "()", list: "[]", dict: "{}", FrozenMapping: "{}"}


def show_call(name: str, values: Mapping[str, Any]) -> str:
    """`Name(a=1, b=2)`."""
    return f"{name}({', '.join(f'{key}={show_tree(v)}' for key, v in values.items())})"


def show_tree(value: Any) -> str:
    """As `show`, for the arrays inside containers too. It never raises."""
    try:
        if is_node(value) or tree.table.TREES.of(value) is None:
            return show(value)
        split_tree(value, [])  # a cycle ends here, and `repr` can mark it
        return _show_container(value)
    except Exception:
        return show(value)


def _show_container(value: Any) -> str:
    container = None if is_node(value) else tree.table.TREES.of(value)
    cls = type(value)
    if container is None or not (cls in _BRACKETS or _holds_arrays(value)):
        return show(value)
    entries = [(path[0], child) for path, child in container.entries(value)]
    if entries and all(type(step) is FieldName for step, _ in entries):
        fields = ", ".join([f"{name}={_show_container(v)}" for name, v in entries])
        return f"{cls.__name__}({fields})"
    if isinstance(value, Mapping):
        items = [f"{key!r}: {_show_container(item)}" for key, item in value.items()]
    else:
        items = [_show_container(child) for _, child in entries]
    ends = _BRACKETS.get(cls, "{}" if isinstance(value, Mapping) else "[]")
    text = f"{ends[0]}{', '.join(items)}{',' * (cls is tuple and len(items) == 1)}{ends[1]}"
    return text if cls in _BRACKETS else f"{cls.__name__}({text})"


def _holds_arrays(value: Any) -> bool:
    leaves: list[Any] = []
    split_tree(value, leaves)
    return any(map(is_array, leaves))
