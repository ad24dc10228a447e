"""What source means, apart from its layout: the same under every version of Python."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SPELLING = ("ctx", "kind", "type_comment")
# The members of a parent that change what is generated for its child.
_HOOKS = ("__getitem__", "__init__", "__validate__")


def meaning_hash(nodes: Sequence[ast.AST]) -> str:
    """A hash that comments, spacing, quotes and line ends leave alone."""
    words, waiting = [], list[object](nodes)
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.AST):
            parts = _parts(item)
            words.append(f"{type(item).__name__}({','.join(parts)})")
            waiting += parts.values()
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            waiting += item
        else:  # `repr` refuses a huge int, and escapes by a table that changes
            words.append(hex(item) if type(item) is int else ascii(item))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:10]


def _parts(node: ast.AST) -> dict[str, object]:
    match node:
        case ast.Constant(value):
            return {"value": value}
        case ast.Expr(ast.Constant(str(text))):  # formatters re-indent docstrings
            return {"words": text.split()}
        case ast.Delete([ast.Tuple(targets)]):
            return {"targets": targets}
        case ast.JoinedStr(values):  # versions cut its text in different places
            pieces: list[object] = [""]
            for each in values:
                if isinstance(each, ast.Constant):
                    pieces[-1] = f"{pieces[-1]}{each.value!s}"
                else:
                    pieces += [each, ""]
            return {"pieces": pieces}
    # A later Python adds fields, which older syntax leaves empty.
    fields = sorted(ast.iter_fields(node), key=lambda field: field[0])
    return {name: value for name, value in fields if value and name not in _SPELLING}


def definition_hash(tree: ast.Module, dotted: str) -> str | None:
    """The meaning of a constant, an alias, an import or a class's fields; else None."""
    found: Sequence[ast.AST] = [tree]
    for name in dotted.split("."):
        inside = [each for scope in found for each in statements_in(scope)]
        found = [part for each in inside for part in _binding(each, name)]
    if not found:
        return None
    return meaning_hash([part for each in found for part in declaring_parts(each)])


def declaring_parts(statement: ast.AST) -> Iterator[ast.AST]:
    """The parts of a definition that a build may write into another module."""
    if not isinstance(statement, ast.ClassDef):
        yield getattr(statement, "value", None) or statement
        return
    yield from statement.bases
    yield from (each for each in statement.keywords if each.arg != "name")
    for each in statement.body:
        if isinstance(each, ast.AnnAssign):
            if "ClassVar" not in ast.unparse(each.annotation):
                yield each
        elif isinstance(each, Function) and each.name in _HOOKS:
            yield ast.Constant(each.name)


def _binding(statement: ast.stmt, name: str) -> list[ast.stmt]:
    """The statement if it may bind the name; of an import, only the part that may."""
    if isinstance(statement, ast.ImportFrom):
        module, level = statement.module, statement.level
        own = [a for a in statement.names if (a.asname or a.name) in (name, "*")]
        return [ast.ImportFrom(module, [alias], level) for alias in own]
    if isinstance(statement, ast.Import):
        return [
            ast.Import([a]) for a in statement.names if (a.asname or a.name) == name
        ]
    single = getattr(statement, "target", None) or getattr(statement, "name", None)
    targets = getattr(statement, "targets", [single])
    return [statement] if name in [getattr(e, "id", e) for e in targets] else []


def statements_in(scope: ast.AST) -> Iterator[ast.stmt]:
    """Those of one scope, in order, with those under an `if` or a `try`."""
    for block in ("body", "handlers", "cases", "orelse", "finalbody"):
        for each in getattr(scope, block, ()):
            yield each
            if not isinstance(each, Function | ast.ClassDef):
                yield from statements_in(each)


def _is_named(node: ast.expr, name: str) -> bool:
    return name in (getattr(node, "id", None), getattr(node, "attr", None))


class Copy(NamedTuple):
    """One of the user's functions, in the stub and in its module."""

    qualified_name: str
    in_stub: Function
    in_module: Function

    @property
    def can_pass_for_the_stubs(self) -> bool:
        """Whether a tool that compiles the stub's text again gets what the copy does.

        No such tool compiles a constructor, whose assignments the build redirects.
        """
        ours, theirs = meaning_hash([self.in_module]), meaning_hash([self.in_stub])
        return ours == theirs or self.in_stub.name == "__init__"


def copies(stub: ast.Module, module: ast.Module) -> Iterator[Copy]:
    """The stub's functions and methods, but for those inside others."""
    generated = defaultdict(list)
    for name, function in functions_in(module):
        generated[name].append(function)
    for name, function in functions_in(stub):
        if generated[name]:
            yield Copy(name, function, generated[name].pop(0))


def functions_in(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Each function and method that is inside no other, with its qualified name."""
    for each in statements_in(scope):
        if isinstance(each, Function):
            if not any(_is_named(d, "overload") for d in each.decorator_list):
                yield prefix + each.name, each
        elif isinstance(each, ast.ClassDef):
            yield from functions_in(each, f"{prefix}{each.name}.")


def first_line(node: ast.stmt) -> int:
    """The line on which a statement starts: that of its first decorator, if it has one."""
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def statement_pairs(copy: Copy) -> Iterator[tuple[ast.stmt, ast.stmt]]:
    """Each statement in the module with that in the stub, the outer ones first."""
    ours, theirs = (
        [each for each in ast.walk(function) if isinstance(each, ast.stmt)]
        for function in (copy.in_module, copy.in_stub)
    )
    return zip(ours, theirs, strict=False)  # the module may have been edited by hand
