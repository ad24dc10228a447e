"""The specs of records and composites: a flattened value with its leaves' types."""

from collections.abc import Hashable, Iterable
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Never,
    NoReturn,
    Self,
    TypeVar,
    overload,
)

import numpy as np

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import FieldTypeError, wrong_type
from extgen.runtime.base.shape import common_shape, shapes_compatible
from extgen.runtime.tree.array_spec import (
    ArraySpec,
    LeafType,
    array_spec,
    common_leaf,
    leaf_type,
    leaves_compatible,
)
from extgen.runtime.tree.cells import Cell
from extgen.runtime.tree.forms import join, map_outermost
from extgen.runtime.tree.nodes import (
    Flattened,
    Node,
    flatten_node,
    is_node,
    unflatten_node,
)
from extgen.runtime.tree.numbers import NUMBERS, numbers_among
from extgen.runtime.tree.paths import FieldName, format_path
from extgen.runtime.tree.rows import with_snapshots
from extgen.runtime.tree.showing import show_call
from extgen.runtime.tree.statics import (
    StaticsDiffer,
    merge_statics,
    statics_equal,
    with_one_nan,
)
from extgen.runtime.tree.structure import (
    Structure,
    children_of,
    class_of,
    describe_structure,
    differences,
    leaf_place,
    of_node,
    shell_of,
)

_V = TypeVar("_V", covariant=True)
_new = object.__new__
_ndarray = np.ndarray


if TYPE_CHECKING:
    from typing import Generic
else:

    class Generic:
        """Subscripting `typing.Generic` would be a quarter of a class's import time."""

        __slots__ = ()

        def __class_getitem__(cls, value_type: object) -> type:
            return cls


class NodeSpec(Generic[_V]):
    """What the specs of records and of composites share."""

    __slots__ = ("__weakref__", "_leaves_", "_static_", "_type_")
    _type_: Any
    _static_: Hashable
    _leaves_: tuple[LeafType, ...]

    @property
    def value_type(self) -> type[_V]:
        """The class of the values that this spec describes."""
        return self._type_  # type: ignore[no-any-return]

    @property
    def component_specs(self) -> list[ArraySpec]:
        """The spec of each leaf, in the order of `flatten()`."""
        return [array_spec(leaf) for leaf in self._leaves_]

    def to_components(self, value: Any) -> list[Any]:
        """The leaves of a value that has this spec's class and static values."""
        _require_instance(value, self._type_, "to_components")
        leaves, static = flatten_node(value)
        if not _statics_compatible(static, self._static_):
            given = of_node(self._type_, static, len(leaves))
            path, ours, theirs = next(differences(structure_of(self), given))
            raise ValueError(
                f"{format_path(self._type_.__name__, path)}: the spec has "
                f"{describe_structure(ours)}, the value {describe_structure(theirs)}"
            )
        return leaves

    def from_components(self, leaves: Iterable[Any]) -> _V:
        """The value with this spec's static values and these leaves, unchecked."""
        given = list(leaves)
        if len(given) != len(self._leaves_):
            raise ValueError(
                f"this spec of {self._type_.__name__} has {len(self._leaves_)} "
                f"components, got {len(given)}"
            )
        return unflatten_node(self._type_, self._static_, given)  # type: ignore[no-any-return]

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether some value could fit both this spec and that spec or value."""
        other = spec_or_value
        if type(other) is self._type_:
            try:
                other = spec_of(other)
            except FieldTypeError:  # it holds placeholders
                return False
        if not (isinstance(other, NodeSpec) and self._lines_up_(other)):
            return False
        ours, theirs = self._static_, other._static_
        return all(map(leaves_compatible, self._leaves_, other._leaves_)) and (
            _statics_compatible(ours, theirs)
            or _statics_compatible(_without_values(ours), _without_values(theirs))
        )

    def is_subtype_of(self, spec: object) -> bool:
        """Whether every value that fits this spec fits that one."""
        if not isinstance(spec, NodeSpec):
            return False
        return spec.most_specific_common_supertype([self]) == spec

    def most_specific_common_supertype(self, specs: Iterable[object]) -> Self | None:
        """The tightest spec of which this and all those are subtypes, or None."""
        static, leaves = self._static_, self._leaves_
        for spec in specs:
            if not isinstance(spec, NodeSpec) or not self._lines_up_(spec):
                return None
            try:
                static = merge_statics(static, spec._static_, common_shape)
            except StaticsDiffer:
                return None
            common = [leaf for leaf in map(common_leaf, leaves, spec._leaves_) if leaf]
            if len(common) != len(leaves):
                return None
            leaves = tuple(common)
        return make_spec(self._type_, static, leaves)  # type: ignore[no-any-return]

    def _lines_up_(self, other: "NodeSpec[Any]") -> bool:
        return other._type_ is self._type_ and len(other._leaves_) == len(self._leaves_)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NodeSpec):
            return NotImplemented
        return (
            self._type_ is other._type_
            and self._leaves_ == other._leaves_
            and statics_equal(self._static_, other._static_)
        )

    def __hash__(self) -> int:
        return hash((self._static_, self._leaves_))

    def __reduce__(self) -> tuple[Any, ...]:
        names = _field_names(structure_of(self))
        return restore_spec, (self._type_, self._static_, self._leaves_, names)


class CompositeSpec(NodeSpec[_V]):
    """The spec of an instance of a class given to `register_composite`."""

    __slots__ = ()

    def __repr__(self) -> str:
        parts = {"static": self._static_, "components": self.component_specs}
        return show_call(f"{self._type_.__name__}.Spec", parts)


class RecordSpec(NodeSpec[_V]):
    """The base of each record's `Spec`: a spec for each array, and the static values."""

    __slots__ = ("_fields_",)
    _fields_: dict[str, Any]
    _record_class_: ClassVar[Any]

    @classmethod
    def from_value(cls, value: Any) -> Self:
        """The exact spec of a record of this class."""
        _require_instance(value, cls._record_class_, "from_value")
        return spec_of(value)  # type: ignore[no-any-return]

    def __validate__(self) -> None:
        """Checks a spec that is constructed directly. Override it in the stub."""

    def _field_(self, name: str) -> Any:
        """A field's value."""
        try:
            return spec_fields(self)[name]
        except KeyError:
            raise AttributeError(f"this spec has no value for {name!r} yet") from None

    def __repr__(self) -> str:
        return show_call(f"{self._type_.__name__}.Spec", spec_fields(self))


