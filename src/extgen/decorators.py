"""Decorators that can be listed, seen through and pointed at a new target."""

from extgen import _publish
from extgen.introspect.decorators import (
    Decorator,
    make_decorator,
    rewrap,
    unwrap,
)

__all__ = ["Decorator", "make_decorator", "rewrap", "unwrap"]
_publish(__name__, *__all__)
