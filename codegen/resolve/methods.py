"""Points a custom `__init__` at the slots, and refuses assignments anywhere else."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from extgen.codegen.base.diagnostics import Diagnostic
from extgen.codegen.model import SUPPORT, StubClass
from extgen.codegen.parse.meaning import Function
from extgen.codegen.resolve.carrying import Edit
from extgen.codegen.resolve.names import Place, suggestion
from extgen.runtime.records.schema import VALUE_SLOT

_TAKE_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")
_SETTERS = ("builtins.setattr", "builtins.object.__setattr__")


def _receiver(function: Function, place: Place) -> str | None:
    """The name of the method's `self`."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    decorators = {place.external(each) for each in function.decorator_list}
    unbound = decorators & {"builtins.staticmethod", "builtins.classmethod"}
    if unbound or not parameters or function.name in _TAKE_THE_CLASS:
        return None
    return parameters[0].arg


def _own_nodes(function: Function, receiver: str) -> Iterator[ast.AST]:
    """The nodes in which `receiver` still means the record."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, Function | ast.Lambda) and any(
            isinstance(each, ast.arg) and each.arg == receiver
            for each in ast.walk(node.args)
        ):
            continue
        yield node
        waiting += ast.iter_child_nodes(node)


def _writes(function: Function, receiver: str) -> list[ast.Attribute]:
    return [
        node
        for node in _own_nodes(function, receiver)
        if isinstance(node, ast.Attribute)
        and not isinstance(node.ctx, ast.Load)
        and isinstance(node.value, ast.Name)
        and node.value.id == receiver
    ]


def forbidden_writes(
    function: Function, fields: Collection[str], place: Place
) -> Iterator[Diagnostic]:
    """The assignments to `self` that would fail when they ran."""
    receiver = _receiver(function, place)
    if receiver is None:
        return
    for node in _writes(function, receiver):
        written = f"`{receiver}.{node.attr}`"
        if function.name != "__init__":
            message = f"`{function.name}` changes {written}, but only `__init__` can"
            fix = "use functools.cached_property"
            if node.attr in fields:
                fix = f"return {receiver}.replace({node.attr}=...)"
            yield place.source.diagnostic(node, message, fix)
        elif node.attr not in fields:
            message = f"`__init__` sets {written}, which is not a field"
            otherwise = "declare it as one, or use functools.cached_property"
            fix = suggestion(node.attr, fields, otherwise)
            yield place.source.diagnostic(node, message, fix)
    for call in _own_nodes(function, receiver):
        match call:
            case ast.Call(callee, [ast.Name(instance), key, _]) if (
                instance == receiver and place.external(callee) in _SETTERS
            ):
                name = key.value if isinstance(key, ast.Constant) else None
                if name in fields or (name is None and function.name == "__init__"):
                    message = f"`{place.brief(callee)}` cannot set a field"
                    fix = f"write `{receiver}.{name or 'field'!s} = ...`, in `__init__`"
                    yield place.source.diagnostic(call, message, fix)


def extends_inherited(member: ast.stmt, name: str) -> bool:
    """Whether the member builds on the one that it overrides, or only gives it a type."""
    if isinstance(member, ast.AnnAssign):
        return member.value is None
    return f"super().{name}" in ast.unparse(member)


def constructor_edits(
    function: Function,
    place: Place,
    ancestors: Iterable[StubClass],
    first_parent: StubClass | None,
    is_spec: bool,
) -> list[Edit]:
    """The changes to a custom `__init__`.

    An ancestor's generated constructor must not run its checks while the child's fields
    are still unset. `first_parent` is the stub class that `super()` reaches, if any.
    """
    receiver = _receiver(function, place)
    if receiver is None:
        return []
    source = place.source
    edits = []
    for node in _writes(function, receiver):
        slot = f'_fields_["{node.attr}"]' if is_spec else VALUE_SLOT + node.attr
        edits.append(Edit(*source.span(node), (f"{receiver}.{slot}",)))
    named = {c.symbol.member("Spec") if is_spec else c.symbol: c for c in ancestors}
    for call in _own_nodes(function, receiver):
        match call:
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("super"), given), "__init__")
            ):
                reached = first_parent
                skipped = place.find(given[0]) if given else None
                if skipped is not None and skipped.symbol in named:
                    reached = next(iter(named[skipped.symbol].parents), None)
                end = source.text.index("(", source.span(call.func)[1]) + 1
                rest = ", " if call.args or call.keywords else ""
            case ast.Call(ast.Attribute(owner, "__init__"), [instance, *_]):
                target = place.find(owner)
                reached = named.get(target.symbol) if target else None
                end, rest = source.span(instance)[1], ""
            case _:
                continue
        if (
            reached
            and "__init__" not in (reached.spec if is_spec else reached.body).names
        ):
            parent = reached.symbol.member("Spec") if is_spec else reached.symbol
            start = source.span(call.func)[0]
            # With as many lines as before, so that each is still the stub's.
            gap = "".join(re.findall(r"\n[ \t]*", source.text[start:end]))
            opening = SUPPORT.member("assign_inherited"), f"({gap}{receiver}, "
            edits.append(Edit(start, end, (*opening, parent, rest)))
    return edits
