"""`extgen stub`, then `extgen build`, gives a class that answers as the original did."""

import inspect
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import extgen
from tests.migrating import Migration

DATACLASSES = '''
    import abc
    import dataclasses
    import enum
    import functools
    from collections.abc import Callable
    from dataclasses import dataclass, field
    from typing import Any, ClassVar, TypeVar

    import numpy as np
    from numpy.typing import NDArray

    from extgen.decorators import make_decorator

    F = TypeVar("F", bound=Callable[..., Any])

    def rounded(function: F) -> Any:
        def wrapper(*args: Any) -> Any:
            return round(function(*args), 1)
        return make_decorator(function, wrapper)

    class Named(abc.ABC):
        @abc.abstractmethod
        def label(self) -> str: ...

        def shout(self) -> str:
            return self.label().upper()

    @dataclass(frozen=True)
    class Series(Named):
        """Some values."""

        class Kind(enum.Enum):
            RAW = "raw"

        START: ClassVar[float] = 1.0
        """Where scaling starts."""
        # The data.
        values: NDArray[np.float64]  # any length
        """One a day."""
        scale: float = START
        kind: Kind = Kind.RAW
        tags: list[str] = field(default_factory=list)
        limits: dict[str, float] = field(default_factory=lambda: {"top": 9.0})

        def __post_init__(self) -> None:
            if self.scale <= 0:
                raise ValueError("scale must be positive")

        def label(self) -> str:
            return "-".join([self.kind.value, *self.tags])

        @rounded
        def mean(self) -> float:
            return float(self.values.mean()) * self.scale

        @functools.cached_property
        def top(self) -> float:
            return min(float(self.values.max()), self.limits["top"])

        def rescaled(self, scale: float) -> "Series":
            return dataclasses.replace(self, scale=scale)

        @classmethod
        def ones(cls, n: int) -> "Series":
            return cls(np.ones(n))

    @dataclass(frozen=True)
    class Weekly(Series):
        week: int = 1

        def __post_init__(self) -> None:
            super().__post_init__()
            if self.week > 53:
                raise ValueError("no such week")

        def label(self) -> str:
            return f"{super().label()} {self.week}"
'''


def outcome(function, module):
    try:
        return function(module)
    except ValueError as error:
        return f"ValueError: {error}"


def assert_same_answers(migration, *questions):
    old, new = migration.build()
    for question in questions:
        assert outcome(question, new) == outcome(question, old)
    return new


def test_dataclasses(migration):
    stub = migration.stub(DATACLASSES, "{old}:Weekly")
    assert stub.warnings == []
    assert stub.text.count("def mean") == 1
    assert "class Weekly(Series):\n    week: int = 1\n" in stub.text
    assert (
        "    # The data.\n    values: NDArray[np.float64]  # any length\n" in stub.text
    )
    values = np.array([1.0, 2.0, 10.1])
    new = assert_same_answers(
        migration,
        lambda m: m.Weekly(values, tags=["a"], week=3).shout(),
        lambda m: m.Weekly(values).rescaled(2.0).mean(),
        lambda m: m.Weekly(values).top,
        lambda m: m.Weekly.ones(2).label(),
        lambda m: m.Weekly(values, week=54),
        lambda m: m.Weekly(values).rescaled(0.0),
        lambda m: (m.Series.__doc__, m.Series.START),
    )
    assert issubclass(new.Weekly, extgen.Record)
    assert new.Series.values.__doc__ == "One a day."


def type_checked():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        stub = Migration(Path(folder), patch).stub(DATACLASSES)
    return {"converted_series_stub.py": stub.text}


