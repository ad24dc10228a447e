"""No module runs out of step with its stub or its runtime, and no other is refused."""

import ast
import importlib
import shutil
import site
import sys
import textwrap
import zipfile
from pathlib import Path

import black
import pytest

import extgen
from extgen.codegen.parse.meaning import meaning_hash
from extgen.runtime.tree import registry
from tests.codegen.workspace import record_stub

STUB = '''\
"""Points."""
from extgen import RecordStub

class Point(RecordStub):
    """A point.

    It has a unit.   """
    x: int  # along the road
    unit: str = 'µm'
    def far(self, by = (2)):
        return f'{self.x*by} {self.unit!r:>{by}}' u""
'''
LICENCE = "# Copyright the authors.\n#\n# All rights reserved.\n\n"
SAME_MEANING = {
    "black": lambda text: black.format_str(text, mode=black.Mode(line_length=30)),
    "licence": lambda text: LICENCE + text,
    "comment": lambda text: text.replace("along the road", "in metres"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("    ", "\t"),
    "no last line end": str.rstrip,
    "escape": lambda text: text.replace("µ", "\\xb5"),
    "Latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
}
CHANGES = {
    "field": ("x: int", "x: float"),
    "default": ("'µm'", "'m'"),
    "method": ("*by", "+by"),
    "number's type": ("(2)", "(2.0)"),
    "space in a string": ("} {self.unit", "}  {self.unit"),
    "doc": ("A point.", "A place."),
    "syntax": ("class Point", "class Point class"),
    "emptied": (STUB, ""),
}


def forget(name):
    sys.modules.pop(name, None)
    registry._entries.pop(f"{name}.Point", None)


@pytest.fixture(autouse=True)
def forget_modules():
    yield
    for name in ("geo", "shipped", "shipped.geo"):
        forget(name)


def imported(name):
    """The module, as a new process would get it."""
    forget(name)
    importlib.invalidate_caches()
    return importlib.import_module(name)


def rewrite(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def stub(build):
    build.files({"geo_stub.py": STUB})
    return build.folder / "geo_stub.py"


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_stub_stops_the_import(stub, change):
    rewrite(stub, STUB.replace(*CHANGES[change]))
    with pytest.raises(extgen.StaleModuleError) as caught:
        imported("geo")
    error = caught.value
    assert str(error) == (
        f"{stub} has changed since geo.py was generated; run `extgen build`"
    )
    assert isinstance(error, ImportError)
    assert (error.name, error.path) == ("geo", str(stub))


@pytest.mark.parametrize("change", SAME_MEANING)
def test_layout_is_no_change(stub, change):
    rewrite(stub, SAME_MEANING[change](STUB))
    assert stub.read_bytes() != STUB.encode()
    assert imported("geo").Point(3).far() == "6 'µm'"


def test_every_python_gives_a_stub_the_same_meaning():
    """Modules hold this hash, so the value may never change."""
    text = textwrap.dedent('''\
        """Doc."""
        from a import b as c
        @d(*e, f=1j, **g)
        class H(I, j=b"\\xff"):
            k: "L[..., 1:2]" = -10**30
            async def m(self, n, /, o=None, *, p=lambda q=0.0: (yield)) -> None:
                async with r as s, t:
                    del (u, v)
                try:
                    return f"{w!r:>{x}.2f} {{y}} {z=}" "\\N{EM DASH}\\U0001fae8" f"{a:}"
                except* (A, B) as e:
                    match [x async for x in y if (z := x)]:
                        case {"k": C(0, d=None), **rest} | [False, *rest] if "": ...
        ''')
    assert meaning_hash([ast.parse(text)]) == "5fe6ac41ab"


def test_the_advice_works_and_reload_follows(workspace, monkeypatch):
    monkeypatch.syspath_prepend(workspace.root)
    workspace.write("geo_stub.py", STUB)
    workspace.build()
    module = imported("geo")
    assert importlib.reload(module).Point(1).unit == "µm"
    workspace.write("geo_stub.py", STUB.replace("µm", "km"))
    with pytest.raises(extgen.StaleModuleError):
        importlib.reload(module)
    workspace.build()
    assert importlib.reload(module).Point(1).unit == "km"
    assert module.Point.far.__code__.co_filename.endswith("geo_stub.py")


def test_without_its_stub_a_module_just_runs(stub):
    stub.unlink()
    assert imported("geo").Point.far.__code__.co_filename.endswith("geo.py")


def test_another_file_with_a_stubs_name_is_passed_over(build):
    build.files({"geo_stub.pyi": record_stub(), "geo_stub.py": "CHANNEL = 1\n"})
    assert imported("geo").Point(1).x == 1
    build.write({"geo_stub.pyi": LICENCE + record_stub()})
    assert imported("geo").Point(1).x == 1
    build.write({"geo_stub.pyi": record_stub(fields="y: int")})
    with pytest.raises(extgen.StaleModuleError):
        imported("geo")


def test_in_a_zip_file_a_module_just_runs(stub, tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("zipped") / "app.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(stub.with_name("geo.py"), "geo.py")
        archive.writestr("geo_stub.py", "changed = True")
    monkeypatch.syspath_prepend(path)
    assert imported("geo").__file__ == str(path / "geo.py")


@pytest.mark.parametrize("name", ["site-packages", "dist-packages"])
def test_among_installed_packages_a_module_just_runs(stub, monkeypatch, name):
    folder = stub.parent / "lib" / name
    shutil.copytree(stub.parent, folder)
    monkeypatch.syspath_prepend(folder)
    assert imported("geo").Point.far.__code__.co_filename == str(folder / stub.name)
    rewrite(folder / stub.name, "changed = True")
    assert imported("geo").Point.far.__code__.co_filename == str(folder / "geo.py")


def test_a_wheel_runs_and_an_editable_install_follows_the_stub(workspace, monkeypatch):
    from hatchling import build

    workspace.write("pyproject.toml", "[project]\nname = 'shipped'\nversion = '1'\n")
    workspace.append("pyproject.toml", "[tool.hatch.build]\ndev-mode-dirs = ['src']\n")
    workspace.write("src/shipped/__init__.py", "")
    workspace.write("src/shipped/geo_stub.py", STUB)
    workspace.build()
    monkeypatch.chdir(workspace.root)

    def installed(make):
        folder = workspace / f"{make.__name__}/site-packages"
        with zipfile.ZipFile(workspace / "dist" / make("dist")) as wheel:
            wheel.extractall(folder)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", list(sys.path))
            site.addsitedir(str(folder))
            imported("shipped")
            return imported("shipped.geo")

    for make in (build.build_wheel, build.build_editable):
        assert installed(make).Point(1).x == 1
    workspace.write("src/shipped/geo_stub.py", STUB.replace("µm", "km"))
    assert installed(build.build_wheel).Point(1).unit == "µm"
    with pytest.raises(extgen.StaleModuleError):
        installed(build.build_editable)


@pytest.mark.parametrize("edit", ["", LICENCE], ids=["as built", "with a licence"])
def test_an_import_writes_nothing_and_loads_no_build_tool(workspace, edit):
    workspace.write("geo_stub.py", STUB)
    workspace.build("--no-cache")
    workspace.write("geo_stub.py", edit + STUB)
    before = workspace.files()
    code = "import geo, sys; print(*sys.modules)"
    workspace.root.chmod(0o555)
    try:  # -OO drops docstrings, which must not look like a change
        result = workspace.run(sys.executable, "-B", "-OO", "-Werror", "-c", code)
    finally:
        workspace.root.chmod(0o755)
    assert (result.status, result.err) == (0, "")
    assert workspace.files() == before
    loaded = set(result.out.split())
    assert not loaded & {"libcst", "jinja2", "black"}
    assert ("extgen.codegen" in loaded) is bool(edit)


SIZES = """\
import enum
import numpy as np
from numpy.typing import NDArray
AXES = 3
Real = np.float32
Vector = NDArray[Real]
SCALE = 2.5
class Kind(enum.Enum):
    A = 1
def helper(): ...
"""
PARENT = """\
from extgen import RecordStub
class Base(RecordStub):
    label: str = "a"
    def describe(self): return 1
"""
CHILD = """\
from typing import Annotated
import sizes
from extgen import Shape
from parent_stub import Base
from sizes import SCALE, Kind, Vector
class Child(Base, kw_only=True):
    xyz: Annotated[Vector, Shape(sizes.AXES)]
    kind: Kind = Kind.A
    def scaled(self): return SCALE
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("sizes.py", "AXES = 3", "AXES = 4", "AXES"),
        ("sizes.py", "np.float32", "np.float64", "Real"),
        ("sizes.py", "NDArray[Real]", "NDArray[np.int8]", "Vector"),
        ("parent_stub.py", '"a"', '"b"', "Base"),
        ("parent_stub.py", "def describe", "def __validate__", "Base"),
        ("sizes.py", "AXES = 3", "AXES: int = (3)  # x, y and z", None),
        ("sizes.py", "2.5", "3.5", None),
        ("sizes.py", "A = 1", "A = 1\n    B = 2", None),
        ("sizes.py", "def helper(): ...", "def other(): return 1", None),
        ("parent_stub.py", "return 1", "return 2", None),
    ],
)
def test_what_the_build_took_from_other_files(build, file, old, new, name):
    files = {"sizes.py": SIZES, "parent_stub.py": PARENT, "child_stub.py": CHILD}
    build.files(files)
    build.files({file: files[file].replace(old, new)})
    if name is None:
        assert imported("child").Child(xyz=[1, 2, 3]).label == "a"
        return
    with pytest.raises(extgen.StaleModuleError, match=f"uses `{name}`.*{file}"):
        imported("child")
    build.files({"child_stub.py": CHILD})
    assert imported("child").Child.__name__ == "Child"


SHARED = """\
import enum
from typing import Annotated, Callable, Literal, TypeVar
import numpy as np
from extgen import Dynamic, Shape, Transient
class Kind(enum.IntEnum):
    A = 1
    B = 2
class Sizes:
    N = 3
DEFAULT = Kind.A
Id = int | None
Bound = str | None
Named = TypeVar("Named", bound=Bound)
Tree = dict[str, int]
Params = TypeVar("Params", bound=Tree)
Hook = Callable[[bytes], None]
State = Annotated[Tree, Dynamic]
Real = np.float16 | np.float32
DTYPE = np.dtype("int8")
SQUARE = Shape(2, 2)
Rows = tuple[int, Literal[4]]
Table = Sizes
DOC = "about"
"""


@pytest.mark.parametrize(
    ("field", "old", "new", "name"),
    [
        ("s.Kind = s.DEFAULT", "= Kind.A", "= Kind.B", "DEFAULT"),
        ("Literal[s.DEFAULT]", "= Kind.A", "= Kind.B", "DEFAULT"),
        ("Annotated[np.ndarray, Shape(s.Kind.B)]", "B = 2", "B = 5", "Kind.B"),
        ("Annotated[np.ndarray, Shape(s.Table.N)]", "N = 3", "N = 5", "Sizes.N"),
        ("Annotated[np.ndarray, Shape(s.Table.N)]", "= Sizes", "= Kind", "Table"),
        ("Annotated[s.Id, Static]", "Id = int", "Id = float", "Id"),
        ("s.Named", "Bound = str", "Bound = int", "Bound"),
        ("Annotated['s.State', Renamed('y')]", "Dynamic]", "Transient]", "State"),
        ("NDArray[s.Real]", "float16", "float64", "Real"),
        ("ArraySpec([], s.DTYPE)", "int8", "int16", "DTYPE"),
        ("Annotated[np.ndarray, s.SQUARE]", "(2, 2)", "(3, 3)", "SQUARE"),
        ("np.ndarray[s.Rows, Any]", "[4]", "[5]", "Rows"),
        ("Literal[s.Kind.B]", "B = 2", "B = 5", None),
        ("int = s.Sizes.N", "N = 3", "N = 5", None),
        ("Annotated[s.Hook, Static]", "[bytes]", "[str]", None),
        ("Annotated[s.Tree, extgen.Dynamic]", "str, int", "str, float", None),
        ("s.State", "str, int", "str, float", None),
        ("s.Params", "str, int", "str, float", None),
        ("Annotated[int, s.DOC]", "about", "on", None),
    ],
)
def test_a_definition_counts_just_if_the_module_holds_it(build, field, old, new, name):
    build.write({"shared.py": SHARED})
    header = "class R(RecordStub, typing.Generic[s.Named, s.Params]):"
    build(f"import typing, shared as s\n{header}\n  x: {field}", "geo")
    build.write({"shared.py": SHARED.replace(old, new)})
    if name is None:
        assert imported("geo").R
        return
    with pytest.raises(extgen.StaleModuleError, match=f"uses `{name}`"):
        imported("geo")


def test_an_alias_counts_through_a_star_import(build):
    stub = record_stub(fields="x: Id", imports="from shared import *")
    build.files({"shared.py": "Id = int", "geo_stub.py": stub})
    build.write({"shared.py": "Id = str"})
    with pytest.raises(extgen.StaleModuleError, match="uses `Id`"):
        imported("geo")


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("from small import *", "from large import *", True),
        ("from small import N", "from large import N", True),
        ("from small import N", "N = 3", True),
        ("from small import *", "from small import *\nN = 3", True),
        ("N = 2", "from large import N", True),
        ("N = 2", "N = 2\nfrom large import *", True),
        ("import small as s\nN = s.N", "import large as s\nN = s.N", True),
        ("from small import N", "import os\nfrom small import M, N", False),
    ],
)
def test_the_imports_that_lead_to_a_constant(build, old, new, is_stale):
    build.write({"small.py": "N = M = 2", "large.py": "N = 3", "sizes.py": old})
    build(
        "import sizes\nclass R(RecordStub):\n  x: Annotated[np.ndarray, Shape(sizes.N)]",
        "geo",
    )
    build.write({"sizes.py": new})
    if not is_stale:
        assert imported("geo").R([1, 2]).x.shape == (2,)
        return
    with pytest.raises(extgen.StaleModuleError, match=r"has changed in .*sizes\.py"):
        imported("geo")


def test_a_subclass_that_comes_to_override_a_constant(build):
    sizes = "class Base:\n    N = 2\nclass Small(Base):\n    M = 1\n"
    build.write({"sizes.py": sizes})
    field = "x: Annotated[np.ndarray, Shape(sizes.Small.N)]"
    build(f"import sizes\nclass R(RecordStub):\n  {field}", "geo")
    build.write({"sizes.py": sizes + "    K = 3\n"})
    assert imported("geo").R([1, 2]).x.shape == (2,)
    build.write({"sizes.py": sizes + "    N = 3\n"})
    with pytest.raises(extgen.StaleModuleError, match=r"uses `Small\.N`"):
        imported("geo")


def test_a_frozen_record_holds_nothing_of_a_nested_one(build):
    inner = record_stub("Inner", "x: Id", imports="Id = int")
    outer = ("y: Inner", "RecordStub, deep_freeze=True", "from inner import Inner")
    build.files({"inner_stub.py": inner, "geo_stub.py": record_stub("Point", *outer)})
    build.files({"inner_stub.py": inner.replace("= int", "= str")})
    assert imported("geo").Point


def test_an_unrelated_edit_to_another_file_rewrites_no_module(workspace):
    workspace.write("sizes.py", "Id = int\n")
    stub = record_stub(fields="x: Id", imports="from sizes import Id")
    workspace.write("geo_stub.py", stub)
    workspace.build()
    workspace.append("sizes.py", "OTHER = 1\n")
    assert workspace.build("--check") == ["1 module up to date"]


@pytest.mark.parametrize("release", ["release1", "release2", "a later one"])
def test_a_module_of_another_release_says_to_build(workspace, monkeypatch, release):
    monkeypatch.syspath_prepend(workspace.root)
    workspace.write("geo_stub.py", record_stub())
    old = Path(__file__).parents[2] / "compat" / "modules" / f"{release}.py.txt"
    if old.exists():
        workspace.write("geo.py", old.read_bytes())
    else:
        with monkeypatch.context() as patch:
            patch.setattr("extgen.codegen.render.naming.RUNTIME", "RUNTIME_99")
            workspace.build("--no-cache")
    with pytest.raises(ImportError, match="another version of extgen; run `extgen b"):
        imported("geo")
    assert workspace.build() == ["wrote geo.py"]
    assert imported("geo").Point(1).x == 1
