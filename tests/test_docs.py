"""The README and docs/ say what the product does, and point at what exists."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.docs_runner import PAGES, ROOT, needs_framework, parse, run_page

CORE_PAGES = [page for page in PAGES if not needs_framework(page)]


def name(page):
    return page.name


def anchors(page):
    _, prose = parse(page.read_text("utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings}


def links(page):
    _, prose = parse(page.read_text("utf-8"))
    prose = re.sub(r"`[^`]*`", "code", prose)
    found = re.findall(r'(?:\]\(|^\[.+\]: *|(?:src|href)=")([^)"\s]+)', prose, re.M)
    return [link for link in found if not re.match(r"\w+:", link)]


def broken_links(page):
    def works(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if anchor and target.suffix == ".md" and target.exists():
            return anchor in anchors(target)
        return target.exists()

    return [link for link in links(page) if not works(link)]


def unknown_make_targets(page):
    blocks, prose = parse(page.read_text("utf-8"))
    commands = re.findall(r"`([^`]*)`", prose)
    for block in blocks:
        if block.kind == "sh":
            commands += block.code.splitlines()
    named = [
        word
        for command in commands
        for words in re.findall(r"(?:^|&& )make ([^#&]*)", command)
        for word in words.split()
        if "=" not in word and not word.startswith("-")
    ]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return [word for word in named if word not in targets]


@pytest.mark.slow
@pytest.mark.parametrize("page", CORE_PAGES, ids=name)
def test_every_block_runs(page, tmp_path):
    if failures := run_page(page, tmp_path):
        pytest.fail(failures, pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_make_targets_exist(page):
    assert unknown_make_targets(page) == []


def test_the_readme_lists_every_page_and_example():
    readme, *pages = PAGES
    examples = {stub.parent for stub in ROOT.glob("example_specs/*/run.py")}
    linked = {ROOT / link.partition("#")[0] for link in links(readme)}
    assert {*pages, *examples} - linked == set()


class TestTheChecks:
    @pytest.fixture
    def write(self, tmp_path):
        def write(text):
            page = tmp_path / "page.md"
            page.write_text(text)
            return page

        return write

    def test_blocks_share_a_folder_and_a_namespace(self, write, tmp_path):
        page = write(
            '```python title="p/a.py"\nx = 1\ny = 2\nz = 3\n```\n'
            '```python excerpt="p/a.py"\nx = 1\n...\nz = 3\n```\n'
            "```python\nfrom p.a import x\n```\n"
            "- In a list:\n  ```pycon\n  >>> w = x + 1\n  ```\n"
            "```pycon\n>>> w\n2\n```\n"
            "```console\n$ cat p/a.py >&2; false\nx...3\n"
            f"$ command -v python\n{Path(sys.executable).parent}/python\n```\n"
            "```sh\nfalse\n```\n```text\nfalse\n```\n"
        )
        assert run_page(page, tmp_path) == ""

    @pytest.mark.parametrize(
        ("kind", "code", "message"),
        [
            ("bash", "true", "unknown kind of block 'bash'"),
            ("", "true", "unknown kind of block ''"),
            ("toml", "a = 1", "unknown kind"),
            ("python", "1 / 0", "ZeroDivisionError"),
            ("python", "raise SystemExit(0)", "SystemExit"),
            ("pycon", ">>> True\n1", "Got:\n    True"),
            ("pycon", "1 / 0", "must hold"),
            (
                "pycon",
                ">>> int('a')\nTraceback (most recent call last):\nValueError: other",
                "invalid literal",
            ),
            ("console", "$ echo a\nb", "Got:\n    a"),
            ("console", "$ echo a", "Got:\n    a"),
            ("console", "$ echo a; false\n...", "exited with 1"),
            ("console", "echo a", "must start with"),
            ('python excerpt="a.py"', "x = 1\nz = 3", "not at this place"),
            ('python excerpt="a.py"', "z = 3\n...\nx = 1", "not at this place"),
            ('python excerpt="a.py"', "= 1", "not at this place"),
            ('python excerpt="b.py"', "x = 1", "FileNotFoundError"),
        ],
    )
    def test_a_wrong_block_fails(self, write, tmp_path, kind, code, message):
        (tmp_path / "a.py").write_text("x = 1\ny = 2\nz = 3\n")
        failures = run_page(write(f"Text.\n```{kind}\n{code}\n```\n"), tmp_path)
        assert failures.startswith("page.md:2: ") and message in failures

    def test_an_open_block_fails(self):
        with pytest.raises(ValueError, match="line 2 is never closed"):
            parse("Text.\n```text\nmore")

    def test_broken_links_are_found(self, write):
        page = write(
            "# A `b`, c\n[1](page.md#a-b-c) [2](#a-b-c) [3](https://example.org) "
            "`x[4](5)` [6](gone.md) ![7](gone.svg) [`8`](#gone)\n\n[9]: lost.md"
        )
        assert broken_links(page) == ["gone.md", "gone.svg", "#gone", "lost.md"]

    def test_unknown_make_targets_are_found(self, write):
        page = write(
            "`make tset`, `make test PYTHON=python3.13`, make do\n"
            "```sh\nmake lint  # and more\ncd x && make exmaple\n```"
        )
        assert unknown_make_targets(page) == ["tset", "exmaple"]

    def test_a_framework_is_noticed(self, write):
        assert needs_framework(write("```pycon\n>>> import jax.numpy\n```"))
        assert not needs_framework(write("import jax\n```python\nimport json\n```"))
