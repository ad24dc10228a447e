"""Mutable, type-checked settings, and the functions that merge, freeze and store them."""

from extgen.runtime.options.base import Options
from extgen.runtime.options.declaration import create_option
from extgen.runtime.options.dicts import from_dict, to_dict
from extgen.runtime.options.operations import freeze, merge_options, unfreeze

__all__ = [
    "Options",
    "create_option",
    "freeze",
    "from_dict",
    "merge_options",
    "to_dict",
    "unfreeze",
]
