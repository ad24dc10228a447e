"""The text of functions and classes: source, file, module and docstring."""

import inspect
import linecache
import threading
from types import ModuleType
from typing import Any

from extgen.introspect.decorators import unwrap

# Refreshing the line cache drops an entry that another thread may be reading.
_LINE_CACHE_LOCK = threading.RLock()


def getdoc(obj: object) -> str | None:
    """The docstring of the outermost layer, with its indentation removed."""
    return inspect.getdoc(obj)


def getfile(obj: Any) -> str:
    """The file that defines what is underneath the decorators."""
    return inspect.getfile(unwrap(obj)[1])


def getmodule(obj: object) -> ModuleType | None:
    """The module that it says it is from, which for a layer is its target's."""
    return inspect.getmodule(obj)


def getsourcefile(obj: Any) -> str | None:
    """As `getfile`, but None if that file is not source."""
    return inspect.getsourcefile(unwrap(obj)[1])


def getsourcelines(obj: Any) -> tuple[list[str], int]:
    """The lines of `getsource`, and the number of the first."""
    with _LINE_CACHE_LOCK:
        return inspect.getsourcelines(unwrap(obj)[1])


def getsource(obj: Any) -> str:
    """The source of what is underneath the decorators."""
    with _LINE_CACHE_LOCK:
        return inspect.getsource(unwrap(obj)[1])


def getimmediatesource(obj: Any) -> str:
    """The source of the object itself, even if it is a wrapper.

    Decorator lines and indentation are kept, and a lambda gives its whole line.
    Raises TypeError for a builtin, and OSError if there is no source to read.
    """
    with _LINE_CACHE_LOCK:
        linecache.checkcache(inspect.getfile(obj))
        lines, start = inspect.findsource(obj)
    if inspect.ismodule(obj):
        return "".join(lines)
    return "".join(inspect.getblock(lines[start:]))
