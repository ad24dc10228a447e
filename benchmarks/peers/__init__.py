"""The workloads' classes in each library. A module loads only when it is needed.

Each module has `Pair`, `Step` and, where the library can hold one, `Episode`. Its names
are those that timed statements see. One whose arrays are not NumPy's has `as_leaf`.
"""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.workloads.values import Fields


@dataclass(frozen=True)
class Library:
    """With `checks`, its constructors refuse all that ours refuse."""

    label: str
    module: str
    checks: bool = False

    @property
    def label_with_checks(self) -> str:
        """For the jobs in which checking is part of the work."""
        return f"{self.label}, {'same checks' if self.checks else 'unchecked'}"

    @property
    def names(self) -> dict[str, Any]:
        return vars(importlib.import_module(f"benchmarks.peers.{self.module}"))

    def own(self, value: Any) -> Any:
        """Field values with this library's own arrays and steps, so none is converted."""
        if isinstance(value, np.ndarray):
            return self.names.get("as_leaf", np.asarray)(value)
        if isinstance(value, dict):
            return {key: self.own(item) for key, item in value.items()}
        if isinstance(value, tuple) and isinstance(value[0], dict):
            return tuple(self.record("Step", fields) for fields in value)
        return value

    def record(self, class_name: str, fields: Fields) -> Any:
        """An instance of this library's class."""
        return self.names[class_name](**self.own(fields))


EXTGEN = Library("extgen", "with_extgen", checks=True)
MSGSPEC = Library("msgspec", "with_msgspec", checks=True)
ATTRS = Library("attrs", "with_attrs", checks=True)
PYDANTIC = Library("pydantic", "with_pydantic", checks=True)
EQUINOX = Library("equinox", "with_equinox", checks=True)
TENSORFLOW = Library("ExtensionType", "with_tensorflow", checks=True)
SLOTS = Library("slots dataclass", "with_slots")
JAX = Library("JAX dataclass", "with_jax")
FLAX = Library("flax.struct", "with_flax")
OPTREE = Library("optree dataclass", "with_optree")
TENSORDICT = Library("tensordict", "with_tensordict")
