"""The work of a build grows with the size of its input, not with the routes through it."""

import sys

import pytest

from extgen.codegen.parse.sources import Sources
from extgen.codegen.render.pipeline import translate

START = """\
from typing import Annotated
import numpy as np
from numpy.typing import NDArray
from extgen import RecordStub, Shape
"""


def stub(before, annotation):
    return f"{START}{before}\nclass A(RecordStub):\n    x: {annotation}\n    y: float\n"


def modules(size, text):
    """Each module is `text`, in which {a} and {b} are the two before it."""
    files = {f"m{i}.py": text.format(a=i - 1, b=i - 2) for i in range(2, size + 1)}
    files |= {"m0.py": "Id = int", "m1.py": "from m0 import Id"}
    return {**files, "a_stub.py": stub(f"from m{size} import *", "Id")}


def star_imports(size):
    return modules(size, "from m{b} import *\nfrom m{a} import *")


def star_imports_in_a_cycle(size):
    return modules(
        size, f"from m{{b}} import *\nfrom m{{a}} import *\nfrom m{size} import *"
    )


def conditional_imports(size):
    return modules(size, "if X:\n from m{a} import Id\nelse:\n from m{b} import Id")


def diamonds(size):
    classes = [f"class C{i}(C{i - 1}, C{i - 2}): ..." for i in range(2, size + 1)]
    return "\n".join(["class C0: ...\nclass C1: ...", *classes])


def an_inherited_alias(size):
    last = f"class Has:\n Id = int | None\nclass Last(C{size}, Has): ..."
    return {
        "m.py": f"{diamonds(size)}\n{last}",
        "a_stub.py": stub("import m", "m.Last.Id"),
    }


def an_alias_in_an_heir(size):
    last = f"class Last(C{size}):\n Id = int"
    return {
        "m.py": f"{diamonds(size)}\n{last}",
        "a_stub.py": stub("import m", "m.Last.Id"),
    }


def calls_to_translate(build, files):
    (path,) = build.write(files)
    count = 0

    def count_call(frame, event, argument):
        nonlocal count
        count += event == "call" and "resolve" in frame.f_code.co_filename
        assert count < 200_000

    sys.setprofile(count_call)
    try:
        result = translate(path, Sources())
    finally:
        sys.setprofile(None)
    assert "x: int" in result.code, result.diagnostics
    return count


@pytest.mark.parametrize(
    "project",
    [
        star_imports,
        star_imports_in_a_cycle,
        an_inherited_alias,
        an_alias_in_an_heir,
    ],
)
def test_twice_the_input_is_about_twice_the_work(build, project):
    small, large = (calls_to_translate(build, project(size)) for size in (14, 28))
    assert small < large < 2.5 * small


def test_conditional_imports_are_compared_once(build):
    # Each comparison follows two chains of imports, whose length is limited.
    small, large = (calls_to_translate(build, conditional_imports(n)) for n in (14, 28))
    assert small < large < 5 * small


@pytest.mark.parametrize("generations", [64, 65])
def test_the_limit_on_generations_holds_in_any_order(build, generations):
    chain = [f"class C{i + 1}(C{i}): ...\n" for i in range(generations)]
    family = START + "class C0(RecordStub): ...\n" + "".join(chain)
    user = stub(f"from family import C{generations}", f"C{generations}")
    for path in build.write({"family_stub.py": family, "user_stub.py": user}):
        messages = {each.message for each in translate(path, Sources()).diagnostics}
        too_many = {"a class has over 64 generations of ancestors"}
        assert messages == (too_many if generations > 64 else set())
