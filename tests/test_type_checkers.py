"""What mypy and pyright make of the files that the core tests give them."""

import pytest

from tests.type_checkers import CHECKERS, ROOT, assert_only_marks_fail, contributors

_ALL = set(ROOT.glob("tests/**/test_*.py"))
_WITH_FRAMEWORKS = set(ROOT.glob("tests/frameworks/**/test_*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("checker", CHECKERS)
def test_only_marked_lines_fail(checker, build):
    assert_only_marks_fail(checker, build, contributors(_ALL - _WITH_FRAMEWORKS))
