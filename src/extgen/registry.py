"""The names under which record classes and composites are saved."""

from extgen import _publish
from extgen.runtime.tree.registry import lookup, name_of

__all__ = ["lookup", "name_of"]
_publish(__name__, *__all__)
