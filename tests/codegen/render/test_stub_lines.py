"""The user's code runs as the stub's: in tracebacks, warnings, `inspect` and profilers."""

import cProfile
import importlib
import inspect
import pstats
import runpy
import sys
import traceback
import warnings

import black
import pytest

STUB = '''\
"""Clips."""
import contextlib
import functools
import sys
import warnings

from extgen import OptionsStub, RecordStub

REGISTERED = []


def logged(function):
    def wrapper(*arguments):
        return function(*arguments)

    wrapper.inner = function
    return wrapper


def registered(function):
    REGISTERED.append(lambda: function())


class Clip(RecordStub):
    rate: int

    def __init__(self, rate):
        self.rate = 10 // rate  # in __init__

    def __validate__(self):
        1 // (self.rate - 5)  # in __validate__

    def method(self):
        text = """two
  lines"""
        return [len(text) // 0 for _ in text]  # in method

    @property
    def plain(self):
        return 1 // 0  # in plain

    @functools.cached_property
    def cached(self):
        return 1 // 0  # in cached

    @classmethod
    @functools.cache
    def of_class(cls):
        return 1 // 0  # in of_class

    @logged
    def decorated(self):
        return 1 // 0  # in decorated

    def old(self):
        warnings.warn("old")  # in old

    class Spec:
        def of_spec(self):
            def inner():
                return 1 // 0  # in of_spec

            inner()


class Settings(OptionsStub):
    size: int = 0

    def share(self):
        return 1 // self.size  # in share


class Ordinary:
    @property
    def value(self): ...

    @value.setter
    def value(self, new):
        return 1 // new  # in setter


@contextlib.contextmanager
def generator():
    yield 1 // 0  # in generator


if sys.maxsize < 0:

    def chosen(): ...

else:

    def chosen():
        return 1 // 0  # in chosen


@registered
def unnamed():
    return 1 // 0  # in unnamed
'''
CALLS = {
    "__init__": lambda m: m.Clip(0),
    "__validate__": lambda m: m.Clip(2),
    "method": lambda m: m.Clip(1).method(),
    "plain": lambda m: m.Clip(1).plain,
    "cached": lambda m: m.Clip(1).cached,
    "of_class": lambda m: m.Clip.of_class(),
    "decorated": lambda m: m.Clip(1).decorated(),
    "of_spec": lambda m: m.Clip.Spec(1).of_spec(),
    "share": lambda m: m.Settings().share(),
    "setter": lambda m: setattr(m.Ordinary(), "value", 0),
    "generator": lambda m: m.generator().__enter__(),
    "chosen": lambda m: m.chosen(),
    "unnamed": lambda m: m.REGISTERED[0](),
}
LICENCE = "# Copyright the authors.\n\n"


def two_spaces(text):
    return text.replace("    ", "  ")


def narrow(text):
    return black.format_str(text, mode=black.Mode(line_length=38))


# The stub as it is built, then what becomes of it, and of its module.
HISTORIES = {
    "as built": (STUB, str, str),
    "two spaces": (two_spaces(STUB), str, str),
    "tabs and CRLF": (STUB.replace("    ", "\t").replace("\n", "\r\n"), str, str),
    "licence on the stub": (STUB, LICENCE.__add__, str),
    "licence on the module": (STUB, str, LICENCE.__add__),
    "indented anew": (STUB, two_spaces, str),
    "formatted anew": (STUB, narrow, str),
}


@pytest.fixture(scope="module", params=HISTORIES)
def built(request, build_once):
    """The module, and its stub."""
    text, *edits = HISTORIES[request.param]
    name = f"clips{list(HISTORIES).index(request.param)}"
    build_once.files({f"{name}_stub.py": text.encode()})
    paths = [build_once.folder / f"{name}{end}.py" for end in ("_stub", "")]
    for path, edit in zip(paths, edits, strict=True):
        path.write_bytes(edit(path.read_bytes().decode()).encode())
    return importlib.import_module(name), paths[0]


def marked_line(stub, name):
    lines = stub.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"# in {name}"))


