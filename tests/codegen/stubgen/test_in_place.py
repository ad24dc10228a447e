"""`extgen stub --in-place` changes what it must, and no importer notices."""

import os
import pickle
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import extgen
from tests.codegen.workspace import EXTGEN
from tests.migrating import outcomes

TREE = '''\
# Licensed under terms that must stay: © 2021.
"""Trees."""

import dataclasses
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")
DEPTH   = 3  # spaced as its author likes


@dataclasses.dataclass(frozen=True)  # why frozen
class Box(Generic[T]):
  """Two spaces."""

  item: T


@dataclasses.dataclass(frozen=True)
class Tree:
  ROOT = 0
  values: np.ndarray  # [N]
  box: Box[int]
  tags: list[str] = dataclasses.field(
      default_factory=list,  # none at first
  )

  def __post_init__(self):
    if len(self.values) > DEPTH:
      raise ValueError('too deep')


def grown(n):
  return Tree(np.ones(n), Box(n))
'''
TREE_STUB = '''\
# Licensed under terms that must stay: © 2021.
"""Trees."""

import dataclasses
from typing import Annotated, ClassVar, Generic, TypeVar

import numpy as np

from extgen import Dynamic, Factory, RecordStub
from extgen.mixins import HashedByValue

T = TypeVar("T")
DEPTH   = 3  # spaced as its author likes


# why frozen
class Box(HashedByValue, RecordStub, Generic[T]):
  """Two spaces."""

  item: Annotated[T, Dynamic]


class Tree(RecordStub):
  ROOT: ClassVar = 0
  values: np.ndarray  # [N]
  box: Box[int]
  # none at first
  tags: Annotated[list[str], Dynamic] = Factory(list)

  def __validate__(self):
    if len(self.values) > DEPTH:
      raise ValueError('too deep')


def grown(n):
  return Tree(np.ones(n), Box(n))
'''
BASE = """
    from dataclasses import dataclass
    from . import tree

    @dataclass(frozen=True)
    class Output:
        found: tree.Tree

    @dataclass(frozen=True)
    class Named(Output):
        name: str = "a"
"""


@pytest.fixture
def package(migration):
    migration.write("from .base import *\nfrom .tree import *", "{old}/__init__.py")
    migration.write(BASE, "{old}/base.py")
    migration.write(TREE, "{old}/tree.py")
    migration.write("def helper(): ...\n", "{old}/plain.py")
    return migration


def contents():
    return {p: p.read_bytes() for p in Path().rglob("*.py")}


def test_a_package(package):
    assert package.in_place()[:2] == [
        "converted {old}/base.py to base_stub.py: Output, Named",
        "converted {old}/tree.py to tree_stub.py: Box, Tree",
    ]
    assert package.read("{old}/tree_stub.py") == TREE_STUB
    assert "    found: tree.Tree\n" in package.read("{old}/base_stub.py")
    assert package.read("{old}/plain.py") == "def helper(): ...\n"
    assert package.run("build", "--check") == (0, "")
    old, new = modules = package.before_and_after()
    assert vars(old.tree).keys() - {"__warningregistry__"} <= vars(new.tree).keys()
    assert issubclass(new.Named, extgen.Record)
    for question in (
        lambda m: repr(m.Named(m.grown(2))),
        lambda m: m.grown(4),
        lambda m: (hash(m.Box("a")), m.Box(1) == m.Box(1), m.Tree.ROOT),
        lambda m: m.dataclasses.replace(m.grown(1), tags=["a"]).tags,
    ):
        before, after = outcomes(question, modules)
        assert after == before
    with pytest.raises(extgen.FieldTypeError, match=r"Output\.found"):
        new.Output(old.grown(1))

    converted = contents()
    assert package.in_place() == ["nothing to convert"]
    assert contents() == converted


def test_one_file_at_a_time_makes_no_second_class(package):
    for name in ("base", "tree"):
        assert (
            package.run("stub", "--in-place", f"{{old}}/{name}.py", "--force")[0] == 0
        )
        _, new = package.before_and_after()
    assert "class Tree" not in package.read("{old}/base.py")
    assert type(new.Output(new.grown(1)).found) is new.tree.Tree
    assert package.run("build", "--check") == (0, "")


