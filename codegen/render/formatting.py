"""Laying out generated code with black, without changing the value of any string."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

_PLAIN_DOCSTRING = re.compile(rb'"""[!#-\[\]-~]([ !#-\[\]-~]*[!#-\[\]-~])?"""')
_FORMATTER_SWITCH = re.compile(r"# ?(fmt|yapf): ?(on|enable|off|disable)")
_FORMATTER_ON = re.compile(r"# ?(fmt: ?on|yapf: ?enable)\s*")


@dataclass(frozen=True)
class SplitModule:
    """A module cut into pieces that black can format apart, on different cores.

    Black trims and re-indents docstrings, so any that it might touch is taken out and
    a numbered placeholder stands in for it.
    """

    pieces: tuple[str, ...]
    placeholder: str
    docstrings: tuple[str, ...]


def take_apart(code: str) -> SplitModule:
    """Prepare a module for `format_piece`."""
    with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
        module = ast.parse(code.encode("utf-8-sig"))
    placeholder = "docstring"
    while re.search(f"{placeholder}[0-9]", code):
        placeholder += "_"

    source = code.encode()  # ast counts columns in bytes
    line_starts = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]

    def span(node: ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = line_starts[node.lineno] + node.col_offset
        return start, line_starts[node.end_lineno] + node.end_col_offset

    # Source never holds a NUL, so one can mark where to cut.
    edits: list[tuple[int, int, bytes]] = []
    if not _FORMATTER_SWITCH.search(code):  # its region could span a cut
        for before, after in pairwise(module.body):
            if isinstance(before, ast.ClassDef) and isinstance(after, ast.ClassDef):
                start, end = span(before)[1], span(after)[0]
                if source[start:end].isspace():
                    edits.append((start, end, b"\n\0"))
    docstrings: list[str] = []
    for start, end in map(span, _string_statements(module)):
        if not _PLAIN_DOCSTRING.fullmatch(source, start, end):
            edits.append((start, end, f'"""{placeholder}{len(docstrings)}"""'.encode()))
            docstrings.append(source[start:end].decode())

    parts, position = [], 0
    for start, end, replacement in sorted(edits):
        parts += [source[position:start], replacement]
        position = end
    masked = b"".join([*parts, source[position:]]).decode()
    return SplitModule(tuple(masked.split("\0")), placeholder, tuple(docstrings))


def format_piece(piece: str, line_length: int) -> str:
    """Run black on one piece of a module."""
    import black
    from black.mode import TargetVersion

    mode = black.Mode({TargetVersion.PY311}, line_length=line_length)
    # format_str makes a second pass, which doubles the time, so that formatting again
    # changes nothing. The header sees to that here.
    one_pass = getattr(black, "_format_str_once", black.format_str)
    try:
        with warnings.catch_warnings(action="ignore"):
            return one_pass(piece, mode=mode)
    except (ValueError, RecursionError):
        # Python has accepted this code. That black cannot is no reason to refuse it.
        return piece


def put_together(split: SplitModule, formatted_pieces: Sequence[str]) -> str:
    """The module's text, from its formatted pieces."""
    text = re.sub(
        f'"""{split.placeholder}([0-9]+)"""',
        lambda match: split.docstrings[int(match[1])],
        "\n\n".join(formatted_pieces),
    )
    return _keep_formatters_off(text) if _FORMATTER_ON.search(text) else text


def _string_statements(node: ast.AST) -> Iterator[ast.Expr]:
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            if not isinstance(child, ast.Expr):
                yield from _string_statements(child)
            elif isinstance(child.value, ast.Constant) and isinstance(
                child.value.value, str
            ):
                yield child


def _keep_formatters_off(text: str) -> str:
    """Renew the header's `# fmt: off` wherever the user's `# fmt: on` would end it."""
    lines = io.StringIO(text).readlines()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        is_comment = token.type == tokenize.COMMENT
        if is_comment and column == 0 and _FORMATTER_ON.fullmatch(token.string):
            lines[row - 1] += "# fmt: off\n"
    return "".join(lines)
