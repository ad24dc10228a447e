"""Resolves a stub class, collecting every mistake in it."""

import ast
import contextlib
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_origin

from extgen.codegen.base.diagnostics import BuildError, Diagnostic
from extgen.codegen.model import Body, StubClass, Symbol
from extgen.codegen.parse.outline import Declaration, outline_of
from extgen.codegen.parse.source_file import Located
from extgen.codegen.resolve import dynamic, generics, headers, methods
from extgen.codegen.resolve import fields as field_rules
from extgen.codegen.resolve.bindings import head, names_read
from extgen.codegen.resolve.bodies import SortedBody, members_of
from extgen.codegen.resolve.changes import early_uses
from extgen.codegen.resolve.diamonds import inherited_fields
from extgen.codegen.resolve.hierarchy import lineage
from extgen.codegen.resolve.jaxtyping_arrays import apart_from
from extgen.codegen.resolve.names import Place, Target, defined, suggestion
from extgen.runtime.records.factories import FACTORY_ATTRIBUTE
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT

MOST_FIELDS = 1000
_MISTAKEN_MEMBERS = {
    "__post_init__": "name it `__validate__` to check fields, or in a record write an `__init__` to compute them",
    "__attrs_post_init__": "name it `__validate__`",
    "__slots__": "remove it: the build writes the slots",
}
_ROW_MEMBERS = ("__len__", "__getitem__", "__iter__", "batch_shape")
_PRIVATE_MEMBERS = (
    "_field_types_",
    "_schema_",
    "_values_",
    "_structures_",
    "_options_",
    "_assign_",
    "_keys_",
)


def _row_members_of(external: str) -> list[str]:
    """Those that a container class of the standard library, or of ours, has."""
    if external.startswith(("collections.", "typing.", "extgen.mixins.")):
        with contextlib.suppress(ImportError, AttributeError):
            cls = pkgutil.resolve_name(external)
            return [
                each for each in _ROW_MEMBERS if hasattr(get_origin(cls) or cls, each)
            ]
    return []


class ClassResolver:
    """Resolves each class of a project once."""

    def __init__(self) -> None:
        self._done: dict[ast.ClassDef, StubClass | BuildError] = {}

    def __call__(self, target: Target) -> StubClass:
        """The class. Raises `BuildError` with its mistakes, or its parent's."""
        assert target.cls is not None
        if target.cls not in self._done:
            try:
                resolution = _Resolution(target, target.cls, self)
                self._done[target.cls] = resolution.finish()
                resolution.check_freezing()  # only now, since a record may hold itself
            except BuildError as error:
                self._done[target.cls] = error
        result = self._done[target.cls]
        if isinstance(result, BuildError):
            raise BuildError(*result.diagnostics)
        return result


