"""Whatever a method needs comes along, and nothing else does."""

import pytest


def test_helpers_are_copied_with_their_imports(migration):
    stub = migration.stub(
        '''
        from __future__ import annotations

        import json, os.path, os
        import xml.dom.minidom
        from dataclasses import dataclass
        from math import *
        from typing import TYPE_CHECKING

        try:
            from absent_package import fast
        except ImportError:
            fast = None

        if TYPE_CHECKING:
            from decimal import Decimal
            from _typeshed import StrPath

        # Doubles.
        FACTOR = 1
        FACTOR *= 2
        UNUSED = json.dumps(1)

        def _helper(x, json=None):
            return [floor(x) * FACTOR for _ in range(1)], json, fast

        @dataclass
        class Box:
            x: float

            def run(self, path: StrPath, d: "Decimal | None" = None):
                text = """a
              b"""
                name = xml.dom.minidom.__name__
                return _helper(self.x), os.path.basename(path), text, name
        ''',
        "{old}:Box",
    )
    assert stub.warnings == []
    assert "from __future__ import annotations" in stub.text
    assert "# Doubles.\nFACTOR = 1" in stub.text
    assert "if TYPE_CHECKING:\n    from decimal import Decimal\n" in stub.text
    for unneeded in (
        "UNUSED",
        "import json",
        "dataclass",
        f"from {migration.old_name} ",
    ):
        assert unneeded not in stub.text
    old, new = migration.build()
    assert new.Box(2.5).run("a/b") == old.Box(2.5).run("a/b")


def test_classes_of_other_modules_are_converted_and_names_kept_apart(migration):
    migration.write("from .user import Line", "{old}/__init__.py")
    migration.write(
        """
        import dataclasses, enum
        SCALE = 10

        class Unit(enum.Enum):
            METRE = 1

        @dataclasses.dataclass
        class Point:
            x: int
            unit: Unit = Unit.METRE

            def scaled(self):
                from . import parts
                return self.x * SCALE * parts.SCALE

        def origin():
            return Point(0)
        """,
        "{old}/parts.py",
    )
    migration.write(
        """
        import dataclasses
        from . import parts
        from .parts import origin
        SCALE = 3

        @dataclasses.dataclass
        class Line:
            end: parts.Point = dataclasses.field(default_factory=lambda: parts.Point(1))

            def length(self):
                return self.end.scaled() * SCALE + parts.Point(2).scaled()

            def start(self):
                return origin()
        """,
        "{old}/user.py",
    )
    stub = migration.stub()
    assert stub.warnings == ["origin is imported, and still uses the original Point"]
    old, new = migration.build()
    assert new.Line().length() == old.Line().length() == 500
    assert new.Line().end == new.Point(1, old.parts.Unit.METRE)


def test_a_fields_type_is_imported_even_if_it_was_only_for_checkers(migration):
    migration.stub("""
        import dataclasses, typing

        if typing.TYPE_CHECKING:
            from fractions import Fraction

        @dataclasses.dataclass
        class Box:
            ratio: "Fraction | None" = None
    """)
    _, new = migration.build()
    assert new.Box(new.Fraction(1, 2)).ratio == 0.5


def test_local_names_are_not_taken_for_globals(migration):
    stub = migration.stub("""
        import dataclasses
        from datetime import date

        @dataclasses.dataclass
        class Box:
            x: list[int]
            date: date = None

            def parts(self):
                match self:
                    case Box(x=[first, *rest]):
                        return [first + n for n in late] if (late := rest) else None
    """)
    assert stub.warnings == []
    assert "date: Annotated[date, Static] | None = None" in stub.text
    old, new = migration.build()
    assert new.Box([1, 2], old.date.min).parts() == old.Box([1, 2]).parts() == [3]


def test_the_users_names_win_over_extgens(migration):
    migration.stub("""
        import dataclasses, enum
        import numpy

        class Shape(enum.Enum):
            ROUND = 1

        @dataclasses.dataclass
        class Box:
            size: numpy.float32
            shape: Shape = Shape.ROUND
    """)
    _, new = migration.build()
    assert new.Box(1).shape is new.Shape.ROUND


@pytest.mark.parametrize(
    "filling",
    ["TABLE['a'] = 1", "TABLE.update(a=1)", "def fill(): TABLE['a'] = 1\nfill()"],
)
def test_a_table_that_is_filled_later_is_not_copied_empty(migration, filling):
    text = (
        f"import dataclasses\nTABLE = {{}}\n{filling}\n"
        "@dataclasses.dataclass\nclass Box:\n    def get(self): return TABLE['a']\n"
    )
    stub = migration.stub(text, "{old}:Box")
    assert ["TABLE is set or changed" in each for each in stub.warnings] == [True]
    assert migration.build()[1].Box().get() == 1


def test_a_class_made_in_a_function(migration):
    stub = migration.stub(
        """
        import dataclasses
        step = "the global"

        def make(step, start, lock):
            import math

            @dataclasses.dataclass
            class Box:
                x: int = start

                def next(self):
                    return Box(math.floor(self.x + step))

                def locked(self):
                    return lock

            return Box

        Box = make(2.5, 1, object())
        """,
        "{old}:Box",
    )
    assert stub.warnings == ["lock was a local variable; define it in the stub"]
    old, new = migration.build()
    assert new.Box().next().x == old.Box().next().x == 3


def test_a_module_lists_what_no_class_needs(migration):
    stub = migration.stub('''
        """Shapes."""
        import dataclasses, typing

        class A(typing.NamedTuple):
            x: int

        @dataclasses.dataclass
        class B:
            def f(self): return undefined

        Alias = B

        def main(): ...
    ''')
    assert stub.text.startswith('"""Shapes."""')
    assert stub.warnings == [
        "no class needs these, so they are left behind: main",
        "undefined is not defined in the stub; define it",
    ]
    _, new = migration.build()
    assert (new.A(1).x, new.B()) == (1, new.B())
