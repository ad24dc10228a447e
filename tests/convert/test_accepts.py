import asyncio
import inspect
import re

import numpy as np
import pytest

import extgen
from extgen import ArraySpec, FieldTypeError, ShapeError, accepts, introspect
from extgen.decorators import rewrap, unwrap

ROWS = ArraySpec([None, 3], np.float32)
INDEX = ArraySpec([], np.int64)
GOOD = np.zeros((2, 3), np.float32)
BAD = np.zeros((2, 4), np.float32)


@accepts(ROWS, index=INDEX)
def pick(rows, scale=1.0, *, index=None):
    """Pick."""
    return rows, index


def refused(error, message):
    return pytest.raises(error, match=f"{re.escape(message)}$")


def test_arguments_pass_through_unconverted():
    index = np.int64(1)
    for result in (pick(GOOD, index=index), pick(index=index, rows=GOOD)):
        assert result[0] is GOOD
        assert result[1] is index


@pytest.mark.parametrize(
    ("value", "error", "got"),
    [
        (BAD, ShapeError, "float32 array of shape (2, 4)"),
        (GOOD[0], ShapeError, "float32 array of shape (3,)"),
        (GOOD.astype(float), FieldTypeError, "float64 array of shape (2, 3)"),
        ([[1, 2, 3]], FieldTypeError, "list [[1, 2, 3]]"),
        (None, FieldTypeError, "None"),
        (ROWS, FieldTypeError, repr(ROWS)),
    ],
)
def test_errors_name_everything(value, error, got):
    start = "pick() argument rows: expected float32 array of shape (None, 3), got "
    with refused(error, start + got):
        pick(value)
    with refused(error, start + got):
        pick(rows=value)


def test_defaults():
    assert pick(GOOD, index=None)[1] is None
    with pytest.raises(FieldTypeError, match="argument index"):
        pick(GOOD, index=1.5)
    with pytest.raises(ShapeError, match=r"the default of .*<lambda>\(\) argument x"):
        accepts(ROWS)(lambda x=BAD: x)


def test_a_malformed_call_gets_pythons_error():
    with pytest.raises(TypeError, match="missing 1 required positional"):
        pick()


def test_it_is_a_transparent_decorator():
    layers, target = unwrap(pick)
    assert [layer.decorator_name for layer in layers] == ["accepts"]
    assert (pick.__name__, pick.__doc__) == ("pick", "Pick.")
    assert inspect.signature(pick) == inspect.signature(target)
    assert introspect.getsource(pick).startswith("@accepts(ROWS")
    assert rewrap(f := accepts(ROWS)(target), target, len) is f
    assert f(GOOD) == 2


def test_every_kind_of_parameter():
    @accepts(ROWS, None, ROWS, more=INDEX)
    def f(first, /, free, *rest, flag=False, **more):
        return "ran"

    assert f(GOOD, "x", GOOD, GOOD, flag=True, first=np.int64(1)) == "ran"
    with pytest.raises(ShapeError, match=r"argument rest\[1\]"):
        f(GOOD, "x", GOOD, BAD)
    with pytest.raises(FieldTypeError, match=r"argument more\['first'\]"):
        f(GOOD, "x", first=GOOD)


def test_containers_of_specs():
    f = accepts({"pair": (ROWS, None)})(lambda batch: "ran")
    assert f({"pair": [GOOD, 1]}) == "ran"
    with pytest.raises(ShapeError, match=r"batch\['pair'\]\[0\]"):
        f({"pair": (BAD, 1)})
    with refused(FieldTypeError, "a mapping with keys ['pair'], got keys ['other']"):
        f({"other": 1})
    with refused(FieldTypeError, "a tuple or list of 2, got str 'ab'"):
        f({"pair": "ab"})


@pytest.mark.parametrize(
    "name",
    ["method", "class_outside", "class_inside", "static_outside", "static_inside"],
)
def test_methods(name):
    class Box:
        @accepts(ROWS)
        def method(self, rows):
            return rows

        @classmethod
        @accepts(ROWS)
        def class_outside(cls, rows):
            return rows

        @accepts(ROWS)
        @classmethod
        def class_inside(cls, rows):
            return rows

        @staticmethod
        @accepts(ROWS)
        def static_outside(rows):
            return rows

        @accepts(ROWS)
        @staticmethod
        def static_inside(rows):
            return rows

    method = getattr(Box(), name)
    assert method(GOOD) is GOOD
    assert str(inspect.signature(method)) == "(rows)"
    with pytest.raises(ShapeError, match=rf"Box\.{name}\(\) argument rows"):
        method(BAD)


