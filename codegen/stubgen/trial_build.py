"""Builds a new stub in memory, and marks whatever the build would refuse."""

import ast
import io
import warnings
from pathlib import Path

from extgen.codegen.parse.sources import Sources
from extgen.codegen.render.pipeline import translate
from extgen.codegen.stubgen.draft import Note, mark_lines


def mark_build_errors(text: str, path: Path) -> tuple[str, list[Note]]:
    """The stub with a mark over each refused statement, and a note for each."""
    diagnostics = translate(path, Sources({path: text.encode()})).diagnostics
    lines = io.StringIO(text).readlines()
    with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
        tree = ast.parse(text)
    problems: dict[int, list[str]] = {}
    for each in diagnostics:
        start = _member_start(tree, each.line) if each.path == path else 1
        message = f"the build will refuse this: {each.message}; {each.fix}"
        problems.setdefault(start, []).append(message)

    marked: list[str] = []
    notes = []
    for number, line in enumerate(lines, 1):
        indent = line.removesuffix(line.lstrip())
        for message in problems.get(number, ()):
            notes.append(Note(path, len(marked) + 1, message))
            marked += [f"{indent}{comment}\n" for comment in mark_lines(message)]
        marked.append(line)
    return "".join(marked), notes


def _member_start(holder: ast.Module | ast.ClassDef, line: int) -> int:
    """The first line of the field, method or top-level statement around a line."""
    for node in holder.body:
        decorators = getattr(node, "decorator_list", ())
        start = min(each.lineno for each in (node, *decorators))
        if start <= line <= (node.end_lineno or start):
            if isinstance(node, ast.ClassDef) and line >= node.body[0].lineno:
                return _member_start(node, line)
            return start
    return line
