"""A class that would behave otherwise as a record stays, or in a draft is marked."""

import pytest

BOX = """
import abc, copy, dataclasses, json
from dataclasses import *
from typing import NamedTuple
import attrs

def register(cls): return cls

class Mixin:
    def __getattr__(self, name): ...

{}
"""
CLASS = "@dataclass\nclass Box:\n    x: int = 0\n"
FROZEN = CLASS.replace("dataclass", "dataclass(frozen=True)")
TUPLE = "class Box(NamedTuple):\n    x: int\n"
BASE = "@dataclass\nclass Base:\n    x: int\n"
TEXT = TUPLE.replace("int", "str")

LOSSES = [
    (CLASS.replace("s\n", "s(order=True)\n", 1), "it is ordered"),
    (CLASS.replace("s\n", "s(eq=False)\n", 1), "eq=False"),
    (f"@register\n{CLASS}", "its decorator @register"),
    (CLASS.replace("Box", "Box(Mixin)"), "its base Mixin has its own __getattr__"),
    (CLASS.replace("Box", "Box(dict)"), "cannot derive from dict"),
    (CLASS + "    y: int = field(default=0, repr=False)", "records lack: repr=False"),
    (
        CLASS + "    y: int = field(default=0, metadata={1: 2})",
        "records lack: metadata",
    ),
    (CLASS + "    def __new__(cls, x): ...", "its own __new__"),
    (CLASS + "    def __post_init__(self): self.x += 1", "more than check"),
    (CLASS + "    __post_init__ = register", "only where it is called"),
    (CLASS + "    def __validate__(self): ...", "its own __validate__"),
    (TUPLE + "    def __iter__(self): yield 2", "its own __iter__"),
    (TUPLE + "    def __lt__(self, other): ...", "its own __lt__"),
    (TUPLE + "    def __eq__(self, other): ...", "its own __eq__"),
    (
        "@attrs.define(unsafe_hash=False, slots=False)\nclass Box: x: int",
        "hashes by identity",
    ),
    (TUPLE + "    def f(self): return tuple.__len__(self)", "to tuple.__len__"),
    (BASE + "class Box(Base):\n    def __post_init__(self): ...", "where it is called"),
    (BASE + "@dataclass(eq=False)\nclass Box(Base): y: int", "the __eq__ of Base"),
    (BASE + "@dataclass(repr=False)\nclass Box(Base): y: int", "the __repr__ of Base"),
    (BASE + "@dataclass(init=False)\nclass Box(Base): y: int", "the __init__ of Base"),
    (CLASS + "    def f(self): self.x, y = 1, 2", "assigns its `x`"),
    (CLASS + "    def f(self): setattr(self, 'x', 1)", "changes it with setattr"),
    (CLASS + "    def f(self): new = replace(self); new.x = 2", "assigns its `x`"),
    (CLASS + "    def f(self): return vars(self)", "reads its `__dict__`"),
    (CLASS + "    def f(self): return self.__dict__", "uses `__dict__`"),
    (CLASS + "    def f(self): return type(self).x", "reads `x` from the class"),
    (CLASS + "    f = classmethod(lambda cls: cls.x)", "reads `x` from the class"),
    (CLASS + "def grow(it): it.x += 1", "assigns its `x`"),
    (CLASS + "def f(): Box().extra = 1", "assigns its `extra`"),
    (CLASS + "def f(): return Box.x", "reads `x` from the class"),
    (CLASS + "def f(): return [each.type for each in fields(Box)]", "reads the `type`"),
    (CLASS + "def f(): json.loads('', object_hook=Box)", "hands it to json.loads"),
    (CLASS + "def f():\n    import tyro", "uses tyro"),
    (CLASS + "def f():\n    class Sub(Box): y: int", "extends it, in Sub"),
    (FROZEN + "    def __eq__(self, other): return True", "would lose its hash"),
    (FROZEN + "def f(b): object.__setattr__(b, 'x', 2)", "with object.__setattr__"),
    (FROZEN + "ERROR = dataclasses.FrozenInstanceError", "expects FrozenInstanceError"),
    (
        TUPLE + "def f(it): return isinstance(it, (list, tuple))",
        "whether it is a tuple",
    ),
    (TUPLE + "def f(it): return hasattr(it, '_fields')", "looks for named tuples"),
    (TUPLE + "def f(): return json.dumps(Box(1))", "to json.dumps as a tuple"),
    (TUPLE + "def f(grid, at: Box): return grid[at]", "indexes with it"),
    (TUPLE + "def f(grid, path): return grid[path[0]]", "may index with it"),
    (TEXT + "def f(a, all: list[Box]): return [a[b] for b in all]", "indexes with it"),
    (TEXT + "def f(grid): at = {1: Box('a')}; grid[at[1]] = 0", "may index with it"),
    (
        "import numpy as np\n"
        + TUPLE.replace("int", "np.int64")
        + "def f(a, b): return a[b]",
        "may index with it",
    ),
    (
        TUPLE
        + "def f(rows):\n    import pandas as pd\n    pd.DataFrame(rows + [Box(1)])",
        "to pandas.DataFrame",
    ),
    (
        TUPLE + "def f(a):\n    import numpy as np\n    np.sum(a, axis=Box(0))",
        "to numpy.sum",
    ),
    (TEXT + "def f(): return ['%s' % b for b in [Box('a')]]", "formats it as a tuple"),
    (TUPLE + "def f(all): return json.dumps({1: all}, default=str)", "to json.dumps"),
    (CLASS + "def f(all: list[Box]):\n    for b in all: b.y = 1", "assigns its `y`"),
    (CLASS + "    def __array__(self): ...", "ufuncs refuse a record"),
    (TUPLE + "    def f(self): return '%d' % self", "formats it as a tuple"),
    (TUPLE + "def f(it):\n    match it:\n        case [_]: ...", "as a sequence"),
    (TUPLE + "Box.__new__.__defaults__ = (1,)", "uses `__new__`"),
    (
        "@attrs.define\nclass Box:\n    x: int\ndef f(): attrs.asdict(Box(1))",
        "attrs.asdict",
    ),
    (
        "class Base:\n    def __eq__(self, other): return True\n"
        + CLASS.replace("Box", "Box(Base)"),
        "would inherit Base.__eq__",
    ),
]
ONLY_IN_PLACE = [
    (
        CLASS + "@dataclass(kw_only=True)\nclass Sub(Box): x: int",
        "its subclass Sub is not",
    ),
    (CLASS + "    y: int = field(default=0, kw_only=True)", "only some of its fields"),
    (f"Y = field(default=1)\n{CLASS}    y: int = Y", "its default from elsewhere"),
    ("@attrs.frozen\nclass Box: x: int = attrs.field(alias='n')", "is passed as `n`"),
    (CLASS + "    y: InitVar[int] = 0", "no parameter or no attribute"),
    (CLASS + "    near: 'list[Box]' = field(default_factory=list)", "in a cycle"),
    (CLASS + "    validate: bool = True", "a member called `validate`"),
    (CLASS + "    def __init__(self): ...", "its own __init__"),
    ("Box = NamedTuple('Box', [('x', int)])", "no class statement"),
    ("def f():\n    class Box(NamedTuple): x: int", "must be at the top level"),
    (CLASS + "@dataclass(order=True)\nclass Sub(Box): ...", "its subclass Sub is not"),
]


