"""Questions that both writing and reading ask of the types that a place declares."""

from extgen.runtime.interface import Candidates, field_types


def is_open(kinds: Candidates) -> bool:
    """Whether the place takes values of types that it does not name."""
    return not kinds.types or kinds.is_tree or bool(kinds.only(field_types.Hashable))


def takes_none(kinds: Candidates) -> bool:
    """Whether a null may stand there."""
    return (
        is_open(kinds)
        or any(kind.kind is type(None) for kind in kinds.only(field_types.Scalar))
        or any(None in kind.members for kind in kinds.only(field_types.Literal))
    )


def items_of(kinds: Candidates) -> Candidates:
    """The types of a tuple's items, whatever its length and their position."""
    tuples = [*kinds.only(field_types.Sequence), *kinds.only(field_types.Tuple)]
    return Candidates([part for kind in tuples for part in kind.parts()])