def test_diff_writes_nothing(package):
    before = contents()
    lines = package.in_place(None, "--diff")
    assert "+++ {old}/tree_stub.py" in lines and "+class Tree(RecordStub):" in lines
    assert contents() == before and not list(Path().rglob("__pycache__"))


@pytest.mark.parametrize(
    ("encoding", "cookie"), [("utf-8-sig", ""), ("latin-1", "# coding: latin-1\n")]
)
def test_a_stub_is_saved_as_its_module_was(migration, encoding, cookie):
    def saved(text):
        return (cookie + text).rstrip().replace("\n", "\r\n").encode(encoding)

    path = Path(f"{migration.old_name}.py")
    path.write_bytes(saved(TREE))
    path.chmod(0o755)
    migration.in_place()
    stub = Path(f"{migration.old_name}_stub.py")
    assert stub.read_bytes() == saved(TREE_STUB)
    assert os.access(stub, os.X_OK) and os.access(path, os.X_OK)
    assert migration.before_and_after()[1].grown(1).box.item == 1


def test_named_tuples_and_their_pickles(migration):
    migration.in_place("""
        from typing import NamedTuple

        class Span(NamedTuple): start: int; stop: int = 9

        class Sub(Span):
            __slots__ = ()
    """)
    stored = pickle.dumps(sys.modules[migration.old_name].Span(1, 2))
    modules = migration.before_and_after()
    assert issubclass(modules[1].Sub, extgen.Record)
    assert pickle.loads(stored) == modules[1].Span(1, 2)
    assert pickle.loads(pickle.dumps(modules[1].Span(3))) == (3, 9)
    for question in (
        lambda m: (*m.Span(1), m.Span(1)[-1], m.Span(1)[:1], len(m.Span(1))),
        lambda m: (np.add(m.Span(1), 1).tolist(), (np.ones(2) == m.Span(1)).tolist()),
        lambda m: (m.Span._fields, m.Span._make([1, 2])._replace(stop=3)._asdict()),
        lambda m: (
            m.Span(1) == (1, 9),
            {(1, 9): "a"}[m.Span(1)],
            m.Sub(1) == m.Span(1),
        ),
        lambda m: [*map(repr, sorted([m.Span(2), m.Span(1, 3), m.Span(1, 2)]))],
        lambda m: (
            m.Span(1) + m.Span(2),
            tuple("a") + m.Span(1),
            2 * m.Span(1),
        ),
        lambda m: (m.Span(1).index(9), m.Span(9).count(9), m.Span(1) >= (1, 9)),
    ):
        before, after = outcomes(question, modules)
        assert after == before


FIELDS = [
    ("np.ndarray", "{}(np.ones(2) * x)", "np.ndarray"),
    ("np.ndarray", "{}(x)", "np.ndarray"),
    ("np.ndarray", "{}(x.load()).it.shape", "np.ndarray"),
    ("np.ndarray | None", "{}(None)", "np.ndarray | None"),
    ("NDArray[np.int8]", "{}(np.ones(2, np.int8))", "NDArray[np.int8]"),
    ("int", "{}(len(x) + 1)", "int"),
    ("tuple[int, ...]", "{}((1, 2))", "tuple[int, ...]"),
    ("np.ndarray", "{}(None)", "Dynamic"),
    ("np.ndarray", "{}(0)", "Dynamic"),
    ("np.ndarray", "{}([x, x])", "Dynamic"),
    ("np.ndarray", "{}(np.mean(x))", "Dynamic"),
    ("np.ndarray", "{}(np.nanmedian(x))", "Dynamic"),
    ("np.ndarray", "{}(np.ones(2)[0])", "Dynamic"),
    ("np.ndarray", "{}(np.ones(2)[:1])", "np.ndarray"),
    ("np.ndarray", "{}(np.ma.masked_invalid(x))", "Dynamic"),
    ("np.ndarray", "{}(np.array(x, dtype=object))", "Dynamic"),
    ("NDArray[np.float32]", "{}(np.ones(2, np.float32) * x)", "Dynamic"),
    ("np.ndarray", "{}(**x.load())", "Dynamic"),
    ("np.ndarray", "[{}(each) for each in x]", "Dynamic"),
    ("np.ndarray", "dataclasses.replace({}(np.ones(1)), it=None)", "Dynamic"),
    ("np.ndarray", "map({}, x)", "Dynamic"),
    ("np.ndarray = None", "", "Dynamic"),
    ("NDArray[np.int8]", "{}(np.ones(2))", "Dynamic"),
    ("float", "{}(x.loss())", "Dynamic"),
    ("tuple[int, ...]", "{}([1])", "Dynamic"),
    ("tuple[int]", "", "Dynamic"),
    ("tuple[float, float]", "{}((0, 1))", "Dynamic"),
    ("tuple[float, ...] = (0, 1)", "", "Dynamic"),
    ("np.ndarray", "lambda y=None: {}(y)", "Dynamic"),
    ("dict[str, int]", "", "Dynamic"),
    ("float = 1", "", "Static"),
    ("float", "{}(1)", "Static"),
    ("int", "{}(True)", "Static"),
    ("str", "{}(x.get('name'))", "Static"),
    ("Path", "", "Static"),
    (
        "NDArray[np.int8]",
        "{}(said())\ndef said() -> NDArray[np.int8]: return np.ones(2)",
        "Dynamic",
    ),
]


