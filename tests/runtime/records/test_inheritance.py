"""Children, mixins, custom constructors and hand-written subclasses."""

import importlib
import inspect
import pickle
import sys

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError


@pytest.fixture(scope="module")
def m(build_once):
    return build_once('''
        import abc

        seen = []

        class Base(RecordStub):
            data: NDArray[np.floating]
            owner: Record | None = None
            scale: float = 1.0

            def __validate__(self):
                seen.append(extgen.as_dict(self))

        class Child(Base):
            extra: int = 0
            data: Annotated[NDArray[np.float32], Shape(2)]
            owner: Base | None
            scale: float = 2.0

        class Custom(Base):
            count: int = -1

            def __init__(this, count, *, stop_early=False):
                """Ones."""
                super().__init__([1] * count, scale=3)
                assert this.data == [1] * count
                if stop_early:
                    return
                this.count = 0
                this.count += count
                del this.scale

        class Deeper(Custom):
            def __init__(self):
                super().__init__(2)
                self.scale = 5

        class ByName(Base):
            def __init__(self, **values):
                Base.__init__(self, **values)

        class Regenerated(Custom): ...

        class Loud:
            def __repr__(self):
                return "LOUD"
            def __validate__(self):
                seen.append("mixin")

        class Helpers(RecordStub):
            def twice(self):
                return 2 * self.n

        class Counter(RecordStub):
            n: int

        class Mixed(Helpers, Counter, Loud):
            def __eq__(self, other):
                return True
            def __hash__(self):
                return 7

        class Solid(Base, deep_freeze=True): ...

        class Abstract(RecordStub):
            @abc.abstractmethod
            def area(self): ...

        class Square(Abstract):
            side: int
            def area(self):
                return self.side**2
    ''')


def test_a_child_keeps_its_parents_fields_first(m):
    child = m.Child([1, 2])
    assert list(extgen.as_dict(child)) == ["data", "owner", "scale", "extra"]
    assert (child.data.dtype, child.owner, child.scale) == ("float32", None, 2.0)
    assert child != m.Base(child.data, scale=2)
    assert child.replace(extra=1).extra == 1
    with pytest.raises(ShapeError):
        child.replace(data=[1])
    with pytest.raises(FieldTypeError, match=r"Child\.owner: expected Base \| None"):
        child.replace(owner=m.Counter(1))


def test_a_custom_constructor_validates_once_when_all_is_set(m):
    m.seen.clear()
    custom = m.Custom(3)
    assert (custom.data.tolist(), custom.count, custom.scale) == ([1, 1, 1], 3, 1.0)
    assert [list(each) for each in m.seen] == [["data", "owner", "scale", "count"]]
    early = m.Custom(1, stop_early=True)
    assert (early.count, repr(early.scale)) == (-1, "3.0")
    m.seen.clear()
    assert (m.Deeper().scale, len(m.seen)) == (5.0, 1)


def test_a_custom_constructor_keeps_its_face_and_replace_skips_it(m):
    assert str(inspect.signature(m.Custom)) == "(count, *, stop_early=False)"
    assert m.Custom.__init__.__doc__ == "Ones."
    custom = m.Custom(1).replace(count=9)
    assert (custom.count, len(custom.data)) == (9, 1)
    assert pickle.loads(pickle.dumps(custom)) == custom
    assert next(iter(inspect.signature(m.Regenerated).parameters)) == "data"


def test_mistakes_in_a_custom_constructor(m):
    assert m.ByName(data=[1]).data.tolist() == [1.0]
    with pytest.raises(ValueError, match=r"ByName\.__init__ did not set 'data'"):
        m.ByName()
    with pytest.raises(TypeError, match="unexpected argument 'dat'"):
        m.ByName(dat=1)
    with pytest.raises(FieldTypeError, match=r"ByName\.data"):
        m.ByName(data="x")


def test_the_users_dunders_win(m):
    m.seen.clear()
    mixed = m.Mixed(2)
    assert (repr(mixed), mixed.twice(), hash(mixed), m.seen) == (
        "LOUD",
        4,
        7,
        ["mixin"],
    )
    assert (mixed != 3) is False
    with pytest.raises(AttributeError, match="immutable"):
        mixed.other = 1


