"""Lays out generated code, and leaves the user's own as it is written.

A draft has one generated statement on each line, however long. The user's text has
"\\r" for its line ends, which source never holds, so nothing here can touch it.

Templates write what black would, so only long lines need work. Lists and tests are
broken here, in fewer lines than black takes and without loading it. It gets the rest.
"""

import functools
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

_INDENT = "    "
_STRING = re.compile(r"""("{3}|'{3}|["'])(?:\\.|(?!\1)[^\\])*\1""")
_FORMATTED_STRING = re.compile(r"""\b[rR]?[fFtT][rR]?["']""")
_BRACKET = re.compile(r"[][(){}]")


def verbatim(text: str) -> str:
    """Lines, or a part of one, that must reach the module unchanged."""
    return text.replace("\n", "\r")


def lay_out(draft: str, width: int) -> str:
    """The text of a draft, with its blank lines evened out and its long lines broken."""
    lines: list[str] = []
    blanks = 0
    for line in draft.split("\n"):
        code = line.lstrip(" \t")
        if not code:
            blanks += 1
            continue
        indent = line.removesuffix(code)
        if lines and not (indent and lines[-1].endswith(":")):
            lines += [""] * min(blanks, 1 if indent else 2)
        blanks = 0
        if "\r" in code or code.startswith("#"):
            lines.append(line.removesuffix("\r"))
        else:
            lines += _statement(indent, _STRING.sub(_double_quoted, code), width)
    return "\n".join([*lines, ""]).replace("\r", "\n")


def _double_quoted(string: re.Match[str]) -> str:
    is_plain = string[1] == "'" and not re.search(r'["\\]', string[0])
    return f'"{string[0][1:-1]}"' if is_plain else string[0]


def _statement(indent: str, code: str, width: int) -> list[str]:
    is_whole_statement = not code.startswith(("@", "try:", "except ", "else:"))
    if len(indent + code) <= width or "#" in _masked(code) or not is_whole_statement:
        return [indent + code]
    if not _FORMATTED_STRING.search(code):  # whose quotes may nest
        breaker = _Breaker(width)
        if breaker.fits(lines := breaker.broken(indent, _bracketed(code))):
            return lines
    return [indent + line for line in _blackened(code, max(width - len(indent), 1))]


def _blackened(statement: str, width: int) -> list[str]:
    import black
    from black.mode import TargetVersion

    body = f"\n{_INDENT}pass" if statement.endswith(":") else ""
    mode = black.Mode({TargetVersion.PY311}, line_length=width)
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a user's "\d"
            text = black.format_str(f"{statement}{body}\n", mode=mode)
    except (ValueError, RecursionError):  # which is no reason to refuse good Python
        return [statement]
    return text.split("\n")[: -2 if body else -1]


def _bracketed(code: str) -> str:
    """The statement with brackets around a list that has none."""
    for pattern in (r"(if )(.*)(:)", r"(from \S+ import )(.*)()", r"()(.*)( = \w+)"):
        if found := re.fullmatch(pattern, code):
            start, listed, end = found.groups()
            if start or len(_split(listed, ", ")) > 1:
                return f"{start}({listed}){end}"
    return code


@dataclass(frozen=True)
class _Breaker:
    """Breaks code inside its brackets, in line with the opening one where that fits."""

    width: int
    may_hang: bool = True
    """Whether what does not fit so may go on lines of its own, one level in."""

    def fits(self, lines: Sequence[str]) -> bool:
        return max(map(len, lines)) <= self.width

    def broken(self, indent: str, code: str) -> list[str]:
        is_needed = len(indent) < self.width < len(indent + code)
        if not (spans := _brackets(code) if is_needed else []):
            return [indent + code]
        start, end = spans[0] if code.startswith("def ") else max(spans, key=_length)
        head, inside, tail = code[:start], code[start:end], code[end:]
        # People look up a table's entries, and what `replace` passes on, one by one.
        is_tall = head.endswith("{") or len(_split(inside, " if ")) > 1
        # The test of an `if` must stand out from its body.
        margin = indent + " " * len(head) + _INDENT * (head == "if (")
        aligned = _Breaker(self.width, may_hang=False)
        first, *rest = aligned._inside(margin, inside, tail, is_tall)
        lines = [indent + head + first.lstrip(), *rest]
        if not self.may_hang or (self.fits(lines) and len(lines) < 3):
            return lines
        inner = self._inside(indent + _INDENT, inside, "", is_tall)
        hanging = [indent + head, *inner, indent + tail]
        return lines if self.fits(lines) and len(lines) <= len(hanging) else hanging

    def _inside(self, indent: str, code: str, tail: str, is_tall: bool) -> list[str]:
        *items, last = _split(code, ", ")
        if items and len(_split(code, " for ")) == 1:
            parts = [*[f"{each}," for each in items], last + tail]
            groups = [[each] for each in parts] if is_tall else [parts]
        else:
            groups = _conditions(code)
            groups[-1][-1] += tail
        lines = [line for each in groups for line in self._filled(indent, each)]
        lines = lines if is_tall else self._filled(indent, lines)
        return [piece for each in lines for piece in self.broken(indent, each)]

    def _filled(self, indent: str, parts: Sequence[str]) -> list[str]:
        """As many parts on each line as fit."""
        lines = [parts[0]]
        for part in parts[1:]:
            if self.fits([f"{indent}{lines[-1]} {part}"]):
                lines[-1] += f" {part}"
            else:
                lines.append(part)
        return lines


def _conditions(test: str) -> list[list[str]]:
    """The terms of a test, in groups that share a line if they can: one for each field."""
    first, *others = _split(test, " or ")
    if others:
        return [[first], *[[f"or {each}"] for each in others]]
    conditions = _split(test, " and ")
    if len(conditions) == 1:
        first, *others = _split(test, " == ")
        return [[first, *[f"== {each}" for each in others]]]
    groups = []
    for each in conditions if any(c.startswith("(") for c in conditions) else [test]:
        inside = unbracketed(each)
        if all(len(_split(inside, weaker)) == 1 for weaker in (" or ", " if ", ", ")):
            each = inside if " and " in inside else each
        groups.append([f"and {term}" for term in _split(each, " and ")])
    groups[0][0] = groups[0][0].removeprefix("and ")
    return groups


@functools.lru_cache(maxsize=16)
def _masked(code: str) -> str:
    """The code with each string as a word of its length."""
    return _STRING.sub(lambda string: "s" * len(string[0]), code)


@functools.lru_cache(maxsize=16)
def _brackets(code: str) -> list[tuple[int, int]]:
    """Where the inside of each outermost pair starts and ends, if it has one."""
    spans, opened = [], []
    for bracket in _BRACKET.finditer(_masked(code)):
        if bracket[0] in "([{":
            opened.append(bracket.end())
        elif opened and (start := opened.pop()) < bracket.start() and not opened:
            spans.append((start, bracket.start()))
    return spans


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _split(code: str, separator: str) -> list[str]:
    """The parts between the separators that are outside all brackets and strings."""
    outside = _masked(code)
    for start, end in _brackets(code):
        outside = outside[:start] + "s" * (end - start) + outside[end:]
    parts, position = [], 0
    for part in outside.split(separator):
        parts.append(code[position : position + len(part)])
        position += len(part) + len(separator)
    return parts


def unbracketed(code: str) -> str:
    """An expression without the round brackets around the whole of it."""
    is_whole = code.startswith("(") and _brackets(code) == [(1, len(code) - 1)]
    return code[1:-1] if is_whole else code