def test_a_star_import_of_typing_is_no_obstacle(migration):
    code = "from typing import *\nclass Box(NamedTuple):\n    x: int\n"
    assert any("converted" in line for line in migration.in_place(code))


def test_a_tuple_is_followed_into_a_module_that_is_imported_late(migration):
    migration.write("", "{old}/__init__.py")
    migration.write("import json\ndef save(x): return json.dumps(x)", "{old}/io.py")
    migration.write(
        "from typing import NamedTuple\nclass Box(NamedTuple):\n    x: int\n"
        "def f():\n    from . import io\n    return io.save({1: Box(1)})\n",
        "{old}/boxes.py",
    )
    assert "may pass it to json.dumps" in migration.in_place()[0]


def test_a_field_is_checked_only_where_no_value_would_change(migration):
    head = "import dataclasses, numpy as np\nfrom pathlib import Path\n"
    migration.write(head + "from numpy.typing import NDArray\n", "{old}/__init__.py")
    for n, (annotation, use, _) in enumerate(FIELDS):
        migration.write(
            f"from . import *\n@dataclasses.dataclass\nclass C{n}:\n    it: {annotation}\n"
            f"def use{n}(x): return {use.format(f'C{n}')}\n",
            f"{{old}}/m{n}.py",
        )
    summary = migration.in_place()
    found = []
    for n in range(len(FIELDS)):
        text = migration.read(f"{{old}}/m{n}_stub.py").partition("it: ")[2]
        text = text.partition("\n")[0].partition(" = ")[0]
        found.append(text.rpartition(", ")[2][:-1] if "Annotated" in text else text)
    assert found == [expected for *_, expected in FIELDS]
    assert (
        "{old}/m7.py:4: C7.it is not checked: {old}/m7.py:5 may give it None" in summary
    )


@pytest.mark.parametrize("made", ["tree.fill(lambda _: 0, p)", "tree.eval_shape(p)"])
def test_replace_on_placeholders_leaves_every_field_unchecked(migration, made):
    summary = migration.in_place(f"""
        import dataclasses, numpy as np

        @dataclasses.dataclass
        class Pair:
            kept: np.ndarray
            new: np.ndarray

        def mask(tree, p): return dataclasses.replace({made}, new=np.ones(1))
    """)
    assert "Pair.kept is not checked" in summary[0]


def test_what_fails_on_trial_is_loosened_or_left(migration):
    summary = migration.in_place("""
        from dataclasses import dataclass
        import numpy as np

        @dataclass
        class Hidden:
            x: np.ndarray

        @dataclass
        class Writes:
            x: int
            if True:
                y: int = 0

        @dataclass
        class Probed:
            x: int

        DEFAULT = globals()["Hidden"](None)
        assert "x" in eval("vars(Probed(1))")
    """)
    assert "Hidden.x is not checked: FieldTypeError" in summary[0]
    assert "Writes stays as it is: " in summary[1]
    assert "Probed stays as it is: {old} would not import" in summary[2]
    assert migration.before_and_after()[1].DEFAULT.x is None


