import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from extgen import AnonymousRecord, FieldTypeError, Shape, ShapeError, pack
from extgen.options import from_dict, to_dict

STUB = """
import enum
from collections.abc import Hashable, Mapping
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from extgen import OptionsStub, Record, RecordStub, Shape, Static


class Mode(enum.Enum):
    FAST = 1
    SAFE = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Scaler(RecordStub):
    mean: NDArray[np.float32]
    mode: Mode = Mode.FAST


class Inner(OptionsStub):
    n: int = 0


class Every(OptionsStub):
    rate: float = 0.0
    blob: bytes = b""
    mode: Mode = Mode.FAST
    access: Access = Access.READ
    choice: Literal["SAFE", 1, Mode.SAFE] = 1
    pair: tuple[int, Mode] = (0, Mode.FAST)
    by_mode: Mapping[Mode, tuple[float, ...]] = {}
    by_text: Mapping[str, int] = {}
    by_pair: Mapping[tuple[int, int], str] = {}
    shape: Shape = Shape()
    dtype: np.dtype = np.dtype("float32")
    matrix: Annotated[NDArray[np.float32], Shape(None, 2)] | None = None
    array: np.ndarray | None = None
    scaler: Scaler | None = None
    record: Record | None = None
    inners: tuple[Inner, ...] = ()
    static: Annotated[Hashable, Static] = None
    mixed: Mode | str | float | np.dtype | tuple[int, ...] | Shape | None = None
"""


@pytest.fixture
def every(build):
    return build(STUB)


def through_json(options):
    data = to_dict(options)
    parsed = json.loads(json.dumps(data, allow_nan=False))
    assert parsed == data
    return from_dict(type(options), parsed)


def test_the_forms_are_plain(every):
    options = every.Every(
        rate=math.inf,
        blob=b"hi",
        mode=every.Mode.SAFE,
        access=every.Access.READ | every.Access.WRITE,
        pair=(1, every.Mode.SAFE),
        by_mode={every.Mode.FAST: [1]},
        by_pair={(1, 2): "a"},
        shape=Shape("n", None, ...),
        dtype="int8",
        matrix=[[1, 2]],
        scaler=every.Scaler([0.5]),
        inners=[every.Inner(), every.Inner(n=1)],
        mixed=every.Mode.FAST,
    )
    assert to_dict(options) == {
        "rate": {"$float": "inf"},
        "blob": {"$bytes": "aGk="},
        "mode": "SAFE",
        "access": "READ|WRITE",
        "pair": [1, "SAFE"],
        "by_mode": {"FAST": [1.0]},
        "by_pair": {"$items": [[[1, 2], "a"]]},
        "shape": ["n", None, "..."],
        "dtype": "int8",
        "matrix": [[1.0, 2.0]],
        "scaler": {"mean": [0.5], "mode": "FAST"},
        "inners": [{}, {"n": 1}],
        "mixed": {"$as": ["Mode", "FAST"]},
    }
    assert through_json(options) == options


def test_awkward_values_come_back_exactly(every):
    Mode, scaler = every.Mode, every.Scaler([np.nan])
    cases = {
        "rate": [math.nan, -0.0],
        "access": [every.Access(0)],
        "choice": ["SAFE", 1, Mode.SAFE],
        "by_text": [{}, {"$float": 1}, {"$items": 1, "b": 2}],
        "dtype": [">i4", "U3", "M8[ns]", "O", [("a", "i1"), ("b", "f4", (2,))]],
        "matrix": [None, np.zeros((0, 2)), [[0.1, np.inf]]],
        "scaler": [scaler],
        "record": [scaler, AnonymousRecord(a=np.ones(1)), pack(every.Scaler([1]))],
        "static": [(1, ("a", b"b")), Shape(1), np.dtype("i2"), np.float32(2), True],
        "mixed": ["FAST", Mode.FAST, "int8", np.dtype("int8"), (1,), Shape(1), 1.0],
    }
    for name, values in cases.items():
        for value in values:
            options = every.Every(**{name: value})
            restored = through_json(options)
            assert restored == options and repr(restored) == repr(options)


