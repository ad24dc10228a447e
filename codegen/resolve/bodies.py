"""Sorts the statements of a stub class into fields and the user's own members."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.model import Body, Expression, Symbol
from extgen.codegen.parse import outline
from extgen.codegen.parse.meaning import Function, statements_in
from extgen.codegen.parse.outline import Declaration, Statement, comment_lines
from extgen.codegen.resolve.bindings import bindings_in, head, words_in
from extgen.codegen.resolve.carrying import Edit, carried
from extgen.codegen.resolve.names import Place, Target

_DESCRIPTORS = (
    "builtins.property",
    "builtins.staticmethod",
    "builtins.classmethod",
    "functools.cached_property",
    "functools.partialmethod",
    "functools.partial",
)
_CACHING = re.compile(r"(cached?|lazy|memoi[sz]ed)_?(property|attribute)$", re.I)


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_caching(target: Target) -> bool:
    """Whether it is named like `cached_property`, or derives from what is."""
    return any(_CACHING.search(each.symbol.name) for each in target.ancestry)


def declares_field(statement: ast.AST, place: Place) -> bool:
    """Whether the statement is an annotation that is no `ClassVar` or type alias."""
    match statement:
        case ast.AnnAssign(ast.Name(name), kind) if not _is_dunder(name):
            if isinstance(kind, ast.Constant) and "ClassVar" in str(kind.value):
                kind, place = place.unquoted(kind)
            form = place.external(head(kind))
            return form not in ("typing.ClassVar", "typing.TypeAlias")
    return False


def _read_by_body(node: ast.AST, fields: Collection[ast.AST]) -> Iterator[str]:
    """The names that a class's body looks up as it runs, or that checkers look up there."""
    parts: list[ast.AST | None] = []
    match node:
        case ast.Name(name):
            yield name
        case ast.Constant(str(text)):  # it may be an annotation
            yield from words_in(text)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            parts = [*node.decorator_list, node.args, node.returns]
        case ast.AnnAssign(value=value) if node in fields:
            parts = [] if isinstance(value, ast.Constant) else [value]
        case ast.Expr(ast.Constant()):
            pass
        case _:
            parts = [*ast.iter_child_nodes(node)]
    for part in filter(None, parts):
        yield from _read_by_body(part, fields)


def members_of(classes: Iterable[Target]) -> dict[str, tuple[Target, ast.stmt]]:
    """What the visible classes define, fields aside, and which is the first to do so."""
    members: dict[str, tuple[Target, ast.stmt]] = {}
    for owner in classes:
        for statement in owner.cls.body if owner.cls else ():
            if declares_field(statement, owner.place):
                continue
            for name, (first, *_) in bindings_in([statement]).items():
                members.setdefault(name, (owner, first.statement))
            if isinstance(statement, ast.AnnAssign):
                members.setdefault(ast.unparse(statement.target), (owner, statement))
    return members


