"""The call stack, as the caller sees it."""

import inspect
import sys
from types import FrameType


def currentframe() -> FrameType:
    """The caller's frame."""
    return sys._getframe(1)


def stack(context: int = 1) -> list[inspect.FrameInfo]:
    """The frames from the caller's outward, each with `context` lines of source."""
    return inspect.getouterframes(sys._getframe(1), context)
