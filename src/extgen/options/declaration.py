"""Declares one option, in generated code or by hand."""

from collections.abc import Callable
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    NamedTuple,
    Self,
    TypeVar,
    get_args,
    overload,
)

from extgen.runtime.interface import Context, FieldType, form_of, frozen_copy

_T = TypeVar("_T")


class Option(NamedTuple):
    """One option's type, and the function that makes its default."""

    kind: FieldType
    default: Callable[[], Any]

    def make_default(self, path: str) -> Any:
        """A new default: converted, with read-only arrays, unless written by hand."""
        value = self.default()
        if isinstance(self.kind, InstanceOf):
            return value
        value = self.kind.convert(value, f"the default of {path}", Context())
        return frozen_copy(value, form_of(value))


class InstanceOf(FieldType):
    """The type of a hand-written option: what `isinstance` accepts, stored as it is."""

    def __init__(self, *classes: type) -> None:
        self._classes = classes

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if not self.may_take(value, context):
            raise self.mismatch(value, path)
        return value

    def may_take(self, value: Any, context: Context) -> bool:
        return isinstance(value, self._classes)

    def alternatives(self) -> list[FieldType]:
        return [InstanceOf(cls) for cls in self._classes]

    def classes(self) -> list[type]:
        return list(self._classes)

    def describe(self) -> str:
        names = ("None" if c is type(None) else c.__name__ for c in self._classes)
        return " | ".join(names)


class OptionProperty(property, Generic[_T]):
    """The property that `create_option` makes."""

    def __init__(self, name: str, option: Option, docstring: str) -> None:
        super().__init__(
            lambda options: options._get_(name),
            lambda options, value: options._set_(name, value),
            lambda options: options._unset_(name),
        )
        self.__doc__ = docstring
        self.name = name
        self.option = option

    if TYPE_CHECKING:

        @overload
        def __get__(self, instance: None, owner: type, /) -> Self: ...
        @overload
        def __get__(self, instance: Any, owner: type | None = None, /) -> _T: ...
        def __get__(self, instance: Any, owner: type | None = None, /) -> Any: ...
        def __set__(self, instance: Any, value: _T, /) -> None: ...


@overload
def create_option(
    name: str, ty: type[_T], docstring: str, default_factory: None = None
) -> OptionProperty[_T | None]: ...
@overload
def create_option(
    name: str, ty: type[_T], docstring: str, default_factory: Callable[[], _T]
) -> OptionProperty[_T]: ...
@overload
def create_option(
    name: str,
    ty: type | UnionType | tuple[Any, ...],
    docstring: str,
    default_factory: Callable[[], Any] | None = None,
) -> OptionProperty[Any]: ...
def create_option(
    name: str,
    ty: Any,
    docstring: str,
    default_factory: Callable[[], Any] | None = None,
) -> OptionProperty[Any]:
    """A documented option for a hand-written subclass of `Options`.

    Assign it to the class attribute `name`. Values are checked with `isinstance(value,
    ty)`. The factory runs on first read, once for each instance, and its result is not
    checked; without a factory the default is None.
    """
    if not isinstance(name, str):
        raise TypeError(f"an option's name is a str, not {type(name).__name__}")
    if not name.isidentifier() or name.startswith("_"):
        raise ValueError(
            f"{name!r} cannot name an option; use an identifier that does not start "
            "with an underscore"
        )
    if default_factory is not None and not callable(default_factory):
        is_literal = type(default_factory) in (bool, int, str, bytes)
        code = repr(default_factory) if is_literal else "value"
        raise TypeError(
            f"option {name!r}: default_factory must be a function; "
            f"write `lambda: {code}`"
        )
    kind = InstanceOf(*_classes_in(ty, name))
    default = (lambda: None) if default_factory is None else default_factory
    return OptionProperty(name, Option(kind, default), docstring)


def _classes_in(ty: Any, name: str) -> list[type]:
    if isinstance(ty, type):
        return [ty]
    members = get_args(ty) if isinstance(ty, UnionType) else ty
    if not isinstance(members, tuple) or not members:
        raise TypeError(
            f"option {name!r}: ty must be a class, or a tuple or `|` of classes, "
            f"not {ty!r}; for richer types, declare the option in an OptionsStub"
        )
    return [cls for member in members for cls in _classes_in(member, name)]
