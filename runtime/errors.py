"""The exceptions that extgen raises."""


class FieldTypeError(TypeError):
    """A value has the wrong type or dtype, or converting it would change it."""

    __module__ = "extgen"
    __init__ = Exception.__init__  # or `tf.function` would raise another type instead


class ShapeError(ValueError):
    """An array or a batch has the wrong shape."""

    __module__ = "extgen"
    __init__ = Exception.__init__


class FormatError(ValueError):
    """Saved data is damaged, or is not in a format that this version reads."""

    __module__ = "extgen"
