"""The call stack, as the caller sees it."""

import inspect
import sys
from types import FrameType, TracebackType


def currentframe() -> FrameType:
    """The caller's frame."""
    return sys._getframe(1)


def getframeinfo(
    frame: FrameType | TracebackType, context: int = 1
) -> inspect.Traceback:
    """A frame's file, line and function, with `context` lines of source."""
    return inspect.getframeinfo(frame, context)


def stack(context: int = 1) -> list[inspect.FrameInfo]:
    """The frames from the caller's outward, each with `context` lines of source."""
    return inspect.getouterframes(sys._getframe(1), context)
