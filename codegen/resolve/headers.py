"""Reads a stub class's first line: its decorators, bases and options."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import Expression, StubClass
from extgen.codegen.resolve import generics
from extgen.codegen.resolve.bodies import declares_field, members_of
from extgen.codegen.resolve.diamonds import check_branches
from extgen.codegen.resolve.expressions import constant, portable
from extgen.codegen.resolve.fields import GENERATED_MEMBERS
from extgen.codegen.resolve.hierarchy import STUB_BASES, base_target, lineage
from extgen.codegen.resolve.names import Place, Target, external_name, suggestion
from extgen.runtime.tree.registry import is_valid_name

FLAGS = ("batchable", "by_key", "deep_freeze", "kw_only")
_ARTICLES = {"record": "a record", "options": "an options class", "enum": "an enum"}
_CLASS_BUILDERS = ("dataclasses.", "attr.", "attrs.", "flax.struct.", "chex.dataclass")


@dataclass(frozen=True)
class Bases:
    """What a stub class derives from."""

    written: tuple[Expression, ...]
    parents: tuple[StubClass, ...]
    has_mixins: bool
    members: dict[str, tuple[Target, ast.stmt]] = field(default_factory=dict)
    """What its visible bases define, fields aside."""
    in_front: dict[str, tuple[Target, ast.expr]] = field(default_factory=dict)
    """The members that Python finds before a parent's, with the base that has each."""
    generic: Expression = ()
    promised: dict[str, tuple[Target, ast.AnnAssign, ast.expr]] = field(
        default_factory=dict
    )
    """The data members of its protocols, with the base that has each."""


def read_bases(target: Target, resolve_class: Callable[[Target], StubClass]) -> Bases:
    """The class's parents, resolved, and its mixins, checked."""
    cls, place = target.cls, generics.header_place(target)
    assert cls is not None
    generic: Expression = ()
    promised: dict[str, tuple[Target, ast.AnnAssign, ast.expr]] = {}
    kind = lineage(target).kind
    written: list[Expression] = []
    parents: list[StubClass] = []
    has_mixins = False
    earlier: list[tuple[Target, ast.expr]] = []
    members: dict[str, tuple[Target, ast.stmt]] = {}
    in_front: dict[str, tuple[Target, ast.expr]] = {}
    for node in cls.bases:
        base = base_target(node, place)
        found = lineage(base) if base else None
        text = place.brief(node)
        if found is not None and found.kind in ("record", "options", "enum"):
            if found.kind != kind:
                message = f"{cls.name} cannot be both {_ARTICLES[kind]} and {_ARTICLES[found.kind]}"
                raise place.error(node, message, f"remove the base `{text}`")
            if not found.is_stub:
                message = f"`{text}` is not a stub class, so a stub cannot extend it"
                raise place.error(
                    node,
                    message,
                    "extend a stub class, and put shared methods in a plain mixin",
                )
        if base is not None and base.external in STUB_BASES:
            if isinstance(node, ast.Subscript):
                message = f"{base.symbol.name} takes no type arguments"
                fix = f"write the bases as ({base.symbol.name}, Generic[{place.brief(node.slice)}])"
                raise place.error(node, message, fix)
            continue
        if base is not None and base.external == "typing.Generic":
            generic = portable(node, place)
            continue
        if base is not None and base.external == "typing.Protocol":
            message = f"{cls.name} cannot be both a protocol and {_ARTICLES[kind]}"
            raise place.error(node, message, "extend a protocol, or write Generic[T]")
        if base is not None and base.external != "builtins.object":
            _check_order(base, earlier, node, place)
        if base is None or found is None or not found.is_stub:
            has_mixins = has_mixins or not (base and base.external == "abc.ABC")
            if base is not None:
                for owner, member in _data_members(base, node, place):
                    name = owner.place.text(member.target)
                    promised.setdefault(name, (owner, member, node))
                if kind == "record":
                    _check_not_ignored(base, node, place)
        else:
            _check_defined_first(base, cls, node, place)
            parent = generics.as_base(resolve_class(base), base, node, place)
            for other in parents if kind == "record" else ():
                check_branches(cls.name, other, parent, node, place)
            if parent.fields:
                in_front |= _members_in_front(base, parent, earlier)
            parents.append(parent)
        if base is None or base.external != "builtins.object":
            written.append(portable(node, place))
            if base is not None:
                earlier.append((base, node))
                members = members_of(base) | members
    has_mixins = has_mixins or any(p.has_mixins for p in parents)
    parents.sort(key=lambda each: kind == "record" and not each.fields)
    return Bases(
        tuple(written), tuple(parents), has_mixins, members, in_front, generic, promised
    )


