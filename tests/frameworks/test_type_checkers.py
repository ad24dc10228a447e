"""What mypy and pyright make of the files that need a framework."""

import pytest

from tests.type_checkers import CHECKERS, ROOT, assert_only_marks_fail, contributors


@pytest.mark.parametrize("checker", CHECKERS)
def test_only_marked_lines_fail(checker, build):
    modules = contributors(ROOT.glob("tests/frameworks/**/test_*.py"))
    assert_only_marks_fail(checker, build, modules)
