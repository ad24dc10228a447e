"""Turns a record into one of another class that has the same fields."""

from collections import deque
from typing import Any, TypeVar

import numpy as np

from extgen.convert.anonymous import AnonymousRecord, Origin
from extgen.convert.packing import unpack
from extgen.declarations.candidates import Candidates
from extgen.declarations.description import as_dict
from extgen.declarations.generics import erased
from extgen.runtime.interface import (
    FrozenMapping,
    Record,
    describe,
    explains_depth,
    has_schema,
    same_rows,
)
from extgen.storage.rebuilding import Rebuilder
from extgen.storage.stored import StoredNode, origin_of

_R = TypeVar("_R", bound=Record)


@explains_depth
def reinterpret(value: Record, new_type: type[_R]) -> _R:
    """Copy a record's fields by name into another class, then convert and validate.

    Nested records become the classes that `new_type` declares, or anonymous ones if it
    is `AnonymousRecord`. Arrays are shared, and a custom `__init__` is not called.
    """
    if not isinstance(value, Record):
        raise ValueError(f"reinterpret takes a record, got {describe(value)}")
    new_type = erased(new_type)
    is_generated = isinstance(new_type, type) and has_schema(new_type)
    if new_type is not AnonymousRecord and not is_generated:
        wanted = "a generated record class or AnonymousRecord"
        raise ValueError(f"reinterpret needs {wanted}, got {new_type!r}")
    rebuilder = _Reinterpreter(new_type)
    return rebuilder.as_class(_opened(value), new_type, new_type.__name__)  # type: ignore[no-any-return]


class _Reinterpreter(Rebuilder):
    extra_field_fix = "reinterpret drops nothing"
    missing_field_fix = transient_fix = "reinterpret uses no defaults"
    uses_defaults = False

    def value(self, stored: Any, candidates: Candidates, path: str) -> Any:
        is_own = type(stored) is FrozenMapping  # any other container is a tree's
        if candidates.is_tree or (
            isinstance(stored, dict | list | deque) and not is_own
        ):
            return stored
        if isinstance(stored, Record):
            declared = candidates.classes()
            fits = not declared or isinstance(stored, tuple(declared))
            if fits and not self.anonymous:
                return stored
            stored = _opened(stored)
        return super().value(stored, candidates, path)

    def anonymous_record(self, fields: dict[str, Any], origin: Origin | None) -> Any:
        is_record = origin is None or origin.kind == "record"
        return super().anonymous_record(fields, None if is_record else origin)


def _opened(record: Record) -> StoredNode:
    plain = unpack(record)
    leaves, static = plain.flatten()
    if any(isinstance(leaf, np.generic) for leaf in leaves):  # they would look static
        arrays = [np.asarray(x) if isinstance(x, np.generic) else x for x in leaves]
        plain = plain.unflatten(same_rows(static), arrays)
    return StoredNode(origin_of(type(plain), static), as_dict(plain))
