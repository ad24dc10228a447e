"""What libcst finds in a stub, and where errors in it point."""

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
    assert [(f.name, f.annotation.code[:5], f.default.code[:6]) for f in fields] == [
        ("int", "int", "int"),
        ("é", "é", "é, (é)"),
        ("long", "tuple", "i"),
        ("fit", "(j)", "(  # b"),
    ]
    assert (doc.literal, fields[1].doc.literal) == ('"""Doc."""', '"About é."')
    assert fields[2].comments == ["# comment", "# why"]
    assert method.code.startswith("    def method(self):\n")
    assert (spec.name, type(filler)) == ("Spec", outline.Filler)
    assert cls.prefix.code == "\n@tag(f)\n\n# between\n"


def places(source, node):
    found = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.stmt)]
    return [source.diagnostic(each, "", "") for each in found]


def assert_placed(file, statements, nodes):
    flat = [s for each in statements for s in (each, getattr(each, "doc", None)) if s]
    for statement, node in zip(flat, nodes, strict=True):
        assert ast.dump(statement.meaning) == ast.dump(node)
        assert places(statement, statement.meaning) == places(file, node)
        if isinstance(statement, outline.Class):
            assert_placed(file, statement.body, node.body)
        if isinstance(statement, outline.Declaration):
            pairs = [(statement.annotation, node.annotation)]
            pairs += [(statement.default, node.value)] if node.value else []
            for excerpt, part in pairs:
                assert places(excerpt, excerpt.expression) == places(file, part)


@pytest.mark.parametrize("indent", ["    ", "\t", " ", " " * 8])
def test_errors_point_where_python_would(indent):
    # libcst drops the space before this colon, which moves what follows on its line.
    text = AWKWARD.replace("m :", "m:").replace("\n    ", f"\n{indent}")
    file, found = read(text)
    assert_placed(file, found.statements, ast.parse(text).body)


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
