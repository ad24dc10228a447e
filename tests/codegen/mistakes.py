"""Writing stubs with a mistake, in which `§` marks where the error must point."""

import textwrap

from tests.codegen.corrections import assert_the_fix_works
from tests.conftest import PRELUDE

F = "NDArray[np.float32]"
PARENT = "class P(RecordStub):\n  x: int | None = 1\n  def f(self): ...\n"
BATCH = "class R(RecordStub, batchable=True):\n  "


def field(annotation, before=""):
    return f"{before}class R(RecordStub):\n  x: {annotation}"


def body(text, header="RecordStub"):
    return f"class R({header}):\n" + textwrap.indent(text, "  ")


def position_of_mark(text):
    before = text.partition("§")[0]
    return before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1


def assert_mistake(build, stub, message, fix):
    marked = PRELUDE + stub + "\n"
    text = marked.replace("§", "")
    (found,) = build.errors({"a_stub.py": text})
    assert message in found.message
    assert fix in found.fix
    assert (found.line, found.column) == position_of_mark(marked)
    assert found.source_line == text.split("\n")[found.line - 1]
    assert_the_fix_works(build, marked, found)
