"""An installed package's names are judged on first use, by what they hold."""

import sys
import types
import typing

import numpy as np
import pytest
from numpy.typing import NDArray

import extgen
from extgen import FieldTypeError, Shape, ShapeError

Tree = typing.Union[np.ndarray, typing.Mapping[str, "Tree"]]  # noqa: UP007
ALIASES = {
    "Grid": np.ndarray,
    "Floats": NDArray[np.float32],
    "Named": typing.NewType("Named", NDArray[np.float32]),
    "Pair": typing.Annotated[NDArray[np.float32], Shape(2)],
    "Maybe": NDArray[np.float32] | None,
    "Tree": Tree,
    "Anything": typing.Any,
    "Number": np.ndarray | float,
    "Weights": dict[str, np.ndarray],
    "T": typing.TypeVar("T"),
    "Array": list[str],
}


@pytest.fixture
def declare(build, monkeypatch):
    def declare(annotation, bases="RecordStub"):
        stub = f"import typing, vendor\nclass R({bases}):\n  x: {annotation}\n"
        vendor = types.ModuleType("vendor")
        vars(vendor).update(ALIASES)
        monkeypatch.setitem(sys.modules, "vendor", vendor)
        return build(stub).R

    return declare


@pytest.mark.parametrize("name", ["Floats", "Named", "Pair", "Maybe"])
def test_an_array_alias_keeps_its_dtype(declare, name):
    record = declare(f"vendor.{name} = (1, 2)")()
    assert record.x.dtype == np.float32
    assert extgen.loads(extgen.dumps(record)) == record


def test_an_array_alias_keeps_its_shape_and_its_none(declare):
    assert declare("vendor.Maybe")(None).flatten()[0] == []
    with pytest.raises(ShapeError, match=r"R\.x"):
        declare("vendor.Pair")([1])


@pytest.mark.parametrize(
    "annotation",
    [
        *[f"vendor.{name}" for name in ("Tree", "Anything", "Number", "Weights")],
        "vendor.Tree | None",
        "tuple[vendor.Tree, vendor.Grid] | int",
    ],
)
def test_a_tree_alias_is_dynamic(declare, annotation):
    tree = [np.ones(2), {"a": 1}]
    record = declare(annotation)(tree)
    assert record.x is tree and len(record.flatten()[0]) == 2
    assert extgen.nest.map_structure(lambda x: x + 1, record).x[1] == {"a": 2}


def test_an_installed_type_variable(declare):
    cls = declare("vendor.T", "RecordStub, typing.Generic[vendor.T]")
    assert cls[int](1).flatten()[0] == [1]


@pytest.mark.parametrize(
    ("annotation", "options", "message"),
    [
        ("vendor.Array", "", "not a class, an array type or a tree"),
        ("vendor.Tree", ", deep_freeze=True", "names a tree"),
        ("vendor.Grid", ", batchable=True", "no field fixes the batch shape"),
    ],
)
def test_the_error_names_the_field(declare, annotation, options, message):
    cls = declare(annotation, f"RecordStub{options}")
    with pytest.raises(FieldTypeError, match=rf"R\.x: .*{message}"):
        cls([1])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs `type` statements")
def test_type_statements(declare, monkeypatch):
    made = {"np": np, "NDArray": NDArray}
    exec("type Of[T] = NDArray[T]\ntype Nest[T] = T | list[Nest[T]]", made)
    monkeypatch.setitem(ALIASES, "Bytes", made["Of"][np.uint8])
    monkeypatch.setitem(ALIASES, "Nest", made["Nest"][np.ndarray])
    assert declare("vendor.Bytes")([1]).x.dtype == np.uint8
    assert declare("vendor.Nest")([1]).x == [1]
