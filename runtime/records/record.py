"""The base class of generated records."""

import sys
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self

from extgen.runtime.base.autograph import unconverted
from extgen.runtime.base.errors import Refusal
from extgen.runtime.base.on_demand import DASK, IPYTHON, PYDANTIC, TF_NEST
from extgen.runtime.base.tensors import byte_count
from extgen.runtime.base.torch_tracing import expose_defaults
from extgen.runtime.records import as_dataclass, pickling, subclassing
from extgen.runtime.records.schema import VALUE_SLOT, Schema
from extgen.runtime.tree import registry
from extgen.runtime.tree.cells import PER_SAMPLE
from extgen.runtime.tree.depth import refuse_cycle_or_depth
from extgen.runtime.tree.equality import incomparable, leaf_hash_key, leaves_equal
from extgen.runtime.tree.forms import split
from extgen.runtime.tree.nodes import Node
from extgen.runtime.tree.record_spec import RecordSpec
from extgen.runtime.tree.showing import show_call
from extgen.runtime.tree.statics import statics_equal
from extgen.runtime.tree.structure import Structure, tree_positions


class Record(Node):
    """An immutable bundle of arrays and static values. `extgen build` writes subclasses.

    As a field's annotation, it takes any record.
    """

    __slots__ = ("__weakref__",)
    __module__ = "extgen"
    __array_ufunc__: ClassVar[Any] = None  # so that `array == record` is a bool too

    Spec: ClassVar[Any] = RecordSpec
    _schema_: ClassVar[Schema]
    _batchable_: ClassVar[bool] = False

    __dataclass_fields__: ClassVar[Any] = as_dataclass.Fields()
    __dataclass_params__: ClassVar[Any] = as_dataclass.PARAMETERS
    # `dataclasses.replace` reads each argument that it passes as an attribute.
    _original_ = property(lambda self: self)
    _all_leaves_ = property(lambda self: self.flatten()[0])

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        deep_freeze: bool = False,
        hashable: bool = True,
        per_sample: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init_subclass__(**kwargs)
        if "_field_types_" in cls.__dict__:
            subclassing.prepare_generated(cls, name, deep_freeze)
            if per_sample:
                subclassing.guard_rows(cls)
            _set_hashable(cls, hashable)
            expose_defaults(cls._schema_)
            unconverted(cls.replace)
        elif name is not None or deep_freeze:
            raise TypeError(
                f"{cls.__name__}: class options belong in a stub; derive from "
                "RecordStub in a NAME_stub.py and run `extgen build`"
            )
        elif hasattr(cls, "_schema_"):
            subclassing.prepare_hand_written(cls, Record)
        if hasattr(cls, "_schema_"):
            as_dataclass.prepare(cls)
        subclassing.guard_caches(cls)
        if cls.__dictoffset__:
            subclassing.guard_attributes(cls)
        registry.announce(cls)

    def __init__(self) -> None:
        if not hasattr(self, "_schema_"):
            raise TypeError(
                f"{type(self).__name__} is not a generated class; derive from "
                "RecordStub in a NAME_stub.py and run `extgen build`"
            )

    def replace(self, *args: Any, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        raise NotImplementedError

    def __replace__(self, /, **changes: Any) -> Self:
        return self.replace(**changes)

    def validate(self) -> Self:
        """Run every check again, converting nothing, and return this record."""
        raise NotImplementedError

    def flatten(self) -> tuple[list[Any], Hashable]:
        """Every array, depth first in declared order, and a hashable rest."""
        raise NotImplementedError

    @classmethod
    def unflatten(cls, static: Any, leaves: Iterable[Any]) -> Self:
        """The inverse of `flatten`. It checks nothing, so leaves may be anything."""
        raise NotImplementedError

    @unconverted
    def __validate__(self) -> None:
        """Checks a record after conversion. Override it in the stub, and raise."""

    def _values_(self) -> dict[str, Any]:
        return {name: getattr(self, VALUE_SLOT + name) for name in self._schema_.fields}

    def _parts_(self) -> dict[str, tuple[Any, Any]]:
        schema = self._schema_
        values, forms = schema.take_apart(self)
        parts = dict(zip(schema.fields, zip(values, forms, strict=True), strict=True))
        if PER_SAMPLE in forms:
            for name, snapshot in schema.snapshots(self.flatten()[1]).items():
                parts[name] = snapshot, "static"
        return parts

    def _with_parts_(self, values: dict[str, Any]) -> Self:
        schema = self._schema_
        ordered = [values[name] for name in schema.fields]
        return schema.build(type(self), ordered, schema.take_apart(self)[1])  # type: ignore[no-any-return]

    @classmethod
    def _structures_(cls, static: Any) -> dict[str, Structure]:
        """Each field's structure, in flattening order, from `flatten`'s static part."""
        return cls._schema_.structures(static)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        our_leaves, our_static = self.flatten()
        their_leaves, their_static = other.flatten()
        try:
            return statics_equal(our_static, their_static) and leaves_equal(
                our_leaves, their_leaves
            )
        except Refusal as refusal:
            raise incomparable(self, other) from refusal.__cause__
        except RecursionError:
            refuse_cycle_or_depth(self)
            raise

    def __hash__(self) -> int:
        leaves, static = self.flatten()
        if not leaves:
            return hash(static)
        if not (hasattr(self, "_schema_") and self._schema_.deep_freeze):
            fix = "give its stub `deep_freeze=True`"
            if not hasattr(self, "_schema_"):
                fix = "declare its fields in a stub with `deep_freeze=True`"
            elif tree_positions(split(self, "node", [])):
                fix = f"declare what its Dynamic fields hold, and {fix}"
            raise TypeError(
                f"unhashable type: {type(self).__name__!r} holds arrays, which can "
                f"change; {fix}"
            )
        return hash((static, *map(leaf_hash_key, leaves)))

    def __repr__(self) -> str:
        try:
            return show_call(type(self).__name__, self._values_())
        except AttributeError:  # as a debugger sees it, inside a constructor
            return f"<{type(self).__name__} under construction>"

    def __sizeof__(self) -> int:
        # Dask moves and spills data by this size, so it counts the arrays.
        try:
            leaves = self.flatten()[0]
        except AttributeError:  # inside a constructor
            leaves = []
        return object.__sizeof__(self) + sum(map(byte_count, leaves))

    def _repr_html_(self) -> str | None:
        return IPYTHON().html_table(self)  # type: ignore[no-any-return]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any, /) -> Any:
        return PYDANTIC().validator(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any, /) -> Any:
        return PYDANTIC().json_schema(cls, schema, handler)

    @property
    def __pydantic_serializer__(self) -> Any:
        if "pydantic_core" not in sys.modules:  # as when a debugger lists attributes
            raise AttributeError("__pydantic_serializer__")
        return PYDANTIC().serializer(type(self))

    def __dask_tokenize__(self) -> object:
        return DASK().token(self)

    def __tf_flatten__(self) -> tuple[Any, tuple[Any, ...]]:
        return TF_NEST().flatten(self)  # type: ignore[no-any-return]

    @classmethod
    def __tf_unflatten__(cls, metadata: Any, components: tuple[Any, ...]) -> Any:
        return TF_NEST().unflatten(cls, metadata, components)

    __getstate__ = pickling.get_state
    __setstate__ = pickling.set_state


def _set_hashable(cls: Any, hashable: bool) -> None:
    """Switch the inherited hash on or off. A user's own `__eq__` or `__hash__` wins."""
    if cls.__hash__ is Record.__hash__ and not hashable:
        cls.__hash__ = None
        cls._unhashable_ = True
    elif cls.__hash__ is None and hashable:
        owner = next(base for base in cls.__mro__ if "__hash__" in vars(base))
        if "_unhashable_" in vars(owner):
            cls.__hash__ = Record.__hash__
