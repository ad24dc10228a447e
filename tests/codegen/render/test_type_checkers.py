"""What mypy, pyright and jedi make of stubs and of generated code."""

from pathlib import Path

import jedi
import pytest
from hypothesis import given, settings

from tests.conftest import PRELUDE
from tests.random_stubs import SUPPORTING_CLASSES, class_text, field_sets

EXAMPLES = Path(__file__).parents[3] / "example_specs"
STUB = '''
import abc

class Masked(RecordStub, name="typed.Masked"):
    values: Annotated[NDArray[np.float32], Shape("n")]
    """The measurements."""
    mask: Annotated[NDArray[np.bool_], Shape("n")] | None = None
    unit: str = "m"

    def doubled(self) -> "Masked":
        return self.replace(values=self.values * 2)

    def moved(self) -> "Masked":
        moved: Masked = self.to("cpu")
        return moved

    def bare(self) -> "Masked":
        return Masked(self.values.tolist(), unit=self.unit)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> float:
        return float(self.values[index])

    def __validate__(self) -> None:
        super().__validate__()

    class Spec(extgen.SpecStub):

        def rank(self) -> int:
            return len(self.values.shape or ())

class Ones(Masked):
    count: int = 0

    def __init__(self, count: int) -> None:
        super().__init__([1.0] * count)
        self.count = count

    @functools.cached_property
    def total(self) -> float:
        return float(self.values.sum())

class Tagged(Ones, kw_only=True):
    tag: str

class Sized(Tagged, kw_only=False):
    size: int = 0

class Step(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape(2)]

    def first(self) -> "Step":
        return self[0] if self.batch_shape else extgen.stack([self])

class Longer(Step, kw_only=True):
    more: tuple[Annotated[NDArray[np.float32], Shape()], ...] = ()

class Route(Step):
    to: str

class Describes(abc.ABC):
    @abc.abstractmethod
    def describe(self) -> str: ...

class Box(RecordStub, Describes):
    item: Annotated[Masked, Masked.Spec(ArraySpec([None]), None, "m")] | Step
    parts: Mapping[str, Masked]
    grid: NDArray[np.int8] = np.zeros(2, np.int8)

    def describe(self) -> str:
        return "box"

class Plain(RecordStub):
    nothing: None

    class Spec:
        nothing: None

        def is_empty(self) -> bool:
            return self.nothing is None

class Helpers(RecordStub):
    def name(self) -> str:
        return type(self).__name__

class Helped(Helpers, Masked): ...

class AlsoHelped(Step, Helpers): ...

def new_id() -> str:
    return "id"

class Made(RecordStub):
    ident: str = extgen.Factory(new_id)
    grid: NDArray[np.float32] | None = extgen.Factory(lambda: np.zeros(2, np.float32))
    table: Mapping[str, int] = extgen.Factory(dict)

class Remade(Made):
    ident: str = extgen.Factory(str)
    count: int = 0

    def __init__(self) -> None:
        super().__init__()

class RemadeAgain(Remade):
    def __init__(self, count: int) -> None:
        self.count = count

class Threading(OptionsStub):
    workers: int = 4

class Pipeline(OptionsStub):
    names: tuple[str, ...] = ()
    threading: Threading
'''
NARROWED = """
from extgen import ArraySpec, OptionsStub, RecordStub
from shop import Masked, Ones

class Wide(RecordStub):
    item: Masked | None

class Loose(OptionsStub):
    limit: int | None = None

class Tight(Loose):
    limit: int = 1

class Narrow(Wide):
    item: Ones
    bare: Masked.Spec(ArraySpec(None), None, "m")
"""
USES = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import extgen
from narrowed import Narrow
from shop import Box, Made, Masked, Ones, Pipeline

masked = Masked([1.0], unit="s")
assert_type(masked.values, NDArray[np.float32])
assert_type(masked.mask, NDArray[np.bool_] | None)
assert_type(masked.replace(values=np.ones(2), mask=None).validate(), Masked)
assert_type(Ones(2).replace(count=3), Ones)
assert_type(Masked.unflatten(*reversed(masked.flatten())), Masked)
assert_type(Narrow(Ones(1), masked).item, Ones)
spec = Masked.Spec.from_value(masked)
assert_type(spec.values, extgen.ArraySpec)
assert_type(spec.from_components([]), Masked)
assert_type(spec.most_specific_common_supertype([]), Masked.Spec | None)
assert_type(Box.Spec.from_value(Box(masked, {})).parts["a"], Masked.Spec)
assert_type(Made().ident, str)
assert_type(Narrow.Spec.from_value(masked).item, Ones.Spec)
options = Pipeline(names=["a"])
options.threading.workers = 2
del options.threading.workers
assert_type(masked.to("cpu", dtype="float16", non_blocking=True), Masked)
match masked:
    case Masked(values, _, unit):
        assert_type(unit, str)

Masked()  # wrong
Masked([1.0], unit=3)  # wrong
Ones([1.0])  # wrong
masked.replace(valeus=[1.0])  # wrong
masked.replace(unit=3)  # wrong
masked.unit = "s"  # wrong
masked.nothing  # wrong
masked.to(devise="cpu")  # wrong
Masked.Spec(values=spec.values)  # wrong
spec.unit = "s"  # wrong
spec.nothing  # wrong
Made(ident=3)  # wrong
wrong: int = extgen.Factory(str)  # wrong
options.threading.workers = "2"  # wrong
Pipeline(nmes=[])  # wrong
"""


def example_files():
    """Those that need only NumPy, with their committed modules and a script each."""
    files = {}
    for name in ("masked_array", "toy_store", "graph", "survey"):
        for path in (EXAMPLES / name).rglob("*.py"):
            inner = path.relative_to(EXAMPLES / name).as_posix()
            files[f"run_{name}.py" if inner == "run.py" else inner] = path.read_bytes()
    return files


def random_stub():
    classes = []

    @settings(max_examples=60)
    @given(field_sets)
    def collect(fields):
        classes.append(class_text(f"R{len(classes)}", fields, len(classes) % 3))

    collect()
    return "# unchecked\n" + PRELUDE + SUPPORTING_CLASSES + "".join(classes)


def type_checked():
    return {
        "shop_stub.py": PRELUDE + STUB,
        "narrowed_stub.py": "# unchecked" + NARROWED,
        "shop_uses.py": USES,
        "random_types_stub.py": random_stub(),
        **example_files(),
    }


@pytest.fixture(scope="module")
def folder(build_once):
    build_once.files({"shop_stub.py": PRELUDE + STUB})
    return build_once.folder


def script(folder, code):
    return jedi.Script(f"from shop import *\n{code}", project=jedi.Project(folder))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "parameters"),
    [
        ("Masked(", ["values", "mask", "unit"]),
        ("Ones(", ["count"]),
        ("Masked([1]).replace(", ["values", "mask", "unit"]),
        ("Masked([1]).to(", ["device", "dtype", "non_blocking"]),
        ("Masked.Spec(", ["values", "mask", "unit"]),
        ("Pipeline(", ["names", "threading"]),
    ],
)
def test_jedi_offers_the_concrete_signature(folder, call, parameters):
    (signature,) = script(folder, call).get_signatures()
    assert [each.name for each in signature.params] == parameters


def test_jedi_completes_fields_with_their_docs(folder):
    offered = {each.name: each for each in script(folder, "Masked([1]).").complete()}
    assert {"values", "mask", "unit", "doubled", "replace"} <= offered.keys()
    assert "The measurements." in offered["values"].docstring()
