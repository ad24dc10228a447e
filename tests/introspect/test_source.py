import linecache
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from extgen import introspect
from tests.decorating import BOTH_KINDS, load_module, plain_wraps, transparent

both_kinds = pytest.mark.parametrize("decorate", BOTH_KINDS)


def documented():
    """First.

    Second.
    """


def unchanged(function):
    return function


@pytest.mark.parametrize("decorate", [plain_wraps, transparent])
def test_getimmediatesource_does_not_follow_wrapped(decorate):
    source = introspect.getimmediatesource(decorate(documented))
    assert "def wrapper(" in source
    assert "documented" not in source


def test_getimmediatesource_keeps_decorators_and_indentation():
    @unchanged
    def inner():
        return 1

    expected = "    @unchanged\n    def inner():\n        return 1\n"
    assert introspect.getimmediatesource(inner) == expected


def test_a_lambda_gives_its_whole_line():
    pair = (1, lambda: 2)
    assert introspect.getimmediatesource(pair[1]) == "    pair = (1, lambda: 2)\n"


def test_a_module_gives_all_of_itself(tmp_path):
    text = "def f(): ...\n\n\nX = 1\n"
    assert introspect.getimmediatesource(load_module(tmp_path / "m.py", text)) == text


def test_without_source():
    with pytest.raises(TypeError):
        introspect.getimmediatesource(len)
    with pytest.raises(OSError):
        introspect.getimmediatesource(eval(compile("lambda: 0", "<none>", "eval")))


def test_an_edited_file_is_read_again_from_any_thread(tmp_path):
    path = tmp_path / "edited.py"
    introspect.getimmediatesource(load_module(path, "def f(): return 1\n").f)
    assert str(path) in linecache.cache
    edited = load_module(path, "def f(): return 1000\n").f
    with ThreadPoolExecutor(4) as pool:
        sources = set(pool.map(introspect.getimmediatesource, [edited] * 40))
    assert sources == {"def f(): return 1000\n"}


@both_kinds
def test_getsource_and_getfile_unwrap(decorate):
    assert introspect.getsource(decorate(documented)).startswith("def documented")
    assert introspect.getfile(decorate(documented)) == __file__


@both_kinds
def test_getdoc_gives_the_outermost(decorate):
    assert introspect.getdoc(decorate(documented)) == "First.\n\nSecond."
    inner = decorate(documented, decorator_doc="Inner.")
    assert introspect.getdoc(decorate(inner)) == "Inner."
    assert introspect.getdoc(decorate(inner, decorator_doc="Outer.")) == "Outer."


@both_kinds
def test_the_file_lines_and_module_are_the_targets(decorate):
    decorated = decorate(decorate(textwrap.dedent))
    assert introspect.getmodule(decorated) is textwrap
    assert introspect.getsourcefile(decorated) == textwrap.__file__
    lines, first = introspect.getsourcelines(decorated)
    assert lines[0].startswith("def dedent(")
    assert first == textwrap.dedent.__code__.co_firstlineno
