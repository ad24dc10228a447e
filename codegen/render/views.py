"""Decides everything that the templates lay out for a class."""

import itertools
import re
from dataclasses import dataclass, replace

from extgen.codegen import model
from extgen.codegen.model import Field, StubClass
from extgen.codegen.render.annotations import annotation
from extgen.codegen.render.declarations import declaration, tuple_of
from extgen.codegen.render.fast_path import FastPath, fast_path
from extgen.codegen.render.naming import Namer, Speller
from extgen.codegen.render.user_code import UserCode
from extgen.codegen.resolve.expressions import quote
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT


@dataclass(frozen=True)
class FieldView:
    """One field. Properties are lazy, so that only what is used gets imported."""

    field: Field
    owner: "ClassView"

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def slot(self) -> str:
        return VALUE_SLOT + self.name

    @property
    def form_slot(self) -> str:
        return FORM_SLOT + self.name

    @property
    def is_array(self) -> bool:
        return model.form(self.field.type) == "leaf"

    @property
    def is_static(self) -> bool:
        return model.form(self.field.type) == "static"

    @property
    def remembers(self) -> bool:
        """Whether each record remembers this field's form."""
        return model.form(self.field.type) is None

    @property
    def form(self) -> str:
        return (
            f"self.{self.form_slot}"
            if self.remembers
            else repr(model.form(self.field.type))
        )

    @property
    def found_form(self) -> str:
        """The form of the value that the constructor has just stored."""
        members = (
            model.parts(self.field.type)
            if isinstance(self.field.type, model.UnionType)
            else ()
        )
        others = {
            model.form(each) for each in members if each != model.ScalarType("None")
        }
        if others in ({"leaf"}, {"node"}):
            return f'"static" if self.{self.slot} is None else "{others.pop()}"'
        return f"{self.owner.ref.rt}.form_of(self.{self.slot})"

    @property
    def static_entry(self) -> str:
        """What stands for the field in `static`, inside flatten and unflatten."""
        return f"self.{self.slot}" if self.is_static else f"{self.name}_structure"

    @property
    def type(self) -> str:
        return self.owner.ref.annotation(annotation(self.field.type, "stored"))

    @property
    def slot_type(self) -> str:
        """Its type inside a function, where Python evaluates no annotation."""
        stored = annotation(self.field.type, "stored")
        return self.owner.ref.annotation(stored, evaluated=False)

    @property
    def spec_type(self) -> str:
        return self.owner.ref.annotation(annotation(self.field.type, "spec"))

    @property
    def spec_read(self) -> str:
        """What the spec's property returns. mypy lets `-> None` return only None."""
        return "None" if self.spec_type == "None" else f'self._field_("{self.name}")'

    @property
    def parameter_type(self) -> str:
        return self.owner.ref.annotation(annotation(self.field.type, "parameter"))

    @property
    def replace_type(self) -> str:
        """The first ancestor's parameter type, since a child must take what it takes."""
        return self.owner.ref.annotation(annotation(self.field.first_type, "parameter"))

    @property
    def is_narrowed(self) -> bool:
        return annotation(self.field.type, "stored") != annotation(
            self.field.first_type, "stored"
        )

    def _narrowed(self, code: str) -> str:
        ref = self.owner.ref
        return (
            f"{ref('typing.cast')}({ref('typing.Any')}, {code})"
            if self.is_narrowed
            else code
        )

    @property
    def read(self) -> str:
        """What the property returns."""
        if not self.is_narrowed:
            return f"self.{self.slot}"
        ref = self.owner.ref
        kind = ref.type_argument(annotation(self.field.type, "stored"))
        return f"{ref('typing.cast')}({kind}, self.{self.slot})"

    @property
    def replaced(self) -> str:
        """The argument that `replace` passes on."""
        value = f"self.{self.slot} if {self.name} is {self.owner.keep} else {self.name}"
        return (f"{self.name}=" if self.field.kw_only else "") + self._narrowed(value)

    @property
    def default(self) -> str:
        default, body = self.field.default, self.owner.class_body
        if default is None:
            return ""
        if default.inline is not None:
            return body.code(default.inline)
        return body.value(default.owner.member(f"_default_{self.name}"))

    @property
    def converts_default(self) -> bool:
        default = self.field.default
        return bool(
            default
            and default.inline is None
            and default.owner == self.owner.cls.symbol
        )

    @property
    def parameter(self) -> str:
        return f"{self.name}: {self.parameter_type}" + (
            f" = {self.default}" if self.field.default else ""
        )

    @property
    def declaration(self) -> str:
        """Its entry in the field table."""
        renamed = f".renamed({', '.join(map(quote, self.field.old_names))})" * bool(
            self.field.old_names
        )
        return declaration(self.field.type, self.owner.function_body) + renamed

    @property
    def default_declaration(self) -> str:
        return declaration(self.field.type, self.owner.class_body)

    @property
    def option_default(self) -> str:
        """An option's default, made inside a function."""
        speller, default = self.owner.function_body, self.field.default
        if default is not None and default.inline is not None:
            return speller.code(default.inline)
        assert isinstance(self.field.type, model.ClassType)
        return f"{speller.value(self.field.type.cls)}()"

    @property
    def doc(self) -> str:
        """The docstring, which moves one level in."""
        doc = self.field.doc or ""
        if doc.count('"""') != 2 and doc.count("'''") != 2:
            return f"({doc})" if "\n" in doc else doc  # several strings, side by side
        # After a backslash, more spaces would land in the middle of a line of text.
        return doc if "\\" in doc else re.sub(r"\n(?!\n)", "\n    ", doc)

    @property
    def comments(self) -> list[str]:
        """Those of its declaration, but for any that stay inside its default."""
        user = self.owner.user
        kept = user.defaults.get(self.name, "") if self.converts_default else ""
        return [each for each in user.comments.get(self.name, []) if each not in kept]


