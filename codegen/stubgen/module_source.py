"""A live module beside its source."""

import ast
import builtins
import sys
import tokenize
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from extgen.codegen.parse.source_file import SourceFile

UNKNOWN: Any = object()
"""The value of an expression that is not a plain reference to something global."""


class Note(NamedTuple):
    """Something that the user should know, and where it is in the original."""

    path: Path
    line: int
    message: str


def last_name(node: ast.AST) -> str:
    """The `b` of `b` or `a.b`."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def head_of(node: ast.expr) -> ast.expr:
    """The `a` of `a`, `a(...)` or `a[...]`."""
    if isinstance(node, ast.Subscript):
        return node.value
    return node.func if isinstance(node, ast.Call) else node


def argument(call: ast.Call, keyword: str, at: int | None = None) -> ast.expr | None:
    """What a call passes by this keyword, or at this position."""
    if at is not None and at < len(call.args):
        return call.args[at]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def declared_name(line: ast.AST) -> str | None:
    """The `x` of a line `x: T`, `x: T = ...` or `x = ...`."""
    match line:
        case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
            return name
    return None


def bound_name(node: ast.stmt) -> str:
    """The name that a statement assigns or defines, if any."""
    return declared_name(node) or getattr(node, "name", "")


def self_name(method: ast.FunctionDef) -> str:
    """What a method calls its first parameter."""
    parameters = [*method.args.posonlyargs, *method.args.args]
    return parameters[0].arg if parameters else "self"


class ModuleSource(SourceFile):
    """Answers what a name in the source means. Without source, the text is empty."""

    def __init__(self, module: ModuleType) -> None:
        path = Path(getattr(module, "__file__", None) or module.__name__).resolve()
        self.module, self.encoding, self.newline, text = module, "utf-8", "\n", ""
        if path.suffix == ".py":
            with suppress(OSError), tokenize.open(path) as file:
                text, self.encoding = file.read(), file.encoding
                self.newline = "\r\n" if "\r\n" in (file.newlines or "") else "\n"
        super().__init__(path, text)

    def value_of(self, node: ast.AST) -> Any:
        """The live object that a name or a dotted name refers to, else `UNKNOWN`."""
        match node:
            case ast.Name(name):
                return vars(self.module).get(name, getattr(builtins, name, UNKNOWN))
            case ast.Attribute(holder, name):
                if isinstance(value := self.value_of(holder), ModuleType | type):
                    return getattr(value, name, UNKNOWN)
        return UNKNOWN

    def statement_of(self, name: str) -> ast.stmt | None:
        """The last definition or assignment, at the top level, that binds the name."""
        return next((e for e in self.tree.body[::-1] if bound_name(e) == name), None)


@cache
def _source_of(module: ModuleType) -> ModuleSource:
    return ModuleSource(module)


def source_of(cls: type) -> ModuleSource:
    """The source of the module that defines a class, parsed once."""
    return _source_of(sys.modules.get(cls.__module__, builtins))


def is_at_the_top(cls: type) -> bool:
    """Whether a statement at the top of its module made it, and gave it its name."""
    source, name = source_of(cls), cls.__qualname__
    return vars(source.module).get(name) is cls and bool(source.statement_of(name))


def class_node(cls: type) -> ast.ClassDef | None:
    """The `class` statement that made it, if one at the top of its module did."""
    node = source_of(cls).statement_of(cls.__qualname__)
    return node if isinstance(node, ast.ClassDef) and is_at_the_top(cls) else None


def methods_of(cls: type) -> dict[str, ast.FunctionDef]:
    """The functions that are written in the class's own body."""
    node = class_node(cls)
    body = node.body if node else []
    return {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
