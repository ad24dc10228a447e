"""Code that would carry over as it is, and then fail or give another answer."""

import pytest

BOX = """
import copy
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

SETTINGS = SimpleNamespace()

def grow(box):
    box.size += 1

class Counter:
    def __init__(self):
        self.size = 0

@dataclass
class Base:
    size: int = 1
    tags: list[str] = field(default_factory=list)
    LIMIT = 3

@dataclass
class Box(Base):
    {}
"""
POINT = """
from typing import NamedTuple

class Point(NamedTuple):
    x: int
    def __mul__(self, other): return self.x * other
    def f(self, other): return {}
"""


@pytest.mark.parametrize(
    ("member", "warning"),
    [
        ("def f(self): new = replace(self); new.size = 2", "new.size is assigned"),
        ("def f(self, b): object.__setattr__(b, 'size', 2)", "b.size is assigned"),
        ("def __post_init__(self): grow(self)", "box.size is assigned"),
        ("def f(self): copy.copy(self).tags.append('a')", "tags is changed in place"),
        ("def f(self): return self.size == Box.size", "Box.size is now a property"),
        ("def f(self): return type(self).size", "type(self).size is now a property"),
        ("f = classmethod(lambda cls: cls.size)", "cls.size is now a property"),
        ("other: int = Base.size", "Base.size is now a property"),
        ("def f(self, plot): plot.title = Box.LIMIT", None),
        ("def f(self): SETTINGS.size = Counter().size", None),
        ("def f(self, other): other.size.update()", None),
    ],
)
def test_uses_of_a_field_through_another_name(migration, member, warning):
    found = migration.stub(BOX.format(member), "{old}:Box").warnings
    assert [warning in each for each in found] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("expression", "is_marked"),
    [
        ("self == (0,)", True),
        ("self + other", True),
        ("'%d' % self", True),
        ("other < self", True),
        ("self.index(1)", True),
        ("self * 2", False),
        ("self == other, other in self, self[0] + len(self)", False),
    ],
)
def test_a_named_tuple_used_as_a_tuple(migration, expression, is_marked):
    warning = "Point.f uses self as a tuple, which it is not; write tuple(self)"
    assert migration.stub(POINT.format(expression)).warnings == [warning] * is_marked


def test_a_method_that_a_childs_decorator_hid(migration):
    stub = migration.stub("""
        from dataclasses import dataclass

        @dataclass
        class Base:
            def __eq__(self, other): return True

        @dataclass
        class Strict(Base):
            x: int

        @dataclass(eq=False)
        class Loose(Base):
            x: int
    """)
    assert stub.warnings == [
        "Strict now inherits Base.__eq__, which its decorator replaced"
    ]
