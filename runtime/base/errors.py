"""The exceptions that extgen raises. They are data: no code reads a message back."""

from typing import Any, TypeVar


class _Explained(Exception):
    path: str = ""
    """The place, as in `Points.label`; empty if the fault is in no one place."""
    steps: tuple[Any, ...] = ()
    """The same as field names, indexes and keys, as in `("label",)`."""
    fix: str = ""
    """What to do about it; empty if the reason says all."""
    _reason = ""
    _joint = ": "

    @property
    def reason(self) -> str:
        """What is wrong there. Of an error that was made from a message, all of it."""
        return self._reason or str(self)


# `tf.function` turns an error into its own type unless it has exactly this constructor.
_Explained.__init__ = Exception.__init__  # type: ignore[method-assign]


class FieldTypeError(_Explained, TypeError):
    """A value has the wrong type or dtype, or converting it would change it."""

    __module__ = "extgen"


class ShapeError(_Explained, ValueError):
    """An array or a batch has the wrong shape."""

    __module__ = "extgen"


class FormatError(ValueError):
    """Saved data is damaged, or is not in a format that this version reads."""

    __module__ = "extgen"


class Refusal(Exception):
    """Why a value cannot be used, from code that does not know the value's place."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(f"{reason}; {fix}" if fix else reason)
        self.reason, self.fix = reason, fix


_E = TypeVar("_E", bound=_Explained)


def explained(
    cls: type[_E], path: str, reason: str, fix: str = "", joint: str = ": "
) -> _E:
    """An error whose message is `path: reason; fix`, less the parts that are empty."""
    place = path + joint if path else ""
    error = cls(f"{place}{reason}; {fix}" if fix else place + reason)
    error.path, error._reason, error.fix, error._joint = str(path), reason, fix, joint
    error.steps = getattr(path, "steps", ())
    return error


def wrong_type(
    path: str, reason: str, fix: str = "", joint: str = ": "
) -> FieldTypeError:
    """A `FieldTypeError`. With `joint=" "`, the path is the reason's subject."""
    return explained(FieldTypeError, path, reason, fix, joint)


def wrong_shape(path: str, reason: str, fix: str = "") -> ShapeError:
    """A `ShapeError`."""
    return explained(ShapeError, path, reason, fix)


def moved(error: _E, root: str, place: str) -> _E | None:
    """The error, if it is about a field of `root`, with that record at `place`."""
    if not error.path.startswith(root + "."):
        return None
    path = place + error.path.removeprefix(root)
    result = explained(type(error), path, error.reason, error.fix, error._joint)
    result.steps = getattr(place, "steps", ()) + error.steps
    return result
