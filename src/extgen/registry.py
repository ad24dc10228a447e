"""The names under which record classes and composites are saved."""

from extgen.runtime.tree.registry import lookup, name_of

__all__ = ["lookup", "name_of"]
