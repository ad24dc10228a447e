"""From Python 3.14 annotations need no quotes, and give the stub that quoted ones do."""

import sys

import pytest

FUTURE = "from __future__ import annotations"
MODULE = """\
{future}
import dataclasses, typing

if typing.TYPE_CHECKING:
    from somewhere import Unseen

{decorator}
class Box{base}:
    size: int
    inner: Box | None
    one: Unseen
    many: list[Unseen]

    def grown(self, by: Unseen) -> Box:
        return self
"""


@pytest.mark.parametrize(
    ("decorator", "base"), [("@dataclasses.dataclass", ""), ("", "(typing.NamedTuple)")]
)
def test_names_for_type_checkers_only(workspace, decorator, base):
    stubs = set()
    for future in {FUTURE, FUTURE * (sys.version_info < (3, 14))}:
        text = MODULE.format(future=future, decorator=decorator, base=base)
        workspace.write("boxes.py", text)
        result = workspace.run(sys.executable, "-Bm", "extgen", "stub", "boxes:Box")
        assert result.status == 0, result.err
        stubs.add(result.out.partition("class Box")[2].replace('"', ""))
        assert (
            result.out.count("Unseen], Dynamic]") == result.out.count("[Unseen, D") == 1
        )
    (stub,) = stubs
    assert "inner: Box | None" in stub and "__annotate" not in stub