class ClassView:
    """One class."""

    def __init__(self, cls: StubClass, user: UserCode, namer: Namer) -> None:
        self.cls = cls
        self.user = user
        self.name = cls.symbol.name
        self.fields = [FieldView(each, self) for each in cls.fields]
        self.own_fields = [each for each in self.fields if each.field.declared_here]
        shadowed = (
            {each.name for each in cls.fields}
            | cls.body.names
            | cls.spec.names
            | {"Spec"}
        )
        self.function_body = Speller(namer, cls.line)
        """Where no field is a parameter."""
        self.ref = replace(self.function_body, shadowed=shadowed)
        self.class_body = replace(self.ref, inside=cls.symbol)

    def defines(self, member: str) -> bool:
        """Whether the user's own member of this name stands, here or in a parent."""
        return member in self.cls.body.names or member in self.cls.inherited_names

    @property
    def keep(self) -> str:
        return self.ref.namer.imported(model.SUPPORT.module, "KEEP", "_KEEP")

    def bases(self, root: str) -> str:
        """The class's arguments. extgen's base comes last, so that mixins' members win."""
        cls, speller = self.cls, self.function_body
        bases = [speller.code(each) for each in cls.bases]
        parent_suffices = cls.parents and all(
            p.batchable == cls.batchable for p in cls.parents
        )
        if not parent_suffices or len(cls.bases) > len(cls.parents):
            bases.append(f"{speller.rt}.{root}")
        if cls.body.abstract and cls.metaclass is None:
            bases.append(f"metaclass={speller('abc.ABCMeta')}")
        elif cls.metaclass is not None:
            bases.append(f"metaclass={speller.code(cls.metaclass)}")
        if cls.registered_name is not None:
            bases.append(f"name={quote(cls.registered_name)}")
        if cls.deep_freeze:
            bases.append("deep_freeze=True")
        elif cls.kind == "record" and any(
            isinstance(part, model.ArrayType)
            for each in cls.fields
            for part in model.walk(each.type)
        ):
            bases.append("hashable=False")
        return ", ".join(bases)


