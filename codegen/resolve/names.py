"""Follows a name to its definition, through imports and aliases, across files."""

import ast
import builtins
import importlib
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import extgen
from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.model import OWN_PARAMETERS, Symbol
from extgen.codegen.parse.source_file import Located, SourceFile
from extgen.codegen.resolve.bindings import Bound, bindings_in, head
from extgen.codegen.resolve.module_finder import Module
from extgen.runtime.base.suggestions import nearest

_SAFE_TO_INSPECT = (
    "abc",
    "collections.abc",
    "enum",
    "extgen",
    "numpy.typing",
    "typing",
)
_MOST_ALIAS_STEPS = 64

# The names that other fixes bring into a stub.
_HOMES = {
    **dict.fromkeys(["Dynamic", "Factory", "Renamed", "Shape", "Static"], "extgen"),
    **dict.fromkeys(["ArraySpec", "RecordStub", "Transient"], "extgen"),
    **dict.fromkeys(["Annotated", "Any", "ClassVar", "Generic"], "typing"),
    **dict.fromkeys(["Mapping", "Sequence"], "collections.abc"),
    "NDArray": "numpy.typing",
}


@dataclass(frozen=True)
class Place:
    """Where an expression stands, which decides what its names mean."""

    module: Module
    owner: "Target | None" = None
    """The class in whose body it stands."""
    quoted: SourceFile | None = None
    """The inside of the string annotation that it was read from, if any."""
    string: Located | None = None
    """Where that string is in the file. All that is inside it stands there."""
    arguments: Mapping[str, tuple[ast.expr, "Place"]] = field(default_factory=dict)
    """Inside a generic alias: what each type variable stands for."""
    generic: "Target | None" = None
    """The class in whose first line it stands."""
    aliases: tuple[Symbol, ...] = ()
    """Those that an annotation has been followed through, to get here."""

    @property
    def source(self) -> SourceFile:
        """What its nodes come from."""
        return self.quoted or self.module.source

    def text(self, node: ast.expr) -> str:
        """The expression as written."""
        return self.source.segment(node)

    def brief(self, node: ast.expr) -> str:
        """The expression on one short line, for a message."""
        text = " ".join(self.text(node).split())
        return text if len(text) <= 60 else text[:57] + "..."

    def line(self, node: Located) -> int:
        """The line of the file on which the node stands."""
        return (self.string or node).lineno

    def error(self, node: Located, message: str, fix: str) -> BuildError:
        """An error at the node, or at the string that holds it."""
        return BuildError(
            self.module.source.diagnostic(self.string or node, message, fix)
        )

    def resolve(self, node: ast.expr) -> "Target | None":
        """The target of a name or a dotted name; None for any other expression."""
        return _resolve(node, self, ())

    def find(self, node: ast.expr) -> "Target | None":
        """As `resolve`, but None where that would report an error."""
        try:
            return _resolve(node, self, ())
        except BuildError:
            return None

    def borrow(self, node: ast.expr, *, by_name: bool = False) -> "Target | None":
        """As `resolve`, where the output will hold the target's value, or else its name.

        The module is then stale if that value changes, or an alias or import on the way.
        """
        target = self.resolve(node)
        if target is not None:
            borrowed = self.module.finder.borrowed
            is_copied = bool(target.value) and not by_name
            borrowed += (*self.aliases, *([target.symbol] if is_copied else []))
            borrowed += target.steps if is_copied or target.aliases else []
        return target

    def external(self, node: ast.expr) -> str:
        """The full name of what the expression names outside the project, else ""."""
        target = self.find(node)
        return target.external if target else ""

    def called(self, node: ast.expr) -> str:
        """The `external` name of what the expression calls; "" if it is no call."""
        return self.external(node.func) if isinstance(node, ast.Call) else ""

    def followed(self, node: ast.expr) -> tuple[ast.expr, "Place"]:
        """The expression that is assigned to a name, or else the expression itself."""
        target = self.find(node)
        if target is None or target.value is None:
            return node, self
        aliases = (*self.aliases, *target.steps, target.symbol)
        return target.value, replace(target.place, aliases=aliases)

    def unquoted(self, node: ast.Constant) -> tuple[ast.expr, "Place"]:
        """The expression inside a string annotation."""
        quoted = SourceFile(self.module.path, f"({node.value!s}\n)")
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            match quoted.tree.body:
                case [ast.Expr(expression)]:
                    return expression, replace(
                        self, quoted=quoted, string=self.string or node
                    )
        fix = 'write a type; a shape goes in Annotated[NDArray[np.float32], Shape("n", "m")]'
        raise self.error(node, f"{self.brief(node)} is not a type", fix)


