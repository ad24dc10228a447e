"""The base class of options.

Generated modules call `_init_`, `_get_`, `_set_` and `_unset_`, and define `_options_`.
"""

import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from extgen.options.declaration import InstanceOf
from extgen.options.subclassing import (
    declared_options,
    no_such_option,
    prepare_hand_written,
    refuse_unknown_keywords,
)
from extgen.options.values import Holder, detached, options_in, same_value
from extgen.runtime.interface import (
    KEEP,
    Context,
    form_of,
    frozen_leaf,
    hiding_frames,
    map_leaves,
    show_call,
)

_T = TypeVar("_T")


class _Default(NamedTuple):
    live: Any
    """What reads return. Nested options and lists can be changed in place."""
    original: Any
    """A private copy, to tell whether they were, and to undo it."""


class Options(Holder):
    """Mutable, type-checked settings that know which of them were set.

    `extgen build` writes subclasses from an `OptionsStub`; `create_option` declares an
    option by hand. `del options.name` unsets one. The operations are functions of
    `extgen.options`, so that an option can have any name.
    """

    __slots__ = (
        "__weakref__",
        "_defaults_",
        "_frozen_",
        "_owners_",
        "_presets_",
        "_values_",
    )
    __module__ = "extgen.options"
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    _values_: dict[str, Any]
    """What was assigned."""
    _presets_: dict[str, Any]
    """Defaults that an owner chose, as in `threading: Threading = Threading(workers=2)`."""
    _defaults_: dict[str, _Default]
    """The defaults that have been read."""
    _owners_: list[weakref.ref["Options"]]
    """The options that it is or was nested in, whose checks a change must pass too."""
    _frozen_: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        prepare_hand_written(cls, Options)

    if not TYPE_CHECKING:  # checkers and editors would let anything through these

        def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
            refuse_unknown_keywords(cls, cls.__init__, kwargs)
            return blank(cls)  # so that no `__init__` has to call `super()`

        def __setattr__(self, name: str, value: Any) -> None:
            if name not in Options.__slots__:
                _require_settable(self, name)
            object.__setattr__(self, name, value)

        def __delattr__(self, name: str) -> None:
            _require_settable(self, name)
            object.__delattr__(self, name)

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or hasattr(type(self), name):
                return object.__getattribute__(self, name)  # raises the real error
            raise AttributeError(no_such_option(type(self), name))

    def __init__(self, /, **options: Any) -> None:
        for name in options:
            if name not in declared_options(type(self)):
                raise TypeError(no_such_option(type(self), name))
        self._init_(**options)

    def __validate__(self) -> None:
        """Checks the options as a whole, after each change. Override it, and raise."""

    def _init_(self, /, **options: Any) -> None:
        for name, value in options.items():
            if value is not KEEP:
                self._store_(name, value)
        self.__validate__()

    def _to_dict_(self) -> dict[str, Any]:
        """For `to_dict`. A program that never calls it loads no codec."""
        from extgen.options.dicts import write_options

        return write_options(self, blank(type(self)), type(self).__name__)

    @classmethod
    def _from_dict_(cls, data: Any) -> Self:
        from extgen.options.dicts import read_options

        return validated(read_options(blank(cls), data, cls.__name__))

    def _get_(self, name: str) -> _T:  # type: ignore[type-var]
        """What a generated property returns, typed by that property."""
        if name in self._values_:
            return self._values_[name]  # type: ignore[no-any-return]
        if name not in self._defaults_:
            self._use_default_(name, self._make_default_(name))
        return self._defaults_[name].live  # type: ignore[no-any-return]

    def _set_(self, name: str, value: Any) -> None:
        before = dict(self._values_), dict(self._defaults_)
        self._store_(name, value)
        self._validate_or_restore_(*before)

    def _unset_(self, name: str) -> None:
        _require_mutable(self, name)
        before = dict(self._values_), dict(self._defaults_)
        self._values_.pop(name, None)
        if name in self._defaults_:
            self._use_default_(name, self._defaults_[name].original)
        self._validate_or_restore_(*before)

    @hiding_frames
    def _store_(self, name: str, value: Any, owner_path: str = "") -> None:
        """Convert and assign a value, without calling `__validate__`."""
        _require_mutable(self, name)
        path = f"{owner_path or type(self).__name__}.{name}"
        value = declared_options(type(self))[name].kind.convert(value, path, Context())
        if any(each is self for o in options_in(value) for each in with_nested(o)):
            raise ValueError(f"{path}: options cannot contain themselves; use a copy")
        self._values_[name] = self._adopt_(value)

    def _make_default_(self, name: str) -> Any:
        if name in self._presets_:
            value = detached(self._presets_[name])
        else:
            option = declared_options(type(self))[name]
            value = detached(option.make_default(f"{type(self).__name__}.{name}"))
        if isinstance(value, Options):  # what a default sets, the user has not set
            value._presets_.update(settings(value))
            value._values_, value._defaults_ = {}, {}
        return value

    def _use_default_(self, name: str, original: Any) -> None:
        live = self._adopt_(detached(original))
        for nested in options_in(live):
            set_frozen(nested, self._frozen_)
        self._defaults_[name] = _Default(live, original)

    def _adopt_(self, value: _T) -> _T:
        for nested in options_in(value):
            nested._owners_ = [r for r in nested._owners_ if r() is not None]
            if all(owner() is not self for owner in nested._owners_):
                nested._owners_.append(weakref.ref(self))
        return value

    def _validate_or_restore_(
        self, values: dict[str, Any], defaults: dict[str, _Default]
    ) -> None:
        try:
            self._validate_outwards_()
        except BaseException:
            self._values_ = values
            self._defaults_.update(defaults)
            raise

    def _validate_outwards_(self) -> None:
        self.__validate__()
        for owner in [reference() for reference in self._owners_]:
            if owner is not None and any(each is self for each in _nested(owner)):
                owner._validate_outwards_()

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        # Defaults that neither side has touched are the same, and may nest for ever.
        touched = {
            name: None
            for side in (self, other)
            for name in (*side._values_, *side._presets_, *side._defaults_)
        }
        return all(same_value(self._get_(name), other._get_(name)) for name in touched)

    def __repr__(self) -> str:
        return show_call(type(self).__name__, settings(self))

    def __copy__(self) -> Self:
        result = blank(type(self))
        result.__setstate__(detached(self.__getstate__()))
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {
            "values": self._values_,
            "presets": self._presets_,
            "defaults": {name: tuple(each) for name, each in self._defaults_.items()},
            "frozen": self._frozen_,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        table = declared_options(type(self))
        for name in state["values"]:
            if name not in table:
                raise TypeError(f"cannot unpickle: {no_such_option(type(self), name)}")
        _clear(self)
        self._values_.update(self._adopt_(state["values"]))
        self._presets_.update({n: v for n, v in state["presets"].items() if n in table})
        for name, pair in state["defaults"].items():
            if name in table:
                if not isinstance(table[name].kind, InstanceOf):
                    pair = map_leaves(frozen_leaf, pair, form_of(pair))
                self._defaults_[name] = _Default(self._adopt_(pair[0]), pair[1])
        self._frozen_ = state["frozen"]


_O = TypeVar("_O", bound=Options)


def blank(cls: type[_O]) -> _O:
    """An instance with nothing set, made without its constructor or `__validate__`."""
    options = object.__new__(cls)
    _clear(options)
    return options


def _clear(options: Options) -> None:
    options._values_, options._presets_, options._defaults_ = {}, {}, {}
    options._owners_ = []
    options._frozen_ = False


def settings(options: Options) -> dict[str, Any]:
    """What was set, in declared order, defaults that were changed in place included."""
    found = {}
    for name in declared_options(type(options)):
        if name in options._values_:
            found[name] = options._values_[name]
        elif name in options._defaults_:
            live, original = options._defaults_[name]
            is_nested = isinstance(live, Options)
            if settings(live) if is_nested else not same_value(live, original):
                found[name] = live
    return found


def _nested(options: Options) -> Iterator[Options]:
    live = {name: each.live for name, each in options._defaults_.items()}
    return options_in({**live, **options._values_})


def with_nested(options: Options) -> Iterator[Options]:
    """All the options that exist inside these, innermost first, and then these."""
    for nested in _nested(options):
        yield from with_nested(nested)
    yield options


def validated(options: _O) -> _O:
    """The options, once each `__validate__` in them has run, innermost first."""
    for each in list(with_nested(options)):
        each.__validate__()
    return options


def set_frozen(options: Options, frozen: bool) -> None:
    """Freeze or unfreeze options and all inside them."""
    for each in with_nested(options):
        each._frozen_ = frozen


def _require_mutable(options: Options, name: str) -> None:
    if options._frozen_:
        raise ValueError(
            f"{type(options).__name__} is frozen, so {name!r} cannot change; call "
            "extgen.options.unfreeze, or change the copy that merge_options gives"
        )


def _require_settable(options: Options, name: str) -> None:
    _require_mutable(options, name)
    # A property of the user's own is no way round: its setter can only set options.
    if not isinstance(getattr(type(options), name, None), property):
        raise AttributeError(no_such_option(type(options), name))