def test_the_users_names_win_over_extgens(migration):
    migration.in_place('''
        """No imports but this one."""
        from dataclasses import dataclass
        class Dynamic: ...
        Annotated = 5
        @dataclass
        class Box:
            größe: list; b: "Box" = None
    ''')
    _, new = migration.before_and_after()
    assert (new.Annotated, new.Dynamic.__module__) == (5, migration.old_name)
    assert new.Box([np.pi]).größe == [np.pi] and isinstance(new.Box([]), extgen.Record)


def test_files_that_cannot_be_looked_at_are_listed(package):
    data = "from dataclasses import dataclass\n@dataclass\nclass A:\n    x: int\n"
    package.write(f"import absent_package\n{data}", "{old}/optional.py")
    package.write("print 'Python 2'", "{old}/old.py")
    package.write(f"{data}open('ran', 'w')", "scripts/train.py")
    status, errors = package.run("stub", "--in-place", "--diff", ".")
    assert status == 0 and not Path("ran").exists()
    for reason in ("No module named 'absent_package'", "not valid", "would run it"):
        assert reason in errors


def test_a_later_run_still_sees_what_a_record_holds(migration):
    migration.write("", "{old}/__init__.py")
    migration.write(
        "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Rule:\n    it: list",
        "{old}/rules.py",
    )
    migration.write(
        """
        from typing import Annotated, Any
        from extgen import RecordStub, Static
        from .rules import Rule

        class State(RecordStub):
            rule: Annotated[Any, Static]

        def made(): return State(Rule(()))
        """,
        "{old}/states_stub.py",
    )
    assert migration.run("build")[0] == 0
    assert migration.in_place()[0].endswith("it is a static value of State")


def test_an_environment_in_the_project_is_no_part_of_it(package):
    package.write("", "env/conda-meta/history")
    package.write(TREE, "env/lib/python3.11/copied.py")
    status, errors = package.run("stub", "--in-place", "--diff", ".")
    assert status == 0 and "tree.py" in errors and "copied.py" not in errors


def test_the_trial_sees_past_a_packages_own_import_hook(migration):
    migration.write(
        """
        import sys
        from importlib.machinery import PathFinder

        sys.meta_path.insert(0, PathFinder)
        from . import box
        del sys.meta_path[0]
        """,
        "{old}/__init__.py",
    )
    migration.write(TREE + 'eval("vars(Box(1))")', "{old}/box.py")
    assert "would not import as it did" in migration.in_place()[0]


OWN_HOOKS = {
    "as jaxtyping's": """
        class Finder:
            def find_spec(self, name, path, target=None):
                if name.startswith("pack."):
                    spec = PathFinder.find_spec(name, path)
                    spec.loader = SourceFileLoader(spec.loader.name, spec.loader.path)
                    return spec

        sys.meta_path.insert(0, Finder())
    """,
    "as beartype's": """
        def hook(path):
            if path not in __path__:
                raise ImportError
            return FileFinder(path, (SourceFileLoader, [".py"]))

        sys.path_hooks.insert(0, hook)
    """,
}


@pytest.mark.parametrize("hook", OWN_HOOKS)
def test_a_package_with_its_own_import_hook_converts(workspace, hook):
    start = "import sys\nfrom importlib.machinery import *\n"
    workspace.write("pack/__init__.py", start + textwrap.dedent(OWN_HOOKS[hook]))
    own_files = (
        "import inspect\nopen(__file__ + '.txt')\neval('inspect.getsource(Box)')\n"
    )
    workspace.write("pack/box.py", TREE + own_files)
    workspace.write("pack/box.py.txt", "")
    result = workspace.run(*EXTGEN, "stub", "--in-place", "--force", "pack")
    assert result.out.startswith("converted pack/box.py to box_stub.py: Box, Tree\n")


def test_a_child_keeps_the_hash_that_its_parent_wrote(migration):
    migration.in_place("""
        from dataclasses import dataclass

        @dataclass
        class Parent:
            items: list
            def __hash__(self): return 7

        class Child(Parent): ...
    """)
    child = migration.before_and_after()[1].Child([])
    assert isinstance(child, extgen.Record) and hash(child) == 7
