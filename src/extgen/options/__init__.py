"""Mutable, type-checked settings, and the functions that merge, freeze and store them."""

from extgen import _publish
from extgen.options.base import Options
from extgen.options.declaration import create_option
from extgen.options.operations import (
    freeze,
    from_dict,
    merge_options,
    to_dict,
    unfreeze,
)

__all__ = [
    "Options",
    "create_option",
    "freeze",
    "from_dict",
    "merge_options",
    "to_dict",
    "unfreeze",
]
_publish(__name__, *__all__)