class SpecField(Generic[_V]):
    """A read-only field of a generated `Spec`."""

    __slots__ = ("_name",)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, spec: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self, spec: RecordSpec[Any], owner: type | None = None, /) -> _V: ...
    def __get__(self, spec: Any, owner: type | None = None, /) -> Any:
        return self if spec is None else spec._field_(self._name)

    def __set__(self, spec: RecordSpec[Any], value: Never) -> None:
        self.__delete__(spec)

    def __delete__(self, spec: RecordSpec[Any]) -> NoReturn:
        raise AttributeError(
            f"{type(spec).__qualname__} is immutable, so {self._name!r} cannot change; "
            "make a new spec"
        )


def spec_fields(spec: RecordSpec[Any]) -> dict[str, Any]:
    """A record spec's fields by name, worked out on first use."""
    try:
        return spec._fields_
    except AttributeError:
        leaves = iter(spec.component_specs)
        structures = spec._type_._structures_(spec._static_)
        fields = {}
        for name, structure in structures.items():
            value = join(structure, leaves, spec_from_components)
            fields[name] = value.read() if type(value) is Cell else value
        spec._fields_ = fields
        return spec._fields_


def spec_from_components(cls: type, static: Hashable, specs: list[ArraySpec]) -> Any:
    """As `make_spec`, from the spec of each leaf."""
    return make_spec(cls, static, tuple([(spec.shape, spec.dtype) for spec in specs]))


def structure_of(spec: NodeSpec[Any]) -> Structure:
    """The structure of the values that a spec describes."""
    return of_node(spec._type_, spec._static_, len(spec._leaves_))


