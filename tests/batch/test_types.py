"""What type checkers make of the batch functions' results."""

from tests.conftest import PRELUDE

STUB = """
class Point(RecordStub, batchable=True):
    xy: Annotated[NDArray[np.float32], Shape(2)]

class Line(RecordStub, batchable=True):
    ends: tuple[Point, Point]

class Shot(RecordStub, batchable=True):
    xy: Annotated[NDArray[np.float32], Shape("n")]
    file: extgen.PerSample[str]
    best: Annotated[NDArray[np.int64], Shape(), extgen.Indexes("n")]
    size: extgen.PerSample[tuple[int, int]] = (0, 0)

class Single(RecordStub):
    xy: NDArray[np.float32]
"""
USES = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import extgen
from shapes import Line, Point, Shot, Single


def use(line: Line, point: Point, single: Single, rows: NDArray[np.intp]) -> None:
    assert_type(point[0], Point)
    assert_type(line[0], Line)
    assert_type(line[rows], Line)
    assert_type(line[rows > 0], Line)
    assert_type(line[np.int64(0), ..., None, 1:, [0, 1]], Line)
    assert_type([row for row in line], list[Line])
    assert_type(line.batch_shape, tuple[int, ...])
    assert_type(extgen.stack([line, line]), Line)
    assert_type(extgen.concat((line, line), axis=-1), Line)
    assert_type(extgen.unstack(line), list[Line])
    assert_type(extgen.reshape(line, (-1, len(line))), Line)
    assert_type(extgen.pad_stack([line]), tuple[Line, dict[str, NDArray[np.int64]]])
    assert_type(extgen.zeros(Line, (3,)), Line)
    spec = Line.Spec.from_value(line)
    assert_type(spec.batch(None).unbatch(), Line.Spec)
    assert_type(extgen.zeros(spec), Line)
    extgen.assign(line, rows, line)
    assert_type(extgen.where(rows > 0, line, line), Line)
    assert_type(extgen.where(True, single, single), Single)
    assert_type(extgen.set_at(line, rows, line), Line)
    assert_type(extgen.split(line, 2), list[Line])
    assert_type(extgen.pad_stack([line], dims=["n"], side="left")[0], Line)
    joined, lengths = extgen.concat_along([single], "n")
    assert_type(extgen.split_along(joined, lengths), list[Single])
    padded, sizes = extgen.pad_stack([line], sizes={"n": 4}, multiple_of={"m": 2})
    assert_type(extgen.unpad(padded, sizes, side="left"), list[Line])
    assert_type(extgen.select_along(single, "n", rows > 0), Single)
    extgen.padding_mask(padded, sizes, "n")
    shot = Shot([1.0, 2.0], ["a.png"], [0])
    name: str = shot.replace(file="b").file
    shot.file.no_such_method(name)  # wrong
    extgen.pad_stack([line], side="top")  # wrong
    line["ends"]  # wrong
    extgen.stack([single])  # wrong
"""


def type_checked():
    return {"shapes_stub.py": "# unchecked\n" + PRELUDE + STUB, "shapes_uses.py": USES}