def test_a_frozen_child_of_an_unhashable_parent_hashes(m):
    assert hash(m.Solid([1.0])) == hash(m.Solid([1.0]))


def test_abstract_methods(m):
    assert m.Square(3).area() == 9
    with pytest.raises(TypeError, match="abstract"):
        m.Abstract()


def test_a_hand_written_subclass(m):
    class Positive(m.Counter):
        def __validate__(self):
            if self.n <= 0:
                raise ValueError("not positive")

    one = Positive(np.int8(1))
    assert type(one.replace(n=2)) is Positive
    assert extgen.spec_of(one).value_type is Positive
    assert extgen.registry.name_of(Positive) == extgen.registry.name_of(m.Counter)
    for make in (lambda: Positive(0), lambda: one.replace(n=0)):
        with pytest.raises(ValueError, match="not positive"):
            make()
    assert m.Counter(0).n == 0
    with pytest.raises(AttributeError):
        one.other = 1
    with pytest.raises(TypeError, match="can add methods but not fields"):

        class Wider(m.Counter):
            more: int = 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_hand_written_subclass_joins_a_generated_child(build, order):
    m = build("""
        class Parent(RecordStub):
            x: int
        class Child(Parent):
            y: int
            def __init__(self, x):
                self.x, self.y = x, 2 * x
    """)
    seen = []

    class Checked(m.Parent):
        def __validate__(self):
            seen.append(extgen.as_dict(self))

    both = type("Both", (Checked, m.Child)[::order], {})
    record = both(1).replace(x=3)
    assert seen == [{"x": 1, "y": 2}, {"x": 3, "y": 2}]
    assert extgen.spec_of(record).y == 2


def test_a_stale_child_is_refused_on_import(build):
    build("class Parent(RecordStub):\n  a: int", "parent")
    build("from parent import Parent\nclass Child(Parent): ...", "child")
    build("class Parent(RecordStub):\n  a: int\n  b: int", "parent")
    (build.folder / "parent_stub.py").unlink()  # as in an installed package
    with pytest.raises(TypeError, match=r"Child lacks the field 'b'.*extgen build"):
        importlib.reload(sys.modules["child"])


def test_kw_only_covers_the_fields_that_a_class_declares(build):
    m = build("""
        class A(RecordStub):
            a: int
        class B(A, kw_only=True):
            b: int
        class C(B):
            c: int
        class D(C, kw_only=False):
            d: int
    """)
    record = m.D(1, 4, b=2, c=3).replace(c=np.int8(0))
    assert extgen.as_dict(record) == {"a": 1, "b": 2, "c": 0, "d": 4}
    assert m.D.__match_args__ == ("a", "d")


def test_a_wrapped_constructor_still_checks_and_sees_its_parents_defaults(build):
    m = build("""
        def wrapped(cls):
            inner = cls.__init__
            cls.__init__ = lambda self, *args: inner(self, *args)
            return cls
        class Parent(RecordStub):
            a: int
            b: int = 2
        @wrapped
        class Child(Parent):
            c: int = 0
            def __init__(self, a):
                super().__init__(a)
                self.c = self.b + 1
    """)
    assert extgen.as_dict(m.Child(1)) == {"a": 1, "b": 2, "c": 3}
    with pytest.raises(FieldTypeError, match=r"Child\.a"):
        m.Child("bad")


def test_only_a_class_variable_is_no_field_of_a_hand_written_subclass(build):
    base = build("class A(RecordStub):\n    x: int").A
    for annotation in ("ClassVar[int]", "typing.ClassVar"):
        assert type("B", (base,), {"__annotations__": {"y": annotation}})(1).x == 1
    with pytest.raises(TypeError, match="can add methods but not fields"):
        type("B", (base,), {"__annotations__": {"y": "ClassVariant"}})


@pytest.mark.parametrize("bases", ["RecordStub", "Mixin, RecordStub"])
def test_a_hand_written_validation_runs_once(build, bases):
    stub = f"class Mixin:\n    __slots__ = ()\nclass A({bases}):\n    x: int"
    seen = []

    class Checked(build(stub).A):
        def __validate__(self):
            seen.append(self.x)

    Checked(1).replace(x=2)
    assert seen == [1, 2]
