import os

import numpy as np
import pytest

from extgen.tables import Writer

STUB = """
from extgen import Dynamic, PerSample, RecordStub, Renamed, Shape, Static, Transient
import enum
from collections.abc import Mapping
from typing import Annotated, Any, Literal
import numpy as np
from numpy.typing import NDArray
import extgen

class Split(enum.Enum):
    TRAIN = 1
    TEST = 2

class Sample(RecordStub):
    boxes: Annotated[NDArray[np.float32], Shape("n", 4)]
    labels: Annotated[NDArray[np.int64], Shape("n")]
    file: str

class Changed(RecordStub):
    name: Annotated[str, Renamed("file")]
    labels: Annotated[NDArray[np.int8], Shape("n")]
    weight: float = 1.0

class Step(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    done: Annotated[NDArray[np.bool_], Shape()]
    file: PerSample[Any] = None
    env: str = "pole"

class Flat(RecordStub, batchable=True):
    x: Annotated[NDArray[np.floating], Shape("d", 2)]
    text: Annotated[NDArray[np.generic], Shape()]
    split: Split = Split.TEST

class Rich(RecordStub):
    masks: Annotated[NDArray[np.uint8], Shape("n", "h", "w")]
    sample: Sample | None
    split: Split
    either: int | str
    pair: tuple[float, bool]
    words: tuple[str, ...]
    scores: Mapping[str, Annotated[NDArray[np.float64], Shape(None)]]
    mode: Literal["a", "b"] = "a"

class Open(RecordStub):
    array: NDArray[Any] | None = None
    static: Annotated[Any, Static] = None
    record: extgen.Record | None = None
    tree: Annotated[Any, Dynamic] = None
    cache: Annotated[int, Transient] = 0

class Part(RecordStub):
    id: int
    split: str = "train"

class Dated(Part):
    year: int | None = None

class Counts(RecordStub):
    tree: Mapping[str, int]

class Node(RecordStub):
    none: Annotated[NDArray[np.int8], Shape(0, 2)]
    steps: Annotated[Step, Shape("t")] | None
    children: tuple["Node", ...] = ()
    point: Annotated[NDArray[np.int8], Shape(3)] | None = None
"""


@pytest.fixture(scope="module")
def m(build_once):
    """The module of `STUB`."""
    return build_once(STUB)


@pytest.fixture(scope="session")
def datasets(tmp_path_factory):
    """Hugging Face's, which must ask its hub for nothing."""
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path_factory.mktemp("hf"))}
    import datasets

    return datasets


@pytest.fixture
def samples(m):
    return [
        m.Sample([[i, 1, 2, 3]] * (i % 4), [i] * (i % 4), f"é{i}.png")
        for i in range(30)
    ]


@pytest.fixture
def riches(m, samples):
    return [
        m.Rich(
            np.full((i % 3, 2, 1 + i), i, np.uint8),
            samples[i] if i % 2 else None,
            m.Split(1 + i % 2),
            str(i) if i > 3 else i,
            (i / 2, i > 1),
            ("w",) * i,
            {f"k{k}": [0.5] * k for k in range(i % 3)},
        )
        for i in range(6)
    ]


@pytest.fixture(params=["arrow", "parquet"])
def format(request):
    return request.param


@pytest.fixture
def write(tmp_path):
    """`write(records, format)` gives a folder that holds them."""

    def write(records, format="arrow", name="data", **options):
        folder = tmp_path / name
        with Writer(folder, type(records[0]), format=format, **options) as writer:
            writer.extend(records)
        return folder

    return write
