"""`typing.get_type_hints` resolves for every member that extgen gives a class."""

import importlib
import inspect
import sys
import typing

import pytest

import extgen.options
from tests.codegen.render import test_type_checkers
from tests.conftest import PRELUDE

FEATURES = """
from typing import TYPE_CHECKING, Generic, TypeVar
from extgen import ArrayT, Dynamic, PerSample

if TYPE_CHECKING:
    from fractions import Fraction

T = TypeVar("T")

class Crate(RecordStub, Generic[T]):
    item: T

class Sample(RecordStub, Generic[ArrayT], batchable=True):
    x: Annotated[ArrayT, np.float32, Shape(2)]
    share: PerSample["Fraction"]

class Keyed(RecordStub, by_key=True):
    crate: Crate[int]
    later: "Later | None"
    ratio: Annotated["Fraction", Static]
    tree: Annotated["dict[str, Fraction]", Dynamic]

class Later(RecordStub):
    int: int
    np: NDArray[np.int8]
"""
CYCLE = {
    "ring/__init__.py": "from .a import A\nimport enum\nclass Color(enum.Enum):\n  RED = 1",
    "ring/a_stub.py": """
        from extgen import RecordStub
        from . import Color
        from .inner.b_stub import B
        class A(RecordStub):
            b: "tuple[B, ...]"
            color: "Color | None" = None
        """,
    "ring/inner/__init__.py": "",
    "ring/inner/b_stub.py": """
        from extgen import RecordStub
        from ..a_stub import A
        class B(RecordStub):
            a: "A | None"
        """,
}


def type_checked():
    return {"hinted_stub.py": "# unchecked\n" + PRELUDE + FEATURES, **CYCLE}


def all_hints(module):
    """By qualified name. Inherited members count too."""
    roots = (extgen.Record, extgen.options.Options)
    classes = [c for c in vars(module).values() if inspect.isclass(c)]
    classes = [c for c in classes if issubclass(c, roots)]
    hints = {}
    for cls in (*classes, *[c.Spec for c in classes if hasattr(c, "Spec")]):
        hints[cls.__qualname__] = typing.get_type_hints(cls)
        for name, member in inspect.getmembers_static(cls):
            function = getattr(member, "fget", getattr(member, "__func__", member))
            if inspect.isfunction(function):
                hints[f"{cls.__qualname__}.{name}"] = typing.get_type_hints(function)
    return hints


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
def test_every_feature(build, future):
    hints = all_hints(build(future + PRELUDE + test_type_checkers.STUB + FEATURES))
    assert hints["Keyed.ratio"] == {
        "return": importlib.import_module("fractions").Fraction
    }
    assert {"Step.__getitem__", "Sample.to", "Pipeline.names"} <= hints.keys()


def test_stubs_that_import_each_other(build):
    build.files(CYCLE)
    a = importlib.import_module("ring.a")
    assert "ring.inner.b" not in sys.modules
    hints = all_hints(a)
    b = sys.modules["ring.inner.b"]
    assert hints["A.b"] == {"return": tuple[b.B, ...]}
    assert hints["A.color"] == {"return": sys.modules["ring"].Color | None}
    assert all_hints(b)["B.Spec.__init__"]["a"] == a.A.Spec | None


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs `class A[T]`")
def test_a_classs_own_type_parameters(build):
    m = build("class Box[T](RecordStub):\n  item: T\n  items: tuple[T, ...]")
    (parameter,) = m.Box.__type_params__
    assert all_hints(m)["Box.items"] == {"return": tuple[parameter, ...]}
