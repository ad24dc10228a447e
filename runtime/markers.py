"""Markers that stubs put inside `Annotated`."""


class Static:
    """In `Annotated[T, Static]`: the field holds any hashable value, never arrays."""

    __module__ = "extgen"


class Renamed:
    """In `Annotated[T, Renamed("old")]`: files may hold the field under these names."""

    __module__ = "extgen"

    def __init__(self, name: str, /, *more_names: str) -> None:
        self.names = (name, *more_names)

    def __repr__(self) -> str:
        return f"Renamed({', '.join(map(repr, self.names))})"