@pytest.mark.parametrize(("code", "reason"), LOSSES + ONLY_IN_PLACE)
def test_in_place_it_stays(migration, code, reason):
    *left, last = migration.in_place(BOX.format(code))
    assert reason in next(each for each in left if "Box stays as it is: " in each)
    assert (last, migration.read("{old}.py")) == (
        "nothing to convert",
        BOX.format(code),
    )


@pytest.mark.parametrize(("code", "reason"), LOSSES)
def test_a_draft_is_marked(migration, code, reason):
    warnings = migration.stub(BOX.format(code), "{old}:Box").warnings
    assert any(reason in each for each in warnings)


@pytest.mark.parametrize(
    "code",
    [
        CLASS + "    def f(self, plot): plot.title = self.x",
        CLASS + "class Counter:\n    def __init__(self): self.x = 0",
        CLASS + "def f(): return [each.name for each in fields(Box)], asdict(Box())",
        FROZEN + "def f(other): other.x = 1",
        TUPLE + "def f(all: list[Box], at: int) -> list[str]: return all[at]",
        TEXT + "def f(table, key): return table[key]",
        TUPLE + "def f(a: Box): return a == (0,), a + a, a[0], copy.copy(a), len(a)",
    ],
)
def test_harmless_uses_are_no_obstacle(migration, code):
    assert migration.stub(BOX.format(code), "{old}:Box").warnings == []


@pytest.mark.parametrize(
    ("name", "code", "reason"),
    [
        (
            "tests/test_it.py",
            "from {old}.box import Box\nBox(1).x = 2",
            "assigns its `x`",
        ),
        (
            "{old}/__init__.py",
            "from pkgutil import *\niter_modules([])",
            "run the stub",
        ),
        (
            "{old}/io.py",
            "def walk(it): return [*map(walk, vars(it))], walk(0)",
            "__dict__",
        ),
    ],
)
def test_a_use_anywhere_in_the_project_counts(migration, name, code, reason):
    migration.write("", "pyproject.toml")
    migration.write("", "{old}/__init__.py")
    migration.write(BOX.format(CLASS), "{old}/box.py")
    migration.write(code, name)
    assert reason in migration.in_place()[0]