@pytest.mark.parametrize("name", CALLS)
def test_tracebacks(built, name):
    module, stub = built
    with pytest.raises(ZeroDivisionError) as caught:
        CALLS[name](module)
    frames = traceback.extract_tb(caught.tb)
    last = frames[-1]
    assert last.filename == str(stub)
    assert 0 <= marked_line(stub, name) - last.lineno <= 2  # black moves it down
    under_carets = stub.read_text().splitlines()[last.lineno - 1][last.colno :]
    if name != "__init__":  # whose `self.rate` is longer in the module
        assert under_carets.startswith(("1 //", "len(text) //"))
    generated = [each.name for each in frames if each.filename == module.__file__]
    assert generated == (["_assign_"] if name == "__validate__" else [])


def test_warnings(built):
    module, stub = built
    with warnings.catch_warnings(record=True, action="always") as caught:
        module.Clip(1).old()
    assert (caught[0].filename, caught[0].lineno) == (
        str(stub),
        marked_line(stub, "old"),
    )


def test_inspect(built):
    module, stub = built
    for function in (module.Clip.__init__, module.Clip.of_class, module.generator):
        lines, start = inspect.getsourcelines(function)
        assert lines == stub.read_text().splitlines(True)[start - 1 :][: len(lines)]
        assert f"# in {function.__name__}\n" in "".join(lines)
    assert inspect.getsourcefile(module.Clip.replace) == module.__file__


def test_profilers(built):
    module, stub = built
    profile = cProfile.Profile()
    profile.runcall(module.Clip, 1)
    line = stub.read_text().partition("def __validate__")[0].count("\n") + 1
    assert (str(stub), line, "__validate__") in pstats.Stats(profile).stats


def test_the_module_has_the_users_text(build):
    odd = "def f(self, a = 'x'):  # kept\n       return [ a,\n self.x ]\n"
    m = build(
        f"from extgen import RecordStub\nclass A(RecordStub):\n   x: int\n   {odd}"
    )
    assert f"\n   {odd}" in inspect.getsource(m)
    assert m.A(1).f() == ["x", 1]


def test_code_that_runs_during_the_import(build):
    stub = "class A(RecordStub):\n  x: int\n  def f(self): return 1 // 0\nA(1).f()\n"
    with pytest.raises(ZeroDivisionError) as caught:
        build(stub, "early")
    assert traceback.extract_tb(caught.tb)[-1].filename.endswith("early_stub.py")


def test_lines_that_the_build_changes_keep_their_numbers(build):
    m = build("""
        class A(RecordStub):
            x: int
        class B(A):
            def __init__(self):
                A.__init__(
                    self, 1
                )
        # fmt: on
                1 // 0
        """)
    with pytest.raises(ZeroDivisionError) as caught:
        m.B()
    last = traceback.extract_tb(caught.tb)[-1]
    assert (last.filename[-8:], last.line) == ("_stub.py", "1 // 0")


def test_a_module_that_is_run_as_a_script(build):
    main = "if __name__ == '__main__':\n  globals()['f']()\n"
    build(f"class A(RecordStub): ...\ndef f(): return 1 // 0\n{main}", "script")
    with pytest.raises(ZeroDivisionError) as caught:
        runpy.run_path(str(build.folder / "script.py"), run_name="__main__")
    assert traceback.extract_tb(caught.tb)[-1].filename.endswith("script_stub.py")


def test_a_function_that_the_build_changed_keeps_the_modules_lines(build):
    """A tool that compiled the stub's text would get the stub's class."""
    build("class B(RecordStub):\n  x: int", "other")
    m = build("""
        class A(RecordStub):
            def f(self):
                from other_stub import B
                return B(1)
        """)
    assert "from other import B" in inspect.getsource(m.A.f)
    assert type(m.A().f()) is sys.modules["other"].B


def test_an_edit_to_the_module_is_never_shown_as_the_stubs(build):
    build.files({"edited_stub.py": STUB})
    path = build.folder / "edited.py"
    line = "        return 1 // 0  # in plain\n"
    path.write_text(path.read_text().replace(line, f"        print()\n{line}"))
    clip = importlib.import_module("edited").Clip
    assert "print()" in inspect.getsource(clip.plain.fget)
    assert inspect.getsourcefile(clip.old).endswith("edited_stub.py")
    assert "# in old" in inspect.getsource(clip.old)
