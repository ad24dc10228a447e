"""Decides everything that the templates lay out for a class."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from extgen.codegen import model
from extgen.codegen.model import ARRAY_T, StubClass, quote, tuple_of
from extgen.codegen.render.annotations import generic
from extgen.codegen.render.fast_path import all_of, fast_path
from extgen.codegen.render.field_view import ANY, NUMPY_FOR_ARRAY_T, FieldView
from extgen.codegen.render.naming import ClassSpellers, Namer, Speller
from extgen.codegen.render.templating import render_template


def render_class(cls: StubClass, namer: Namer) -> str:
    """The concrete class that replaces a stub class."""
    view = (OptionsView if cls.kind == "options" else RecordView)(cls, namer)
    parts: dict[str, object] = {"c": view, "user": view.user}
    if isinstance(view, RecordView):
        parts |= {"init": ConstructorView(view), "spec": SpecView(view)}
    return render_template(f"{cls.kind}.py.jinja", view.indents, view.speller, **parts)


def _signature(by_position: Sequence[str], by_keyword: Sequence[str] = ()) -> str:
    return ", ".join(
        ["self", *by_position, *(["*", *by_keyword] if by_keyword else [])]
    )


def _targets(names: Sequence[str]) -> str:
    return tuple_of(names) if len(names) == 1 else ", ".join(names)


def _table(entries: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f'"{name}": {code}' for name, code in entries) + "}"


def _can_move(cls: StubClass) -> bool:
    """Whether it gets `to`."""
    names = {*cls.body.names, *cls.inherited_names, *[f.name for f in cls.fields]}
    holds_arrays = any(each.type.form != "static" for each in cls.fields)
    return cls.kind == "record" and holds_arrays and "to" not in names


def _block(text: str) -> str:
    """Whole lines of the user's, less the blank ones before them."""
    return re.sub(r"\A\s*\n", "", text)


class UserCode:
    """The user's part of a class or of its `Spec`, as text."""

    def __init__(self, body: model.Body, namer: Namer) -> None:
        spelled = Speller(namer, line=0).code
        self.prefix = _block(spelled(body.prefix))
        self.header_comment = body.header_comment and f"  {body.header_comment}"
        self.docstring = _block(body.docstring)
        self.leading = _block(spelled(body.leading))
        self.members = _block(spelled(body.members))


class ClassView:
    """What records and options classes share."""

    def __init__(self, cls: StubClass, namer: Namer) -> None:
        self.cls = cls
        self.user = UserCode(cls.body, namer)
        self.name = cls.symbol.name
        self.spellers = ClassSpellers(cls, namer)
        self.speller = self.spellers.member
        self.brackets = self.spellers.function_body.unevaluated(cls.brackets)
        self.fields = [FieldView(each, cls, self.spellers) for each in cls.fields]
        self.own_fields = [each for each in self.fields if each.field.declared_here]
        self.indents = cls.body.indent, cls.spec.indent or cls.body.indent * 2
        """As the user's own members have them, in the class and in its `Spec`."""
        # A property would hide the `np` or the `int` that later code in the body means.
        self.first_fields = [f for f in self.own_fields if f.name not in cls.body.reads]
        self.last_fields = [f for f in self.own_fields if f.name in cls.body.reads]

    def optional(self, type_of: Callable[[FieldView], str]) -> str:
        """Parameters that take any of the fields, by keyword."""
        spell = self.speller.support
        each = [f"{f.name}: {type_of(f)} = {spell('_KEEP')}" for f in self.fields]
        return _signature([], each)

    def defines(self, member: str) -> bool:
        """Whether the user's own member of this name stands, here or in a parent."""
        return member in self.cls.body.names or member in self.cls.inherited_names

    @property
    def bases(self) -> str:
        """The class's arguments. extgen's base comes last, so that mixins' members win."""
        cls, speller = self.cls, self.spellers.function_body
        bases = [speller.code(each) for each in cls.bases]
        parent_suffices = cls.parents and all(
            (p.batchable, p.by_key) == (cls.batchable, cls.by_key) for p in cls.parents
        )
        if not parent_suffices or len(cls.bases) > len(cls.parents):
            root = "BatchRecord" if cls.batchable else cls.kind.capitalize()
            root = "ByKeyRecord" if cls.by_key else root
            bases.append(f"{speller.rt}.{root}")
        if _can_move(cls) and not any(map(_can_move, cls.parents)):
            bases.append(f"{speller.rt}.Movable")
        if cls.generic_base:  # where Python puts it for `class A[T]`
            bases.append(speller.code(cls.generic_base))
        if cls.body.abstract and cls.metaclass is None:
            bases.append(f"metaclass={speller('abc.ABCMeta')}")
        elif cls.metaclass is not None:
            bases.append(f"metaclass={speller.code(cls.metaclass)}")
        if cls.registered_name is not None:
            bases.append(f"name={quote(cls.registered_name)}")
        if cls.deep_freeze:
            bases.append("deep_freeze=True")
        elif cls.kind == "record" and any(
            isinstance(part, model.ArrayType | model.DynamicType)
            for each in cls.fields
            for part in each.type.walk()
        ):
            bases.append("hashable=False")
        if any(isinstance(each.type, model.PerSampleType) for each in cls.fields):
            bases.append("per_sample=True")
        return ", ".join(bases)


