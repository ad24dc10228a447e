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
