"""The annotation that a draft gives to a field."""

import sys

import pytest

MODULE = """
    import collections, collections.abc as abc, dataclasses, datetime, enum, typing as t
    import numpy as np
    import numpy.typing as npt
    import extgen

    class Color(enum.Enum):
        RED = 1

    Rows = list[int]
    Tree = t.Union[np.ndarray, t.Iterable["TreeOfAnotherModule"]]
    Id = t.NewType("Id", int)

    @dataclasses.dataclass
    class Box:
        it: %s
"""


def annotation_for(migration, old, use=""):
    stub = migration.stub(
        MODULE % old + f"        def f(self): {use or '...'}", "{old}:Box"
    )
    assert stub.warnings == []
    migration.build()
    return stub.text.partition("    it: ")[2].partition("\n")[0]


@pytest.mark.parametrize(
    "old",
    [
        "tuple[int, str]",
        "t.Optional[str]",
        "t.Literal['a', 1, Color.RED]",
        "Color",
        "'Box | None'",
        "np.ndarray",
        "npt.NDArray[np.bool_]",
        "t.Annotated[np.ndarray, extgen.Shape('n')]",
        "t.Annotated[int, 'cm']",
    ],
)
def test_what_a_stub_checks_stays_as_written(migration, old):
    assert annotation_for(migration, old) == old


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("list[int]", "tuple[int, ...]"),
        ("t.List[t.Dict[str, np.ndarray]]", "tuple[Mapping[str, np.ndarray], ...]"),
        ("abc.Sequence[bytes] | None", "tuple[bytes, ...] | None"),
        ("collections.OrderedDict[str, bool]", "Mapping[str, bool]"),
        ("tuple[int, list[str]]", "tuple[int, tuple[str, ...]]"),
        ("list['Box']", "tuple['Box', ...]"),
        ("datetime.date", "Annotated[datetime.date, Static]"),
        ("frozenset[str]", "Annotated[frozenset[str], Static]"),
    ],
)
def test_what_is_translated(migration, old, new):
    assert annotation_for(migration, old) == new


@pytest.mark.parametrize(
    "old",
    [
        *("Rows", "Tree", "list", "t.Any", "set[int]", "bytearray"),
        *("npt.ArrayLike", "np.ndarray | list[int]", "tuple[np.ndarray, t.Any]"),
        *("collections.Counter[str]", "t.Callable[[int], int]"),
    ],
)
def test_all_else_is_held_as_it_is_given(migration, old):
    assert annotation_for(migration, old) == f"Annotated[{old}, Dynamic]"


@pytest.mark.parametrize(
    "use",
    [
        *("self.it.append(1)", "del self.it[0]", "[] == self.it", "self.it + [1]"),
        *("self.it.copy()", "isinstance(self.it, list)"),
    ],
)
def test_a_list_that_is_used_as_one_stays_one(migration, use):
    assert (
        annotation_for(migration, "list[int]", use) == "Annotated[list[int], Dynamic]"
    )


def test_a_field_that_is_named_like_its_type(migration):
    stub = migration.stub("""
        import dataclasses
        from datetime import date

        @dataclasses.dataclass
        class Box:
            date: date = None
    """)
    assert "date: Annotated[date, Dynamic] = None" in stub.text
    old, new = migration.build()
    assert new.Box(old.date.min).date == old.date.min


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the type statement")
def test_type_statements(migration):
    stub = migration.stub("""
        import dataclasses

        type _Tree = int | list[_Tree]

        @dataclasses.dataclass
        class Box[T]:
            tree: _Tree
    """)
    assert "class Box[T](RecordStub):\n    tree: Annotated[_Tree, Dynamic]" in stub.text
    migration.build()
