"""The values behind paths1/, which release 0.1 stored. They name its private modules."""

import importlib
import inspect
from pathlib import Path

import numpy as np

from extgen import AnonymousRecord

FOLDER = Path(__file__).with_name("paths1")
STUBS = FOLDER.with_name("format1")
_PUBLIC = ["", ".decorators", ".introspect", ".nest", ".options", ".registry"]


def public_callables():
    """Every public function and class, by its public name."""
    modules = [importlib.import_module(f"extgen{name}") for name in _PUBLIC]
    return {
        f"{module.__name__}.{name}": value
        for module in modules
        for name in module.__all__
        if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
    }


def with_every_container(m):
    """A record for which a framework's tree has each of extgen's own nodes."""
    one, two = np.float32([1, 2]), np.float32([3])
    return AnonymousRecord(
        masked=m.Masked(one, [True, False]),
        table={"z": one + 1, "a": two},
        mixed=("label", two + 1),
        sparse={"none": None, "some": one + 2},
        color=m.Color.RED,
    )
