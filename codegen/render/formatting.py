"""Laying out code with black, without changing the value of any string."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path

from extgen.codegen.parse.source_file import SourceFile

_FORMATTER_ON = re.compile(r"# ?(fmt: ?on|yapf: ?enable)\s*")


def blackened(code: str, line_length: int) -> str:
    """The code as black lays it out."""
    import black
    from black.mode import TargetVersion

    # Black trims and re-indents docstrings, so a numbered word stands in for each.
    word = "docstring"
    while re.search(f"{word}[0-9]", code):
        word += "_"
    source = SourceFile(Path(), code)
    spans = sorted(map(source.span, _string_statements(source.tree)))
    masked = code
    for number, (start, end) in reversed(list(enumerate(spans))):
        masked = f'{masked[:start]}"""{word}{number}"""{masked[end:]}'

    mode = black.Mode({TargetVersion.PY311}, line_length=line_length)
    try:
        with warnings.catch_warnings(action="ignore"):
            text = black.format_str(masked, mode=mode)
    except (ValueError, RecursionError):
        # Python has accepted this code. That black cannot is no reason to refuse it.
        return code
    return re.sub(
        f'"""{word}([0-9]+)"""', lambda m: code[slice(*spans[int(m[1])])], text
    )


def _string_statements(node: ast.AST) -> Iterator[ast.Expr]:
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            if not isinstance(child, ast.Expr):
                yield from _string_statements(child)
            elif isinstance(child.value, ast.Constant) and isinstance(
                child.value.value, str
            ):
                yield child


def keep_formatters_off(text: str) -> str:
    """Renew the header's `# fmt: off` wherever the user's `# fmt: on` would end it."""
    if not _FORMATTER_ON.search(text):
        return text
    lines = io.StringIO(text).readlines()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        is_comment = token.type == tokenize.COMMENT
        if is_comment and column == 0 and _FORMATTER_ON.fullmatch(token.string):
            lines[row - 1] += "# fmt: off\n"
    return "".join(lines)
