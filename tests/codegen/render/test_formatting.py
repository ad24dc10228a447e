import ast

import pytest

from extgen.codegen.render.layout import lay_out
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


def test_code_too_deep_for_black_is_left_as_it_is():
    code = "x = " + "[" * 180 + "1" + "]" * 180 + "\n"
    assert ast.dump(ast.parse(lay_out(code, 88))) == ast.dump(ast.parse(code))