@dataclass(frozen=True)
class Target:
    """What a name refers to."""

    symbol: Symbol
    module: Module | None = None
    """None outside the project."""
    bound: Bound | None = None
    owner: "Target | None" = None
    """The class or value of which it is an attribute."""
    route: tuple["Target", ...] = field(default=(), compare=False)
    """What has led to it: the `A` of each `A = B`, each plain module's import, and the
    member that a subclass lacks."""

    def reached_by(self, *steps: "Target") -> "Target":
        """The same, with these steps before its own."""
        return replace(self, route=(*steps, *self.route)) if steps else self

    @property
    def steps(self) -> list[Symbol]:
        """The names on its route."""
        return [step.symbol for step in self.route]

    @property
    def aliases(self) -> list[Symbol]:
        """Those that are assigned a value."""
        return [step.symbol for step in self.route if step.value]

    @property
    def external(self) -> str:
        """Its full name if it is outside the project, else ""."""
        if self.module is not None:
            return ""
        return self.symbol.dotted.replace("typing_extensions.", "typing.")

    @property
    def cls(self) -> ast.ClassDef | None:
        """Its class statement, if it has one."""
        statement = self.bound and self.bound.statement
        return statement if isinstance(statement, ast.ClassDef) else None

    @property
    def value(self) -> ast.expr | None:
        """The expression assigned to it."""
        return self.bound.value if self.bound else None

    @property
    def place(self) -> Place:
        """Where its definition stands."""
        assert self.module is not None
        return Place(self.module, self.owner)

    @property
    def bases(self) -> list["Target"]:
        """The classes that its class statement names, as far as they are defined."""
        written = self.cls.bases if self.cls else ()
        return [base for node in written if (base := self.place.find(head(node)))]

    @property
    def ancestry(self) -> tuple["Target", ...]:
        """It and its ancestors, in the order in which Python looks for a member."""
        if self.cls is None or self.module is None:
            return (self,)
        known = self.module.ancestries
        if self.cls not in known:
            known[self.cls] = (self,)  # which ends a cycle, for `lineage` to report
            found = [each for base in self.bases for each in base.ancestry]
            # An ancestor that several bases share comes after the last of them.
            last = {each.symbol: each for each in reversed(found)}
            known[self.cls] = (self, *reversed(last.values()))
        return known[self.cls]  # type: ignore[no-any-return]

    @property
    def ancestors(self) -> tuple[Symbol, ...]:
        """The symbols of its `ancestry`, less its own."""
        return tuple(each.symbol for each in self.ancestry[1:])


Trail = tuple[tuple[Module, str], ...]


class _Use(NamedTuple):
    """A name as it is written, where errors point, and the steps that have led to it."""

    node: Located
    place: Place
    trail: Trail = ()

    def onward(self, module: Module, name: str) -> "_Use":
        """One alias or import further."""
        trail = self.trail
        if (module, name) in trail:
            steps = [step for _, step in trail[trail.index((module, name)) :]]
            raise alias_cycle([*steps, name], self.node, self.place)
        if sum(step != "*" for _, step in trail) > _MOST_ALIAS_STEPS:
            message = f"`{name}` is reached through over {_MOST_ALIAS_STEPS} aliases"
            fix = "name what it stands for directly"
            raise self.place.error(self.node, message, fix)
        return _Use(self.node, self.place, (*trail, (module, name)))


def _resolve(node: ast.expr, place: Place, trail: Trail) -> Target | None:
    use = _Use(node, place, trail)
    if isinstance(node, ast.Attribute):
        base = _resolve(node.value, place, trail)
        return base and _attribute(base, node.attr, use).reached_by(*base.route)
    if not isinstance(node, ast.Name):
        return None
    if place.owner is not None:
        inner = _class_member(place.owner, node.id, place.line(node))
        # A class nested further down hides a global only from a quoted annotation.
        comes_later = inner and inner.cls and inner.cls.lineno > place.line(node)
        if comes_later and not place.quoted and node.id in place.module.bindings:
            inner = None
        if inner is not None:
            return _through_alias(inner, use)
    generic = place.generic or place.owner
    for parameter in getattr(generic and generic.cls, "type_params", ()):
        if parameter.name == node.id:
            return Target(Symbol(OWN_PARAMETERS, node.id), owner=generic)
    if found := _global(place.module, node.id, place.line(node), use, set()):
        return found
    if hasattr(builtins, node.id):
        return Target(Symbol("builtins", node.id))
    known = [*place.module.bindings, "int", "float", "bool", "str"]
    fix = suggestion(node.id, known, "import or define it")
    if node.id in _HOMES:
        fix = f"import it with `from {_HOMES[node.id]} import {node.id}`"
    raise place.error(node, f"`{node.id}` is not defined", fix)


