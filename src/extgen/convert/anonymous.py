"""Records that need no stub, and that stand in for classes that are not imported."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from extgen.runtime.interface import (
    ArraySpec,
    Context,
    FieldTypeError,
    Form,
    FrozenMapping,
    Keys,
    NodeSpec,
    Record,
    RecordSpec,
    Structure,
    as_dataclass,
    counted,
    describe,
    explains_depth,
    field_types,
    form_in,
    form_of,
    is_array,
    is_array_spec,
    is_node,
    join,
    open_specs,
    show_call,
    sorted_keys,
    spec_fields,
    spec_from_components,
    split,
    with_one_nan,
)

_RESERVED = frozenset(["self", *dir(Record), *dir(RecordSpec)])
_ANY_ARRAY = field_types.Array()


class Origin(NamedTuple):
    """What a file calls the class of a record or a composite."""

    kind: str  # "record", "composite", "keys" or "node"
    name: str
    bases: tuple[str, ...] = ()


class AnonymousRecord(Record):
    """A record whose fields are its keywords, as in `AnonymousRecord(x=array, n=3)`.

    A field holds an array, a record, a composite, a hashable value, or tuples and
    mappings of those. Like a mapping's keys, the fields keep their order, which `==`
    ignores, and flatten sorted by name.
    """

    __slots__ = ("_fields_", "_forms_", "_names_", "_origin_")
    __module__ = "extgen"
    _fields_: dict[str, Any]
    _forms_: dict[str, Form]
    _names_: Keys
    _origin_: tuple[Any, ...] | None

    class Spec(RecordSpec["AnonymousRecord"]):
        """An anonymous record's spec: a spec for each array, and the static values."""

        __slots__ = ()
        __module__ = "extgen"

        def __init__(self, /, **fields: Any) -> None:
            made = anonymous_spec(_checked_fields(fields, specs=True), None)
            self._type_ = made._type_
            self._static_ = made._static_
            self._leaves_ = made._leaves_

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return self._field_(name)

        def __repr__(self) -> str:
            static: Any = self._static_
            fields = spec_fields(self)
            ordered = {name: fields[name] for name in static[1].order}
            return show_call(f"{_title(static[0])}.Spec", ordered)

    def __init_subclass__(cls, **options: Any) -> None:
        # Files, pickles and specs would all give the base class back.
        raise TypeError(
            f"{cls.__name__} cannot derive from AnonymousRecord; for a record with "
            "methods, derive from RecordStub in a NAME_stub.py and run `extgen build`"
        )

    def __new__(cls, /, **fields: Any) -> Self:
        if as_dataclass.ORIGINAL in fields:
            return as_dataclass.replaced(**fields)  # type: ignore[no-any-return]
        return cls._of_(_checked_fields(fields, specs=False), None)

    def __init__(self, /, **fields: Any) -> None:
        pass  # `__new__` did the work, so calling this again changes nothing

    @classmethod
    def _of_(
        cls,
        fields: dict[str, Any],
        origin: tuple[Any, ...] | None,
        forms: dict[str, Form] | None = None,
        names: Keys | None = None,
    ) -> Self:
        """The record of fields that need no checking."""
        record = object.__new__(cls)
        record._fields_ = fields
        record._forms_ = forms or {n: form_of(v, trees=True) for n, v in fields.items()}
        record._names_ = Keys.of(fields) if names is None else names
        record._origin_ = None if origin is None else tuple(origin)
        return record

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"AnonymousRecord has no attribute {name!r}")
        if name not in self._fields_:
            known = ", ".join(self._fields_) or "none"
            raise AttributeError(f"this record has no field {name!r}; it has {known}")
        return self._fields_[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields_]

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        for name in changes:
            if name not in self._fields_:
                raise TypeError(f"replace() got {name!r}, which is not a field")
        changed = _checked_fields(changes, specs=False)
        forms = {**self._forms_, **{name: form_of(v) for name, v in changed.items()}}
        fields = {**self._fields_, **changed}
        return self._of_(fields, self._origin_, forms, self._names_)

    @explains_depth
    def validate(self) -> Self:
        """Check that each leaf is an array and each record valid, and return this one."""
        for name, value in self._fields_.items():
            _revalidate(value, self._forms_[name], f"AnonymousRecord.{name}")
        return self

    def flatten(self) -> tuple[list[Any], Hashable]:
        """Every array, depth first by field name, and a hashable rest."""
        leaves: list[Any] = []
        parts = [split(self._fields_[n], self._forms_[n], leaves) for n in self._names_]
        return leaves, (self._origin_, self._names_, tuple(parts))

    @classmethod
    def unflatten(cls, static: Any, leaves: Iterable[Any]) -> Self:
        """The inverse of `flatten`. It checks nothing, so leaves may be anything."""
        origin, names, parts = static
        remaining = counted(cls, leaves, 0, *parts)
        fields = dict.fromkeys(names.order)
        forms = {}
        for name, part in zip(names, parts, strict=True):
            fields[name] = join(part, remaining)
            forms[name] = form_in(part)
        return cls._of_(fields, origin, forms, names)

    def _values_(self) -> dict[str, Any]:
        return dict(self._fields_)

    def _parts_(self) -> dict[str, tuple[Any, Any]]:
        parts = {n: (self._fields_[n], self._forms_[n]) for n in self._names_}
        return {**parts, "_origin_": (self._origin_, "static")}

    def _with_parts_(self, values: dict[str, Any]) -> Self:
        fields = {name: values[name] for name in self._fields_}
        return self._of_(fields, self._origin_, self._forms_, self._names_)

    @classmethod
    def _structures_(cls, static: Any) -> dict[str, Structure]:
        return dict(zip(static[1], static[2], strict=True))

    def __repr__(self) -> str:
        return show_call(_title(self._origin_), self._fields_)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_anonymous, (self._fields_, self._origin_, self._forms_)


