"""Compares and makes records in tests. It is also a pytest plugin: `-p extgen.testing`."""

from extgen.runtime.testing.comparison import assert_close
from extgen.runtime.testing.examples import example
from extgen.runtime.testing.pytest_plugin import (  # noqa: F401 - pytest finds them by name
    pytest_addoption,
    pytest_assertrepr_compare,
    pytest_load_initial_conftests,
    pytest_sessionstart,
)
from extgen.runtime.testing.strategies import records

__all__ = ["assert_close", "example", "records"]