def test_the_stub_passes_ruff(migration):
    migration.stub(DATACLASSES)
    rules = ["--isolated", "--select=E,F,I,B,RUF", "--ignore=F401,I001,E302,E305"]
    command = [sys.executable, "-m", "ruff", "check", *rules, migration.path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_named_tuples(migration):
    stub = migration.stub("""
        import collections
        from typing import NamedTuple

        class Span(NamedTuple):
            "From one to another."
            start: int
            stop: int = 10

            def size(self):
                start, stop = self
                return stop - start, self[-1], len(self), sum(self)

            def shifted(self):
                return self._replace(start=self.start + 1)._asdict()

        class Pair(collections.namedtuple("Pair", "a b", defaults=[(1, "x")])):
            __slots__ = ()

            def swapped(self):
                return tuple(Pair(self.b, self.a))

        One = NamedTuple("One", [("only", int)])
    """)
    assert stub.warnings == []
    assert_same_answers(
        migration,
        lambda m: m.Span(3).size(),
        lambda m: m.Span(3, 4).shifted(),
        lambda m: m.Pair(0).swapped(),
        lambda m: (m.Span.__doc__, [*m.One(1)]),
    )


def test_attrs(migration):
    stub = migration.stub("""
        import attr, attrs
        from attrs import validators as v

        def even(instance, attribute, value):
            if value % 2:
                raise ValueError(f"{attribute.name} is odd")

        @attrs.frozen
        class Grid:
            _size: int = attrs.field(validator=[v.instance_of(int), v.gt(0), even])
            mode: str = attrs.field(default="a", validator=v.in_(("a", "b")))
            step: float = attrs.field(default="0.5", converter=float)
            cells: int = attrs.field()
            names: list[str] = attrs.field(factory=list, validator=v.instance_of(list))

            @cells.default
            def _square(self):
                return self._size**2

            @step.validator
            def _small(self, attribute, value):
                if value > 1:
                    raise ValueError(f"{attribute.name} is large")

            def __attrs_post_init__(self):
                if self.cells == 13:
                    raise ValueError("unlucky")

            def summary(self):
                return self._size, self.mode, self.step, self.cells, len(self.names)

            def other(self):
                return attrs.evolve(self, mode="b")

        @attr.s(frozen=True, order=False)
        class Tall(Grid):
            height = attr.ib(2, type=int, validator=even)
    """)
    assert stub.warnings == [
        "Grid: `_size` is now `size`, since its name is reserved",
        "Grid: `step` has a converter, which `replace` does not run",
    ]
    new = assert_same_answers(
        migration,
        lambda m: m.Grid(4).other().summary(),
        lambda m: m.Tall(size=2, step="1", cells=1, names=["n"]).summary(),
        lambda m: m.Grid(2, step=2),
        lambda m: m.Tall(2, cells=13),
        lambda m: m.Tall(2, height=3),
    )
    for arguments, message in [
        ((0,), "'size' must be > 0: 0"),
        ((3,), "size is odd"),
        ((2, "c"), r"'mode' must be in \('a', 'b'\) \(got 'c'\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            new.Tall(*arguments)


def test_a_post_init_that_computes_becomes_the_constructor(migration):
    stub = migration.stub("""
        from dataclasses import InitVar, dataclass, field

        @dataclass(frozen=True)
        class Sum:
            parts: list[int]
            bonus: InitVar[int] = 0
            total: int = field(init=False)

            def __post_init__(self, extra):
                object.__setattr__(self, "total", sum(self.parts) + extra)

        @dataclass(frozen=True)
        class Mean(Sum):
            mean: float = field(init=False, default=0.0)

            def __post_init__(self, bonus):
                super().__post_init__(bonus * 2)
                if self.parts:
                    object.__setattr__(self, "mean", self.total / len(self.parts))

        class Plain(Mean):
            unit: str = "m"
    """)
    assert all("does more than check" in each for each in stub.warnings)
    assert "__validate__" not in stub.text
    new = assert_same_answers(
        migration,
        lambda m: m.Sum([1, 2], 4).total,
        lambda m: (m.Plain([1, 2], bonus=1).mean, m.Mean([]).mean, m.Plain.unit),
    )
    assert list(extgen.as_dict(new.Plain([1]))) == ["parts", "total", "mean"]


def test_factories_run_as_often_as_they_did(migration):
    stub = migration.stub("""
        import itertools
        from dataclasses import dataclass, field
        import numpy as np

        _ids = itertools.count()

        def _documented(default):
            return field(default=default)

        @dataclass
        class Ticket:
            id: int = field(default_factory=lambda: next(_ids))

        @dataclass
        class Desk:
            ticket: Ticket = field(default_factory=Ticket)
            size: int = _documented(7)
            grid: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """)
    assert stub.warnings == []
    assert "grid: np.ndarray = Factory(lambda: np.zeros(2))" in stub.text
    assert "ticket: Ticket = Factory(Ticket)" in stub.text
    assert "__init__" not in stub.text
    assert_same_answers(
        migration,
        lambda m: [m.Desk().ticket.id, m.Ticket().id, m.Ticket(9).id, m.Desk().size],
    )


def test_a_factory_runs_in_a_custom_constructor_unless_none_is_given(migration):
    migration.stub("""
        from dataclasses import dataclass, field

        @dataclass
        class Box:
            rows: set[int] = field(default_factory=lambda: {1})
            size: int | None = field(default_factory=int, kw_only=True)
    """)
    assert_same_answers(
        migration, lambda m: (m.Box().rows, m.Box().size, m.Box(size=None).size)
    )


def test_type_parameters_carry_over(migration):
    stub = migration.stub("""
        from dataclasses import dataclass
        from typing import Generic, TypeVar

        T = TypeVar("T")

        @dataclass
        class Box(Generic[T]):
            item: T

        @dataclass
        class Labels(Box[str]):
            count: Box[int]
    """)
    assert stub.warnings == []
    assert (
        "class Box(RecordStub, Generic[T]):\n    item: Annotated[T, Dynamic]\n"
        in stub.text
    )
    assert "class Labels(Box[str]):\n    count: Box[int]\n" in stub.text
    assert_same_answers(migration, lambda m: m.Labels("a", m.Box[int](2)).count.item)


def test_a_base_that_is_a_dict_is_dropped_and_marked(migration):
    stub = migration.stub("""
        import collections, dataclasses

        @dataclasses.dataclass
        class Box(collections.OrderedDict):
            size: int
    """)
    assert ["cannot derive from OrderedDict" in w for w in stub.warnings] == [True]
    assert "class Box(RecordStub):" in stub.text
    assert_same_answers(migration, lambda m: m.Box(1).size)


def test_a_mixin_that_annotates_a_field_is_merged_in(migration):
    stub = migration.stub(
        """
        import dataclasses

        class Sized:
            size: int
            def double(self): return 2 * self.size

        @dataclasses.dataclass
        class Box(Sized):
            size: int
    """,
        "{old}:Box",
    )
    assert ["no longer derives from Sized" in each for each in stub.warnings] == [True]
    assert_same_answers(migration, lambda m: m.Box(2).double())


def test_a_renamed_field_is_passed_by_its_new_name(migration):
    migration.stub("""
        import dataclasses

        @dataclasses.dataclass
        class Box:
            flatten: int
            def next(self): return Box(flatten=self.flatten + 1) == Box(2)
    """)
    assert_same_answers(migration, lambda m: m.Box(1).next())


def test_parameters_keep_their_order_and_kind(migration):
    migration.stub("""
        from dataclasses import KW_ONLY, dataclass, field

        @dataclass
        class Mixed:
            a: int
            b: int = field(default=0, kw_only=True)
            c: int = 1
            _: KW_ONLY
            d: int

        @dataclass(kw_only=True)
        class Keywords:
            a: int = 0
            b: int

        @dataclass(init=False, frozen=True)
        class Written:
            a: int

            def __init__(self, half):
                object.__setattr__(self, "a", 2 * half)

        class Child(Written): ...
    """)

    def parameters(cls):
        found = inspect.signature(cls).parameters.values()
        return [(each.name, each.kind) for each in found]

    assert_same_answers(
        migration,
        lambda m: (parameters(m.Mixed), parameters(m.Keywords), parameters(m.Written)),
        lambda m: (m.Mixed(1, 2, d=3).c, m.Written(2).a, m.Child(half=3).a),
    )


def test_a_second_record_base_is_merged_in(migration):
    stub = migration.stub(
        """
        from dataclasses import dataclass

        @dataclass
        class A:
            a: int = 1
            def who(self): return "a"

        @dataclass
        class B:
            b: int = 2
            def who(self): return "b"

        @dataclass
        class Both(A, B):
            @dataclass
            class Inner:
                i: int = 3

            inner: Inner | None = None
            def make(self): return Both.Inner().i

        def late(self): return self.a
        Both.attached = late
    """,
        "{old}:Both",
    )
    assert [each.split(";")[0] for each in stub.warnings] == [
        "Both: it no longer derives from A"
    ]
    assert_same_answers(
        migration,
        lambda m: (m.Both(5).b, m.Both().who(), m.Both().make(), m.Both().attached()),
    )


def test_constants_and_aliases_stay_what_they_were(migration):
    stub = migration.stub("""
        from dataclasses import dataclass

        @dataclass
        class Box:
            LIMIT = 3
            NAMES = ("a", "b")
            x: int = LIMIT

            def get(self): return self.x
            __call__ = fetch = get
            again = get
            size = property(get)
    """)
    assert stub.warnings == []
    assert "LIMIT: ClassVar = 3" in stub.text
    assert_same_answers(
        migration, lambda m: (m.Box.NAMES, m.Box()(), m.Box(1).again(), m.Box(2).size)
    )


def test_what_the_build_would_refuse_is_marked(migration):
    text = """
        from dataclasses import dataclass

        @dataclass
        class Parent:
            x: int

        @dataclass
        class Child(Parent):
            x: str

            def change(self): self.x = ""
    """
    stub = migration.stub(text)
    assert stub.warnings[-1].startswith("the build will refuse this: `change`")
    assert "\n\n    # TODO(extgen): the build will" in stub.text


def test_a_default_that_cannot_be_written_makes_a_required_keyword(migration):
    stub = migration.stub("""
        from dataclasses import dataclass, field

        def _made(): return field(default_factory=lambda: 5)

        @dataclass
        class Box:
            a: int = field(default_factory=lambda: abs(-1))
            b: int = _made()
            c: int = 3
    """)
    assert ["`b` loses its default" in each for each in stub.warnings] == [True]
    assert extgen.as_dict(migration.build()[1].Box(b=2)) == {"a": 1, "b": 2, "c": 3}


def test_a_class_that_a_call_made(migration):
    migration.stub("""
        import dataclasses, numpy as np

        Made = dataclasses.make_dataclass("Made", [("a", int), ("b", np.ndarray, None)])
        Made.__module__ = __name__
    """)
    assert extgen.as_dict(migration.build()[1].Made(1)) == {"a": 1, "b": None}


def test_a_method_with_a_reserved_name(migration):
    stub = migration.stub("""
        import dataclasses

        @dataclasses.dataclass
        class Box:
            def flatten(self): return 1
            def twice(self): return 2 * self.flatten()
    """)
    assert stub.warnings == [
        "Box: `flatten` is now `flatten_`, since its name is reserved"
    ]
    assert_same_answers(migration, lambda m: m.Box().twice())


def test_attributes_that_only_checkers_are_told_of_are_left_out(migration):
    stub = migration.stub(
        """
        import dataclasses
        from typing import TYPE_CHECKING

        @dataclasses.dataclass
        class Box:
            size: int
            if TYPE_CHECKING:
                size: int
                later: str
    """,
        "{old}:Box",
    )
    assert not stub.warnings and migration.build()[1].Box(2).size == 2
