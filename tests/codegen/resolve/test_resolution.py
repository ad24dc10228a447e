"""Names resolve across aliases, files and packages, before anything is built."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

from extgen import FieldTypeError, ShapeError
from extgen.codegen.parse.sources import Sources, is_current
from extgen.codegen.render.pipeline import translate

STUB = "from extgen import RecordStub\n"
TOY = STUB + "class Toy(RecordStub):\n    price: float = 1\n"


def run(build, code):
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=build.folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("from .toys import Toy", "Toy"),
        ("from .toys_stub import Toy", "Toy"),
        ("from shop.toys_stub import (\n  Toy as T,\n)", "T"),
        ("from . import toys", "toys.Toy"),
        ("from . import toys_stub", "toys_stub.Toy"),
        ("import shop.toys", "shop.toys.Toy"),
        ("import shop.toys_stub", "shop.toys_stub.Toy"),
        ("import shop.toys_stub as t", "t.Toy"),
        ("from .toys_stub import *", "Toy"),
        ("from .again import Toy", "Toy"),
        (
            "try:\n  from .toys_stub import Toy\nexcept ImportError:\n  from toys import Toy",
            "Toy",
        ),
    ],
)
@pytest.mark.parametrize("package_marker", ["shop/__init__.py", "namespace.txt"])
def test_ways_to_import_another_stubs_record(build, statement, name, package_marker):
    store = (
        f"{STUB}{statement}\n"
        f"class Store(RecordStub):\n  toy: {name} = {name}(5)\n"
        f"class Robot({name}):\n  legs: int = 2\n"
    )
    files = {"shop/again.py": "from .toys import Toy", package_marker: ""}
    build.files({"shop/store_stub.py": store, "shop/toys_stub.py": TOY, **files})
    m = importlib.import_module("shop.store")
    assert m.Store().toy == sys.modules["shop.toys"].Toy(5)
    assert m.Store(m.Robot()).toy.price == 1.0
    assert "shop.toys_stub" not in sys.modules


def test_aliases_constants_and_defaults_from_other_modules(build):
    build.files(
        {
            "pyproject.toml": "",
            "lib/__init__.py": "",
            "lib/colors.py": "import enum\nclass Color(enum.Enum):\n  RED = 1\nSIDE = 2",
            "lib/kinds.py": """
                import typing as t
                import numpy
                import numpy.typing as npt
                from extgen import Shape as S, Static
                from .colors import Color, SIDE
                T = t.TypeVar("T")
                SQUARE = S(SIDE, 2 * SIDE - 2)
                Square: t.TypeAlias = t.Annotated[npt.NDArray[numpy.int8], SQUARE]
                Pair = t.Tuple[T, T]
                Paint = t.Optional["Color"]
                Tags = t.Annotated[t.FrozenSet[Color], Static]
            """,
            "lib/base_stub.py": """
                import numpy
                from extgen import RecordStub
                from . import kinds
                from .colors import Color
                EYE = numpy.eye(2, dtype="i1")
                class Base(RecordStub):
                    grid: kinds.Square = EYE
                    paint: kinds.Paint = Color.RED
            """,
            "app_stub.py": """
                from lib.base import Base
                from lib.kinds import Pair, Tags
                class App(Base):
                    span: Pair[Pair[float]] = ((0, 1), (2, 3))
                    tags: Tags = frozenset()
            """,
        }
    )
    app = importlib.import_module("app").App()
    assert (app.grid.tolist(), app.paint.name) == ([[1, 0], [0, 1]], "RED")
    assert repr(app.span) == "((0.0, 1.0), (2.0, 3.0))"
    with pytest.raises(ShapeError, match=r"expected shape \(2, 2\)"):
        app.replace(grid=[1])
    with pytest.raises(FieldTypeError, match=r"expected Color \| None"):
        app.replace(paint=1)


@pytest.mark.parametrize("header", ["", "from __future__ import annotations\n"])
def test_self_references_and_later_classes(build, header):
    m = build(
        header
        + STUB
        + "class Node(RecordStub):\n  next: 'Node | None' = None\n  tags: tuple['Tag', ...] = []\n"
        + "ROOT = Node(None, [])\n"
        + "class Tag(RecordStub): ...\n"
    )
    assert m.Node(m.ROOT, [m.Tag()]).next is m.ROOT
    with pytest.raises(FieldTypeError, match=r"Node\.tags\[0\]: expected Tag"):
        m.Node(tags=[m.ROOT])


def test_a_name_means_what_it_meant_at_that_line(build):
    m = build("""
        N = 1
        class A(RecordStub):
            x: Annotated[np.ndarray, Shape(N)]
        N = 2
        class B(RecordStub):
            M: ClassVar[int] = N + 1
            class Mode(enum.Enum):
                FAST = 1
            x: Annotated[np.ndarray, Shape(N, M)]
            mode: Mode = Mode.FAST
            modes: tuple[Mode, ...] = (Mode.FAST,)
    """)
    assert m.A([0]).x.shape == (1,)
    b = m.B(np.zeros((2, 3)))
    assert b.modes == (b.mode,) == (m.B.Mode.FAST,)


@pytest.mark.parametrize("first", ["a", "b"])
def test_an_import_cycle_through_annotations(build, first):
    build.files(
        {
            "p/__init__.py": "",
            "p/a_stub.py": STUB
            + "from .b import B, other\nclass A(RecordStub):\n  b: B | None = None\n  def f(self, b: B) -> other: ...",
            "p/b_stub.py": STUB
            + "from p.a_stub import A\nother = int\nclass B(A):\n  more: tuple[A, ...] = ()",
        }
    )
    code = f"import p.{first}, p.a as a, p.b as b; print(a.A(b.B(None, [a.A()])))"
    assert run(build, code) == "A(b=B(b=None, more=(A(b=None),)))"


def test_an_import_that_is_only_for_type_checkers(build):
    build.files({"toys_stub.py": TOY})
    m = build(
        STUB + "from typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n  import torch\n  import numpy as np\n  from toys_stub import Toy\n"
        "class R(RecordStub):\n  toy: 'Toy'\n  x: 'np.ndarray'\n  t: 'torch.Tensor | None' = None"
    )
    toy = importlib.import_module("toys").Toy()
    assert m.R(toy, [1]).toy is toy
    assert not hasattr(m, "torch")


def test_classes_that_the_build_cannot_see_are_checked_on_first_use(
    build, tmp_path_factory, monkeypatch
):
    elsewhere = tmp_path_factory.mktemp("installed")
    (elsewhere / "vendor.py").write_text(
        "import enum\nclass Mode(enum.Enum):\n  A = 1\nclass Opaque: ...\nAlias = tuple[int]\nfrom toys import Toy"
    )
    monkeypatch.syspath_prepend(elsewhere)
    build.files({"toys_stub.py": TOY})
    m = build("""
        import vendor
        class Good(RecordStub):
            mode: vendor.Mode
            toys: Mapping[vendor.Mode, vendor.Toy]
        class Bad(RecordStub):
            x: vendor.Opaque
        class Worse(RecordStub):
            x: vendor.Alias
    """)
    vendor = sys.modules.pop("vendor")
    good = m.Good(vendor.Mode.A, {vendor.Mode.A: vendor.Toy()})
    leaves, static = good.flatten()
    assert m.Good.unflatten(static, leaves) == good and hash(good) == hash(
        good.replace()
    )
    with pytest.raises(FieldTypeError, match=r"Good\.mode: expected Mode"):
        good.replace(mode=1)
    with pytest.raises(
        FieldTypeError, match=r"Bad\.x: Opaque is not a record.*register_composite"
    ):
        m.Bad(vendor.Opaque())
    with pytest.raises(FieldTypeError, match=r"Worse\.x: .* is not a class"):
        m.Worse((1,))


def test_a_pyi_stub(build):
    build.files(
        {
            "t_stub.pyi": STUB
            + "class A(RecordStub):\n  b: B\n  def f(self) -> B: return self.b\nclass B(RecordStub): ..."
        }
    )
    m = importlib.import_module("t")
    assert m.A(m.B()).f() == m.B()


def test_a_hand_written_module_beside_another_tools_stub(build):
    build.files({"api_stub.py": "class Client: ...", "api.py": "Size = int"})
    m = build(
        STUB
        + "from api import Size\nfrom api_stub import Client\nclass R(RecordStub):\n  x: Size"
    )
    assert (m.R(np.int8(1)).x, m.Client.__module__) == (1, "api_stub")


def test_a_build_runs_nothing(build):
    bomb = "raise SystemExit('ran')\n"
    build.files(
        {
            "other.py": bomb + "A = int",
            "a_stub.py": bomb
            + STUB
            + "from other import A\nclass R(RecordStub):\n  x: A",
        }
    )
    assert "Scalar(int)" in (build.folder / "a.py").read_text()


def test_inputs_name_what_the_output_depends_on(build):
    stub, *_ = build.write(
        {"a_stub.py": STUB + "from b import A\nclass R(RecordStub):\n  x: A"}
    )

    def is_noticed(change):
        inputs = translate(stub, Sources()).inputs
        assert all(is_current(*each) for each in inputs.items())
        build.write(change)
        return not all(is_current(*each) for each in inputs.items())

    assert is_noticed({"b.py": "A = int"})
    assert is_noticed({"b.py": "A = str"})
    assert not is_noticed({"unrelated.py": ""})
    assert is_noticed({"b_stub.py": STUB + "class A(RecordStub): ..."})
    assert not is_noticed({"b.py": "# its output"})


def test_star_imports_follow_their_order_and_all(build):
    build.files({"one.py": "N = 2\nK = 3", "two.py": "__all__ = ['Z']\nZ = K = 4"})
    m = build("""
        N = 1
        from one import *
        from two import *
        class R(RecordStub):
            x: Annotated[np.ndarray, Shape(N, K, Z)]
    """)
    assert m.R(np.zeros((m.N, m.K, m.Z))).x.shape == (2, 3, 4)


def test_conditional_imports_that_stand_for_one_thing(build):
    m = build("""
        import sys
        if sys.version_info >= (3, 11):
            from enum import StrEnum
        else:
            class StrEnum(str, enum.Enum): ...
        if sys.argv:
            import numpy as xp
        else:
            xp = None
        class E(StrEnum):
            A = "a"
        class R(RecordStub):
            e: E
            x: NDArray[xp.int8]
    """)
    assert m.R(m.E.A, [1]).x.dtype == np.int8


def test_an_enums_member_is_not_the_name_it_was_given(build):
    m = build("""
        class P(enum.Enum):
            HALF = np.float16
        class O(OptionsStub):
            p: Literal[P.HALF] = P.HALF
            q: Annotated[object, Static] = (P.HALF, P.HALF.value)
    """)
    assert (m.O().p, m.O().q) == (m.P.HALF, (m.P.HALF, np.float16))


def test_an_options_default_may_be_known_only_when_the_module_runs(build):
    m = build("""
        if not np:
            TEXT = "a"
        else:
            TEXT = "b"
        class O(OptionsStub):
            text: str = TEXT.upper() + TEXT
            file: str = __file__
    """)
    assert (m.O().text, m.O().file) == ("Bb", m.__file__)


def test_deleted_imports_and_names_that_only_look_alike(build):
    m = build("""
        class Mode(enum.Enum):
            A = 1
        class R(RecordStub):
            mode: Mode
            x: NDArray[np.int8] = np.ones(1, np.int8)
            f: Annotated[Any, Static] = lambda x: x + 1
            class Mode(enum.Enum):
                B = 1
        del np
    """)
    r = m.R(m.Mode.A)
    assert r.f(r.replace(x=[2]).x) == 3


def test_more_ways_to_spell_an_array(build):
    m = build("""
        from typing import Final
        Square = tuple[int, Literal[2]]
        class Sizes:
            N: Final = 3
        class Note: ...
        class R(RecordStub):
            a: np.ndarray[Square, np.dtype[np.int8]]
            b: Annotated[NDArray[Union[np.int8, np.float32]], Shape(Sizes.N), Note(), {}]
    """)
    r = m.R([[1, 2]], [0.5] * 3)
    assert (r.a.dtype, r.b.dtype) == (np.int8, np.float32)
    for wrong in ({"a": [[1]]}, {"b": [1]}):
        with pytest.raises(ShapeError):
            r.replace(**wrong)


@pytest.mark.parametrize(
    ("marker", "dtype"),
    [("torch.long", "int64"), ("torch.float", "float32"), ("jnp.floating", "floating")],
)
def test_frameworks_own_names_for_dtypes(build, marker, dtype):
    m = build(f"""
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            import torch, jax.numpy as jnp
        class R(RecordStub):
            x: "Annotated[np.ndarray, {marker}]"
    """)
    assert np.issubdtype(m.R(np.zeros(1, np.int8)).x.dtype, getattr(np, dtype))


def test_a_child_overrides_a_constant_and_fills_an_abstract_property(build):
    m = build("""
        import abc
        class Base(RecordStub):
            KIND: ClassVar[str] = "base"
            @property
            @abc.abstractmethod
            def size(self) -> int: ...
        class Child(Base):
            KIND = "child"
            size: int
        class Grandchild(Child):
            size: int = 2
    """)
    assert (m.Child.KIND, m.Child(1).size, m.Grandchild().size) == ("child", 1, 2)


def test_a_constructor_reaches_the_ancestor_that_it_names(build):
    m = build("""
        SEEN = []
        class A(RecordStub):
            a: int
            def __validate__(self):
                SEEN.append(repr(self))
        class B(A):
            def __init__(self, text):
                self.a = len(text)
        class C(B): ...
        class ByName(C):
            def __init__(self):
                A.__init__(self, 1)
        class PastPlain(C):
            def __init__(self):
                super(C, self).__init__("ab")
        class PastCustom(B):
            def __init__(self):
                super(B, self).__init__(3)
        class Doubling:
            def __init__(self, n):
                SEEN.append(2 * n)
        class Mixed(Doubling, A):
            def __init__(self):
                super().__init__(2)
                self.a = 5
    """)
    for cls in (m.ByName, m.PastPlain, m.PastCustom, m.Mixed):
        cls()
    assert m.SEEN == [
        "ByName(a=1)",
        "PastPlain(a=2)",
        "PastCustom(a=3)",
        4,
        "Mixed(a=5)",
    ]


def test_super_reaches_the_constructor_that_python_finds_first(build):
    m = build("""
        class Setting:
            def __init__(self):
                SEEN.append("mixin")
        class Empty(RecordStub): ...
        class Mixed(Setting, Empty):
            def __init__(self):
                super().__init__()
        class A(RecordStub):
            a: int
            def __init__(self, text):
                self.a = len(text)
        class B(A):
            def __validate__(self):
                SEEN.append(repr(self))
        class Both(B, A):
            b: int
            def __init__(self):
                super().__init__(1)
                self.b = 2
        SEEN = []
    """)
    m.Mixed(), m.Both()
    assert m.SEEN == ["mixin", "Both(a=1, b=2)"]


def test_a_nested_class_or_constant_is_found_through_a_child(build):
    m = build("""
        class Parent(RecordStub):
            N: ClassVar[int] = 2
            class Mode(enum.Enum):
                FAST = 1
        class Child(Parent): ...
        class R(RecordStub):
            x: Annotated[np.ndarray, Shape(Child.N)]
            mode: Child.Mode = Child.Mode.FAST
    """)
    assert m.R([1, 2]).mode is m.Parent.Mode.FAST
    with pytest.raises(ShapeError):
        m.R([1])


def test_an_inherited_constant_is_the_one_that_python_finds(build):
    m = build("""
        from typing import Generic, TypeVar
        T = TypeVar("T")
        class Top(Generic[T]):
            N = 1
            Id = int
        class Left(Top[int]): ...
        class Right(Top[int]):
            N = 2
        class Both(Left, Right): ...
        class R(RecordStub):
            x: Annotated[np.ndarray, Shape(Both.N)]
            id: Both.Id
    """)
    assert m.R(np.zeros(m.Both.N), np.int8(3)).id == 3
