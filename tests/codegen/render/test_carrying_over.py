"""The user's code, comments and text reach the output with their meaning."""

import importlib
import inspect
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

STUB = '''\
# comment 0
"""Module."""
from extgen import (  # comment 1
    RecordStub,
)
LIMIT = 3; OTHER = 4  # comment 2

def tagged(cls):
    cls.tag = "tagged"
    return cls

def is_record(value):
    return isinstance(value, RecordStub)

# comment 3
@tagged
class Größe(  # comment 4
    RecordStub,
):  # comment 5
    """Größe."""
    # comment 6
    breite: tuple[  # comment 7
        int, ...
    ] = ()  # comment 8
    a: int = LIMIT; b: int = 2  # type: ignore[misc]
    """About b."""  # comment 9
    __name__ = "test.Size"  # comment 10

    # comment 11
    def text(self):
        return """one
  two {{ three }}
\\\\four"""
    alias = text
    # comment 12

class Short(RecordStub): x: int = 1; y: str = "{% raw %}"  # comment 13
# comment 14
'''


def check(m):
    record = m.Größe([1])
    assert (record.breite, record.a, record.b, m.OTHER) == ((1,), 3, 2, 4)
    assert record.alias() == "one\n  two {{ three }}\n\\four"
    assert (m.__doc__, m.Größe.__doc__, m.Größe.b.__doc__) == (
        "Module.",
        "Größe.",
        "About b.",
    )
    assert (m.Größe.tag, m.Short().y, m.is_record(record)) == (
        "tagged",
        "{% raw %}",
        True,
    )


def test_everything_is_carried_over(build):
    m = build(STUB)
    check(m)
    source = inspect.getsource(m)
    assert sorted(map(int, re.findall(r"# comment (\d+)", source))) == list(range(15))
    assert "RecordStub" not in source and "type: ignore" not in source


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: f"# -*- coding: latin-1 -*-\n{text}".encode("latin-1"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n\n", "\n\f\n").encode(),
    ],
    ids=["BOM", "CRLF", "CR", "tabs", "cookie", "no final newline", "form feed"],
)
def test_however_it_is_saved(build, save):
    build.files({"saved_stub.py": save(STUB)})
    check(importlib.import_module("saved"))


@settings(max_examples=40)
@given(
    text=st.lists(
        st.sampled_from(
            [*"\"'\\\n\r{}%#é\u2028\0 ", "{{ 1 }}", "{% if %}", '"""', "名"]
        )
    ).map("".join)
)
def test_text_stays_text(build, text):
    m = build(
        f"class R(RecordStub):\n  {text!r}\n"
        f"  a: str = {text!r}\n  {text!r}\n"
        f"  b: tuple[str, ...] = [{text!r}]\n"
        f"  c: Annotated[Literal[{text!r}], Renamed({text + '.'!r})] = {text!r}\n"
        f"  d: Union['R', Literal[{text!r}]] = {text!r}\n"
    )
    record = m.R()
    assert {m.R.__doc__, m.R.a.__doc__, record.a, *record.b, record.c, record.d} == {
        text
    }


def test_names_of_the_users_are_never_taken(build):
    m = build("""
        _rt = _new = _KEEP = _ndarray = _FLOAT32 = Self = ArrayLike = len = "mine"
        class Toy(RecordStub): ...
        class R(RecordStub):
            mask: Annotated[NDArray[np.float32], Shape("n")]
            other: Annotated[NDArray[np.float32], Shape("n", 1)]
            Toy: Toy
            def _mask(self):
                return "helper"
    """)
    record = m.R([1], [[1]], m.Toy()).replace()
    assert (record.mask.tolist(), record._mask(), record.Toy) == (
        [1],
        "helper",
        m.Toy(),
    )
    assert {m._rt, m._new, m._KEEP, m._ndarray, m._FLOAT32, m.Self, m.ArrayLike} == {
        "mine"
    }


@pytest.mark.slow
def test_the_limits_themselves_build(build):
    fields = "".join(f"  x{i}: int = {i}\n" for i in range(999))
    m = build(
        f"class R(RecordStub):\n  deep: {'tuple[' * 64}int{', ...] | None' * 64}\n{fields}"
    )
    assert m.R([[[]]]).replace(x1=5).x998 == 998


def test_a_comment_inside_a_default_stands_once(build):
    m = build("class R(RecordStub):\n  x: Mapping[str, int] = {  # note\n  }")
    assert inspect.getsource(m).count("# note") == 1


def test_a_fields_docstring_of_several_lines_is_indented(build):
    m = build('''
        class R(RecordStub):
            x: int
            """First.

            Second.
            """
    ''')
    assert '\n        Second.\n        """' in inspect.getsource(m)
    assert m.extgen.fields(m.R)[0].doc.rstrip() == "First.\n\nSecond."
