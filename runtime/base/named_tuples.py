"""What counts as a named tuple."""


def is_named_tuple_class(cls: object) -> bool:
    """Whether it is a subclass of tuple whose `_fields` are names."""
    if not (isinstance(cls, type) and issubclass(cls, tuple)):
        return False
    names = getattr(cls, "_fields", None)
    return isinstance(names, tuple) and all(isinstance(name, str) for name in names)
