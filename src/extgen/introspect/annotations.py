"""Reading annotations without needing the names in them to exist.

From Python 3.14 they are evaluated when read, which fails for a class that is still
being defined, and for a name imported under `TYPE_CHECKING`. Here such a name becomes
a `ForwardRef`, much as it would be text before.
"""

import inspect
import sys
from typing import Any

_TOLERANT: dict[str, Any] = {}
_TOLERANT_SIGNATURE: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _TOLERANT["format"] = _TOLERANT_SIGNATURE["annotation_format"] = Format.FORWARDREF


def annotations_of(obj: Any) -> dict[str, Any]:
    """A class's, function's or module's own annotations."""
    return inspect.get_annotations(obj, **_TOLERANT)


def text_of_annotation(obj: Any, name: str) -> str | None:
    """One of its annotations as source. Only from 3.14 can Python tell."""
    if sys.version_info >= (3, 14):
        return inspect.get_annotations(obj, format=Format.STRING).get(name)
    return None


def signature_of(obj: Any, *, follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`."""
    return inspect.signature(obj, follow_wrapped=follow_wrapped, **_TOLERANT_SIGNATURE)
