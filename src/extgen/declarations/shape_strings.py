"""jaxtyping's strings of dimensions, for the build and for installed aliases."""

from typing import Any

from extgen.runtime.interface import FieldTypeError, Shape, ShapeError


def dimension_of(word: str) -> Any:
    """One word of a shape string. Raises ValueError if it has no counterpart."""
    text = word.rpartition("=")[2]  # what comes before is only a comment
    name = text.lstrip("*#_?")
    marks = text.removesuffix(name)
    if text == "..." or "_" in marks:
        return ... if text == "..." or "*" in marks else None
    try:
        if marks in ("", "*"):
            return Shape(int(text) if text.isdecimal() else text)[0]
    except (FieldTypeError, ShapeError):
        pass
    raise ValueError(word)
