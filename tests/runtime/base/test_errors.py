import pickle

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError

STUB = """
class Inner(RecordStub, batchable=True):
    x: Annotated[NDArray[np.int32], Shape("n")]
    y: Annotated[NDArray[np.int32], Shape("n")]

class Outer(RecordStub):
    inner: tuple[Inner, ...]
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def parts(call, *args):
    with pytest.raises((FieldTypeError, ShapeError)) as caught:
        call(*args)
    error = pickle.loads(pickle.dumps(caught.value))
    return error.path, error.reason, error.fix


def test_a_constructor_says_where_why_and_what_to_do(m):
    assert parts(m.Inner, np.ones(1), [1]) == (
        "Inner.x",
        "expected int32 array of shape ('n',), got float64 array of shape (1,): "
        "float is never converted to int",
        "write `.astype(np.int32)` if that is what you mean",
    )
    assert parts(m.Inner, [1], [1, 2]) == (
        "Inner.y",
        "dimension 'n' is 2 here but 1 in Inner.x",
        "they must be equal",
    )


@pytest.mark.filterwarnings("ignore:the value was saved")
def test_the_path_starts_at_the_outermost_value(m):
    bad = m.Outer([m.Inner.unflatten((), [np.int32([1]), np.int32([1, 2])])])
    assert parts(bad.validate)[0] == "Outer.inner[0].y"
    assert parts(extgen.loads, extgen.dumps({"k": bad}))[0] == "value['k'].inner[0].y"


def test_other_operations(m):
    one, two = m.Inner([1], [1]), m.Inner([1, 2], [1, 2])
    path, _, fix = parts(extgen.stack, [one, two])
    assert (path, fix) == ("Inner.x", "extgen.pad_stack pads them to one size")
    path, reason, fix = parts(extgen.dumps, [object()])
    assert path == "value[0]" and reason.startswith("cannot be saved")
    assert "use plain values" in fix


def test_an_error_that_a_user_raises():
    error = ShapeError("too long; cut it")
    assert (error.path, error.reason, error.fix) == ("", "too long; cut it", "")
