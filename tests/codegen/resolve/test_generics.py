"""Misused type parameters, protocols and diamonds, and advice that is followed."""

import sys

import numpy as np
import pytest

import extgen
from tests.codegen.mistakes import BATCH, F, assert_mistake, body, field
from tests.conftest import PRELUDE

BEFORE = """\
from typing import Generic, ParamSpec, Protocol, TypeVar
from extgen import ArrayT, Dynamic
T = TypeVar("T")
U = TypeVar("U")
class G(RecordStub, Generic[T]):
  g: T
class P(RecordStub):
  p: int = 0
"""
OF_T = "RecordStub, Generic[T]"
BRANCHES = "class A(P):\n  {}\nclass B(P):\n  {}\n"
COMPOSITE = (
    "class Box:\n  def __init__(self, a): self.a = a\n"
    "extgen.register_composite(Box, flatten=lambda b: ([b.a], None), "
    "unflatten=lambda _, leaves: Box(*leaves), name='test.Box')\n"
)


def with_variable(definition, annotation="V"):
    return f"V = {definition}\n" + body(f"x: {annotation}", "RecordStub, Generic[V]")


MISTAKES = [
    (
        "from extgen.options import OptionsStub as Base\n"
        + body("x: int = 0", "§Base"),
        "does not come from extgen.options",
        "from extgen itself",
    ),
    (body("x: tuple[§U, ...]", OF_T), "`U` is not a type parameter", "Generic[U, T]"),
    (body("x: §ArrayT", OF_T), "not a type parameter of R", "Generic[T, ArrayT]"),
    (field("§G[T]"), "`T` is not a type parameter of R", "Generic[T]"),
    (body("...", "§G[U], Generic[T]"), "`U` is not a type parameter", "Generic[U, T]"),
    (field("§G[int, str]"), "G takes 1 type argument, not 2", "G[T]"),
    (body("...", "§G[int, str]"), "G takes 1 type argument, not 2", "G[T]"),
    (field("§P[int]"), "P takes no type arguments", "P alone"),
    (body("...", "§P[int]"), "P takes no type arguments", "P alone"),
    (body("...", "§RecordStub[T]"), "takes no type arguments", "Generic[T]"),
    (body("...", "RecordStub, Generic[§int]"), "not a type variable", "TypeVar"),
    (body("...", "RecordStub, Generic[T, §T]"), "listed twice", "its own"),
    (body("...", "RecordStub, §Generic"), "does not say", "Generic[T]"),
    ("§" + body("...", "RecordStub, Generic[ArrayT, T]"), "no default", "[T, ArrayT]"),
    (body("x: §T[int]", OF_T), "takes no arguments", "T alone"),
    (body("x: Annotated[T, §Shape(2)]", OF_T), "may be any tree", "ArrayT"),
    (body("x: Mapping[§T, int]", OF_T), "cannot be a mapping's key", "scalars"),
    (body("§x: T", f"{OF_T}, deep_freeze=True"), "is Dynamic", "declare what it holds"),
    (with_variable("ParamSpec('V')", "§V"), "is a ParamSpec", "use a TypeVar"),
    (with_variable("TypeVar('V', contravariant=True)", "§V"), "is read", "remove"),
    (with_variable("TypeVar('V', bound=§'Bord')"), "`Bord` is not defined", "import"),
    (with_variable("TypeVar('V', bound=§G[T])"), "uses `T`", "write Any"),
    (field("lib.Tree = §{}", "import lib\n"), "mutable default", "Factory(dict)"),
    (body("...", "RecordStub, §Protocol"), "both a protocol and", "extend a protocol"),
    (
        "class K(Protocol):\n  key: int\n" + body("...", "RecordStub, §K"),
        "the protocol K has `key`, which R lacks",
        "`key: int`",
    ),
    (
        BRANCHES.format("a: int = 0", "b: int = 0") + body("...", "A, §B"),
        "two records with fields, A and B",
        "hold the other",
    ),
    (
        BRANCHES.format("p: int = 1", "p: int = 2") + body("...", "A, §B"),
        "A and B both declare `p` again",
        "move one declaration into R",
    ),
    *[
        (field(f"Annotated[{F}, §'{text}']"), "looks like a shape", "Shape(")
        for text in ("batch height width", "(N, 3)", "*b n+1", "... 3", "B T")
    ],
    (COMPOSITE + BATCH + "§x: Box", "not batchable", "Annotated[Box, Dynamic]"),
    (COMPOSITE + field("Annotated[Box, §Shape(2)]"), "not batchable", "remove the"),
]


@pytest.mark.parametrize(
    ("stub", "message", "fix"), MISTAKES, ids=[message for _, message, _ in MISTAKES]
)
def test_mistake(build, stub, message, fix):
    assert_mistake(build, BEFORE + stub, message, fix)


def test_brackets_on_an_older_python_or_beside_generic(build):
    stub = PRELUDE + BEFORE + "class R[V](RecordStub, Generic[T]): ..."
    (found,) = build.errors({"a_stub.py": stub})
    advice = (
        "Python 3.12 or later" if sys.version_info < (3, 12) else "remove this base"
    )
    assert advice in found.fix


@pytest.mark.parametrize(
    "prose",
    ["Height above ground.", "Height above ground", "speed in m/s", "km/h (mean)"],
)
def test_prose_is_another_tools_metadata(build, prose):
    cls = build(field(f"Annotated[np.ndarray, {prose!r}]")).R
    assert cls([[1]]).x.shape == (1, 1)


def test_a_composite_goes_in_a_batch_as_advised(build):
    fields = f"x: Annotated[Box, Dynamic]\n  y: Annotated[{F}, Shape()]"
    m = build(PRELUDE + BEFORE + COMPOSITE + BATCH + fields)
    row = m.R(m.Box(np.ones(2)), 0)
    assert extgen.stack([row] * 3)[1:].x.a.shape == (2, 2)


def test_a_child_in_another_module_narrows_what_it_binds(build):
    parent = (
        "class Leaf(RecordStub): ...\nV = TypeVar('V', bound=Record)\n"
        "class Holder(RecordStub, Generic[V, ArrayT]):\n  v: V\n  a: ArrayT\n"
    )
    build.files({"holders_stub.py": PRELUDE + BEFORE + parent})
    child = (
        "from holders_stub import Holder, Leaf, P\nclass R(Holder[Leaf]):\n  v: Leaf"
    )
    m = build(child)
    assert m.R(m.Leaf(), [1]).a.shape == (1,)
    with pytest.raises(extgen.FieldTypeError, match=r"R\.v: expected Leaf"):
        m.R(m.P(), [1])