AnonymousRecord.Spec._record_class_ = AnonymousRecord


def restore_anonymous(
    fields: dict[str, Any], origin: tuple[Any, ...] | None, forms: dict[str, Form]
) -> AnonymousRecord:
    """Unpickle a record. Pickles name this function."""
    fields = {name: with_one_nan(value) for name, value in fields.items()}
    return AnonymousRecord._of_(fields, origin, forms)


restore_anonymous.__module__ = "extgen"


def anonymous_spec(fields: Mapping[str, Any], origin: Origin | None) -> Any:
    """The spec with these fields, each a spec, a static value or a container of them."""
    names = Keys.of(fields)
    leaves: list[ArraySpec] = []
    parts = tuple([split_spec_field(fields[name], leaves) for name in names])
    static = (None if origin is None else tuple(origin), names, parts)
    return spec_from_components(AnonymousRecord, static, leaves)


def split_spec_field(field: Any, leaves: list[ArraySpec]) -> Structure:
    """`split` for a field of a spec."""
    opened = open_specs(field)
    return split(opened, form_of(opened, is_array_spec, trees=True), leaves)


def _title(origin: tuple[Any, ...] | None) -> str:
    return "AnonymousRecord" if origin is None else f"AnonymousRecord[{origin[1]!r}]"


def _each_item(value: Any, path: str, function: Callable[[Any, str], Any]) -> Any:
    """The value with frozen mappings, and with whatever is no container mapped."""
    if type(value) is tuple:
        pairs = enumerate(value)
        return tuple([_each_item(v, f"{path}[{i}]", function) for i, v in pairs])
    if isinstance(value, Mapping) and not is_node(value):
        return FrozenMapping(
            {
                _static(key, f"a key of {path}"): _each_item(
                    item, f"{path}[{key!r}]", function
                )
                for key, item in value.items()
            }
        )
    return function(value, path)


@explains_depth
def _checked_fields(fields: dict[str, Any], *, specs: bool) -> dict[str, Any]:
    owner = "AnonymousRecord.Spec" if specs else "AnonymousRecord"
    for name in fields:
        if name in _RESERVED or name.startswith("_") or not name.isidentifier():
            raise ValueError(
                f"{owner}: {name!r} is reserved or is no identifier, so it cannot name "
                "a field; choose another name"
            )
    check = _checked_spec_item if specs else _checked_item
    try:
        return {n: _each_item(v, f"{owner}.{n}", check) for n, v in fields.items()}
    except FieldTypeError as error:
        raise ValueError(str(error)) from None


def _checked_item(value: Any, path: str) -> Any:
    if isinstance(value, ArraySpec | NodeSpec):
        raise ValueError(f"{path}: a spec is no value; use AnonymousRecord.Spec(...)")
    if isinstance(value, np.ndarray | np.generic):
        return _ANY_ARRAY.convert(value, path, Context())
    return value if is_array(value) or is_node(value) else _static(value, path)


def _checked_spec_item(value: Any, path: str) -> Any:
    if isinstance(value, ArraySpec | NodeSpec):
        return value
    if is_array(value) or is_node(value):
        raise ValueError(
            f"{path}: expected a spec, got {describe(value)}; pass extgen.spec_of(it)"
        )
    return _static(value, path)


def _static(value: Any, path: str) -> Any:
    if isinstance(value, list):
        raise ValueError(f"{path}: a list is ambiguous; pass np.array(it) or tuple(it)")
    return field_types.Hashable().convert(value, path, Context())


def _revalidate(value: Any, form: Form, path: str) -> None:
    if form == "leaf":
        _ANY_ARRAY.convert(value, path, Context(rechecking=True))
    elif form == "node":
        field_types.Nested(type(value)).convert(value, path, Context(rechecking=True))
    elif form == "tree":
        field_types.Dynamic().convert(value, path, Context(rechecking=True))
    elif form != "static":
        is_tuple = type(value) is tuple
        steps = range(len(value)) if is_tuple else sorted_keys(value)
        for step, inner in zip(steps, form[1:], strict=True):
            _revalidate(value[step], inner, f"{path}[{step!r}]")
