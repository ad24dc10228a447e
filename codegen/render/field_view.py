"""Decides the code that stands for one field."""

import re
from dataclasses import replace
from functools import cached_property

from extgen.codegen import model
from extgen.codegen.model import ARRAY_T, Expression, Field, StubClass, library, quote
from extgen.codegen.model.symbols import substituted
from extgen.codegen.render.annotations import annotation
from extgen.codegen.render.naming import ClassSpellers, Speller
from extgen.codegen.render.templating import LEVEL
from extgen.codegen.resolve.dynamic import has_dynamic
from extgen.runtime.records.factories import FACTORY_ATTRIBUTE
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT

ANY = library("typing.Any")
NUMPY_FOR_ARRAY_T: dict[model.Symbol, Expression] = {
    ARRAY_T: (library("numpy.typing.NDArray"), "[", ANY, "]")
}


class FieldView:
    """One field. What spells a name is lazy, so that only what is used gets imported."""

    def __init__(self, field: Field, cls: StubClass, spellers: ClassSpellers) -> None:
        self.field, self.cls, self.spellers = field, cls, spellers
        name, kind, default = field.name, field.type, field.default
        self.name = name
        self.slot = VALUE_SLOT + name
        self.form_slot = FORM_SLOT + name
        self.given = f"_given_{name}"
        """The local that keeps its argument, once the default has taken that one's name."""
        self.place = quote(f"{cls.symbol.name}.{name}")
        """What errors call it, as a string literal."""
        self.is_array = kind.form == "leaf"
        self.is_static = kind.form == "static"
        self.remembers = kind.form is None
        """Whether each record remembers this field's form."""
        self.static_entry = (
            f"self.{self.slot}" if self.is_static else f"{name}_structure"
        )
        """What stands for the field in `static`, inside flatten and unflatten."""
        self.in_row = f"self.{self.slot}" + ("[key]" if self.is_array else "")
        """Its value in one row of a batch."""
        is_made = default is not None and default.is_factory
        self.factory = FACTORY_ATTRIBUTE + name if is_made else ""
        """The static method that makes its default, if it has one."""
        is_shared = default is not None and default.inline is None
        self.follows_batch = cls.batchable and is_shared and kind.runtime.can_repeat()
        """Whether its default is repeated for a batch, so the runtime must see it left out."""

    @property
    def has_open_rank(self) -> bool:
        """Whether one sample's arrays could pass for a batch's."""
        arrays = [p for p in self.field.type.walk() if isinstance(p, model.ArrayType)]
        return any(each.rank is None for each in arrays)

    @property
    def found_form(self) -> str:
        """The form of the value that the constructor has just stored."""
        kind = self.field.type
        others = {each.form for each in kind.alternatives if each != model.NONE}
        kinds = {getattr(each, "kind", each.form) for each in kind.alternatives}
        if kinds == {"leaf", "record"}:
            record = f"{self.spellers.member.rt}.Record"
            test = f"{self.spellers.member('isinstance')}(self.{self.slot}, {record})"
            return f'"node" if {test} else "leaf"'
        if others not in ({"leaf"}, {"node"}):
            return f"{self.spellers.member.rt}.form_of(self.{self.slot})"
        if kind.is_optional:
            return f'"static" if self.{self.slot} is None else "{others.pop()}"'
        return f'"{others.pop()}"'

    @property
    def split(self) -> str:
        """The statement of `flatten` that collects its leaves."""
        if self.is_array:
            return f"leaves.append(self.{self.slot})"
        form = self.field.type.form
        given = f"self.{self.form_slot}" if form is None else repr(form)
        rt, may_be_tree = self.spellers.member.rt, self.field.type.names_installed
        if may_be_tree:
            given = f'{rt}.form_at(self, "{self.name}")'
        arguments = [f"self.{self.slot}", given, "leaves"]
        if may_be_tree or has_dynamic(self.field.type):  # for the error about a cycle
            arguments.append(self.place)
        return f"{self.static_entry} = {rt}.split({', '.join(arguments)})"

    @property
    def join(self) -> list[str]:
        """The statements of `unflatten` that take its leaves."""
        speller = self.spellers.member
        if self.is_array:
            return [f"self.{self.slot} = {speller('next')}(rest)"]
        value = f"self.{self.slot} = {speller.rt}.join({self.static_entry}, rest)"
        form = f"self.{self.form_slot} = {speller.rt}.form_in({self.static_entry})"
        return [value, form] if self.remembers else [value]

    @cached_property
    def _type_speller(self) -> Speller:
        parts = [*self.field.first_type.walk(), *self.field.type.walk()]
        is_hinted = any(part.hint for part in parts)
        checkers_only = is_hinted or has_dynamic(self.field.first_type)
        checkers_only |= isinstance(self.field.type, model.PerSampleType)
        return replace(self.spellers.member, checkers_only=checkers_only)

    def _is_generic(self, expression: Expression) -> bool:
        return any(each in expression for each in self.cls.type_parameters)

    @property
    def _in_slot(self) -> Expression:
        """The inline test narrows a type variable to a class, which must still fit."""
        stored = annotation(self.field.type, "stored")
        is_narrowed = any(part.hint for part in self.field.type.walk())
        return (*stored, " | ", ANY) if is_narrowed else stored

    @property
    def _in_spec(self) -> Expression:
        """A nested class cannot name the type parameters of the one around it."""
        expression = annotation(self.field.type, "spec")
        return (ANY,) if self._is_generic(expression) else expression

    @property
    def type(self) -> str:
        if self._hides_to:
            return self.spellers.member.value(ANY)
        return self._type_speller.annotation(annotation(self.field.type, "stored"))

    @property
    def slot_type(self) -> str:
        """Its type inside a function, where Python evaluates no annotation."""
        return self._type_speller.annotation(self._in_slot, evaluated=False)

    @property
    def slot_declaration(self) -> str:
        return f"{self.slot}: {self._type_speller.annotation(self._in_slot)}"

    @property
    def spec_type(self) -> str:
        return self.spellers.member.annotation(self._in_spec)

    @property
    def spec_field(self) -> str:
        """Its descriptor in the `Spec`."""
        speller = self.spellers.member
        descriptor, module = f"{speller.rt}.SpecField", speller.namer.module
        symbols = [each for each in self._in_spec if isinstance(each, model.Symbol)]
        own = [each.name for each in symbols if each.home == module.home]
        if any(module.definitions.get(name, 0) > self.cls.line for name in own):
            # To pyright, a later class that a call names would depend on itself.
            declared = quote(f"{descriptor}[{speller.unevaluated(self._in_spec)}]")
            return f"{self.name}: {declared} = {descriptor}()"
        return f"{self.name} = {descriptor}[{speller.type_argument(self._in_spec)}]()"

    @property
    def parameter_type(self) -> str:
        return self._type_speller.annotation(annotation(self.field.type, "parameter"))

    @property
    def replace_type(self) -> str:
        """The first ancestor's parameter type, since a child must take what it takes."""
        first = annotation(self.field.first_type, "parameter")
        if len(first) == 1 and first[0] in self.cls.covariant:  # no parameter may be
            first = (*first, " | ", ANY)
        return self._type_speller.annotation(first)

    def overload_parameter(self, *, for_numpy: bool) -> str:
        """Its parameter in one of the two signatures of a class that takes `ArrayT`."""
        taken = annotation(self.field.type, "parameter" if for_numpy else "inferring")
        taken = substituted(taken, NUMPY_FOR_ARRAY_T if for_numpy else {})
        default = "" if self.field.default is None else " = ..."
        return f"{self.name}: {self._type_speller.annotation(taken)}{default}"

    @property
    def read(self) -> str:
        """What the property returns. The slot has its first ancestor's type."""
        if isinstance(self.field.type, model.PerSampleType):
            return f"{self.spellers.member.rt}.per_sample(self, self.{self.slot})"
        stored = annotation(self.field.type, "stored")
        if stored == annotation(self.field.first_type, "stored"):
            return f"self.{self.slot}"
        cast = self.spellers.member("typing.cast")
        return f"{cast}({self._type_speller.type_argument(stored)}, self.{self.slot})"

    @property
    def replaced(self) -> str:
        """The argument that `replace` passes on."""
        keep = self.spellers.member.support("_KEEP")
        value = f"self.{self.slot} if {self.name} is {keep} else {self.name}"
        return f"{self.name}={value}" if self.field.kw_only else value

    def parameter(self, *, is_hidden: bool) -> str:
        """Its parameter in the generated constructor, whose callers may see another."""
        default, body = self.field.default, self.spellers.class_body
        is_open = is_hidden and self._is_generic(annotation(self.field.type, "stored"))
        declared = f"{self.name}: {body.value(ANY) if is_open else self.parameter_type}"
        if default is None:
            return declared
        if default.is_factory:
            return f"{declared} = {body.rt}.FACTORY"
        if self.follows_batch:
            return f"{declared} = {body.rt}.DEFAULT"
        if default.inline is not None:
            return f"{declared} = {body.code(default.inline)}"
        shared = default.owner.member(f"_default_{self.name}")
        return f"{declared} = {body.value(shared)}"

    @property
    def default_definition(self) -> str:
        """The class attribute behind a default that cannot stand in a signature."""
        default, body = self.field.default, self.spellers.class_body
        if (
            not default
            or default.inline is not None
            or default.owner != self.cls.symbol
        ):
            return ""
        source = Speller(body.namer, line=0).code(default.source)
        if default.is_factory:
            return f"{self.factory} = {body.rt}.factory({self.place}, {source})"
        kind = body.call(self.field.type.declaration())
        return (
            f"_default_{self.name} = {body.rt}.default({self.place}, {kind}, {source})"
        )

    @property
    def declaration(self) -> str:
        """Its entry in the field table."""
        entry = self.spellers.function_body.call(self.field.type.declaration())
        entry += ".transient()" if self.field.is_transient else ""
        old_names = ", ".join(map(quote, self.field.old_names))
        return f"{entry}.renamed({old_names})" if old_names else entry

    @property
    def option_default(self) -> str:
        """An option's default, made inside a function."""
        speller, default = self.spellers.function_body, self.field.default
        if default is not None and default.inline is not None:
            return speller.code(default.inline)
        assert isinstance(self.field.type, model.ClassType)
        return f"{speller.value(self.field.type.cls)}()"

    @property
    def is_attribute(self) -> bool:
        """Whether checkers must see an attribute, and not the property."""
        return self.field.is_protocol_member or self._hides_to

    @property
    def _hides_to(self) -> bool:
        """Whether it may replace a parent's method `to`, as checkers let only `Any` do."""
        inherited = [each for parent in self.cls.parents for each in parent.fields]
        is_new = self.name == "to" and not self.field.inherited
        return is_new and any(each.type.form != "static" for each in inherited)

    @property
    def doc(self) -> str:
        """The docstring, which moves one level in."""
        doc = self.field.doc or ""
        if doc.count('"""') != 2 and doc.count("'''") != 2:
            doc = f"({doc})" if "\n" in doc else doc  # several strings, side by side
        elif "\\" not in doc:  # after one, spaces would land in the middle of a line
            doc = re.sub(r"\n(?!\n)", f"\n{LEVEL}", doc)
        return doc and f"{doc}\n"

    @property
    def comments(self) -> list[str]:
        """Those of its declaration, but for any that stay inside its default."""
        kept = self.default_definition
        return [e for e in self.cls.body.comments.get(self.name, ()) if e not in kept]

    @property
    def spec_comments(self) -> list[str]:
        """Those of its declaration in the user's `Spec`."""
        return [*self.cls.spec.comments.get(self.name, ())]