def make_spec(cls: Any, static: Hashable, leaves: tuple[LeafType, ...]) -> Any:
    """The spec of a record class or a composite, from parts that need no checking."""
    spec = _new(cls.Spec if issubclass(cls, Node) else CompositeSpec)
    spec._type_ = cls
    spec._static_ = static
    spec._leaves_ = leaves
    return spec


def restore_spec(
    cls: type,
    static: Hashable,
    leaves: tuple[LeafType, ...],
    names: list[str] | None = None,
) -> Any:
    """Unpickle a spec. Pickles name this function."""
    spec = make_spec(cls, with_one_nan(static), leaves)
    try:
        is_same_class = names is None or names == _field_names(structure_of(spec))
    except (StopIteration, TypeError, IndexError, ValueError):
        is_same_class = False
    if not is_same_class:  # a spec keeps its fields by position
        raise TypeError(
            f"the fields of {cls.__name__} have changed since this spec was pickled; "
            "to keep specs across changes, use extgen.spec_to_json"
        )
    return spec


restore_spec.__module__ = "extgen"


def _field_names(structure: Structure) -> list[str]:
    """The name and kind of every field of every record in a structure, in order."""
    names = []
    for step, child in children_of(structure):
        if type(step) is FieldName:
            names.append(f"{step}:{child[0]}")
        names += _field_names(child)
    return names


def _without_values(static: Hashable) -> Any:
    return with_snapshots(static, lambda _: None)


def _statics_compatible(a: Any, b: Any) -> bool:
    def require(x: Any, y: Any) -> Any:
        if not shapes_compatible(x, y):
            raise StaticsDiffer
        return x

    if statics_equal(a, b):
        return True
    try:
        merge_statics(a, b, require)
    except StaticsDiffer:
        return False
    return True


def _require_instance(value: object, cls: type, method: str) -> None:
    if type(value) is not cls:
        raise TypeError(
            f"{cls.__name__}.Spec.{method} takes exactly a {cls.__name__}, "
            f"got {describe(value)}; extgen.spec_of takes any record"
        )


@overload
def spec_of(value: np.ndarray[Any, Any] | np.generic) -> ArraySpec: ...
@overload
def spec_of(value: object) -> Any: ...
def spec_of(value: Any) -> Any:
    """The exact spec of a record, a composite or any framework's array."""
    if isinstance(value, Node):
        leaves, static = value.flatten()  # type: ignore[attr-defined]
    elif is_node(value):
        leaves, static = flatten_node(value)
    elif (leaf := leaf_type(value)) is not None:
        return array_spec(leaf)
    else:
        fix = (
            "for a number, use extgen.spec_of(np.asarray(it))"
            if type(value) in NUMBERS
            else "for a container, use "
            "nest.map_structure(spec_of, it, expand_composites=False)"
        )
        raise TypeError(
            f"spec_of takes a record or an array, got {describe(value)}; {fix}"
        )
    types: list[Any] = []
    for each in leaves:
        if type(each) is _ndarray:
            types.append((each.shape, each.dtype))
        elif (leaf := leaf_type(each)) is not None:
            types.append(leaf)
        else:
            return _spec_with_numbers(of_node(type(value), static, len(leaves)), leaves)
    return make_spec(type(value), static, tuple(types))


def _spec_with_numbers(structure: Structure, leaves: list[Any]) -> Any:
    types = []
    numbers = numbers_among(leaves, structure)
    for position, leaf in enumerate(leaves):
        if (found := leaf_type(numbers.get(position, leaf))) is None:
            raise wrong_type(
                leaf_place(structure, position),
                f"only arrays have a spec, got {describe(leaf)}",
            )
        types.append(found)
    return make_spec(class_of(structure), shell_of(structure), tuple(types))


def open_specs(field: Any) -> Any:
    """A spec's field with each record's spec in it taken apart, as `split` needs."""

    def opened(item: Any, _: str) -> Any:
        if isinstance(item, NodeSpec):
            return Flattened(item._type_, item.component_specs, item._static_)
        return item

    return map_outermost(opened, field, "")


def is_array_spec(value: object) -> bool:
    """The test for a leaf where specs stand in for arrays."""
    return isinstance(value, ArraySpec)
