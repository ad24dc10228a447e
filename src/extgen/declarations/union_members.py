"""Keeps `replace` from moving a field that it was not given to another member of a union."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from extgen.runtime.interface import (
    Form,
    as_dataclass,
    describe,
    form_of,
    framework_of,
    is_array,
    map_leaves,
    schema_of,
    split,
    wrong_shape,
)

_F = TypeVar("_F", bound=Callable[..., Any])


def keeps_members(replace: _F) -> _F:
    """Wrap the `replace` of a class that has such a union."""

    @functools.wraps(replace)
    def keeping(self: Any, /, **changes: Any) -> Any:
        schema, old = schema_of(self), self._values_()
        untouched = [name for name in schema.table.choices if name not in changes]
        for name in untouched:
            changes[name] = _without_scalars(old[name], schema.form(self, name))
        result = replace(self, **changes)
        for name in untouched:
            _require_unconverted(result, name, changes[name])
        return result

    setattr(keeping, as_dataclass.TAKES_ORIGINAL, True)
    return cast(_F, keeping)


def _without_scalars(value: Any, form: Form) -> Any:
    """Arithmetic makes a NumPy scalar of a 0-d array, and a constructor makes that a number."""
    if not any(isinstance(leaf, np.generic) for leaf in _leaves(value, form)):
        return value
    return map_leaves(
        lambda x: np.asarray(x) if isinstance(x, np.generic) else x, value, form
    )


def _leaves(value: Any, form: Form) -> list[Any]:
    leaves: list[Any] = []
    split(value, form, leaves)
    return leaves


def _require_unconverted(record: Any, name: str, old: Any) -> None:
    new, schema = record._values_()[name], schema_of(record)
    if new is old:
        return
    before, after = (
        [
            (framework_of(leaf), leaf.dtype)
            for leaf in _leaves(value, form_of(value))
            if is_array(leaf)
        ]
        for value in (old, new)
    )
    if before != after and schema.fields[name].takes_as_is(old, record._batchable_):
        raise wrong_shape(
            f"{type(record).__name__}.{name}",
            f"after this change its {describe(old)} fits only another member of "
            f"{schema.fields[name].describe()}, and would be converted",
            f"pass {name}=... too",
        )