class OptionsView(ClassView):
    """An options class."""

    @property
    def parameters(self) -> str:
        """The constructor's."""
        return self.optional(lambda each: each.parameter_type)

    @property
    def table(self) -> str:
        option = f"{self.speller.rt}.Option"
        return _table(
            (f.name, f"{option}({f.declaration}, lambda: {f.option_default})")
            for f in self.own_fields
        )

    @property
    def keywords(self) -> str:
        return ", ".join(f"{each.name}={each.name}" for each in self.fields)


class RecordView(ClassView):
    """A record class."""

    def __init__(self, cls: StubClass, namer: Namer) -> None:
        super().__init__(cls, namer)
        by_name = {each.name: each for each in self.fields}
        self.in_table = [by_name[each.name] for each in cls.in_leaf_order]
        self.holders = [each for each in self.in_table if not each.is_static]
        self._arrays = [each for each in self.holders if each.is_array]
        self.array_targets = _targets([f"self.{each.slot}" for each in self._arrays])
        self.array_count = len(self._arrays)
        self._structured = [each for each in self.holders if not each.is_array]
        self.structures = ", ".join(each.static_entry for each in self._structured)
        first = list(itertools.takewhile(lambda each: each.is_array, self.holders))
        self.first_arrays = ", ".join(f"self.{each.slot}" for each in first)
        """The leaves that come before any structured field's."""
        self.later_holders = self.holders[len(first) :]
        entries = [each.static_entry for each in self.in_table if not each.is_array]
        self.static = tuple_of(entries)
        self.unpack_static = f"{_targets(entries)} = static" if entries else ""
        self.has_custom_init = "__init__" in cls.body.names
        self.fast = fast_path(cls, self.speller)
        self.declares_slots = self.fast is None or self.has_custom_init
        """Whether the slots' types stand in the class, for want of typed assignments."""

    @property
    def sections(self) -> list[str]:
        """The templates of the members that follow the user's own."""
        holds = "structures" if self._structured else "arrays"
        names = [
            "replace",
            "validate",
            f"flatten_{holds if self.holders else 'statics'}",
        ]
        if self.cls.batchable and not self.defines("__getitem__"):
            if self.row_test:
                names.append("row_shortcut")
            elif self.cls.parents:
                names.append("no_row_shortcut")
        return [f"{name}.py.jinja" for name in (*names, "spec")]

    @property
    def attributes(self) -> list[str]:
        """`__slots__`, `__match_args__` and the slots' types."""
        body, lines = self.cls.body, []
        new = [each for each in self.fields if not each.field.inherited]
        # Naming `__dict__` is an error if a base has one; without slots there always is one.
        if not (body.caches and self.cls.bases):
            slots = [each.slot for each in new] + [
                each.form_slot
                for each in self.fields
                if each.remembers and not each.field.inherits_form_slot
            ]
            slots += ["__dict__"] if body.caches else []
            lines.append(f"__slots__ = {tuple_of(map(quote, slots))}")
        if "__match_args__" not in body.names:
            names = [each.name for each in self.fields if not each.field.kw_only]
            lines.append(f"__match_args__ = {tuple_of(map(quote, names))}")
        if self.cls.by_key:
            lines.append(f"_keys_ = {tuple_of(quote(f.name) for f in self.fields)}")
        if self.cls.has_mixins:
            lines.append("_validates_ = True")
        if self.declares_slots:
            lines += [each.slot_declaration for each in new]
        return lines

    @property
    def table(self) -> str:
        return _table((each.name, each.declaration) for each in self.in_table)

    @property
    def arguments(self) -> str:
        """What hands every parameter of a constructor on."""
        return _signature([each.name for each in self.in_table])

    @property
    def changes(self) -> str:
        """The parameters of `replace`."""
        return self.optional(lambda each: each.replace_type)

    @property
    def replace_decorator(self) -> str:
        has_choice = any(f.field.type.runtime.has_choice() for f in self.fields)
        return f"@{self.spellers.class_body.rt}.keeps_members" if has_choice else ""

    @property
    def replaced(self) -> str:
        """The arguments that `replace` passes on, those by keyword last."""
        ordered = sorted(self.fields, key=lambda each: each.field.kw_only)
        return ", ".join(each.replaced for each in ordered)

    @property
    def row_test(self) -> str:
        """Whether `index` picks a row of arrays that are equally long. Only if all are flat."""
        ranked = [
            (kind.rank, each.slot, kind.framework)
            for each in self._arrays
            if isinstance(kind := each.field.type, model.ArrayType)
            and kind.rank is not None
        ]
        if self._structured or not ranked:
            return ""
        rank, slot, framework = min(ranked)
        if framework is not None:  # then it is never NumPy's
            return ""
        spell, array = self.speller, f"self.{slot}"
        lengths = [f"{spell('len')}(self.{each.slot})" for each in self._arrays]
        terms = [
            f"{spell('type')}(index) is {spell('int')}",
            f"{spell('type')}({array}) is {spell.support('_ndarray')}",
            f"{array}.ndim == {rank + 1}",
        ]
        return " and ".join([*terms, " == ".join(lengths)] if lengths[1:] else terms)


