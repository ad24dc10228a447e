"""Changes a module's text in places, so that all else stays as it was written."""

import ast
import io
import sys
import textwrap
import tokenize
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from importlib import import_module
from typing import NamedTuple

from extgen.codegen.parse.meaning import first_line
from extgen.codegen.stubgen.module_source import ModuleSource, Note, last_name

_NONE = object()


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def mark_lines(text: str) -> list[str]:
    """The comment that marks a note in the stub."""
    lines = textwrap.wrap(
        f"TODO(extgen): {text}", 80, break_long_words=False, break_on_hyphens=False
    )
    return [f"# {line}" for line in lines]


def statements_at(tree: ast.Module, line: int) -> list[ast.stmt]:
    """The statement that is on that line, or else next; and if a class, its member too."""
    found = [each for each in tree.body if (each.end_lineno or 0) >= line][:1]
    match found:
        case [ast.ClassDef(body=body)] if line >= first_line(body[0]):
            found += [each for each in body if (each.end_lineno or 0) >= line][:1]
    return found


class Editor:
    """Gathers edits, imports and notes. An edit inside another is dropped."""

    def __init__(self, source: ModuleSource) -> None:
        self.source = source
        self.notes: list[Note] = []
        self._edits: list[_Edit] = []
        self._marks: list[_Edit] = []
        self._needs: dict[str, dict[str, str]] = {}
        self._taken = {n.id for n in ast.walk(source.tree) if isinstance(n, ast.Name)}

    def replace_span(self, start: int, end: int, text: str) -> None:
        self._edits.append(_Edit(start, end, text))

    def replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        self.replace_span(*self.source.span(node), text)

    def wrap(self, node: ast.expr, before: str, after: str) -> None:
        start, end = self.source.span(node)
        self._edits += [_Edit(start, start, before), _Edit(end, end, after)]

    def remove_lines(self, node: ast.expr | ast.stmt) -> None:
        start, end = self.source.offset(node.lineno), self._end_of_line(node)
        # In a block, with the line end before them, so that text can follow the last.
        is_indented = bool(self.indent_at(node.lineno))
        self.replace_span(start - is_indented, end + (not is_indented), "")

    def _end_of_line(self, node: ast.expr | ast.stmt) -> int:
        return f"{self.source.text}\n".index("\n", self.source.span(node)[1])

    def indent_at(self, line: int) -> str:
        text = self.source.lines[line - 1]
        return text.removesuffix(text.lstrip())

    def body_indent(self, owner: ast.ClassDef | ast.FunctionDef) -> str:
        """Of a block's statements, which are moved off its first line if they are on it."""
        first, outer = owner.body[0], self.indent_at(owner.lineno)
        start = self.source.span(first)[0]
        before = self.source.text[self.source.offset(first.lineno) : start]
        if not before.strip():
            return before
        indent = outer + (outer or "    ")
        edit = _Edit(start - len(before) + len(before.rstrip()), start, f"\n{indent}")
        self._edits += [edit] * (edit not in self._edits)
        return indent

    def after(self, node: ast.stmt, indent: str, lines: Iterable[str]) -> None:
        """Add lines below a statement."""
        end = self._end_of_line(node)
        self.replace_span(end, end, "".join(f"\n{e and indent + e}" for e in lines))

    def above(self, node: ast.stmt, lines: list[str]) -> None:
        self._marks.append(self._above(first_line(node), lines))

    def at_start(self, owner: ast.ClassDef | ast.FunctionDef, lines: list[str]) -> None:
        """Add lines to the start of a block, after its docstring."""
        indent = self.body_indent(owner)
        if ast.get_docstring(owner) is not None:
            self.after(owner.body[0], indent, lines)
        else:
            end = self._end_of_header(owner)
            if owner.body[0].lineno > self.source.text.count("\n", 0, end) + 1:
                end = self.source.text.index("\n", end)
            self.replace_span(end, end, "".join(f"\n{indent}{e}" for e in lines))

    def replace_header(self, owner: ast.ClassDef | ast.FunctionDef, text: str) -> None:
        """Replace all from `class` or `def` to the colon."""
        self.replace_span(self.source.span(owner)[0], self._end_of_header(owner), text)

    def _end_of_header(self, owner: ast.ClassDef | ast.FunctionDef) -> int:
        start, first = self.source.span(owner)[0], owner.body[0]
        limit = self.source.offset(first.lineno, first.col_offset)
        if first_line(first) < first.lineno:
            limit = self.source.offset(first_line(first))
        return max(at for at in self._tokens[tokenize.COLON] if start < at < limit) + 1

    @cached_property
    def _tokens(self) -> dict[int, dict[int, str]]:
        """For each type of token, where each one starts, and its text."""
        found: dict[int, dict[int, str]] = defaultdict(dict)
        for token in tokenize.generate_tokens(io.StringIO(self.source.text).readline):
            if token.exact_type in (tokenize.COLON, tokenize.COMMENT):
                at = self.source.offset(token.start[0]) + token.start[1]
                found[token.exact_type][at] = token.string
        return found

    def rename(self, node: ast.expr | ast.FunctionDef | ast.keyword, name: str) -> None:
        """Change the name of a function, an attribute or a keyword argument."""
        start = self.source.offset(node.lineno, node.col_offset)
        if isinstance(node, ast.FunctionDef):
            start = self.source.text.index(node.name, start + len("def"))
            self.replace_span(start, start + len(node.name), name)
        elif isinstance(node, ast.keyword):
            self.replace_span(start, start + len(node.arg or ""), name)
        else:
            end = self.source.span(node)[1]
            self.replace_span(end - len(last_name(node)), end, name)

    def remove(self, node: ast.stmt, keeps_block: bool) -> None:
        """Remove a statement, or leave `...` where its line or its block needs one."""
        start, end = self.source.span(node)
        before = self.source.text[self.source.offset(node.lineno) : start]
        shares_line = before.strip() or self.source.text[end:].lstrip(" ")[:1] == ";"
        if keeps_block or shares_line:
            self.replace(node, "...")
        else:
            self.remove_lines(node)

    def note(self, node: ast.stmt, text: str) -> None:
        """List something for the user, and mark the statement with it."""
        note = Note(self.source.path, node.lineno, text)
        if note not in self.notes:
            self.notes.append(note)
            self.above(node, mark_lines(text))

    def _above(self, line: int, comments: list[str]) -> _Edit:
        start, indent = self.source.offset(line), self.indent_at(line)
        return _Edit(start, start, "".join(f"{indent}{each}\n" for each in comments))

    def need(self, module: str, name: str = "") -> str:
        """What the stub calls a module or its member, which it imports if it has to."""
        value = getattr(import_module(module), name) if name else import_module(module)
        aliases = (k for k, v in vars(self.source.module).items() if v is value)
        local = name or next(aliases, module)
        while vars(self.source.module).get(local, _NONE) is not value:
            if local not in vars(self.source.module) and local not in self._taken:
                self._needs.setdefault(module, {})[name] = local
                break
            local += "_"
        return local

    def add_imports(self, before: ast.stmt, calls: list[str]) -> None:
        """Add what was needed, and then the calls, to the imports above a statement."""
        above = [each for each in self.source.tree.body if each.lineno < before.lineno]
        imports = [e for e in above if isinstance(e, ast.Import | ast.ImportFrom)]
        standard: list[str] = []
        others: list[str] = []
        for module, names in sorted(self._needs.items()):
            lines = standard if _is_standard(module) else others
            if local := names.pop("", ""):
                lines.append(f"import {module}" + f" as {local}" * (local != module))
            clauses = [n if n == new else f"{n} as {new}" for n, new in names.items()]
            kin = [
                e
                for e in imports
                if getattr(e, "module", "") == _module_of(e) == module
            ]
            if clauses and kin and kin[0].names[0].name != "*":
                self._extend_import(kin[0], clauses)
            elif clauses:
                lines.append(f"from {module} import {', '.join(sorted(clauses))}")
        # A later star import could hide what is added.
        has_star = any(each.names[0].name == "*" for each in imports)
        kin = [each for each in imports if _is_standard(_module_of(each))]
        if kin and not has_star:
            self.after(kin[-1], "", standard)
        else:
            others[:0] = standard
        lines = [*[""] * bool(others), *others, *[""] * bool(calls), *calls]
        if imports:
            self.after(imports[-1], "", lines)
        else:
            start = self.source.offset(first_line(before))
            self._marks.insert(0, _Edit(start, start, "\n".join([*lines[1:], "\n\n"])))

    def _extend_import(self, node: ast.Import | ast.ImportFrom, new: list[str]) -> None:
        """Put the names in their sorted places."""
        line = node.names[0].lineno
        gap = f",\n{self.indent_at(line)}" if line > node.lineno else ", "
        for clause in sorted(new):
            later = [e for e in node.names if e.name > clause and not e.name.isupper()]
            start, end = self.source.span(later[0] if later else node.names[-1])
            at, text = (start, clause + gap) if later else (end, gap + clause)
            self.replace_span(at, at, text)

    def result(self) -> str:
        """The edited text."""
        edits = [*self._rescued_comments(), *self._marks, *self._edits]
        # At one place an insertion comes first, and then the widest replacement.
        edits.sort(key=lambda each: (each.start, each.end > each.start, -each.end))
        pieces, done = [], 0
        for start, end, text in edits:
            if start >= done:
                pieces += [self.source.text[done:start], text]
                done = end
        return "".join([*pieces, self.source.text[done:]])

    def _rescued_comments(self) -> Iterable[_Edit]:
        """A comment in text that is replaced moves to above that text."""
        for at, comment in self._tokens[tokenize.COMMENT].items():
            for start, end, text in self._edits:
                if start <= at < end and comment not in text:
                    line = self.source.text.count("\n", 0, start + 1) + 1
                    new = self._above(line, [comment])
                    if new.start > start:  # its line goes with the line end before it
                        new = _Edit(start, start, f"\n{new.text.rstrip()}")
                    yield new
                    break


def _module_of(node: ast.Import | ast.ImportFrom) -> str:
    if isinstance(node, ast.Import):
        return node.names[0].name
    return "." * node.level + (node.module or "")


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names
