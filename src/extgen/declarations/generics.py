"""What becomes of a generic record class's type arguments at run time."""

from typing import Any, get_origin


def erased(cls: Any) -> Any:
    """A generic class without its type arguments; anything else as it is."""
    return get_origin(cls) or cls