class RecordView(ClassView):
    """A record class."""

    def __init__(self, cls: StubClass, user: UserCode, namer: Namer) -> None:
        super().__init__(cls, user, namer)
        self.arrays = [each for each in self.fields if each.is_array]
        self.statics = [each for each in self.fields if each.is_static]
        self.structured = [e for e in self.fields if not e.is_array and not e.is_static]
        self.has_custom_init = "__init__" in cls.body.names
        self.validates = self.defines("__validate__") or cls.has_mixins
        self.fast: FastPath | None = fast_path(cls, self.ref)

    @property
    def new(self) -> str:
        return self.ref.namer.constant(
            "_new", f"{self.function_body('object')}.__new__"
        )

    @property
    def slots(self) -> str:
        values = [each.slot for each in self.fields if not each.field.inherited]
        forms = [
            e.form_slot
            for e in self.fields
            if e.remembers and not e.field.inherits_form_slot
        ]
        cache = ["__dict__"] if self.cls.body.caches else []
        return tuple_of(f'"{slot}"' for slot in values + forms + cache)

    @property
    def match_args(self) -> str:
        return tuple_of(
            f'"{each.name}"' for each in self.fields if not each.field.kw_only
        )

    @property
    def declares_slots(self) -> bool:
        """Whether the slots' types stand in the class, for want of typed assignments."""
        return self.fast is None or self.has_custom_init

    @property
    def parameters(self) -> str:
        """The generated constructor's."""
        by_position = [each.parameter for each in self.fields if not each.field.kw_only]
        by_keyword = [each.parameter for each in self.fields if each.field.kw_only]
        return ", ".join(
            ["self", *by_position, *(["*", *by_keyword] if by_keyword else [])]
        )

    @property
    def replaced(self) -> str:
        """The arguments that `replace` passes on, those by keyword last."""
        ordered = sorted(self.fields, key=lambda each: each.field.kw_only)
        return ", ".join(each.replaced for each in ordered)

    @property
    def static(self) -> str:
        return tuple_of(each.static_entry for each in self.fields if not each.is_array)

    @property
    def array_slots(self) -> list[str]:
        return [f"self.{each.slot}" for each in self.arrays]

    @property
    def after_first_arrays(self) -> list[FieldView]:
        """The fields with leaves, from the first that is not simply an array."""
        holders = [each for each in self.fields if not each.is_static]
        return list(itertools.dropwhile(lambda each: each.is_array, holders))

    @property
    def first_arrays(self) -> list[str]:
        count = len(self.arrays) + len(self.structured) - len(self.after_first_arrays)
        return self.array_slots[:count]

    @property
    def spec_bases(self) -> str:
        cls = self.cls
        bases = [self.ref.code((parent.symbol, ".Spec")) for parent in cls.parents]
        typed = next((parent for parent in cls.parents if parent.fields), None)
        if typed is None or all(p.batchable != cls.batchable for p in cls.parents):
            # A class without fields may be mixed into any other, so it names no type.
            value = self.function_body.type_argument(((typed or cls).symbol,))
            root = "BatchSpec" if cls.batchable else "RecordSpec"
            bases.append(
                f"{self.ref.rt}.{root}[{value if cls.fields else self.ref('typing.Any')}]"
            )
        return ", ".join(bases)

    @property
    def batch_anchor(self) -> str | None:
        """The batch shape, if plain arrays and static values are all there is."""
        if self.structured or not self.arrays:
            return None
        rank, slot = min(
            (len(getattr(each.field.type, "shape", ())), each.slot)
            for each in self.arrays
        )
        return f"self.{slot}.shape" + (f"[:-{rank}]" if rank else "")