class ConstructorView:
    """A record's generated constructor.

    `replace` and the runtime call it as `_assign_`, which a custom `__init__` leaves
    alone. Type checkers must not hold a child's to its parent's signature.
    """

    def __init__(self, record: RecordView) -> None:
        self._record = record
        self._speller = record.speller
        self.is_custom = record.has_custom_init
        self.name = "_assign_" if record.has_custom_init else "__init__"
        self.made_fields = [
            f for f in record.fields if f.factory and not f.follows_batch
        ]
        self.sample_defaults = [
            f
            for f in record.fields
            if f.follows_batch and not f.factory and record.fast and not f.has_open_rank
        ]
        """The fields whose default the inline test needs, to pass a single sample."""
        self.test = all_of(record.fast.conditions) if record.fast else ""
        takes_array_t = ARRAY_T in record.cls.type_parameters
        self._is_overloaded = takes_array_t and not record.has_custom_init
        validates = record.defines("__validate__") or record.cls.has_mixins
        self.validation = "self.__validate__()" if validates else ""

    @property
    def decorator(self) -> str:
        overrides = self._record.has_custom_init and self._record.cls.parents
        return f"@{self._speller.rt}.any_signature" if overrides else ""

    @property
    def alias(self) -> str:
        if self._record.has_custom_init:
            return f"__init__ = {self._speller.rt}.constructor(__init__)"
        is_loose = self._record.cls.parents or self._record.cls.type_parameters
        loose = f": {self._speller('typing.Any')}" if is_loose else ""
        return f"_assign_{loose} = __init__"

    def _parameters(self, parameter: Callable[[FieldView], str]) -> str:
        fields = self._record.fields
        return _signature(
            [parameter(each) for each in fields if not each.field.kw_only],
            [parameter(each) for each in fields if each.field.kw_only],
        )

    @property
    def parameters(self) -> str:
        is_hidden = self._is_overloaded or self._record.has_custom_init
        return self._parameters(lambda f: f.parameter(is_hidden=is_hidden))

    @property
    def overloads(self) -> list[str]:
        """NumPy's own comes first, or mypy would join two dtypes into `ArrayT`'s bound."""
        if not self._is_overloaded:
            return []
        cls = self._record.cls
        arguments = [NUMPY_FOR_ARRAY_T.get(p, (p,)) for p in cls.type_parameters]
        own = generic(cls.symbol, arguments)
        for_numpy = self._parameters(lambda f: f.overload_parameter(for_numpy=True))
        return [
            for_numpy.replace("self", f"self: {self._speller.annotation(own)}", 1),
            self._parameters(lambda f: f.overload_parameter(for_numpy=False)),
        ]

    @property
    def general_path(self) -> str:
        names = [
            f.given if f in self.sample_defaults else f.name
            for f in self._record.in_table
        ]
        return f"self._schema_.fill({_signature(names)})"

    @property
    def stores(self) -> list[str]:
        """What fills the slots, once any inline test has passed."""
        record = self._record
        if not record.fields:
            return [] if self.validation else ["pass"]
        if record.fast is None:
            return [self.general_path]
        lines = []
        for each in record.fields:
            is_typed = record.declares_slots or each.field.inherited
            declared = "" if is_typed else f": {each.slot_type}"
            value = each.name
            if each.name in record.fast.converted:
                value = f'{self._speller.rt}.convert(self, "{each.name}", {value})'
            lines.append(f"self.{each.slot}{declared} = {value}")
        return lines

    @property
    def forms(self) -> list[str]:
        """What fills the slots that remember a form."""
        lines = []
        for each in self._record.fields:
            if each.remembers:
                is_typed = each.field.inherits_form_slot
                declared = "" if is_typed else f": {self._speller('typing.Any')}"
                lines.append(f"self.{each.form_slot}{declared} = {each.found_form}")
        return lines


class SpecView:
    """A record's `Spec`."""

    def __init__(self, record: RecordView) -> None:
        self._record = record
        self.user = UserCode(record.cls.spec, record.speller.namer)
        self.attributes = [] if record.cls.spec.caches else ["__slots__ = ()"]
        self.needs_constructor = "__init__" not in record.cls.spec.names

    @property
    def bases(self) -> str:
        cls, speller = self._record.cls, self._record.speller
        bases = [speller.code((parent.symbol, ".Spec")) for parent in cls.parents]
        typed = next((parent for parent in cls.parents if parent.fields), None)
        if typed is None or all(p.batchable != cls.batchable for p in cls.parents):
            # A class without fields may be mixed into any other, so it names no type.
            outside = self._record.spellers.function_body
            owner = typed or cls
            erased = [(ANY,)] * len(owner.type_parameters)
            named = outside.type_argument(generic(owner.symbol, erased))
            value = named if cls.fields else speller("typing.Any")
            root = "BatchSpec" if cls.batchable else "RecordSpec"
            bases.append(f"{speller.rt}.{root}[{value}]")
        return ", ".join(bases)

    @property
    def parameters(self) -> str:
        return _signature([f"{f.name}: {f.spec_type}" for f in self._record.fields])