def test_any_array_comes_back_exactly(every):
    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(
        arrays.arrays(
            arrays.scalar_dtypes() | st.just(np.dtype("U2")),
            arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
        )
    )
    def check(array):
        restored = through_json(every.Every(array=array)).array
        assert (restored.dtype, restored.shape) == (array.dtype, array.shape)
        assert restored.tobytes() == array.tobytes()

    check()


def test_live_values_are_taken_and_not_shared(every):
    inner, array = every.Inner(n=1), np.ones(1)
    data = {"mode": every.Mode.SAFE, "inners": (inner,), "array": array, "rate": 1}
    options = from_dict(every.Every, data)
    assert options == every.Every(**data)
    assert options.inners[0] is not inner and options.array is not array


def test_bad_data_is_named(every):
    cases = [
        ({"mod": 1}, ValueError, "Every has no option 'mod'; did you mean 'mode'"),
        ({"inners": [{"m": 1}]}, ValueError, r"Every\.inners\[0\] has no option 'm'"),
        ({"inners": [{"n": "1"}]}, FieldTypeError, r"Every\.inners\[0\]\.n: expected"),
        ({"inners": [{"$class": "os.X"}]}, ValueError, "not a loaded subclass"),
        ({"mode": "fast"}, FieldTypeError, "no member 'fast'; write one of FAST, SAFE"),
        ({"mode": 1}, FieldTypeError, r"Every\.mode: expected Mode, got int"),
        ({"blob": "aGk="}, FieldTypeError, "expected bytes, got str"),
        ({"blob": {"$bytes": "!"}}, ValueError, r"Every\.blob: .* is damaged"),
        ({"pair": [1]}, FieldTypeError, "it has 1 items, not 2"),
        ({"by_pair": {"$items": [1]}}, ValueError, r"\[key, value\] pairs"),
        ({"by_text": {"$items": [["a", 1]] * 2}}, ValueError, "'a' comes twice"),
        ({"dtype": "floot"}, FieldTypeError, r"Every\.dtype: expected a dtype"),
        ({"matrix": [[1]]}, ShapeError, r"Every\.matrix: expected shape"),
        ({"scaler": {}}, ValueError, r"Every\.scaler: there is no value .* 'mean'"),
        ({"scaler": {"mean": [], "x": 1}}, ValueError, "has no field 'x'"),
        ({"scaler": {"mean": "a"}}, FieldTypeError, r"Every\.scaler\.mean: exp"),
        ({"record": {"mean": []}}, ValueError, "give the name of its record class"),
        ({"mixed": {"$as": ["set", 1]}}, ValueError, "takes one of 'Mode', 'str'"),
        ({"mixed": {"a": 1}}, FieldTypeError, r"Every\.mixed: expected Mode \| str"),
        ([], TypeError, "Every: expected a mapping"),
    ]
    for data, error, message in cases:
        with pytest.raises(error, match=message):
            from_dict(every.Every, data)
    with pytest.raises(TypeError, match="takes an options class"):
        from_dict(every.Every(), {})


def test_nested_data_is_laid_over_the_owners_default(loader):
    options = from_dict(loader.Pipeline, {"writer": {"priority": 3}})
    assert (options.writer.workers, options.writer.priority) == (2, 3)
    assert to_dict(options) == {"writer": {"priority": 3.0}}
    replaced = loader.Pipeline(writer=loader.Threading())
    assert through_json(replaced).writer.workers == 4
    assert through_json(options.writer) == options.writer


def test_nested_subclasses_and_optionals(loader):
    options = loader.Pipeline(
        threading=loader.Pinned(core=2), spare=loader.Threading(), next=None
    )
    assert through_json(options) == options
    assert to_dict(through_json(options)) == to_dict(options)
    with pytest.raises(ValueError, match=r"Pipeline\.spare has no option 'worker'"):
        from_dict(loader.Pipeline, {"spare": {"worker": 1}})


def test_validation_runs_at_the_end(loader):
    assert from_dict(loader.Range, {"low": 20, "high": 30}).low == 20
    with pytest.raises(ValueError, match="low is above high"):
        from_dict(loader.Range, {"low": 20})
    with pytest.raises(ValueError, match="no workers"):
        from_dict(loader.Pipeline, {"stages": {"a": {"workers": 0}}})
