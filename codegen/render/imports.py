"""Writes the output's imports: the stub's own, less those it no longer needs, and new ones."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable

import libcst as cst

from extgen.codegen.render.naming import Import
from extgen.codegen.render.user_code import code_of, comments_in

# Only stubs use these, and importing them has no effect that a module could rely on.
_PRUNABLE = ("extgen", "typing", "typing_extensions", "collections.abc", "numpy.typing")


def import_in(statement: cst.BaseStatement) -> cst.Import | cst.ImportFrom | None:
    """The import that a line holds."""
    small = (
        statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    )
    return small if isinstance(small, cst.Import | cst.ImportFrom) else None


def split_import(
    statement: cst.BaseStatement,
    deferred: Collection[int],
    used: Collection[str],
    wanted: list[Import],
) -> tuple[str, str]:
    """What stays of one of the stub's imports, and what moves under `TYPE_CHECKING`.

    Any of the `wanted` imports that fit the statement join it, and leave that list.
    """
    node = import_in(statement)
    assert node is not None
    if isinstance(node.names, cst.ImportStar):
        return code_of(statement), ""
    start = "import "
    module = ""
    if isinstance(node, cst.ImportFrom):
        module = "." * len(node.relative) + (
            code_of(node.module) if node.module else ""
        )
        start = f"from {module} import "
    prunable = module in _PRUNABLE
    kept: list[str] = []
    moved: list[str] = []
    for index, alias in enumerate(node.names):
        name, local = alias.evaluated_name, alias.evaluated_alias
        text = f"{name} as {local}" if local else name
        if index in deferred:
            moved.append(text)
        elif not prunable or (local or name) in used or local == name:
            kept.append(text)
    joining = [each for each in wanted if prunable and each.module == module]
    if len(kept) == len(node.names) and not joining:
        return code_of(statement), ""
    if joining:
        kept = sorted([*kept, *map(_clause, joining)])
        wanted[:] = [each for each in wanted if each not in joining]
    above = getattr(statement, "leading_lines", ())
    comments = "".join(
        f"{each}\n" for each in comments_in(statement.with_changes(leading_lines=()))
    )
    stays, moves = (
        f"{start}{', '.join(names)}\n" if names else "" for names in (kept, moved)
    )
    return code_of(*above) + comments + stays, moves


def _clause(each: Import) -> str:
    name = each.name or each.module
    return name if name == each.local else f"{name} as {each.local}"


def words_in(text: str) -> Counter[str]:
    """Everything in the text that could be a name."""
    return Counter(re.findall(r"\w+", text))


def import_lines(imports: Iterable[Import]) -> list[str]:
    """Import statements, the standard library's first."""
    lines: dict[tuple[bool, bool, str, bool], list[str]] = {}
    for each in sorted(imports, key=lambda each: each.name):
        root = each.module.partition(".")[0]
        key = (
            root not in sys.stdlib_module_names,
            root != "numpy",
            each.module,
            bool(each.name),
        )
        lines.setdefault(key, []).append(_clause(each))
    return [
        f"{f'from {module} ' if is_from else ''}import {', '.join(names)}"
        for (_, _, module, is_from), names in sorted(lines.items())
    ]