def test_coroutine_functions_and_objects_stay_awaitable():
    async def function(rows):
        return len(rows)

    class Waiter:
        async def __call__(self, rows):
            return len(rows)

    for target in (function, Waiter()):
        checked = accepts(ROWS)(target)
        assert inspect.iscoroutinefunction(checked)
        assert asyncio.run(checked(GOOD)) == 2
        with pytest.raises(ShapeError):
            asyncio.run(checked(BAD))


def test_a_generator_is_checked_when_called():
    @accepts(ROWS)
    def each(rows):
        yield from rows

    assert len(list(each(GOOD))) == 2
    with pytest.raises(ShapeError):
        each(BAD)


@pytest.mark.parametrize(
    ("decorate", "message"),
    [
        (lambda f: accepts(f), "with parentheses"),
        (lambda f: accepts((2, 3)), "got int 2; write ArraySpec"),
        (lambda f: accepts(extgen.Record), "write Record.Spec(...)"),
        (lambda f: accepts(ROWS, ROWS)(f), "got 2 specs"),
        (lambda f: accepts(ROWS, rows=ROWS)(f), "two specs for 'rows'"),
        (lambda f: accepts(row=ROWS)(f), "did you mean 'rows'?"),
        (lambda f: accepts(ROWS)(property(f)), "directly above the `def`"),
        (lambda f: accepts(ROWS)(dict), "a function or a method"),
    ],
)
def test_misuse_fails_when_decorating(decorate, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        decorate(lambda rows: rows)


RECORDS = """
    from typing import Annotated

    import numpy as np
    from numpy.typing import NDArray

    from extgen import ArraySpec, RecordStub, Shape, accepts
    from extgen.decorators import Decorator


    class Doubling(Decorator):
        def __init__(self, target):
            super().__init__("doubling", target)

        def __call__(self, *args, **kwargs):
            return 2 * super().__call__(*args, **kwargs)


    class Cloud(RecordStub):
        points: Annotated[NDArray[np.float32], Shape("n", None)]
        unit: str = "m"

        @accepts(ArraySpec([3], np.float32))
        def moved(self, offset) -> "Cloud":
            '''Move it.'''
            return self.replace(points=self.points + offset)

        @Doubling
        def size(self):
            return len(self.points)

        @classmethod
        @accepts(ArraySpec([None, 3], np.float32))
        def of(cls, points):
            return cls(points)


    class Scene(RecordStub):
        clouds: tuple[Cloud, ...]
"""


def test_decorated_methods_of_generated_records(build):
    module = build(RECORDS)
    cloud = module.Cloud.of(GOOD)
    assert cloud.moved(np.ones(3, np.float32)) == module.Cloud(GOOD + 1)
    assert cloud.size() == 4
    assert introspect.ismethod(cloud.moved) and introspect.ismethod(cloud.size)
    assert introspect.getdoc(cloud.moved) == "Move it."
    assert introspect.getmethodclass(cloud.size) is module.Cloud
    assert list(inspect.signature(cloud.moved).parameters) == ["offset"]
    with pytest.raises(ShapeError, match=r"Cloud\.moved\(\) argument offset"):
        cloud.moved(GOOD)


def test_record_specs_give_the_path(build):
    module = build(RECORDS)
    Cloud, Scene = module.Cloud, module.Scene
    f = accepts(Scene.Spec((Cloud.Spec(ROWS, "m"),)))(lambda scene: "ran")
    assert f(Scene([Cloud(GOOD)])) == "ran"
    with pytest.raises(ShapeError, match=r"argument scene\.clouds\[0\]\.points: exp"):
        f(Scene([Cloud(BAD)]))
    with pytest.raises(FieldTypeError, match=r"scene: .*unit: the spec has 'm'.*'km'"):
        f(Scene([Cloud(GOOD, "km")]))
    with pytest.raises(FieldTypeError, match="scene: expected Scene, got Cloud"):
        f(Cloud(GOOD))
    with pytest.raises(FieldTypeError, match="exactly Scene, not a subclass"):
        f(type("Child", (Scene,), {})([Cloud(GOOD)]))


TYPED = """\
from typing import assert_type

import extgen
from extgen.decorators import make_decorator

SPEC = extgen.ArraySpec([None], "float32")


@extgen.accepts(SPEC)
def count(x: object, step: int = 1) -> int:
    return step


class Box:
    @extgen.accepts(x=SPEC)
    def name(self, x: object) -> str:
        return ""

    @classmethod
    @extgen.accepts(SPEC)
    def make(cls, x: object) -> "Box":
        return cls()


assert_type(count(0, step=2), int)
assert_type(Box.make(0).name(0), str)
assert_type(make_decorator(len, count)(0), int)
count(0, step="two")  # wrong
count(0, stop=2)  # wrong
Box().name()  # wrong
"""


def type_checked():
    return {"accepting.py": "# pyright: strict\n" + TYPED}
