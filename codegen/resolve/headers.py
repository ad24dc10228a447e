"""Reads a stub class's first line: its decorators, bases and options."""

import ast
from collections.abc import Callable, Iterator

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import Expression, StubClass
from extgen.codegen.resolve import generics
from extgen.codegen.resolve.bodies import declares_field, members_of
from extgen.codegen.resolve.diamonds import check_branches
from extgen.codegen.resolve.expressions import constant, portable
from extgen.codegen.resolve.fields import GENERATED_MEMBERS
from extgen.codegen.resolve.hierarchy import STUB_BASES, base_target, lineage
from extgen.codegen.resolve.names import Place, Target, suggestion
from extgen.runtime.tree.registry import is_valid_name

FLAGS = ("batchable", "by_key", "deep_freeze", "kw_only")
_ARTICLES = {"record": "a record", "options": "an options class", "enum": "an enum"}
_HOLD_VALUES = ("builtins.", "typing.NamedTuple", "typing.TypedDict")
_CLASS_BUILDERS = ("dataclasses.", "attr.", "attrs.", "flax.struct.", "chex.dataclass")


class Bases:
    """What a stub class derives from."""

    def __init__(self) -> None:
        self.written: list[Expression] = []
        self.parents: list[StubClass] = []
        self.has_mixins = False
        self.generic: Expression = ()
        self.promised: dict[str, tuple[Target, ast.AnnAssign, ast.expr]] = {}
        """The data members of its protocols, with the base that has each."""


def read_bases(target: Target, resolve_class: Callable[[Target], StubClass]) -> Bases:
    """The class's parents, resolved, and its mixins, checked."""
    cls, place = target.cls, generics.header_place(target)
    assert cls is not None
    bases, kind = Bases(), lineage(target).kind
    earlier: list[tuple[Target, ast.expr]] = []
    for node in cls.bases:
        base = base_target(node, place)
        if base is None:  # computed, so the build knows nothing of it
            bases.has_mixins = True
            bases.written.append(portable(node, place))
            continue
        _check_kind(cls.name, kind, base, node, place)
        if base.external == "typing.Generic":
            bases.generic = portable(node, place)
        if base.external in (*STUB_BASES, "typing.Generic", "builtins.object"):
            continue
        _check_order(base, earlier, node, place)
        if lineage(base).is_stub:
            _check_defined_first(base, cls, node, place)
            parent = generics.as_base(resolve_class(base), base, node, place)
            for other in bases.parents if kind == "record" else ():
                check_branches(cls.name, other, parent, node, place)
            bases.parents.append(parent)
            bases.has_mixins |= parent.has_mixins
        else:
            bases.has_mixins |= base.external != "abc.ABC"
            for name, owner, member in _data_members(base, node, place):
                bases.promised.setdefault(name, (owner, member, node))
            if kind == "record":
                _check_not_ignored(base, node, place)
        bases.written.append(portable(node, place))
        earlier.append((base, node))
    bases.parents.sort(key=lambda each: kind == "record" and not each.fields)
    return bases


def _check_kind(
    name: str, kind: str, base: Target, node: ast.expr, place: Place
) -> None:
    """Refuse a base that a stub class of this kind cannot have."""
    found, text = lineage(base), place.brief(node)
    if found.kind in _ARTICLES and found.kind != kind:
        message = f"{name} cannot be both {_ARTICLES[kind]} and {_ARTICLES[found.kind]}"
        raise place.error(node, message, f"remove the base `{text}`")
    if found.kind in _ARTICLES and not found.is_stub:
        message = f"`{text}` is not a stub class, so a stub cannot extend it"
        fix = "extend a stub class, and put shared methods in a plain mixin"
        raise place.error(node, message, fix)
    if base.external in STUB_BASES and isinstance(node, ast.Subscript):
        fix = f"write the bases as ({base.symbol.name}, Generic[{place.brief(node.slice)}])"
        raise place.error(node, f"{base.symbol.name} takes no type arguments", fix)
    if base.external == "typing.Protocol":
        message = f"{name} cannot be both a protocol and {_ARTICLES[kind]}"
        raise place.error(node, message, "extend a protocol, or write Generic[T]")


def _check_order(
    base: Target, earlier: list[tuple[Target, ast.expr]], node: ast.expr, place: Place
) -> None:
    for other, written in earlier:
        if any(each.symbol == other.symbol for each in base.ancestry):
            first = place.brief(written)
            message = (
                f"`{place.brief(node)}` repeats or extends the earlier base `{first}`"
            )
            raise place.error(node, message, f"remove the earlier `{first}`")


