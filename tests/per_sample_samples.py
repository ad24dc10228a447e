"""Records with `PerSample` fields."""

import numpy as np
import pytest

PARTED = r"\.file: its values differ between samples, and a map .* `replace`"
STUB = """
import itertools
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from extgen import Dynamic, Factory, PerSample, RecordStub, Shape

SERIAL = itertools.count()


class Shot(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape("n")]
    file: PerSample[str]
    size: PerSample[tuple[int, int]] = (0, 0)


class Noted(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    note: PerSample[Any] = Factory(lambda: next(SERIAL))


class Clip(RecordStub, batchable=True):
    shots: Annotated[Shot, Shape("t")]
    covers: tuple[Shot, ...] = ()
    info: Annotated[Any, Dynamic] = None


class Frozen(RecordStub, batchable=True, deep_freeze=True):
    x: Annotated[NDArray[np.float32], Shape()]
    note: PerSample[Any]


class Custom(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape()]
    file: PerSample[str]
    size: PerSample[tuple[int, int]] = (0, 0)

    def __init__(self, x: Any, stems: list[str]) -> None:
        self.x = x
        self.file = stems
        self.file = [f"{stem}.png" for stem in self.file]
"""


@pytest.fixture(scope="module")
def m(build_once):
    """The module generated from `STUB`."""
    return build_once(STUB)


def shots(m, names="abc"):
    """A batch in which a sample's array, file and size all tell which it is."""
    codes = [ord(name) for name in names]
    x = np.array([[code, -code] for code in codes], np.float32).reshape(-1, 2)
    return m.Shot(x, list(names), [(code, 1) for code in codes])


def assert_holds(batch, names):
    """The batch is these samples of `shots`, in every field."""
    names = np.array(names, object)
    codes = np.vectorize(ord, otypes=[int])(names)
    assert batch.batch_shape == names.shape == batch.file.shape
    assert batch.file.tolist() == names.tolist()
    assert list(batch.size.flat) == [(code, 1) for code in codes.flat]
    assert np.asarray(batch.x)[..., 0].tolist() == codes.tolist()
