"""Makes an error say which row it is about."""

from extgen.runtime.interface import FieldTypeError, ShapeError, explained


def in_row(error: Exception, row: str) -> Exception:
    """The error, with the row after its path. Any other kind gets a note."""
    if type(error) not in (FieldTypeError, ShapeError):
        error.add_note(f"in {row}")
        return error
    assert isinstance(error, FieldTypeError | ShapeError)
    if not error.path:
        return explained(type(error), "", f"{row}: {error.reason}", error.fix)
    joint = f" in {row}{error._joint}"
    placed = explained(type(error), error.path, error.reason, error.fix, joint)
    placed.steps = error.steps
    return placed
