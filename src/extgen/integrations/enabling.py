"""Registers past and future classes with a framework's trees."""

import threading
from collections.abc import Iterator
from typing import Literal

from extgen.backends.optional import load_with, relying_on, require_choice
from extgen.integrations.layouts import OWN_CLASSES, layout_of
from extgen.runtime.interface import Record, registry

_enabled: set[str] = set()
_lock = threading.RLock()


def enable(framework: Literal["jax", "torch", "keras", "optree"]) -> None:
    """Make every record class and composite, past and future, a pytree of a framework.

    Calling it again does nothing. optree knows them in the namespace "extgen".
    TensorFlow and Dask need no call.
    """
    if str(framework) in ("tensorflow", "dask"):
        raise ValueError(
            f"{framework} takes records without enable(); remove the call, or write "
            'enable("keras") if you pass records to Keras layers'
        )
    require_choice("enable", framework, ("jax", "torch", "keras", "optree"))
    if framework in _enabled:
        return

    adapter = load_with(framework, f"integrations.{framework}_adapter")
    for other in getattr(adapter, "ALSO_ENABLE", ()):
        enable(other)

    def register(cls: type) -> None:
        adapter.register(cls, layout_of(cls, opens_trees=framework != "jax"))

    with _lock, relying_on(framework):
        if framework not in _enabled:
            # First, so that a failure leaves no listener to break later classes.
            for cls in OWN_CLASSES:
                register(cls)
            registry.class_listeners.append(register)
            composites = registry.composites.keys() - registry.built_in.keys()
            for cls in {*_subclasses(Record), *composites}:
                register(cls)
            _enabled.add(framework)


def _subclasses(cls: type[object]) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
