"""What an error says about two structures that differ."""

from collections.abc import Sequence
from typing import Any, Self

from extgen.runtime.base.display import describe
from extgen.runtime.tree.forms import Form, split
from extgen.runtime.tree.nodes import is_node
from extgen.runtime.tree.paths import Path, format_path
from extgen.runtime.tree.record_spec import NodeSpec, open_specs
from extgen.runtime.tree.structure import (
    class_of,
    describe_structure,
    leaf_count,
    tag_of,
)

_MOST_KEYS_SHOWN = 8


class Mismatch(Exception):
    """Gathers its path on the way out, so that matching structures never build one."""

    def __init__(
        self, error: type[Exception], ours: str, theirs: str, fix: str = ""
    ) -> None:
        self.error, self.ours, self.theirs, self.fix = error, ours, theirs, fix
        self.path: Path = ()

    def under(self, *steps: Any) -> Self:
        """Put these steps before its path."""
        self.path = (*steps, *self.path)
        return self

    def explained(self, roles: tuple[str, str]) -> Exception:
        """The error for users, which calls the structures by their roles."""
        return self.error(
            f"the structures differ at {format_path('structure', self.path)}: "
            f"{roles[0]} has {self.ours}, but {roles[1]} has {self.theirs}"
            + (f"; {self.fix}" if self.fix else "")
        )


def in_records(first: Any, our_form: Form, second: Any, their_form: Form) -> Mismatch:
    """For two records, or two parts of records, that differ at their outermost level."""
    (a, ours), (b, theirs) = _described(first, our_form), _described(second, their_form)
    if ours == theirs and class_of(a) is not None:
        if class_of(a) is class_of(b):
            ours, theirs = (f"{ours} with {leaf_count(each)} leaves" for each in (a, b))
        else:
            theirs = f"another class named {class_of(b).__name__}"
    return Mismatch(ValueError, ours, theirs)


def _described(value: Any, form: Form) -> tuple[Any, str]:
    if form != "static":
        form = "node" if is_node(value) or isinstance(value, NodeSpec) else form
        value = open_specs(value)
    structure = split(value, form, [])
    is_placeholder = tag_of(structure) == "leaf" and form != "leaf"
    return structure, a_leaf(value) if is_placeholder else describe_structure(structure)


def a_leaf(value: Any) -> str:
    """A leaf, with its value."""
    return f"a leaf ({describe(value)})"


def a_node(value: Any) -> str:
    """A node, by its class."""
    return f"a {type(value).__name__}"


def a_sized(node: Any, children: Sequence[Any]) -> str:
    """A node, by its class and length."""
    return f"{a_node(node)} of {len(children)}"


def keys_only_in(ours: Sequence[Any], theirs: Sequence[Any]) -> str:
    """The keys that only the first has."""
    shared = set(theirs)
    own = [repr(key) for key in ours if key not in shared]
    if not own:
        return f"only the {len(ours)} shared key{'s' * (len(ours) != 1)}"
    rest = len(own) - _MOST_KEYS_SHOWN
    shown = ", ".join(own[:_MOST_KEYS_SHOWN]) + (
        f" and {rest} more" if rest > 0 else ""
    )
    return f"the key{'s' * (len(own) > 1)} {shown}"
