"""A record as a dataclass, to the `dataclasses` module and so to other libraries.

`dataclasses.replace` calls the class with every field. Where that is not what the record's
own `replace` would do, the record lists one more argument, an `InitVar` that `fields` and
`asdict` leave out. It brings the original to the constructor, which hands over to `replace`.
"""

import functools
from types import SimpleNamespace
from typing import Any

from extgen.runtime.base.dataclass_readers import new_field, plain_field, reader
from extgen.runtime.base.tensors import backend_of, framework_of
from extgen.runtime.base.torch_tracing import untraced
from extgen.runtime.records.factories import FACTORY, FACTORY_ATTRIBUTE
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT
from extgen.runtime.tree.structure import shell_of, split_node

ORIGINAL = "_original_"
_ALL_LEAVES = "_all_leaves_"
_OWN_CONSTRUCTOR = "_own_constructor_"

# Not `frozen`, or `torch.compile` would build records as it builds frozen dataclasses.
PARAMETERS = SimpleNamespace(
    **dict.fromkeys(["init", "eq", "match_args", "slots", "weakref_slot"], True),
    **dict.fromkeys(["repr", "order", "unsafe_hash", "frozen", "kw_only"], False),
)


class Fields:
    """`__dataclass_fields__`, worked out on first use."""

    def __init__(self, *, of_instances: bool = False) -> None:
        self._of_instances = of_instances

    def __get__(self, record: Any, cls: Any) -> Any:
        asking = reader()
        has_fields = self._of_instances or hasattr(cls, "_schema_")
        if asking in ("dask", "pydantic") or not has_fields:
            raise AttributeError("__dataclass_fields__")
        if asking == "parallel torch":
            return {_ALL_LEAVES: plain_field(_ALL_LEAVES), ORIGINAL: _original_field()}
        if self._of_instances:
            if record is None:
                return {}
            fields = {name: plain_field(name) for name in record._values_()}
            return {**fields, ORIGINAL: _original_field()}
        schema = cls._schema_
        _describe(schema)
        fields, with_original = schema.dataclass_fields
        is_generated = cls.__init__ is cls._assign_
        if record is None or (is_generated and not schema.choices):
            return fields
        return with_original


@functools.cache
def _original_field() -> Any:
    from dataclasses import InitVar

    return new_field(ORIGINAL, InitVar, default=None)


@untraced
def _describe(schema: Any) -> None:
    """Without the field table, which may name classes that are not defined yet."""
    if schema.dataclass_fields is not None:
        return
    import inspect

    parameters = inspect.signature(schema.initialize).parameters
    fields = {}
    for slot in _slots(schema.cls):
        if not slot.startswith(VALUE_SLOT):
            continue
        name = slot.removeprefix(VALUE_SLOT)
        parameter = parameters[name]
        options: dict[str, Any] = {"kw_only": parameter.kind is parameter.KEYWORD_ONLY}
        if parameter.default is FACTORY:
            options["default_factory"] = getattr(schema.cls, FACTORY_ATTRIBUTE + name)
        elif parameter.default is not parameter.empty:
            options["default"] = parameter.default
        fields[name] = new_field(name, **options)
        getter = getattr(getattr(schema.cls, name), "fget", None)
        fields[name].type = getattr(getter, "__annotations__", {}).get("return", Any)
    schema.dataclass_fields = (fields, {**fields, ORIGINAL: _original_field()})


def _slots(cls: type) -> list[str]:
    slots = [s for base in cls.__mro__[::-1] for s in vars(base).get("__slots__", ())]
    return [slot for slot in slots if slot.startswith((VALUE_SLOT, FORM_SLOT))]


def all_leaves(record: Any) -> Any:
    """The one field that DDP and FSDP see, so that no tensor hides from them."""
    return record.flatten()[0]


def original(record: Any) -> Any:
    """The record, once its constructor is ready to take it."""
    _intercept(record)
    return record


@untraced
def _intercept(record: Any) -> None:
    """Only now, so that a class that is never copied this way pays nothing."""
    cls = type(record)
    if _OWN_CONSTRUCTOR in vars(cls):
        return
    own, slots = cls.__init__, _slots(cls)

    def intercepting(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if ORIGINAL not in kwargs:
            own(self, *args, **kwargs)
            return
        made = replaced(**kwargs)
        for slot in slots:
            if hasattr(made, slot):  # a child may have narrowed a union away
                setattr(self, slot, getattr(made, slot))

    cls.__init__ = functools.update_wrapper(intercepting, own, updated=())
    setattr(cls, _OWN_CONSTRUCTOR, own)


def restore_constructors(cls: Any) -> None:
    """Let a new class inherit its parents' constructors as they were written."""
    for base in cls.__mro__ if hasattr(cls, _OWN_CONSTRUCTOR) else ():
        if _OWN_CONSTRUCTOR in vars(base):
            base.__init__ = vars(base)[_OWN_CONSTRUCTOR]
            delattr(base, _OWN_CONSTRUCTOR)


def replaced(_original_: Any, **fields: Any) -> Any:
    """What `dataclasses.replace` means by calling the class with these arguments."""
    if _ALL_LEAVES in fields:
        return _with_leaves(_original_, fields[_ALL_LEAVES])
    old = _original_._values_()
    changes = {n: v for n, v in fields.items() if n not in old or v is not old[n]}
    return _original_.replace(**changes)


def _with_leaves(record: Any, leaves: list[Any]) -> Any:
    """Unchecked, as in any transform, but for the casts of mixed precision."""
    before, structure = split_node(record)
    casts = {
        position: backend_of(new).dtype_name(new)
        for position, (old, new) in enumerate(zip(before, leaves, strict=True))
        if framework_of(old) == "torch" and new.dtype != old.dtype
    }
    if casts:
        from extgen.declarations.declared_leaves import (
            declared_leaves,
            require_castable,
        )

        declared = list(declared_leaves(structure))
        for position, name in casts.items():
            require_castable(declared[position], name, type(record).__name__)
    return record.unflatten(shell_of(structure), leaves)
