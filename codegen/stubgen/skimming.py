"""Blanks the definitions that no record needs, since libcst is slow on a long module."""

import ast
import warnings
from collections.abc import Container, Iterable

from extgen.codegen.stubgen.syntax import MUTATING_METHODS


def skimmed(
    text: str, wanted: Iterable[str], global_names: Container[str]
) -> tuple[str, set[str]]:
    """The text with every line in its place, and the names whose bodies are gone."""
    with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
        body = ast.parse(text).body
    users: dict[str, list[ast.stmt]] = {}
    for top in body:
        for name in _bound_names(top):
            users.setdefault(name, []).append(top)
    reached = list(wanted)
    for name in reached:
        for top in users.pop(name, ()):
            reached += {n.id for n in ast.walk(top) if isinstance(n, ast.Name)}

    lines, blanked = text.split("\n"), set()
    for top in body:
        if (
            isinstance(top, ast.FunctionDef | ast.ClassDef)
            and top.name in users
            and not _may_change_a_global(top, global_names)
        ):
            start = min(each.lineno for each in (top, *top.decorator_list)) - 1
            end = top.end_lineno or top.lineno
            lines[start:end] = [*[""] * (end - start - 1), f"def {top.name}(): ..."]
            blanked.add(top.name)
    return "\n".join(lines), blanked


def _bound_names(top: ast.stmt) -> set[str]:
    if isinstance(top, ast.FunctionDef | ast.ClassDef):
        return {top.name}
    return {
        node.id
        for node in ast.walk(top)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


def _may_change_a_global(top: ast.stmt, global_names: Container[str]) -> bool:
    for node in ast.walk(top):
        if isinstance(node, ast.Global):
            return True
        if (isinstance(node, ast.Attribute) and node.attr in MUTATING_METHODS) or (
            isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        ):
            root = node.value
            while isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            if isinstance(root, ast.Name) and root.id in global_names:
                return True
    return False
