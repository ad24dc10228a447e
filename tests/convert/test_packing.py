"""A record in one buffer."""

import copy
import pickle

import numpy as np
import pytest

from extgen import (
    AnonymousRecord,
    ArraySpec,
    FieldTypeError,
    Packed,
    ShapeError,
    as_dict,
    is_packed,
    nest,
    pack,
    spec_of,
    unpack,
)
from tests.stored_samples import ARRAYS, assert_identical

POINTS = """
    class Point(RecordStub):
        xy: NDArray[np.float64]
        buffer: str = "default"

        def total(self) -> float:
            return float(self.xy.sum())

    class Frozen(RecordStub, deep_freeze=True):
        xy: NDArray[np.float64]

    class Holder(RecordStub):
        inner: Record
    """


def test_every_array_is_an_aligned_view_of_one_buffer():
    record = AnonymousRecord(arrays=ARRAYS, n=1)
    packed = pack(record)
    [buffer] = nest.flatten(packed)
    assert buffer.dtype == np.uint8 and buffer.ndim == 1 and buffer.flags.c_contiguous
    assert_identical(unpack(packed), record)
    for view in unpack(packed).arrays.values():
        assert view.flags.aligned
        assert view.nbytes == 0 or np.shares_memory(view, buffer)


def test_fields_and_methods_stay_readable(build):
    m = build(POINTS)
    packed = pack(m.Point([1, 2], "stored"))
    assert (packed.buffer, packed.total()) == ("stored", 3)
    assert as_dict(packed)["buffer"] == "stored"
    assert repr(packed) == "Packed(Point(xy=array([1., 2.]), buffer='stored'))"
    assert packed.replace(xy=[5]).validate() == pack(m.Point([5], "stored"))
    with pytest.raises(AttributeError, match="Point has no attribute 'z'"):
        _ = packed.z
    with pytest.raises(AttributeError):
        packed.xy = 1


def test_packing_twice_and_unpacking_a_plain_record():
    record = AnonymousRecord()
    packed = pack(record)
    assert pack(packed) is packed and unpack(record) is record
    assert is_packed(packed) and not is_packed(record)
    assert unpack(packed) == record != packed


@pytest.mark.parametrize("function", [pack, unpack, is_packed])
def test_only_records(function):
    with pytest.raises(ValueError, match="only records"):
        function({"x": np.ones(1)})


def test_equality_is_that_of_the_records():
    def packed(*numbers):
        return pack(AnonymousRecord(x=np.array(numbers)))

    assert packed(0.0) == packed(-0.0) != packed(1.0)
    assert packed(np.nan) != packed(np.nan)
    assert packed(0.0) != packed(0.0, 0.0)


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_keep_frozen_arrays_frozen(build, clone):
    m = build(POINTS)
    packed = pack(m.Holder(m.Frozen([1])))
    assert clone(packed) == packed and clone(spec_of(packed)) == spec_of(packed)
    assert not unpack(packed).inner.xy.flags.writeable
    assert not unpack(clone(packed)).inner.xy.flags.writeable
    assert unpack(clone(pack(m.Point([1])))).xy.flags.writeable


def test_a_packed_record_inside_another(build):
    m = build(POINTS)
    holder = m.Holder(pack(m.Point([1, 2])))
    assert unpack(unpack(pack(holder)).inner) == m.Point([1, 2])


def test_specs(build):
    m = build(POINTS)
    point = m.Point([1, 2])
    spec = spec_of(pack(point))
    assert spec == Packed.Spec(spec_of(point)) != spec_of(point)
    assert spec.component_specs == [ArraySpec([16], np.uint8)]
    assert not spec.is_compatible_with(pack(m.Point([1])))
    with pytest.raises(ShapeError, match="every size"):
        Packed.Spec(m.Point.Spec(ArraySpec([None], float), "b"))


@pytest.mark.parametrize("change", [lambda b: None, lambda b: b[1:], lambda b: b / 2])
def test_a_buffer_that_was_computed_on_is_not_misread(change):
    packed = nest.map_structure(change, pack(AnonymousRecord(x=np.ones(2))))
    assert repr(packed).startswith("Packed(<AnonymousRecord>, ")
    assert not hasattr(packed, "shape")
    with pytest.raises(ValueError, match=r"needs a uint8 buffer of shape \(16,\)"):
        unpack(packed)


def test_placeholders_cannot_be_packed():
    hollow = nest.map_structure(lambda _: 0, AnonymousRecord(x=(np.ones(1),)))
    with pytest.raises(
        FieldTypeError, match=r"AnonymousRecord.x\[0\] cannot be packed"
    ):
        pack(hollow)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda packed: pickle.loads(pickle.dumps(packed, 4))]
)
def test_a_copy_of_a_frozen_records_buffer_is_read_only(build, duplicate):
    m = build("class Frozen(RecordStub, deep_freeze=True):\n    x: np.ndarray")
    [buffer], _ = duplicate(pack(m.Frozen([1, 2]))).flatten()
    assert not buffer.flags.writeable
