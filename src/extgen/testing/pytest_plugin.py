"""The hooks of `pytest -p extgen.testing`."""

import os
import subprocess
import sys
import weakref
from typing import Any

from extgen.runtime.interface import Record, outermost
from extgen.testing.comparison import report

_SETTING = "extgen_check_build"
_checked: weakref.WeakSet[Any] = weakref.WeakSet()
"""The configuration of each run that has had its check."""


def pytest_addoption(parser: Any) -> None:
    """Declare the one setting."""
    summary = "stop if `extgen build --check` fails in the rootdir (default: true)"
    parser.addini(_SETTING, summary, type="bool", default=True)


def pytest_load_initial_conftests(early_config: Any) -> None:
    """Check before any conftest can import a module that is stale, or missing."""
    asked = early_config.known_args_namespace
    if not (asked.help or asked.version or "PYTEST_XDIST_WORKER" in os.environ):
        _require_current_build(early_config)


def pytest_sessionstart(session: Any) -> None:
    """Check now, if it was a conftest's `pytest_plugins` that loaded the plugin."""
    if not hasattr(session.config, "workerinput"):  # xdist's controller has checked
        _require_current_build(session.config)


def _require_current_build(config: Any) -> None:
    if config in _checked or not config.getini(_SETTING):
        return
    _checked.add(config)
    # In a process of its own, so that tests never have the build's tools loaded.
    check = subprocess.run(
        [sys.executable, "-P", "-m", "extgen", "build", "--check", "--quiet"],
        cwd=config.rootpath,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if check.returncode:
        import pytest

        raise pytest.UsageError(
            f"`extgen build --check` failed in {config.rootpath}, so the tests might not "
            f"run the code of the stubs:\n{check.stdout}"
            f"To skip this check, pass `-o {_SETTING}=false`."
        )


def pytest_assertrepr_compare(op: str, left: Any, right: Any) -> list[str] | None:
    """Explain a failed `==` between records, or containers that hold some."""
    try:
        if op != "==" or not (_holds_records(left) and _holds_records(right)):
            return None
        lines = report(left, right, None)
    except (TypeError, ValueError, RecursionError):  # pytest's own account will do
        return None
    summary = f"{type(left).__name__}(...) == {type(right).__name__}(...)"
    return [summary, *lines] if lines else None


def _holds_records(value: Any) -> bool:
    return any(isinstance(item, Record) for _, item in outermost(value))
