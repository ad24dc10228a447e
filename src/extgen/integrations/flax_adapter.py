"""Records in `flax.serialization`, with the state dicts that a `flax.struct` class has."""

import contextlib
from collections.abc import Mapping
from typing import Any

import flax.serialization

from extgen.integrations.layouts import Layout
from extgen.runtime.interface import describe


def register(cls: type, layout: Layout) -> None:
    """Let flax save and restore the class."""
    states: Any = flax.serialization

    def to_state(value: Any) -> dict[str, Any]:
        children = map(states.to_state_dict, layout.flatten(value)[0])
        return dict(zip(_names(layout, value), children, strict=True))

    def from_state(target: Any, state: Any) -> Any:
        names = _names(layout, target)
        if not isinstance(state, Mapping) or set(state) != set(names):
            got = list(state) if isinstance(state, Mapping) else describe(state)
            raise ValueError(
                f"the {cls.__name__} at {states.current_path()} has arrays in {names}, but "
                f"the state dict has {got}; restore into a value like the saved one"
            )
        children, static = layout.flatten(target)
        pairs = zip(children, names, strict=True)
        return layout.unflatten(
            static, [states.from_state_dict(x, state[name], name) for x, name in pairs]
        )

    with contextlib.suppress(ValueError):  # the user has registered it
        states.register_serialization_state(cls, to_state, from_state)


def _names(layout: Layout, value: Any) -> list[str]:
    steps = layout.steps(value)
    names = [str(step) for step in steps]
    if len(set(names)) < len(names):
        raise ValueError(
            f"flax stores keys as text, where {list(steps)} are not all different; "
            "use keys of one type"
        )
    return names