def _check_order(
    base: Target, earlier: list[tuple[Target, ast.expr]], node: ast.expr, place: Place
) -> None:
    for other, written in earlier:
        if other.symbol == base.symbol or other.symbol in lineage(base).ancestors:
            first = place.brief(written)
            message = (
                f"`{place.brief(node)}` repeats or extends the earlier base `{first}`"
            )
            raise place.error(node, message, f"remove the earlier `{first}`")


def _members_in_front(
    base: Target, parent: StubClass, earlier: list[tuple[Target, ast.expr]]
) -> dict[str, tuple[Target, ast.expr]]:
    wanted = {"__init__", *[each.name for each in parent.fields]}
    shared = lineage(base).ancestors
    return {
        name: (owner, node)
        for other, node in earlier
        for name, (owner, _) in members_of(other).items()
        if name in wanted and owner.symbol not in shared
    }


def _check_not_ignored(mixin: Target, node: ast.expr, place: Place) -> None:
    """Refuse a mixin's method that would never run. One with no body only gives a type."""
    for name, (owner, statement) in members_of(mixin).items():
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
    if (
        base.module is place.module
        and base.cls is not None
        and base.cls.lineno > cls.lineno
    ):
        message = f"{cls.name} extends {base.cls.name}, which is defined after it"
        raise place.error(node, message, f"move {base.cls.name} above {cls.name}")


def _data_members(
    mixin: Target, node: ast.expr, place: Place
) -> Iterator[tuple[Target, ast.AnnAssign]]:
    """Those of a mixin's protocols. Any other mixin may have none."""
    if (
        mixin.external.startswith(
            ("builtins.", "typing.NamedTuple", "typing.TypedDict")
        )
        and mixin.external != "builtins.object"
    ):
        raise place.error(
            node,
            f"a stub cannot extend `{place.brief(node)}`",
            "hold the value in a field",
        )
    if mixin.cls is None:
        return
    bases = [b for each in mixin.cls.bases if (b := base_target(each, mixin.place))]
    for statement in mixin.cls.body:
        if isinstance(statement, ast.AnnAssign) and declares_field(
            statement, mixin.place
        ):
            if any(each.external == "typing.Protocol" for each in bases):
                yield mixin, statement
                continue
            name = mixin.place.text(statement.target)
            message = f"the mixin {mixin.cls.name} declares `{name}`, but a mixin cannot have fields"
            raise place.error(
                node,
                message,
                f"derive {mixin.cls.name} from RecordStub, or make `{name}` a ClassVar",
            )
    for base in bases:
        yield from _data_members(base, node, place)


def misplaced(cls: ast.ClassDef, place: Place) -> BuildError:
    """The error for a stub class inside a block."""
    message = f"the stub class {cls.name} is not at the top level"
    return place.error(cls, message, "move it out of the block around it")


def check_position(target: Target, cls: ast.ClassDef) -> None:
    """Refuse a stub class that is not the one top-level meaning of its name."""
    if target.owner or (target.bound and target.bound.conditional):
        raise misplaced(cls, target.place)
    for other in target.place.module.bindings[cls.name]:
        if other.statement is not cls and not (
            isinstance(other.statement, ast.ClassDef)
            and other.statement.lineno > cls.lineno
        ):
            message = f"`{cls.name}` is also defined on line {other.statement.lineno}"
            raise target.place.error(cls, message, "rename or remove one")


def check_decorators(cls: ast.ClassDef, place: Place) -> None:
    """Refuse what would build the class a second time."""
    for node in cls.decorator_list:
        function = node.func if isinstance(node, ast.Call) else node
        if external_name(function, place).startswith(_CLASS_BUILDERS):
            message = f"`@{place.brief(function)}` would replace the generated methods"
            raise place.error(node, message, "remove the decorator")


def read_option(option: ast.keyword, is_record: bool, place: Place) -> object:
    """The value of one class option."""
    known = ("name", *FLAGS) if is_record else ()
    if option.arg == "metaclass":
        return portable(option.value, place)
    if option.arg not in known:
        fix = suggestion(
            option.arg or "",
            known,
            f"use one of {', '.join(known)}" if known else "remove it",
        )
        raise place.error(
            option, f"`{option.arg or '**'}` is not an option of this class", fix
        )
    if option.arg == "name":
        return read_name(option.value, place)
    value = getattr(option.value, "value", None)
    if not isinstance(value, bool):
        raise place.error(
            option.value,
            f"`{option.arg}` must be True or False",
            "write one of the two itself",
        )
    return value


def read_name(node: ast.expr, place: Place) -> str:
    """The name under which a class is registered."""
    name = constant(node, place)
    if not isinstance(name, str) or not is_valid_name(name):
        message = f"{place.brief(node)} is not a name for a record class"
        raise place.error(
            node, message, 'write words joined by dots, such as "rl.Transition"'
        )
    return name
