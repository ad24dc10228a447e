"""The exceptions that extgen raises."""


class FieldTypeError(TypeError):
    """A value has the wrong type or dtype, or converting it would change it."""

    __module__ = "extgen"


class ShapeError(ValueError):
    """An array or a batch has the wrong shape."""

    __module__ = "extgen"


class FormatError(ValueError):
    """Saved data is damaged, or is not in a format that this version reads."""

    __module__ = "extgen"


# `tf.function` turns an error into its own type unless it has exactly this constructor.
for _error in (FieldTypeError, ShapeError):
    _error.__init__ = Exception.__init__  # type: ignore[method-assign]
