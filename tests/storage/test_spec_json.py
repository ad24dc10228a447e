"""Specs as JSON."""

import json

import numpy as np
import pytest

from extgen import (
    AnonymousRecord,
    ArraySpec,
    FieldTypeError,
    FormatError,
    ShapeError,
    nest,
    pack,
    registry,
    spec_from_json,
    spec_of,
    spec_to_json,
)
from tests.stored_samples import ARRAYS, STATICS

MASKED = """
    class Mode(enum.Enum):
        ON = 1

    class Masked(RecordStub):
        values: Annotated[NDArray[np.float64], Shape("n")]
        mask: Annotated[NDArray[np.bool_], Shape("n")]

    class Outer(RecordStub):
        parts: Mapping[Mode, tuple[Masked, ...]]
        extra: np.ndarray | None = None
    """


def _again(spec):
    return spec_from_json(spec_to_json(spec))


@pytest.mark.parametrize("shape", [None, (), (None, 3, 0)])
def test_array_specs(shape):
    for dtype in [np.str_, "M8", *[array.dtype for array in ARRAYS.values()]]:
        assert _again(ArraySpec(shape, dtype)) == ArraySpec(shape, dtype)


def test_record_specs(build):
    m = build(MASKED)
    loose = m.Masked.Spec(ArraySpec([None], float), ArraySpec(None, bool))
    record = m.Outer({m.Mode.ON: [m.Masked([1], [True])]}, np.ones(2))
    for spec in [
        m.Outer.Spec({m.Mode.ON: [loose]}, None),
        spec_of(record),
        spec_of(pack(record)),
        spec_of(AnonymousRecord(z=tuple(STATICS), a=(record, pack(record)))),
    ]:
        assert _again(spec) == spec and type(_again(spec)) is type(spec)
        assert spec_to_json(_again(spec)) == spec_to_json(spec)


def test_a_record_in_a_static_value_stays_a_record(build):
    m = build("""
        class Tag(RecordStub):
            n: int

        class Box(RecordStub):
            tag: Tag
            anything: Annotated[object, Static]
        """)
    tag = m.Tag(1)
    record = AnonymousRecord(box=m.Box(tag, (tag,)), keys={tag: frozenset([tag])})
    assert _again(spec_of(record)) == spec_of(record)


def test_the_spec_of_a_record_that_jax_narrowed(build):
    m = build(MASKED)
    record = m.Outer({m.Mode.ON: [m.Masked([1], [True])]})
    narrow = nest.map_structure(
        lambda x: x.astype("f4") if x.itemsize == 8 else x, record
    )
    assert _again(spec_of(narrow)) == spec_of(narrow) != spec_of(record)


def test_fields_go_by_name(build):
    m = build("""
        class T(RecordStub):
            new: Annotated[int, Renamed("old")]
            first: str
            added: NDArray[np.int8] = np.zeros(2, np.int8)
        """)
    tree = ["record", registry.name_of(m.T), [], [["first", "f"], ["old", 3]]]
    spec = spec_from_json(json.dumps({"extgen.spec_format": 1, "spec": tree}))
    assert spec == spec_of(m.T(3, "f"))


def test_an_unknown_class_is_anonymous_and_keeps_its_name(build):
    m = build(MASKED)
    text = spec_to_json(spec_of(m.Masked([1], [True])))
    text = text.replace(registry.name_of(m.Masked), "gone.Masked")
    with pytest.warns(UserWarning, match=r"gone\.Masked"):
        spec = spec_from_json(text)
    assert spec.value_type is AnonymousRecord and spec.mask == ArraySpec([1], bool)
    assert spec_to_json(spec) == text


@pytest.mark.parametrize(
    ("before", "after", "error", "message"),
    [
        ('"mask"', '"veil"', ValueError, "no field 'veil'"),
        ('"|b1"', '"<i4"', FieldTypeError, "mask: expected bool"),
        ('[1],"|b1"', '[2],"|b1"', ShapeError, "dimension 'n'"),
        ('[1],"|b1"', '[-1],"|b1"', FormatError, "damaged"),
        ('format":1', 'format":4', FormatError, "upgrade extgen"),
        (
            "extgen.spec_format",
            "other",
            FormatError,
            "not JSON that spec_to_json wrote",
        ),
        ("}", "", FormatError, "cannot read the spec"),
    ],
)
def test_outside_input_is_checked(build, before, after, error, message):
    text = spec_to_json(spec_of(build(MASKED).Masked([1], [True])))
    with pytest.raises(error, match=message):
        spec_from_json(text.replace(before, after))


def test_what_is_no_spec():
    with pytest.raises(TypeError, match="spec_of gives"):
        spec_to_json(np.ones(1))
    with pytest.raises(TypeError, match="takes JSON text"):
        spec_from_json({})
    with pytest.raises(FormatError, match="neither an array nor a record"):
        spec_from_json('{"extgen.spec_format":1,"spec":3}')
    with pytest.raises(FieldTypeError, match=r"Spec\.f cannot be saved"):
        spec_to_json(AnonymousRecord.Spec(f=len))
