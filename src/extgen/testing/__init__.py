"""Compares and makes records in tests. It is also a pytest plugin: `-p extgen.testing`."""

from extgen import _publish
from extgen.testing.comparison import assert_close
from extgen.testing.examples import example
from extgen.testing.pytest_plugin import (  # noqa: F401 - pytest finds them by name
    pytest_addoption,
    pytest_assertrepr_compare,
    pytest_load_initial_conftests,
    pytest_sessionstart,
)
from extgen.testing.strategies import records

__all__ = ["assert_close", "example", "records"]
_publish(__name__, *__all__)
