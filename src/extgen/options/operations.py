"""The functions that freeze, merge and store options."""

from collections.abc import Mapping
from typing import Any, TypeVar

from extgen.options.base import Options, blank, set_frozen, settings, validated
from extgen.options.subclassing import declared_options
from extgen.options.values import detached, options_in, same_value
from extgen.runtime.interface import describe, show

_O = TypeVar("_O", bound=Options)


def freeze(options: _O) -> _O:
    """Make the options, and all nested in them, refuse changes. Returns them."""
    _require_options(options, "freeze")
    set_frozen(options, True)
    return options


def unfreeze(options: _O) -> _O:
    """Undo `freeze`, for nested options too. Returns the options."""
    _require_options(options, "unfreeze")
    set_frozen(options, False)
    return options


def to_dict(options: Options) -> dict[str, Any]:
    """What was set, in declared order, as data that `json.dumps` takes."""
    _require_options(options, "to_dict")
    return options._to_dict_()


def from_dict(cls: type[_O], data: Mapping[str, Any]) -> _O:
    """The options that `to_dict` gave this data for, converted and validated.

    A value may also be one that the option takes directly, such as an enum member.
    """
    if not (isinstance(cls, type) and issubclass(cls, Options)):
        raise TypeError(f"from_dict takes an options class, got {describe(cls)}")
    return cls._from_dict_(data)


def merge_options(*options: _O) -> _O:
    """New, mutable options of the first one's class, in which the last setting wins.

    Nested options merge recursively; all other values are replaced whole. Replacing a
    setting with a different one logs a warning to the "extgen" logger. The result
    shares no options, containers or writable arrays with the inputs.
    """
    if not options:
        raise ValueError("merge_options needs at least one options object")
    first, *others = options
    _require_options(first, "merge_options")
    name = type(first).__name__
    for other in others:
        if not isinstance(other, type(first)):
            raise TypeError(
                f"merge_options: the first argument is a {name}, so all must be; "
                f"got {describe(other)}"
            )
    result: _O = _mutable_copy(first)
    for other in others:
        _overlay(result, other, name)
    return validated(result)


def _overlay(target: Options, source: Options, path: str) -> None:
    earlier = settings(target)
    for name, value in settings(source).items():
        if name not in declared_options(type(target)):
            raise TypeError(
                f"{path}: a {type(source).__name__} sets {name!r}, which "
                f"{type(target).__name__} lacks; make the earlier one a "
                f"{type(source).__name__} too, as in "
                f"from_dict({type(source).__name__}, to_dict(earlier))"
            )
        if name not in earlier:
            value = _mutable_copy(value)
        else:
            value = _combined(earlier[name], value, f"{path}.{name}")
        target._store_(name, value, path)


def _combined(earlier: Any, later: Any, path: str) -> Any:
    """What replaces a setting of the result, which is ours to change."""
    if isinstance(earlier, Options) and isinstance(later, Options):
        if isinstance(later, type(earlier)) and type(later) is not type(earlier):
            derived = blank(type(later))
            derived._presets_.update(earlier._presets_)
            _overlay(derived, earlier, path)
            earlier = derived
        if isinstance(earlier, type(later)):
            _overlay(earlier, later, path)
            return earlier
    if not same_value(earlier, later):
        import logging  # which importing a generated class must not pay for

        message = "%s was set to %s; a later setting changes it to %s"
        logging.getLogger("extgen").warning(message, path, show(earlier), show(later))
    return _mutable_copy(later)


def _mutable_copy(value: Any) -> Any:
    result = detached(value)
    for nested in options_in(result):
        set_frozen(nested, False)
    return result


def _require_options(value: object, function: str) -> None:
    if not isinstance(value, Options):
        raise TypeError(f"{function} takes an options object, got {describe(value)}")