def check_exists(target: Target, node: Located, place: Place) -> None:
    """Refuse a name from a module that should be in the project or in extgen, but is not."""
    if target.module is not None:
        return
    module, name = target.symbol.module, target.symbol.name
    finder = place.module.finder
    if module == "extgen" and name.partition(".")[0] not in dir(extgen):
        fix = suggestion(name, dir(extgen), "remove it")
        raise place.error(node, f"extgen has no `{name}`", fix)
    if module.startswith("extgen.") and name in ("RecordStub", "OptionsStub"):
        # Such a class would pass for no stub class, and its file for no stub.
        fix = f"import `{name}` from extgen itself"
        raise place.error(node, f"`{name}` does not come from {module}", fix)
    dotted = module.lstrip(".")
    level = len(module) - len(dotted)
    package = None if level else finder.find(finder.stub, dotted.partition(".")[0])
    if level or (package is not None and not package.is_namespace):
        found = finder.find(finder.stub, dotted, level)
        if found is None or (level and found.is_namespace):
            raise place.error(
                node,
                f"`{name}` comes from `{module}`, which the project does not have",
                "correct the import, or give a compiled module a .pyi file",
            )


def suggestion(name: str, known: Iterable[str], otherwise: str) -> str:
    """A fix that first offers the nearest known name, if there is one."""
    near = nearest(name, known)
    return f"did you mean `{near}`? If not, {otherwise}" if near else otherwise


def definition(module: Module, bound: Bound, owner: Target | None = None) -> Target:
    """The target that a definition makes."""
    return Target((owner or module).symbol.member(bound.name), module, bound, owner)


def defined(symbol: Symbol, place: Place) -> Target | None:
    """The top-level definition in the project behind a symbol that has been resolved."""
    module = place.module.finder.home_of(symbol)
    bindings = module.bindings.get(symbol.name) if module else None
    return definition(module, bindings[-1]) if module and bindings else None


def imported(module: Module, name: str, level: int = 0) -> Target:
    """The module that `module` imports by this name."""
    found = module.finder.find(module, name, level)
    if found is None:
        return Target(Symbol(module.finder.rebased(module, name, level)))
    return Target(found.symbol, found)


def _global(
    module: Module, name: str, line: int | None, use: _Use, searched: set[Module]
) -> Target | None:
    """Many routes of star imports may lead to one module, which is `searched` once."""
    stars = module.bindings.get("*", [])
    if name not in module.bindings:
        return _through_stars(module, stars, name, use, searched)
    bound = _in_force(module, module.bindings[name], line, use)
    later = [each for each in _before(line, stars) if each.position > bound.position]
    if found := _through_stars(module, later, name, use, searched, may_guess=False):
        return found
    if bound.alias is None:
        return _through_alias(definition(module, bound), use)
    found = import_target(module, bound, use.onward(module, name).trail)
    return _through_import(found, module, bound)


def _through_import(target: Target, module: Module, bound: Bound) -> Target:
    """Note an import that stays as it is written. A stub's own are redirected."""
    return target if module.generated else target.reached_by(definition(module, bound))


def _before(line: int | None, bindings: list[Bound]) -> list[Bound]:
    return [b for b in bindings if line is None or b.statement.lineno < line]


def _in_force(
    module: Module, candidates: list[Bound], line: int | None, use: _Use
) -> Bound:
    """The binding that holds at a line, or at the module's end."""
    earlier = _before(line, candidates)
    chosen = earlier[-1] if earlier else candidates[0]
    if not chosen.conditional:
        return chosen
    first = next((b for b in earlier if b.position == chosen.position), chosen)
    is_attempt = isinstance(module.source.tree.body[first.position], ast.Try)
    if first.typing_only or len(earlier) <= 1 or (first.alias and is_attempt):
        return first
    if (first.name, len(earlier)) in module.alike_imports:
        return first
    onward = use.onward(module, first.name).trail
    # A backport, or a None for a missing library, stands in for the same thing.
    real = [b for b in earlier if getattr(b.value, "value", ...) is not None]
    imports = [import_target(module, each, onward) for each in real if each.alias]
    if first.alias and (
        imports[0].external.partition(".")[0] in sys.stdlib_module_names
        or (len(imports) == len(real) and _are_alike(imports))
    ):
        module.alike_imports.add((first.name, len(earlier)))
        return first
    message = f"`{chosen.name}` depends on a condition, and a build runs no code"
    raise use.place.error(
        use.node, message, "define it once, outside any `if` or `try`"
    )


def _are_alike(targets: list[Target]) -> bool:
    """Whether they are one thing, or one name in different libraries."""
    if all(each.module is None and each.symbol.name for each in targets):
        return len({each.symbol.name for each in targets}) == 1
    return len({each.symbol for each in targets}) == 1


