"""What happens when a class derives from `Record`. Each rare case loads its own code."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

from extgen.runtime.base.on_demand import ANNOTATIONS, CACHING
from extgen.runtime.records import verdicts
from extgen.runtime.records.movable import Movable
from extgen.runtime.records.schema import FORM_SLOT, VALUE_SLOT, Schema
from extgen.runtime.tree import registry
from extgen.runtime.tree.cells import Snapshot
from extgen.runtime.tree.freezing import frozen_leaf
from extgen.runtime.tree.rows import note_leaves

_CLASS_VARIABLE = re.compile(r"(ForwardRef\()?['\"]?(\w+\.)*ClassVar\b")


def prepare_generated(cls: Any, name: str | None, deep_freeze: bool) -> None:
    """Give a generated class its schema, and register it."""
    name = name or registry.default_name(cls)
    cls._schema_ = Schema(cls, name, deep_freeze, verdicts.assign)
    cls.Spec._record_class_ = cls.Spec.value_type = cls
    for base in cls.__bases__:
        if hasattr(base, "_schema_"):
            _check_parent(cls, base)
    if deep_freeze:
        cls.unflatten = classmethod(_freezing(cls.unflatten.__func__))
    registry.register(cls, name)


def _freezing(unflatten: Callable[..., Any]) -> Callable[..., Any]:
    """Maps, batch functions and frameworks all rebuild a record through `unflatten`."""

    @functools.wraps(unflatten)
    def freezing(cls: type, static: Any, leaves: Iterable[Any]) -> Any:
        return unflatten(cls, static, [frozen_leaf(leaf) for leaf in leaves])

    return freezing


def guard_rows(cls: Any) -> None:
    """For a class with `PerSample` fields, whose values no map may part from their rows."""
    schema, flatten, unflatten = cls._schema_, cls.flatten, cls.unflatten.__func__
    Snapshot.are_in_use = True

    @functools.wraps(flatten)
    def noting(self: Any) -> Any:
        leaves, static = flatten(self)
        for snapshot in schema.snapshots(static).values():
            note_leaves(snapshot, leaves)
        return leaves, static

    @functools.wraps(unflatten)
    def settling(cls: type, static: Any, leaves: Iterable[Any]) -> Any:
        given = list(leaves)
        record = unflatten(cls, static, given)
        schema.settle(record, schema.snapshots(static), given)
        return record

    cls.flatten, cls.unflatten = noting, classmethod(settling)


def _check_parent(cls: Any, parent: Any) -> None:
    """Refuse a parent with fields that the child's build did not see."""
    for name in parent._schema_.parameters:
        if name not in cls._schema_.parameters:
            raise TypeError(
                f"{cls.__name__} lacks the field {name!r} of its parent "
                f"{parent.__name__}; run `extgen build`, with the parent's stub in "
                "the same project"
            )


def prepare_hand_written(cls: Any, root: Any) -> None:
    """Check a hand-written subclass of a generated class, and give it a `Spec`."""
    for name, annotation in ANNOTATIONS().annotations_of(cls).items():
        if not _CLASS_VARIABLE.match(str(annotation)) and not name.startswith("__"):
            raise TypeError(
                f"{cls.__name__}.{name}: a hand-written subclass can add methods but "
                "not fields; declare the class in a stub and run `extgen build`"
            )
    if "Spec" not in vars(cls):
        namespace = {
            "__slots__": (),
            "__module__": cls.__module__,
            "__qualname__": f"{cls.__qualname__}.Spec",
        }
        specs = [base.Spec for base in cls.__bases__ if hasattr(base, "_schema_")]
        cls.Spec = type("Spec", tuple(specs), namespace)
    cls.Spec._record_class_ = cls.Spec.value_type = cls

    if getattr(cls, "to", None) is Movable.to:  # a mixin's wins, wherever it stands
        cls.to = getattr(super(Movable, cls), "to", cls.to)

    schema: Schema = cls._schema_
    if inspect.unwrap(cls._assign_) is not inspect.unwrap(schema.initialize):
        # Another hand-written base stands before the generated one, and has fewer fields.
        if inspect.unwrap(cls.__init__) is inspect.unwrap(cls._assign_):
            cls.__init__ = schema.cls.__init__
        cls._assign_ = schema.initialize

    # Generated code calls `__validate__` only if its class has one, or has mixins.
    if schema.cls.__validate__ is not root.__validate__ or hasattr(cls, "_validates_"):
        return
    if cls.__validate__ is not root.__validate__ and cls._assign_ is schema.initialize:
        assign = _then_validate(schema.initialize)
        cls._assign_ = assign
        if schema.constructors[0] is schema.initialize:
            own = cls.__init__
            cls.__init__ = assign if own is schema.initialize else _then_validate(own)


def _then_validate(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize, updated=())
    def validating(self: Any, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **kwargs)
        self.__validate__()

    return validating


def method_cache(member: Any) -> Any:
    """The method or the property's getter, if it has a cache such as `lru_cache`'s."""
    function = member.fget if isinstance(member, property) else member
    return function if callable(function) and hasattr(function, "cache_clear") else None


def guard_caches(cls: Any) -> None:
    """Have `assign` empty what the class's members may cache."""
    members = (each for base in cls.__mro__[:-1] for each in vars(base).values())
    if cls.__dictoffset__ or (cls.__hash__ and any(map(method_cache, members))):
        CACHING().adopt_caches(cls)


def guard_attributes(cls: Any) -> None:
    """Keep instances immutable although they have a `__dict__`.

    `cached_property` writes to the `__dict__` directly, so it still works. Classes
    without one need no guard, and their constructors would pay for it.
    """
    names = cls._schema_.names if hasattr(cls, "_schema_") else ()
    cls._slots_ = {
        prefix + name for prefix in (VALUE_SLOT, FORM_SLOT) for name in names
    }
    if cls.__setattr__ is object.__setattr__:
        cls.__setattr__ = _guarded_set
        cls.__delattr__ = _guarded_delete


def _guarded_set(self: Any, name: str, value: object) -> None:
    if name not in self._slots_:
        raise _immutable(self, name)
    object.__setattr__(self, name, value)  # torch.compile follows no alias of it


def _guarded_delete(self: Any, name: str) -> None:
    if name not in self._slots_:
        raise _immutable(self, name)
    object.__delattr__(self, name)


def _immutable(instance: object, name: str) -> AttributeError:
    fix = "make a new record with replace()"
    if not hasattr(type(instance), name):
        fix = f"declare it as a field in the stub, and {fix}"
    return AttributeError(
        f"{type(instance).__name__} is immutable, so {name!r} cannot change; {fix}"
    )
