"""The fields of a class with several parents, which may share an ancestor."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from extgen.codegen.model import Field, StubClass, Symbol
from extgen.codegen.resolve.names import Place


def _slots(cls: StubClass) -> set[tuple[Symbol, str, bool]]:
    """What each slot holds. Python joins two classes only if one has all the other's."""
    return {
        (each.declarers[0], each.name, is_form)
        for each in cls.fields
        for is_form in {False, each.inherits_form_slot or each.type.form is None}
    }


def check_branches(
    child: str, first: StubClass, second: StubClass, node: ast.expr, place: Place
) -> None:
    """Refuse two parents that both add fields, or both change one."""
    names = f"{first.symbol.name} and {second.symbol.name}"
    ours, theirs = _slots(first), _slots(second)
    if ours - theirs and theirs - ours:
        message = f"{child} extends two records with fields, {names}"
        raise place.error(node, message, "extend one, and hold the other in a field")
    for a, b in zip(first.fields, second.fields, strict=False):
        if not (_continues(a, b) or _continues(b, a)):
            message = f"{names} both declare `{a.name}` again"
            raise place.error(node, message, f"move one declaration into {child}")


def _continues(later: Field, earlier: Field) -> bool:
    return set(later.declarers) >= set(earlier.declarers)


def inherited_fields(parents: Sequence[StubClass]) -> dict[str, Field]:
    """Each field as it was last declared on the way down."""
    fields: dict[str, Field] = {}
    for each in [field for parent in reversed(parents) for field in parent.fields]:
        known = fields.get(each.name, each)
        is_older = _continues(known, each) and not _continues(each, known)
        fields[each.name] = known if is_older else each
    return {
        name: replace(
            each,
            declared_here=False,
            inherited=True,
            inherits_form_slot=each.inherits_form_slot or each.type.form is None,
        )
        for name, each in fields.items()
    }
