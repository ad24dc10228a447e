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
    Number = t.TypeVar("Number", bound=float)

    @dataclasses.dataclass
    class Box:
        it: %s
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("list[int]", "tuple[int, ...]"),
        ("t.List[t.Dict[str, Rows]]", "tuple[Mapping[str, tuple[int, ...]], ...]"),
        ("abc.Sequence[bytes]", "tuple[bytes, ...]"),
        ("collections.OrderedDict[str, bool]", "Mapping[str, bool]"),
        ("tuple[int, list[str]]", "tuple[int, tuple[str, ...]]"),
        ("tuple[()]", "tuple[()]"),
        ("t.Optional[t.Union[str, Id]]", "str | int | None"),
        ("'list[int] | tuple[int, ...]'", "tuple[int, ...]"),
        ("t.Final[Number]", "float"),
        ("t.Literal['a', 1, Color.RED]", 'Literal["a", 1, Color.RED]'),
        ("Color", "Color"),
        ("list['Box']", '"tuple[Box, ...]"'),
        ("t.Self | None", '"Box | None"'),
        ("int = None", "int | None = None"),
        ("np.ndarray", "NDArray[Any]"),
        ("npt.ArrayLike", "NDArray[Any]"),
        ("npt.NDArray[np.floating[t.Any]]", "NDArray[np.floating]"),
        ("npt.NDArray[np.bool_]", "NDArray[np.bool_]"),
        ("np.float32", "Annotated[NDArray[np.float32], Shape()]"),
        (
            "np.ndarray[tuple[int, t.Literal[3]], np.dtype[np.uint8]]",
            "Annotated[NDArray[np.uint8], Shape(None, 3)]",
        ),
        (
            "t.Annotated[np.ndarray, extgen.Shape('n')]",
            'Annotated[NDArray[Any], Shape("n")]',
        ),
        ("np.dtype", "np.dtype"),
        ("tuple[np.ndarray, np.dtype] | None", "tuple[NDArray[Any], np.dtype] | None"),
        ("Tree", "Annotated[Tree, Dynamic]"),
        ("np.ndarray | list[int]", "Annotated[np.ndarray | list[int], Dynamic]"),
        ("tuple[np.ndarray, t.Any]", "Annotated[tuple[np.ndarray, t.Any], Dynamic]"),
        ("datetime.date", "Annotated[datetime.date, Static]"),
        ("frozenset[str]", "Annotated[frozenset[str], Static]"),
        ("t.Callable[[int], int]", "Annotated[Callable[..., Any], Static]"),
    ],
)
def test_what_maps_exactly(migration, old, new):
    stub = migration.stub(MODULE % old, "{old}:Box")
    assert f"    it: {new}\n" in stub.text
    assert stub.warnings == []
    migration.build()


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("t.Any", "Annotated[Any, Static]", "the open type Any"),
        ("list", "tuple[Annotated[Any, Static], ...]", "the open type Any"),
        ("'Missing'", "Annotated[Any, Static]", "name 'Missing' is not defined"),
        ("set[int]", "Annotated[frozenset[int], Static]", "was a set"),
        ("bytearray", "Annotated[bytearray, Static]", "must be hashable"),
        ("collections.Counter[str]", "Mapping[str, int]", "without what Counter adds"),
        ("t.Annotated[int, 'cm']", "int", "metadata 'cm'"),
    ],
)
def test_what_loses_something(migration, old, new, warning):
    stub = migration.stub(MODULE % old, "{old}:Box")
    assert f"    it: {new}\n" in stub.text
    assert [warning in each for each in stub.warnings] == [True]
    migration.build()


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the type statement")
def test_type_statements(migration):
    stub = migration.stub("""
        import dataclasses

        type _Rows[T] = list[T]
        type _Tree = int | list[_Tree]

        @dataclasses.dataclass
        class Box:
            rows: _Rows[int]
            tree: _Tree
    """)
    assert "rows: tuple[int, ...]" in stub.text
    assert ["recursive type" in each for each in stub.warnings] == [True]
