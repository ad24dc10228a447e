"""The documented limits, on both sides, through the real command."""

import pytest

from tests.codegen.workspace import EXTGEN, record_stub

MIB = 2**20
HELPER = """

def total{number}(values):
    {text!r}
    return sum(value*{number} for value in values)
"""


def nested(levels):
    return record_stub(
        fields=f"x: {'tuple[' * levels}int{', ...] | str | None' * levels}"
    )


def wide(count):
    return record_stub(fields="\n    ".join(f"f{n}: int = {n}" for n in range(count)))


def long(size):
    # Mostly docstrings, since black takes many seconds over that much code.
    helpers = (HELPER.format(number=n, text="word " * 1000) for n in range(200))
    return (record_stub() + "".join(helpers)).ljust(size - 1, "#") + "\n"


@pytest.mark.parametrize(
    ("stub", "question", "answer"),
    [
        (nested(64), "Point([[None]]).x", "((None,),)"),
        (wide(1000), "Point().replace(f0=5).f999", "999"),
        (long(MIB), "total199([Point(2).x])", "398"),
    ],
    ids=["levels", "fields", "bytes"],
)
def test_a_stub_at_a_limit_is_built(workspace, stub, question, answer):
    workspace.write("geo_stub.py", stub[:MIB])
    assert workspace.run(*EXTGEN, "build") == (0, "wrote geo.py\n", "")
    assert workspace.python(f"from geo import *; print({question})") == answer


@pytest.mark.parametrize(
    ("stub", "error"),
    [
        (nested(65), "5:8: error: the annotation is nested over 64 levels deep"),
        (wide(1001), "4:1: error: Point has 1001 fields, and the most is 1000"),
        (long(MIB + 1), "1:1: error: the file is larger than 1 MiB"),
    ],
    ids=["levels", "fields", "bytes"],
)
def test_a_stub_just_past_a_limit_is_refused(workspace, stub, error):
    workspace.write("geo_stub.py", stub)
    result = workspace.run(*EXTGEN, "build")
    assert result.status == 2
    assert result.err.startswith(f"geo_stub.py:{error}")
    assert not (workspace / "geo.py").exists()
