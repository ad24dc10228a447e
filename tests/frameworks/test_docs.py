"""The pages that import a framework. tests/test_docs.py runs the others."""

import pytest

from tests.docs_runner import PAGES, needs_framework, run_page


@pytest.mark.parametrize(
    "page", [page for page in PAGES if needs_framework(page)], ids=lambda p: p.name
)
def test_every_block_runs(page, tmp_path):
    if failures := run_page(page, tmp_path):
        pytest.fail(failures, pytrace=False)