class SortedBody:
    """A class's statements, by what becomes of them.

    A constant needs no `ClassVar` in a `Spec`, or if it is `inherited`.
    """

    def __init__(
        self, cls: outline.Class, place: Place, inherited: Collection[str] = ()
    ) -> None:
        self.declarations: list[Declaration] = []
        self.members: dict[str, ast.stmt] = {}
        self.functions: list[Function] = []
        self.spec: outline.Class | None = None
        self.registered_name: ast.expr | None = None
        self.problems: list[Diagnostic] = []
        self.edits: list[Edit] = []
        self._cls, self._place, self._inherited = cls, place, inherited
        self._is_spec = bool(cls.indent)
        self._docstring = ""
        self._kept: list[Statement | str] = []
        """The members, and the comments of what is dropped."""
        self._before_last_field = 0
        self._called: list[Target] = []
        """What its members are decorated with, or made by."""
        for statement in cls.body:
            self._sort(statement)

    def body(self) -> Body:
        """The user's part of the class, with the `edits` made."""
        cls, count = self._cls, self._before_last_field
        fields = {each.meaning for each in self.declarations}
        return Body(
            indent=cls.body[0].indent,
            prefix=(*carried(cls.prefix, self._place.module), cls.comments_in_brackets),
            header_comment=cls.header_comment,
            docstring=self._docstring,
            leading=self._carried(self._kept[:count]),
            members=self._carried([*self._kept[count:], cls.closing_comments]),
            comments={
                each.name: (*each.comments, *(each.doc.comments if each.doc else ()))
                for each in self.declarations
            },
            names=frozenset(self.members),
            reads=frozenset(
                n for s in cls.meaning.body for n in _read_by_body(s, fields)
            ),
            caches=any(map(_is_caching, self._called)),
            abstract=any(t.external == "abc.abstractmethod" for t in self._called),
        )

    def _carried(self, kept: list[Statement | str]) -> Expression:
        code: list[str | Symbol] = []
        for each in kept:
            if isinstance(each, str):
                code.append(each)
            else:
                code += carried(each, self._place.module, self.edits)
        return tuple(code)

    def _sort(self, statement: Statement) -> None:
        match statement:
            case outline.Text() if statement is self._cls.body[0]:
                self._docstring = statement.code
            case outline.Filler():
                self._drop(statement)
            case outline.Class(name="Spec") if not self._is_spec and not self.spec:
                self.spec = statement
            case Declaration(meaning=node) if declares_field(
                node, self._place
            ) and not (self._is_spec and node.value):
                self.declarations.append(statement)
                self._before_last_field = len(self._kept)
            case _:
                self._add_member(statement)
                if isinstance(statement, Declaration) and statement.doc:
                    self._kept.append(statement.doc)

    def _drop(self, statement: Statement) -> None:
        self._kept.append(comment_lines(statement.comments, statement.indent))

    def _add_member(self, statement: Statement) -> None:
        node, place = statement.meaning, self._place
        match node:
            case ast.Assign([ast.Name("__name__")], value) | ast.AnnAssign(
                ast.Name("__name__"), _, value
            ):
                self.registered_name = value
                self._drop(statement)
                return
            case ast.AnnAssign(ast.Name(name)):
                self.members.setdefault(name, node)
        self._kept.append(statement)
        for bound in chain(*bindings_in([node]).values()):
            name, inner = bound.name, bound.statement
            if isinstance(inner, Function):
                self.functions.append(inner)
            if isinstance(inner, ast.Assign) and not (
                self._is_spec
                or _is_dunder(name)
                or name in self._inherited
                or self._is_callable(inner.value, place)
            ):
                message = f"`{name}` has no annotation"
                fix = f"write `{name}: T = ...` for a field, or `{name}: ClassVar[T] = ...` for a constant"
                self.problems.append(place.source.diagnostic(inner, message, fix))
                continue
            self.members[name] = inner
            for each in [*getattr(inner, "decorator_list", []), bound.value]:
                callee = each.func if isinstance(each, ast.Call) else each
                if callee and (target := place.find(callee)):
                    self._called.append(target)
        is_scope = isinstance(node, Function | ast.ClassDef)
        for nested in () if is_scope else statements_in(node):
            if declares_field(nested, place):
                message = "a field cannot depend on a condition"
                fix = "declare it directly in the class"
                self.problems.append(place.source.diagnostic(nested, message, fix))

    def _is_callable(self, value: ast.expr, place: Place) -> bool:
        """Whether an unannotated value is plainly a method, a property or a class."""

        def own(node: ast.expr) -> object:
            return self.members.get(getattr(node, "id", ""))

        if isinstance(value, ast.Call):
            wraps = any(isinstance(own(each), Function) for each in value.args)
            return wraps or place.external(value.func) in _DESCRIPTORS
        if member := own(value):
            return isinstance(member, Function | ast.ClassDef | ast.Assign)
        target = place.find(value)
        defined = target and target.bound and target.bound.statement
        return isinstance(value, ast.Lambda) or isinstance(
            defined, Function | ast.ClassDef
        )
