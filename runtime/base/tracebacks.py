"""Keeps extgen's own frames out of the traceback of a failed check."""

import functools
from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar, cast

from extgen.runtime.base.errors import FieldTypeError, ShapeError
from extgen.runtime.base.torch_tracing import is_compiling

_F = TypeVar("_F", bound=Callable[..., Any])


def hiding_frames(check: _F) -> _F:
    """Any other error may be a fault of extgen's, so it keeps them all."""

    @functools.wraps(check)
    def checking(*arguments: Any) -> Any:
        try:
            return check(*arguments)
        except (FieldTypeError, ShapeError) as error:
            link: BaseException | None = None if is_compiling() else error
            while link is not None:
                link.__traceback__ = _of_others(link.__traceback__)
                link = link.__cause__
            raise

    return cast(_F, checking)


def _of_others(entry: TracebackType | None) -> TracebackType | None:
    """The entries that are not extgen's, such as that of the user's factory."""
    if entry is None:
        return None
    entry.tb_next = _of_others(entry.tb_next)
    is_ours = entry.tb_frame.f_globals.get("__name__", "").startswith("extgen.")
    return entry.tb_next if is_ours else entry
