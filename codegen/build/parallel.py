"""Running one function over many items, on every core where that pays."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from extgen.codegen.base.diagnostics import BuildError, Diagnostic

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# A forked worker starts in milliseconds. A spawned one must import everything again.
_ITEMS_PER_WORKER = {"fork": 1, "spawn": 16}
_MOST_WORKERS = 61  # all that Windows allows
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"

_function: Callable[[Any], Any]  # set in workers only


def map_on_cores(
    function: Callable[[_Item], _Result], items: Sequence[_Item]
) -> Iterator[_Result]:
    """Like `map`. Each worker gets its own copy of the function, which must pickle."""
    if not items:
        return
    # Done here, the first item loads and warms up what forked workers then inherit.
    yield function(items[0])
    rest = items[1:]
    method = "fork" if len(rest) > 1 and _can_fork() else "spawn"
    count = min(_cores(), len(rest) // _ITEMS_PER_WORKER[method], _MOST_WORKERS)
    if count < 2:
        yield from map(function, rest)
        return

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context(method)
    try:
        pool = ProcessPoolExecutor(count, context, _start_worker, (function,))
    except (OSError, NotImplementedError):  # some sandboxes have no semaphores
        yield from map(function, rest)
        return
    try:
        yield from pool.map(_call, rest)
    except BrokenProcessPool:
        message = "a worker process was ended by the system, perhaps for lack of memory"
        raise BuildError(Diagnostic(Path.cwd(), 0, 0, message, "build again")) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """Keep NumPy, if it loads meanwhile, from starting threads that rule out forking."""
    before = os.environ.get(_BLAS_THREADS)
    os.environ[_BLAS_THREADS] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_BLAS_THREADS]
        else:
            os.environ[_BLAS_THREADS] = before


def _can_fork() -> bool:
    """Forking is unsafe on macOS, and in any process whose threads may hold locks."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    # Only the system knows of native threads, such as JAX's. It also lists those of
    # the previous pool for a moment after they were joined.
    for pause in (0, 0.001, 0.004, 0.015):
        time.sleep(pause)
        try:
            if len(os.listdir("/proc/self/task")) == 1:
                return True
        except OSError:
            break
    return False


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Without this, the workers of a killed build would wait for work for ever."""
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