class _Resolution:
    """The work on one class."""

    def __init__(
        self, target: Target, cls: ast.ClassDef, resolver: ClassResolver
    ) -> None:
        self.target, self.cls, self.resolver = target, cls, resolver
        self.outside = target.place
        self.inside = Place(self.outside.module, target)
        self.is_record = lineage(target).kind == "record"
        self.problems: list[Diagnostic] = []
        self.borrowed_before = len(self.outside.module.finder.borrowed)

        headers.check_position(target, cls)
        self.type_parameters = generics.parameters_of(target)
        syntax = outline_of(self.outside.module.source).classes[cls.name]
        self.bases = headers.Bases()
        with self.collecting():
            self.bases = headers.read_bases(target, resolver)
        self.parents_known = not self.problems
        self.parents = tuple(self.bases.parents)
        self.inherited = members_of(target.ancestry[1:])
        self.sorted = SortedBody(syntax, self.inside, self.inherited)
        self.problems += self.sorted.problems
        self.options = self._read_options()
        self.inherited_names = frozenset(
            n for p in self.parents for n in p.body.names | p.inherited_names
        )
        self.nodes: dict[str, Declaration] = {}
        self.fields = inherited_fields(self.parents)

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            self.problems += error.diagnostics

    def report(self, where: Located, message: str, fix: str) -> None:
        self.problems.append(self.outside.source.diagnostic(where, message, fix))

    def report_field(self, name: str, message: str, fix: str) -> None:
        """An error at the field's declaration, or at the class that inherits it."""
        where = self.nodes[name].meaning if name in self.nodes else self.cls
        self.report(where, message, fix)

    def finish(self) -> StubClass:
        with self.collecting():
            headers.check_decorators(self.cls, self.outside)
        self._read_fields()
        self._check_fields()
        self._check_members()
        self._check_rows_are_not_hidden()
        self._meet_protocols()
        if self.is_record:
            self._read_methods(self.sorted, is_spec=False)
        spec = self._read_spec()
        if self.problems:
            raise BuildError(*self.problems)
        borrowed = self.outside.module.finder.take_borrowed(self.borrowed_before)
        borrowed += [each for p in self.parents for each in (p.symbol, *p.borrowed)]
        return StubClass(
            symbol=self.target.symbol,
            kind="record" if self.is_record else "options",
            line=self.cls.lineno,
            bases=tuple(self.bases.written),
            parents=self.parents,
            has_mixins=self.bases.has_mixins,
            fields=tuple(self.fields.values()),
            body=self.sorted.body(),
            spec=spec,
            inherited_names=self.inherited_names,
            borrowed=frozenset(borrowed),
            type_parameters=tuple(each.symbol for each in self.type_parameters),
            covariant=frozenset(
                v.symbol for v in self.type_parameters if v.variance == "covariant"
            ),
            generic_base=self.bases.generic,
            brackets=generics.brackets(self.target),
            **self.options,
        )

    def check_freezing(self) -> None:
        """Refuse `deep_freeze` over a tree, here or in a nested record."""
        for each in self.fields.values() if self.options["deep_freeze"] else ():
            route = dynamic.route_to_dynamic(
                each.type, self.target.symbol, self._class_of
            )
            if route is not None:
                self.report_field(
                    each.name,
                    f"{self.cls.name} has `deep_freeze=True`, but `{each.name}{route}` "
                    "is Dynamic, which is stored as it is given",
                    "declare what it holds, or remove `deep_freeze=True`",
                )
        if self.problems:
            raise BuildError(*self.problems)

    def _class_of(self, symbol: Symbol) -> StubClass | None:
        target = defined(symbol, self.outside)
        with contextlib.suppress(BuildError):  # reported at that class
            if target and target.cls and lineage(target).is_stub:
                return self.resolver(target)
        return None

    def _read_options(self) -> dict[str, Any]:
        """By the names that `StubClass` has for them."""
        options: dict[str, Any] = {
            f: any(getattr(p, f) for p in self.parents) for f in headers.FLAGS
        }
        for option in self.cls.keywords:
            with self.collecting():
                key, value = headers.read_option(option, self.is_record, self.outside)
                if key != "kw_only" and options.get(key) and not value:
                    message = (
                        f"{self.cls.name} cannot turn off `{key}`, which its parent has"
                    )
                    self.report(option, message, "remove the option")
                options[key] = value
        if options["by_key"] and options["batchable"]:
            self.report(
                self.cls,
                f"{self.cls.name} cannot have both `by_key` and `batchable`, since `len` "
                "and `[]` would mean both its fields and its rows",
                "remove `by_key=True`, and use extgen.as_dict for the fields by key",
            )
        if node := self.sorted.registered_name:
            with self.collecting():
                name = headers.read_name(node, self.inside)
                if options.setdefault("registered_name", name) != name:
                    message = "`__name__` and `name=` give different names"
                    self.report(node, message, "keep one")
        return options

    def _read_fields(self) -> None:
        declarations = self.sorted.declarations
        names = {*self.fields, *[each.name for each in declarations]}
        if len(names) > MOST_FIELDS:
            message = f"{self.cls.name} has {len(names)} fields, and the most is {MOST_FIELDS}"
            raise self.outside.error(
                self.cls, message, "group them in nested records or a Mapping"
            )
        with_defaults: set[str] = set()
        for statement in declarations:
            name = statement.name
            if name in self.nodes:
                message = f"`{name}` is declared twice, first on line {self.nodes[name].lineno}"
                self.report(statement.meaning, message, "remove or rename one")
                continue
            self.nodes[name] = statement
            with self.collecting():
                self.fields[name] = field_rules.read_field(
                    statement,
                    self.fields.get(name),
                    self.options["kw_only"],
                    self.inside,
                )
            if statement.meaning.value is not None:
                self._check_default_names(statement.meaning.value, with_defaults)
                with_defaults.add(name)
        sizes = {name for name, f in self.fields.items() if field_rules.may_be_int(f)}
        for name, each in self.fields.items() if sizes else ():
            self.fields[name] = replace(each, type=apart_from(sizes, each.type))

    def _check_fields(self) -> None:
        for name in {*self.fields, *self.nodes}:
            if problem := field_rules.name_problem(name, self.is_record, self.options):
                self.report_field(name, *problem)
        fields = self.fields.values()
        # A field that failed to resolve may be the one that the others rely on.
        are_all_read = self.nodes.keys() <= self.fields.keys()
        problems = [
            *field_rules.batch_problems(
                fields, self.cls.name, self.options["batchable"], are_all_read
            )
        ]
        if self.parents_known and are_all_read:
            problems += field_rules.size_problems(fields, self.is_record)
        rules = (
            field_rules.record_problems
            if self.is_record
            else field_rules.option_problems
        )
        for name, message, fix in (*problems, *rules(fields)):
            self.report_field(name, message, fix)

    def _check_default_names(self, default: ast.expr, earlier_fields: set[str]) -> None:
        # In `np.zeros(3)` or `float("nan")`, a field of that name is plainly not meant.
        heads = {
            each.func if isinstance(each, ast.Call) else each.value
            for each in ast.walk(default)
            if isinstance(each, ast.Call | ast.Attribute)
        }
        for node in names_read(default):
            if node.id not in earlier_fields:
                continue
            outer = self.outside.find(node)
            if outer is None or outer.value is not None or node not in heads:
                message = f"a default cannot use the field `{node.id}`"
                where = "`__init__`" if self.is_record else "a property"
                fix = f"use a constant for both, or compute it in {where}"
                self.report(node, message, fix)
        assert self.target.bound is not None
        position = self.target.bound.position
        for node in early_uses(default, position, self.outside.module):
            is_own = node.id in self.sorted.members or node.id in earlier_fields
            if self.is_record and not is_own:
                message = f"a default cannot use `{node.id}` before it is defined"
                fix = f"define it above {self.cls.name}, or add `| None` and default to None"
                self.report(node, message, fix)

    def _check_members(self) -> None:
        generated = field_rules.GENERATED_MEMBERS if self.is_record else {"__init__"}
        for name, node in self.sorted.members.items():
            if name in _MISTAKEN_MEMBERS:
                self.report(
                    node, f"`{name}` has no meaning in a stub", _MISTAKEN_MEMBERS[name]
                )
            elif name in self.fields or name in self.nodes:
                self.report(node, f"`{name}` is already a field", "rename one of them")
            elif name in generated or name in _PRIVATE_MEMBERS or self._is_slot(name):
                fix = "rename it"
                if name == "validate":
                    fix = "name it `__validate__` to add checks"
                self.report(node, f"`{name}` is a name that the build generates", fix)
        for name in self.nodes.keys() & self.inherited_names:
            if not self._is_abstract_property(name):
                message = f"`{name}` is already a member of a parent"
                self.report_field(name, message, "rename the field")
        for name in self.fields.keys() - self.nodes:
            if owner := self._found_before(self.fields[name].declarers[-1], name):
                base = next(
                    node
                    for node in self.cls.bases
                    if (each := self.outside.find(head(node)))
                    and owner in each.ancestry
                )
                message = f"`{owner.symbol.name}.{name}` hides the field `{name}`"
                self.report(base, message, "rename it, or list this base last")

    def _found_before(self, ancestor: Symbol, name: str) -> Target | None:
        """The class in which Python finds this member before it looks in the ancestor."""
        owner, _ = self.inherited.get(name, (None, None))
        rank = self.target.ancestors.index
        return owner if owner and rank(owner.symbol) < rank(ancestor) else None

    def _check_rows_are_not_hidden(self) -> None:
        """Refuse what Python would find before the members that `batchable` gives."""
        if not self.options["batchable"] or self.options["by_key"]:
            return
        for name, (owner, member) in members_of(self.target.ancestry).items():
            if name in _ROW_MEMBERS and not methods.extends_inherited(member, name):
                message = (
                    f"`{owner.symbol.name}.{name}` hides the one that `batchable` gives"
                )
                fix = f"remove it, or have it call `super().{name}`"
                self.report(self.sorted.members.get(name, self.cls), message, fix)
        for base in self.target.ancestry:
            if hidden := _row_members_of(base.external):
                message = f"the base {base.symbol.name} hides the `{hidden[0]}` that `batchable` gives"
                self.report(self.cls, message, "remove the base")

    def _meet_protocols(self) -> None:
        own = {*self.nodes, *self.sorted.members, *self.inherited_names}
        for name, (owner, member, base) in self.bases.promised.items():
            if name in self.fields:
                self.fields[name] = replace(self.fields[name], is_protocol_member=True)
            elif name not in own and member.value is None:
                message = f"the protocol {owner.symbol.name} has `{name}`, which {self.cls.name} lacks"
                declaration = f"{name}: {owner.place.brief(member.annotation)}"
                self.report(base, message, f"declare the field `{declaration}`")

    def _is_abstract_property(self, name: str) -> bool:
        owner, statement = self.inherited.get(name, (self.target, None))
        decorators = getattr(statement, "decorator_list", [])
        found = {owner.place.external(each) for each in decorators}
        return found >= {"builtins.property", "abc.abstractmethod"}

    def _is_slot(self, name: str) -> bool:
        prefixes = (VALUE_SLOT, FORM_SLOT, "_default_")
        made = [n for n, f in self.fields.items() if f.default and f.default.is_factory]
        return name in [FACTORY_ATTRIBUTE + each for each in made] or any(
            name.startswith(p) and name.removeprefix(p) in self.fields for p in prefixes
        )

    def _read_methods(self, body: SortedBody, *, is_spec: bool) -> None:
        names, place = {*self.fields, *self.nodes}, self.outside
        first = self.parents[0] if self.parents else None
        if first and not is_spec and self._found_before(first.symbol, "__init__"):
            first = None
        for function in body.functions if self.parents_known else ():
            self.problems += methods.forbidden_writes(function, names, place)
            if function.name == "__init__":
                ancestors = filter(None, map(self._class_of, self.target.ancestors))
                body.edits += methods.constructor_edits(
                    function, place, ancestors, first, is_spec
                )

    def _read_spec(self) -> Body:
        spec = self.sorted.spec
        if spec is not None and not self.is_record:
            self.report(
                spec.meaning, "an options class has no Spec", "remove or rename it"
            )
        if spec is None or not self.is_record:
            return Body()
        cls, place = spec.meaning, self.outside
        allowed = {"object", *[f"{parent.symbol.name}.Spec" for parent in self.parents]}
        options = [each.value for each in cls.keywords]
        for node in (*cls.bases, *options, *cls.decorator_list):
            is_hint = place.external(node) == "extgen.SpecStub"
            if not is_hint and place.brief(node) not in allowed and self.parents_known:
                message = (
                    "`Spec` takes no bases but SpecStub, and no options or decorators"
                )
                fix = "write `class Spec:`; it derives from the parent's by itself"
                self.report(node, message, fix)
        body = SortedBody(spec, self.inside)
        self.problems += body.problems
        reserved = field_rules.SPEC_MEMBERS | {"__slots__"}
        reserved |= {"batch", "unbatch"} if self.options["batchable"] else set()
        for name, member in body.members.items():
            if name in reserved or name in self.fields:
                self.report(
                    member, f"`{name}` is already a member of the Spec", "rename it"
                )
        # Bare annotations only tell type checkers what the generated Spec will have.
        for each in body.declarations if self.parents_known else ():
            if each.name not in self.fields and each.name not in self.nodes:
                message = f"`{each.name}` is not a field, and a Spec has no others"
                fix = suggestion(
                    each.name, self.fields, f"declare it in {self.cls.name}"
                )
                self.report(each.meaning, message, fix)
        self._read_methods(body, is_spec=True)
        return body.body()
