"""What libcst finds in a stub, and how its text is kept."""

import ast
from pathlib import Path

import libcst
import pytest

from extgen.codegen.parse import outline
from extgen.codegen.parse.source_file import parse_file
from tests.conftest import PRELUDE

AWKWARD = '''\
# above
import a; b = b; b = b  # twice
\fc = (1,
   d); e = e

@tag(f)

# between
class Größe(  # inside
  Base,
) :
    """Doc."""
    int : int = int; é: é = é, (é)
    "About é."
    # comment
    long: tuple[
            g,  # why
        h
    ] = \\
       i
    ﬁt: (j) = (  # brackets
  k)
    def method(self):
          try: l
          except m : """n
  o""" + p
    class Spec: q: q; q: q = q;
    ...
class R(R): R: R
'''


def read(text):
    file = parse_file(Path("a_stub.py"), text.encode(), is_stub=True)
    return file, outline.outline_of(file)


def test_fields_defaults_docs_and_members():
    cls = read(AWKWARD)[1].classes["Größe"]
    doc, *fields, method, spec, filler = cls.body
    assert [each.name for each in fields] == ["int", "é", "long", "fit"]
    assert (doc.literal, fields[1].doc.literal) == ('"""Doc."""', '"About é."')
    assert fields[2].comments == ["# comment", "# why"]
    assert method.code.startswith("    def method(self):\n")
    assert (spec.name, type(filler)) == ("Spec", outline.Filler)
    assert cls.prefix.code == "\n@tag(f)\n\n# between\n"


def assert_whole_lines(statements, nodes):
    """Each statement's code means what it meant in the file."""
    flat = [s for each in statements for s in (each, getattr(each, "doc", None)) if s]
    for statement, node in zip(flat, nodes, strict=True):
        code = f"if 1:\n{statement.code}" if statement.indent else statement.code
        (alone,) = ast.parse(code).body
        assert ast.dump(alone.body[0] if statement.indent else alone) == ast.dump(node)
        assert statement.lineno == node.lineno
        if isinstance(statement, outline.Class):
            assert_whole_lines(statement.body, node.body)


@pytest.mark.parametrize("indent", ["    ", "\t", " ", " " * 8])
def test_statements_are_cut_out_as_they_are_written(indent):
    text = AWKWARD.replace("\n    ", f"\n{indent}")
    found = read(text)[1]
    assert_whole_lines(found.statements, ast.parse(text).body)
    assert (
        "".join(each.code for each in found.statements[-2:])
        == text.partition("e = e\n")[2]
    )
    assert [each.code for each in found.statements[1:3]] == [
        "b = b\n",
        "b = b  # twice\n",
    ]


def test_libcst_reads_a_stub_once_and_as_it_is_written(build, monkeypatch):
    texts, parse = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda t: texts.append(t) or parse(t))
    stub = PRELUDE + (
        "class P(RecordStub):\n  x: int\n  def __init__(self): self.x = 1\n"
        "class C(P):\n  y: bool = isinstance(1, RecordStub)\n"
    )
    m = build(stub)
    assert (m.P().x, m.C(2).y) == (1, False)
    assert texts == [stub]
