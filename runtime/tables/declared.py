"""Questions that both writing and reading ask of the types that a place declares."""

from extgen.runtime.fields import containers, values
from extgen.runtime.fields.candidates import Candidates


def is_open(kinds: Candidates) -> bool:
    """Whether the place takes values of types that it does not name."""
    return not kinds.types or kinds.is_tree or bool(kinds.only(values.Hashable))


def takes_none(kinds: Candidates) -> bool:
    """Whether a null may stand there."""
    return (
        is_open(kinds)
        or any(kind.kind is type(None) for kind in kinds.only(values.Scalar))
        or any(None in kind.members for kind in kinds.only(values.Literal))
    )


def items_of(kinds: Candidates) -> Candidates:
    """The types of a tuple's items, whatever its length and their position."""
    tuples = [*kinds.only(containers.Sequence), *kinds.only(containers.Tuple)]
    return Candidates([part for kind in tuples for part in kind.parts()])
