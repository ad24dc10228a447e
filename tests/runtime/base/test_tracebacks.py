"""An error from a check shows the user's frames, and at most two of the runtime's."""

import re
import traceback
from pathlib import Path

import numpy as np
import pytest

import extgen

STUB = """
Vector = Annotated[NDArray[np.float32], Shape("n")]

class Pair(RecordStub, batchable=True):
    a: Vector
    b: Vector

class Deep(RecordStub):
    n: int
    parts: Mapping[str, tuple[Vector | None, ...]]

class Converted(RecordStub):
    n: int
    dtype: np.dtype

class Custom(RecordStub):
    a: Vector

    def __init__(self, a):
        self.a = a

class Choice(RecordStub):
    a: NDArray[np.int8] | NDArray[np.float32] | float
    n: int = 0

class Keyed(RecordStub, by_key=True):
    a: Vector

def wrong_pair():
    return Pair([1], [1, 2])

class Made(RecordStub, batchable=True):
    a: Vector
    pair: Pair = extgen.Factory(wrong_pair)

class Settings(OptionsStub):
    sizes: tuple[int, ...] = ()
"""


def resized(m):
    pair = m.Pair([1], [2])
    pair.a.resize(3, refcheck=False)
    return pair.validate()


FAULTS = {
    "shape": lambda m: m.Pair([1], [1, 2]),
    "dtype": lambda m: m.Pair(["a"], [1]),
    "ragged": lambda m: m.Pair([[1], [1, 2]], [1]),
    "nested": lambda m: m.Deep(1, {"k": [np.ones((1, 1))]}),
    "alone": lambda m: m.Converted(1, "no such dtype"),
    "replace": lambda m: m.Pair([1], [2]).replace(a=[1, 2]),
    "custom": lambda m: m.Custom([[1]]),
    "union": lambda m: m.Choice(1.0).replace(n="1"),
    "by key": lambda m: m.Keyed([[1]]),
    "factory": lambda m: m.Made([1]),
    "validate": resized,
    "spec": lambda m: m.Pair.Spec(1, 2),
    "options": lambda m: m.Settings(sizes=["a"]),
    "option": lambda m: setattr(m.Settings(), "sizes", ["a"]),
}


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def shown_files(error):
    return re.findall(r'File "(.*)", line', "".join(traceback.format_exception(error)))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_users_frame_and_at_most_two_of_ours(m, fault):
    with pytest.raises((extgen.FieldTypeError, extgen.ShapeError)) as caught:
        FAULTS[fault](m)
    files = shown_files(caught.value)
    assert __file__ in files
    ours = [
        each for each in files if each.startswith(str(Path(extgen.__file__).parent))
    ]
    assert len(ours) <= 2, ours


def test_the_users_frames_below_ours_stay(m):
    with pytest.raises(extgen.ShapeError) as caught:
        FAULTS["factory"](m)
    assert "wrong_pair" in [each.name for each in traceback.extract_tb(caught.tb)]
