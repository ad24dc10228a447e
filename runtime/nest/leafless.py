"""The spec of a record without arrays has no leaf to say what it should be rebuilt as.

So it stays a spec, unless the rest of the result is made of values.
"""

from typing import Any

from extgen.runtime.tree.array_spec import ArraySpec
from extgen.runtime.tree.forms import map_outermost, outermost
from extgen.runtime.tree.record_spec import NodeSpec, make_spec
from extgen.runtime.tree.structure import Structure, class_of, shell_of


class Leafless:
    """Counts such specs, so that a call which met none need not look for them."""

    met = 0


def leafless_spec(structure: Structure) -> Any:
    """The spec of this structure."""
    Leafless.met += 1
    return make_spec(class_of(structure), shell_of(structure), ())


def like_the_rest(result: Any) -> Any:
    """The result of a map, with such specs as records if any other part is no spec."""
    parts = [part for _, part in outermost(result)]
    are_specs = all(isinstance(part, ArraySpec | NodeSpec) for part in parts)
    return result if are_specs else as_records(result)


def as_records(result: Any) -> Any:
    """The result with each such spec as its record."""

    def as_record(part: Any, _: str) -> Any:
        is_leafless = isinstance(part, NodeSpec) and not part._leaves_
        return part.from_components([]) if is_leafless else part

    return map_outermost(as_record, result, "")