def _check_not_ignored(mixin: Target, node: ast.expr, place: Place) -> None:
    """Refuse a mixin's method that would never run. One with no body only gives a type."""
    for name, (owner, statement) in members_of(mixin.ancestry).items():
        if name not in (*GENERATED_MEMBERS, "__post_init__"):
            continue
        if isinstance(statement, ast.FunctionDef) and not all(
            isinstance(each, ast.Pass | ast.Raise)
            or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            for each in statement.body
        ):
            is_check = name in ("validate", "__post_init__")
            raise place.error(
                node,
                f"`{owner.symbol.name}.{name}` would never run in a record",
                "name it `__validate__`" if is_check else "rename it",
            )


def _check_defined_first(
    base: Target, cls: ast.ClassDef, node: ast.expr, place: Place
) -> None:
    if base.cls and base.module is place.module and base.cls.lineno > cls.lineno:
        message = f"{cls.name} extends {base.cls.name}, which is defined after it"
        raise place.error(node, message, f"move {base.cls.name} above {cls.name}")


def _data_members(
    mixin: Target, node: ast.expr, place: Place
) -> Iterator[tuple[str, Target, ast.AnnAssign]]:
    """Those of a mixin's protocols. Any other mixin may have none."""
    for each in mixin.ancestry:
        if (
            each.external.startswith(_HOLD_VALUES)
            and each.external != "builtins.object"
        ):
            message = f"a stub cannot extend `{place.brief(node)}`"
            raise place.error(node, message, "hold the value in a field")
        for member in each.cls.body if each.cls else ():
            if isinstance(member, ast.AnnAssign) and declares_field(member, each.place):
                name, owner = each.place.text(member.target), each.symbol.name
                if all(base.external != "typing.Protocol" for base in each.bases):
                    message = f"the mixin {owner} declares `{name}`, but a mixin cannot have fields"
                    fix = f"derive {owner} from RecordStub, or make `{name}` a ClassVar"
                    raise place.error(node, message, fix)
                yield name, each, member


def misplaced(cls: ast.ClassDef, place: Place) -> BuildError:
    """The error for a stub class inside a block."""
    message = f"the stub class {cls.name} is not at the top level"
    return place.error(cls, message, "move it out of the block around it")


def check_position(target: Target, cls: ast.ClassDef) -> None:
    """Refuse a stub class that is not the one top-level meaning of its name."""
    if target.owner or (target.bound and target.bound.conditional):
        raise misplaced(cls, target.place)
    for other in target.place.module.bindings[cls.name]:
        is_class = isinstance(other.statement, ast.ClassDef)
        # Of two classes, the later is reported.
        if not is_class or other.statement.lineno < cls.lineno:
            message = f"`{cls.name}` is also defined on line {other.statement.lineno}"
            raise target.place.error(cls, message, "rename or remove one")


def check_decorators(cls: ast.ClassDef, place: Place) -> None:
    """Refuse what would build the class a second time."""
    for node in cls.decorator_list:
        function = node.func if isinstance(node, ast.Call) else node
        if place.external(function).startswith(_CLASS_BUILDERS):
            message = f"`@{place.brief(function)}` would replace the generated methods"
            raise place.error(node, message, "remove the decorator")


def read_option(
    option: ast.keyword, is_record: bool, place: Place
) -> tuple[str, object]:
    """One class option: the name that `StubClass` has for it, and its value."""
    key, known = option.arg or "**", ("name", *FLAGS) if is_record else ()
    if key == "metaclass":
        return key, portable(option.value, place)
    if key not in known:
        otherwise = f"use one of {', '.join(known)}" if known else "remove it"
        message = f"`{key}` is not an option of this class"
        raise place.error(option, message, suggestion(key, known, otherwise))
    if key == "name":
        return "registered_name", read_name(option.value, place)
    match option.value:
        case ast.Constant(bool(value)):
            return key, value
    message = f"`{key}` must be True or False"
    raise place.error(option.value, message, "write one of the two itself")


def read_name(node: ast.expr, place: Place) -> str:
    """The name under which a class is registered."""
    name = constant(node, place)
    if not isinstance(name, str) or not is_valid_name(name):
        message = f"{place.brief(node)} is not a name for a record class"
        raise place.error(
            node, message, 'write words joined by dots, such as "rl.Transition"'
        )
    return name