def import_target(module: Module, bound: Bound, trail: Trail = ()) -> Target:
    """What an import binds."""
    statement, alias = bound.statement, bound.alias
    assert alias is not None
    if not isinstance(statement, ast.ImportFrom):
        return imported(module, alias.name if alias.asname else bound.name)
    source = imported(module, statement.module or "", statement.level)
    return _attribute(source, alias.name, _Use(alias, Place(module), trail))


def _through_stars(
    module: Module,
    stars: list[Bound],
    name: str,
    use: _Use,
    searched: set[Module],
    may_guess: bool = True,
) -> Target | None:
    """The name's target in star imports. A guess is that an unseen module has it."""
    unknown = None
    for star in reversed(stars):
        assert isinstance(star.statement, ast.ImportFrom)
        source = imported(module, star.statement.module or "", star.statement.level)
        if source.module is not None:
            step = (source.module, "*")
            is_new = source.module not in searched and step not in use.trail
            if is_new and _exports(source.module, name):
                searched.add(source.module)
                onward = use._replace(trail=(*use.trail, step))
                found = _global(source.module, name, None, onward, searched)
                if found and (found.module or name in source.module.bindings):
                    return _through_import(found, module, replace(star, name=name))
                unknown = unknown or found
        elif source.external in _SAFE_TO_INSPECT:
            library = importlib.import_module(source.external)
            if name in getattr(library, "__all__", dir(library)):
                return Target(source.symbol.member(name))
        elif not hasattr(builtins, name):
            unknown = unknown or Target(source.symbol.member(name))
    return unknown if may_guess else None


def _exports(module: Module, name: str) -> bool:
    match module.bindings.get("__all__"):
        case [Bound(value=ast.List(items) | ast.Tuple(items))] if (
            all(isinstance(item, ast.Constant) for item in items)
            and "__all__." not in module.source.text
        ):
            return any(getattr(item, "value", None) == name for item in items)
    return not name.startswith("_")


def _attribute(base: Target, name: str, use: _Use) -> Target:
    module = base.module
    if module is None:
        return Target(base.symbol.member(name))
    if base.symbol.name:
        passed: list[Target] = []
        for cls in (base,) if name == "Spec" else base.ancestry:  # each has its own
            if member := _class_member(cls, name, None):
                return _through_alias(member, use).reached_by(*passed)
            if cls.cls is not None:  # it may come to override the member
                passed.append(Target(cls.symbol.member(name), cls.module, None, cls))
        return Target(base.symbol.member(name), module, None, base)
    submodule = module.finder.submodule(module, name)
    # A package's `from . import name` means the submodule, not its own binding.
    binds_it = (module, name) not in use.trail and name in module.bindings
    if (submodule is None or binds_it) and (
        found := _global(module, name, None, use, set())
    ):
        return found
    if submodule is not None:
        return Target(submodule.symbol, submodule)
    if module.is_namespace or "__getattr__" in module.bindings:
        return Target(Symbol(module.symbol.module, name))
    fix = suggestion(name, module.bindings, "define it there")
    raise use.place.error(use.node, f"{module.path.name} does not define `{name}`", fix)


def _class_member(owner: Target, name: str, line: int | None) -> Target | None:
    """A nested class, alias or constant. Fields and methods never shadow a type."""
    if owner.cls is None or owner.module is None:
        return None
    for bound in _members(owner.cls).get(name, []):
        statement = bound.statement
        if isinstance(statement, ast.AnnAssign):
            annotation = owner.module.source.segment(statement.annotation)
            if not any(w in annotation for w in ("ClassVar", "Final", "TypeAlias")):
                continue
        if isinstance(statement, ast.ClassDef) or (
            bound.value is not None and (line is None or statement.lineno < line)
        ):
            return definition(owner.module, bound, owner)
    return None


@lru_cache(maxsize=256)  # a class of a thousand fields asks a thousand times
def _members(cls: ast.ClassDef) -> dict[str, list[Bound]]:
    return bindings_in(cls.body)


def _through_alias(target: Target, use: _Use) -> Target:
    """Follow `A = B` or `A = b.C` to what it names."""
    if not isinstance(target.value, ast.Name | ast.Attribute) or target.module is None:
        return target
    onward = use.onward(target.module, target.symbol.name).trail
    owners = target.owner.ancestry if target.owner else ()
    if any(each.external.endswith(("Enum", "Flag")) for each in owners):
        return target  # a member is not its value
    found = _resolve(target.value, target.place, onward)
    return found.reached_by(target) if found else target


def alias_cycle(names: list[str], node: Located, place: Place) -> BuildError:
    """The error for aliases that are defined by each other."""
    return place.error(
        node,
        f"these aliases form a cycle: {' -> '.join(names)}",
        "define one without the others; for a recursive type, write a record",
    )
