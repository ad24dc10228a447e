import ast

import black
import pytest

from extgen.codegen.render import formatting
from tests.codegen.workspace import record_stub

DOCSTRINGS = [
    '""" padded """',
    "'''\"quoted\"'''",
    '"""ends in a backslash\\\\"""',
    '"""trailing  \n    space\t\n\n\n    """',
    '"""left\nmargin\n            deep"""',
    '"""{{ x }} {% if y %} \\n \\N{MICRO SIGN} é"""',
    'r"""raw \\d"""',
    '""""""',
    '("one "\n  "two ")',
    '"""docstring0"""',
    '"""form\x0cfeed and line\u2028separator"""',
    '"""\n# fmt: on\n"""',
]


def formatted(code):
    split = formatting.take_apart(code)
    pieces = [formatting.format_piece(piece, 88) for piece in split.pieces]
    return formatting.put_together(split, pieces)


@pytest.mark.parametrize("docstring", DOCSTRINGS)
def test_docstrings_keep_their_value_through_a_build(workspace, docstring):
    method = f"def f(self) -> None:\n        {docstring}"
    stub = record_stub(fields=f"{docstring}\n    x: int\n    {method}")
    workspace.write("geo_stub.py", f"{docstring}\n{stub}".encode())
    workspace.build()
    module = ast.parse((workspace / "geo.py").read_bytes())
    found = [module] + [
        node for node in ast.walk(module) if getattr(node, "name", "") in ("Point", "f")
    ]
    docstrings = [ast.get_docstring(node, clean=False) for node in found]
    assert docstrings == [ast.literal_eval(docstring)] * 3


def test_formatting_in_pieces_gives_what_black_gives_for_the_whole():
    code = (
        "import os\nclass A: pass\nclass B:\n  x=1\n\n\n\n\nclass C: ...\nclass D: ...\n"
        "@final\nclass E:\n  x='''\nclass No: pass\n'''\n# About F.\nclass F:\n"
        "  x=1  # last\nclass G:\n  def f(self): pass\nclass H: x=1\ny=2\n"
    )
    assert len(formatting.take_apart(code).pieces) == 5
    assert formatted(code) == black.format_str(code, mode=black.Mode())


def test_a_region_without_formatting_may_span_classes():
    region = "# fmt: off\nclass A:\n    x=1\nclass B:\n    x=1\n# fmt: on\n"
    assert formatted(region + "y=2\n") == region + "# fmt: off\ny = 2\n"


def test_code_too_deep_for_black_is_left_as_it_is():
    code = "x = " + "[" * 180 + "1" + "]" * 180 + "\n"
    assert ast.dump(ast.parse(formatted(code))) == ast.dump(ast.parse(code))
