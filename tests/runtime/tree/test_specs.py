"""Specs of arrays and of records."""

import ast
import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import extgen
from extgen import ArraySpec, FieldTypeError, Shape, ShapeError, spec_of

CASES = json.loads((Path(__file__).parents[2] / "data/shape_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_recorded_case(case):
    a, b = (ArraySpec(*pair) for pair in ast.literal_eval(case["args"]))
    if case["op"] == "most_specific_common_supertype":
        common = a.most_specific_common_supertype([b])
        got = common and (common.shape, common.dtype.name)
    else:
        got = getattr(a, case["op"])(b)
    assert repr(got) == case["result"]


def test_array_spec():
    spec = ArraySpec([np.int64(2), None])
    assert repr(spec) == "ArraySpec(shape=(2, None), dtype='float32')"
    assert {spec, pickle.loads(pickle.dumps(spec))} == {ArraySpec((2, None), "f4")}
    assert spec.is_compatible_with(np.zeros((2, 5), np.float32))
    assert not any(map(spec.is_compatible_with, [np.zeros((2, 5)), 3, None, object()]))
    assert spec.batch(7).unbatch() == spec
    assert spec_of(np.float32(1)) == ArraySpec(())
    with pytest.raises(AttributeError):
        spec.shape = ()
    with pytest.raises(ValueError, match="scalar"):
        ArraySpec(()).unbatch()
    with pytest.raises(ValueError, match="negative"):
        ArraySpec([-1])
    for shape, dtype in [
        (["n"], "f4"),
        ([1.5], "f4"),
        ("3", "f4"),
        ([1], None),
        ({2}, "f4"),
    ]:
        with pytest.raises(TypeError):
            ArraySpec(shape, dtype)


def test_text_without_a_width_stands_for_every_width():
    short, long, text = (ArraySpec([1], dtype) for dtype in ("U1", "U5", np.str_))
    assert not short.is_compatible_with(long)
    assert text.is_compatible_with(short) and short.is_subtype_of(text)
    assert not text.is_subtype_of(short)
    assert short.most_specific_common_supertype([long]) == text


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        class Masked(RecordStub):
            values: Annotated[NDArray[np.float32], Shape("n")]
            mask: Annotated[NDArray[np.bool_], Shape("n")] | None = None
            unit: str = ""

            class Spec:
                '''Of a masked array.'''
                values: ArraySpec
                LIMIT = 100

                def __validate__(self):
                    if self.size() > self.LIMIT:
                        raise ValueError("too long")

                def size(self):
                    return (self.values.shape or [0])[0] or 0

        class Weighted(Masked):
            weight: float = 1.0

            class Spec:
                def __init__(self, n):
                    super().__init__(ArraySpec([n]), None, unit="")
                    self.weight = 1

                def size(self):
                    return 2 * super().size()

        class Bundle(RecordStub):
            parts: tuple[Masked, ...]
            named: Mapping[str, np.ndarray] = {}
            dense: Shape = ()
            number: int | float = 1
    """)


def vector(size, dtype=np.float32):
    return ArraySpec([size], dtype)


def test_the_spec_of_a_value(m):
    bundle = m.Bundle([m.Masked([1, 2], [True, False], "m")], {"b": 1.0, "a": [1]})
    part = m.Masked.Spec(vector(2), vector(2, bool), "m")
    named = {"b": ArraySpec([], float), "a": vector(1, np.int64)}
    spec = spec_of(bundle)
    assert (
        spec == m.Bundle.Spec([part], named, (), 1) == m.Bundle.Spec.from_value(bundle)
    )
    assert (spec.parts, spec.named, spec.number) == ((part,), named, 1)
    assert list(spec.named) == ["b", "a"]
    assert (
        type(spec) is m.Bundle.Spec
        and spec.value_type is m.Bundle.Spec.value_type is m.Bundle
    )
    assert extgen.as_dict(part)["unit"] == "m"
    assert repr(part).startswith("Masked.Spec(values=ArraySpec(shape=(2,), dtype=")
    assert len({spec, copy.deepcopy(spec), pickle.loads(pickle.dumps(spec))}) == 1
    with pytest.raises(AttributeError):
        spec.number = 2


def test_components(m):
    bundle = m.Bundle([m.Masked([1, 2], [True, False])], {"a": 1})
    spec = spec_of(bundle)
    leaves = spec.to_components(bundle)
    assert spec.component_specs == [spec_of(leaf) for leaf in leaves]
    assert spec.from_components(leaves) == bundle
    assert spec.from_components("abc").parts[0].mask == "b"
    with pytest.raises(ValueError, match="has 3 components, got 2"):
        spec.from_components(leaves[1:])
    with pytest.raises(
        ValueError, match=r"Bundle\.number: the spec has 1, the value 2"
    ):
        spec.to_components(bundle.replace(number=2))
    with pytest.raises(
        FieldTypeError, match=r"Bundle\.parts\[0\]\.values: only arrays"
    ):
        spec_of(spec.from_components("abc"))


def test_the_constructor_checks(m):
    assert m.Masked.Spec(ArraySpec(None), None, "").values.shape is None
    for arguments, error, message in [
        ((np.zeros(2, "f4"), None, ""), FieldTypeError, "takes an ArraySpec"),
        ((vector(2, int), None, ""), FieldTypeError, r"Masked\.Spec\.values"),
        ((vector(2), None, 1), FieldTypeError, "expected str"),
        ((vector(2), vector(3, bool), ""), ShapeError, "dimension 'n'"),
        ((vector(101), None, ""), ValueError, "too long"),
    ]:
        with pytest.raises(error, match=message):
            m.Masked.Spec(*arguments)
    with pytest.raises(FieldTypeError, match="takes the spec of a Masked"):
        m.Bundle.Spec([m.Masked([1])], {}, (), 1)
    assert spec_of(m.Masked(np.zeros(101))).size() == 101


def test_a_childs_spec_inherits_but_is_not_compatible(m):
    child, parent = m.Weighted.Spec(3), m.Masked.Spec(vector(3), None, "")
    assert isinstance(child, m.Masked.Spec)
    assert (child.size(), repr(child.weight)) == (6, "1.0")
    assert child.is_compatible_with(m.Weighted([1, 2, 3]))
    assert not parent.is_compatible_with(m.Weighted([1, 2, 3]))
    assert not child.is_subtype_of(parent)
    with pytest.raises(TypeError, match="exactly a Masked"):
        m.Masked.Spec.from_value(m.Weighted([1]))


def test_relations(m):
    def spec(size=2, **changes):
        return spec_of(m.Bundle([m.Masked(np.zeros(size))]).replace(**changes))

    common = spec(2, dense=[2]).most_specific_common_supertype([spec(3, dense=[3])])
    assert (common.parts[0].values, common.dense) == (vector(None), Shape(None))
    assert spec(2, dense=[2]).is_subtype_of(common)
    assert not common.is_subtype_of(spec(2, dense=[2]))
    assert common.is_compatible_with(spec(9, dense=[9]))
    assert spec().most_specific_common_supertype([spec(dense=[1])]).dense == Shape(...)
    for other in ([..., 4], [2, 5]):
        assert not spec(dense=other).is_subtype_of(spec(dense=[..., 3]))
        assert spec(dense=other).is_subtype_of(spec(dense=None))
    assert not spec(dense=None).is_subtype_of(spec(dense=[..., 3]))
    assert spec().most_specific_common_supertype([]) == spec()
    assert spec(number=1).is_compatible_with(spec(number=1.0))
    masked = m.Masked([0, 0], [True, True])
    for other in (
        spec(number=2),
        spec(parts=[]),
        spec(named={"a": 1}),
        spec(parts=[masked]),
    ):
        assert not spec().is_compatible_with(other)
        assert not spec().is_subtype_of(other)
        assert spec().most_specific_common_supertype([other]) is None
    assert not any(map(spec().is_compatible_with, [3, None, object(), masked]))
    assert not spec_of(masked).is_subtype_of(masked)


@pytest.mark.parametrize("later", [" b: int\n a: int", " a: int\n b: int\n c: int"])
def test_a_pickled_spec_is_not_misread_after_its_class_changes(build, later):
    def version(fields):
        stub = f"class In(RecordStub):\n{fields}\nclass Out(RecordStub):\n x: In"
        return build(stub, "evolving")

    first = version(" a: int\n b: int")
    data = pickle.dumps(spec_of(first.Out(first.In(1, 2))))
    version(later)
    with pytest.raises(TypeError, match="fields of Out have changed"):
        pickle.loads(data)
