"""Questions that both writing and reading ask of the types that a place declares."""

import datetime
from typing import Any

from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import field_types, has_schema

_TYPES_OF_CATEGORY: dict[str, set[type]] = {
    "bool": {bool},
    "int": {int},
    "uint": {int},
    "float": {float},
    "complex": {float},
    "str": {str},
    "datetime": {datetime.date, datetime.datetime},
}


def record_classes(kinds: Candidates) -> list[type]:
    """The generated classes that it names."""
    return [cls for cls in kinds.classes() if has_schema(cls)]


def hinted(kinds: Candidates) -> Candidates:
    """What the annotation of a `Static` or a `PerSample` field says, if that is known."""
    hints: list[Any] = [
        *kinds.only(field_types.Hashable),
        *kinds.only(field_types.PerSampleValues),
    ]
    return Candidates([kind.declared for kind in hints if kind.declared])


def scalar_types(kinds: Candidates) -> set[type]:
    """Those of its scalars and literals."""
    literals = [m for kind in kinds.only(field_types.Literal) for m in kind.members]
    return {*map(type, literals), *[k.kind for k in kinds.only(field_types.Scalar)]}


def named_types(kinds: Candidates) -> set[type]:
    """The Python types of its values or its arrays' elements, as far as it tells."""
    kinds = hints if (hints := hinted(kinds)).types else kinds
    categories = [c for k in kinds.only(field_types.Array) for c in k.dtype.categories]
    elements = [_TYPES_OF_CATEGORY.get(category, ()) for category in categories]
    return scalar_types(kinds).union(kinds.classes(), *elements)


def is_open(kinds: Candidates) -> bool:
    """Whether the place takes values of types that it does not name."""
    return not kinds.types or kinds.is_tree or bool(kinds.only(field_types.Hashable))


def takes_none(kinds: Candidates) -> bool:
    """Whether a null may stand there."""
    return is_open(kinds) or type(None) in scalar_types(kinds)


def items_of(kinds: Candidates) -> Candidates:
    """The types of a tuple's items, whatever its length and their position."""
    tuples = [*kinds.only(field_types.Sequence), *kinds.only(field_types.Tuple)]
    return Candidates([part for kind in tuples for part in kind.parts()])
