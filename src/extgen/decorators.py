"""Decorators that can be listed, seen through and pointed at a new target."""

from extgen.runtime.introspect.decorators import (
    Decorator,
    make_decorator,
    rewrap,
    unwrap,
)

__all__ = ["Decorator", "make_decorator", "rewrap", "unwrap"]
